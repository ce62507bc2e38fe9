"""Status has one source, and reading it changes nothing in the store."""

import re
import time

import pytest

from mc3d.daemon.service.rescorer import Rescorer
from mc3d.monitor.audits import DAY

import panels
from harness import SETTINGS

pytestmark = pytest.mark.both_stores


@pytest.fixture
def gone_stale(start):
    """A daemon with no background jobs, whose stream has become stale without the monitor having noticed."""
    api = start(audit={"rate": 1})
    api.import_pairs(panels.pairs(200))
    api.service.scheduler.stop()
    api.runtime.clock = lambda: time.time() + 40 * DAY
    api.judge([pair | {"id": f"live-{number}"} for number, pair in enumerate(panels.pairs(5, 1))])
    return api


def recorded_states(api):
    api.runtime.store.write(lambda _: None).result()  # Waits for the writes before it.
    return [event["detail"]["state"] for event in api.events("state")]


def test_no_get_request_writes_to_the_store(gone_stale, monkeypatch):
    api, work = gone_stale, []
    documented = [path for path, methods in api.http.get("/openapi.json").json()["paths"].items() if "get" in methods]
    paths = [re.sub(r"\{id\}", "1" if "calibrations" in path else "live-0", path) for path in documented]
    assert {"/v1/status", "/v1/audits", "/v1/pairs/live-0"} < set(paths)

    with monkeypatch.context() as patched:
        patched.setattr(api.runtime.store, "write", work.append)
        patched.setattr(Rescorer, "offer", lambda _, view: work.append(view))
        statuses = {path: api.http.get(path).status_code for path in [*paths, "/", "/review"]}
    assert work == []
    assert statuses == dict.fromkeys(statuses, 200) | {"/-/healthy": 503}  # The scheduler is stopped.


def test_a_state_that_status_finds_is_served_at_once_and_recorded_at_the_next_tick(gone_stale):
    api = gone_stale
    assert api.metric("mc3d_state", state="stale") == 0
    assert api.status()["state"] == "stale"
    assert api.metric("mc3d_state", state="stale") == 1
    assert recorded_states(api)[-1] == "calibrated"

    api.service.scheduler.tick(time.monotonic() + 60)
    assert recorded_states(api)[-2:] == ["calibrated", "stale"]
    assert api.judge(panels.pairs(1))[0]["state"] == "stale"


def test_a_new_panel_is_not_called_changed_once_it_has_calibrated(start, caplog):
    api = start()
    api.import_pairs(panels.pairs(300))
    api = start(experts=SETTINGS["experts"][1:])
    status = api.status()
    assert (status["calibration"]["trigger"], status["changed_experts"]) == ("panel", [])
    assert "cannot serve" not in " ".join([*status["summary"]["standing"], caplog.text])
