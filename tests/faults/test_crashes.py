"""Processes die under load. Nothing that was answered may be lost or doubled."""

import random
import signal
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

import forked
import postgres
from harness import eventually, free_port, query, write_settings
from load import SETTINGS, Load

pytestmark = [pytest.mark.both_stores, pytest.mark.slow]


@pytest.fixture
def replica():
    """A function that starts a forked daemon on a store."""
    with ExitStack() as running:

        def start(store, **options):
            port = free_port()
            config = write_settings(f"{port}.yaml", listen=f"127.0.0.1:{port}", store=store, **SETTINGS)
            return running.enter_context(forked.Daemon(config, **options).start())

        yield start


def leads(daemon):
    """Return whether this daemon is the leader."""
    return daemon.api.http.get("/v1/status").json()["replicas"][0]["leads"]


def test_kill_9_at_100_random_moments(replica, store_url):
    daemon, rng = replica(store_url), random.Random(0)
    with Load(daemon.api) as load:
        for _ in range(100):
            if rng.random() < 0.8:  # The rest of the kills fall in or soon after the start.
                load.goes_on(3)
            time.sleep(rng.uniform(0, 0.2))
            daemon.kill()
            daemon.start(wait=False)
        load.goes_on()
    load.assert_nothing_lost_or_doubled(daemon.api)
    assert len(load.decisions) > 200
    assert daemon.api.count("calibrations") > 5


def test_the_leader_dies_in_the_middle_of_a_recalibration(replica, store_url):
    leader = replica(store_url, load_panel=forked.dying_in_a_recalibration)
    shared = store_url.startswith("postgres")
    successor = replica(store_url) if shared else leader
    with Load(leader.api, successor.api) as load:
        eventually(leader.api.history)
        assert (leads(leader), leads(successor)) == (True, not shared)
        Path("strike").touch()
        assert leader.wait() == -signal.SIGKILL
        before = successor.api.count("calibrations")
        if not shared:
            successor.start()
        eventually(lambda: successor.api.count("calibrations") > before)
        newest = successor.api.history()[0]["id"]
        eventually(
            lambda: any((decision["calibration_id"] or 0) >= newest for decision in list(load.decisions.values()))
        )
    load.assert_nothing_lost_or_doubled(successor.api)


@pytest.mark.parametrize("moment", ["any", "within a batch"])
def test_a_frozen_leader_loses_its_place_and_does_no_harm_when_it_wakes(replica, postgres_url, moment):
    leader, successor = replica(postgres_url, load_panel=forked.freezing_in_a_recalibration), replica(postgres_url)
    with Load(leader.api, successor.api) as load:
        eventually(leader.api.history)
        if moment == "any":
            leader.signal(signal.SIGSTOP)
        else:
            Path("strike").touch()
        eventually(lambda: leads(successor))
        successor.api.post("/v1/calibrations")
        leader.signal(signal.SIGCONT)
        load.goes_on()
        eventually(lambda: not leads(leader))
    load.assert_nothing_lost_or_doubled(successor.api)
    assert "Traceback" not in leader.log.read_text()
    assert query(postgres_url, "select calibration = (select max(id) from calibrations) from streams") == [(True,)]


def test_postgresql_is_restarted_gently_and_abruptly(replica):
    with postgres.server() as server:
        daemons = [replica(url) for url in [server.new_database()] * 2]
        with Load(*(daemon.api for daemon in daemons)) as load:
            for mode in ("fast", "immediate", "immediate"):
                load.goes_on(100)
                refused = load.statuses[503]
                server.stop(mode)
                eventually(lambda refused=refused: load.statuses[503] > refused + 10)
                for api in (daemon.api for daemon in daemons):
                    assert [api.http.get(path).status_code for path in ("/-/healthy", "/v1/status")] == [200, 503]
                    eventually(lambda api=api: api.metric("mc3d_risk_target") is None)  # Nothing stale stays on show.
                server.start()
                before = daemons[0].api.count("calibrations")
                eventually(lambda before=before: daemons[0].api.count("calibrations") > before)
        load.assert_nothing_lost_or_doubled(daemons[0].api)
        assert sorted(map(leads, daemons)) == [False, True]
