"""A disk fills or an expert hangs under load, and the daemon comes through without a restart."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness
import postgres
from harness import StandIn, eventually
from load import SETTINGS, Load

pytestmark = [pytest.mark.both_stores, pytest.mark.slow]

DISK_BYTES = 24 * 2**20


@pytest.fixture
def small_disk():
    """A folder on a file system of `DISK_BYTES`."""
    as_root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    with tempfile.TemporaryDirectory() as folder:
        mount = [*as_root, "mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "none", folder]
        if not shutil.which(mount[0]) or subprocess.run(mount, capture_output=True).returncode:
            harness.unavailable("it takes the right to mount a small disk")
        yield Path(folder)
        subprocess.run([*as_root, "umount", "--lazy", folder], check=True)


@pytest.fixture(params=["sqlite", "postgres"])
def cramped_store(request, small_disk):
    """The URL of a store whose data is on the small disk."""
    if request.param == "sqlite":
        yield f"sqlite:///{small_disk}/mc3d.db"
        return
    with postgres.server() as server:
        space = small_disk / "space"
        space.mkdir()
        os.chown(space, server.folder.stat().st_uid, -1)
        server.execute(f"create tablespace cramped location '{space}'")
        yield server.new_database("tablespace cramped")


def test_a_full_disk_answers_503_and_recovers(cramped_store, small_disk, tmp_path, caplog):
    with harness.daemon(tmp_path, store=cramped_store, **SETTINGS) as api:
        with Load(api) as load:
            load.goes_on(100)
            with pytest.raises(OSError, match="No space left"):
                (small_disk / "ballast").write_bytes(bytes(DISK_BYTES))
            eventually(lambda: load.statuses[503] > 100)
            assert api.http.get("/-/healthy").status_code == 200
            assert api.metric("mc3d_store_failures_total") > 0
            assert api.metric("mc3d_monitor_failures_total") == 0
            (small_disk / "ballast").unlink()
            before = api.count("calibrations")
            load.goes_on(100)
            eventually(lambda: api.count("calibrations") > before)
        load.assert_nothing_lost_or_doubled(api)
    assert "SQLITE_FULL" in caplog.text or "DiskFull" in caplog.text
    assert "The store can be written again." in caplog.text


def test_an_expert_that_hangs_costs_deferrals_and_no_more(start):
    expert = StandIn()
    api = start([expert], limits={"expert_timeout": "1s"}, **SETTINGS | {"alpha": 0.6})

    def reasons():
        return [decision["reason"] for decision in list(load.decisions.values())]

    with Load(api) as load:
        eventually(lambda: "confident" in reasons())
        expert.gate.clear()
        eventually(lambda: reasons().count("expert_failed") > 50)
        assert (api.http.get("/-/healthy").status_code, api.metric("mc3d_expert_up", expert="judge")) == (503, 0)
        accepted = reasons().count("confident")
        expert.gate.set()
        eventually(lambda: reasons().count("confident") > accepted)
        assert (api.http.get("/-/healthy").status_code, api.metric("mc3d_expert_up", expert="judge")) == (200, 1)
    assert set(load.statuses) == {200}
    load.assert_nothing_lost_or_doubled(api, experts=1)
