"""A daemon whose model server is down, hangs, or switches to another model."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from mc3d.judges.expert import JudgeError
from mc3d.judges.runners.servers import server as server_module

import harness
from harness import eventually, free_port, text_pair, text_pairs

WINDOW = {"window": 12}


@pytest.fixture
def served(tiny):
    """A function that returns the settings of an expert on a server."""
    return lambda url, name="far", **server: {
        "name": name,
        "model": tiny("llama"),
        "server": {"url": url, "kind": "vllm", **server},
    }


@pytest.fixture
def near(tiny):
    """The settings of a local expert."""
    return {"name": "near", "model": tiny("mistral"), "device": "cpu"}


def noisy(scale=1.0):
    """Return an `alter` for the mock that scales the logits and adds noise."""
    return lambda rows: scale * rows + 0.02 * torch.rand(rows.shape)


def down(handler, _):
    """Answer 503, as an `intercept` for the mock."""
    return handler.send(503)


def decided(api):
    """Send one pair, and return its decision."""
    return api.post("/v1/pairs", text_pair())


def calibrated(api):
    """Import a window of labels, wait for a calibration, and return its id."""
    api.import_pairs(text_pairs(12))
    return eventually(lambda: decided(api)["calibration_id"])


def fingerprint(api):
    """Return the served expert's fingerprint."""
    return api.http.get("/v1/status").json()["experts"]["far"]


def is_up(api):
    """Return `mc3d_expert_up` for the served expert."""
    return api.metric("mc3d_expert_up", expert="far")


def test_a_server_that_hangs_holds_up_no_other_expert_and_fails_no_probe(vllm, start, served, near, monkeypatch):
    mock, released = vllm(), threading.Event()
    api = start(experts=[served(mock.url), near], limits={"expert_timeout": "1s"})
    [local_worker] = [worker for worker in api.runtime.snapshot.panel._workers if "near" in worker.costs]
    monkeypatch.setattr(local_worker, "timeout", math.inf)  # On a busy machine it, too, may take a second.
    mock.intercept = lambda handler, _: released.wait(60) and handler.send(503)
    decision = decided(api)
    assert (decision["verdict"], decision["scores"]["far"]) == ("defer", None)
    assert decision["scores"]["near"] is not None
    assert all(decision["scores"]["near"] is not None for decision in api.judge(text_pairs(5)))
    assert [api.http.get(path).status_code for path in ("/-/healthy", "/-/ready")] == [200, 200]
    eventually(lambda: mock.in_progress)
    assert mock.most_in_progress == 1
    released.set()
    eventually(lambda: not is_up(api))
    assert api.http.get("/-/healthy").is_success
    mock.intercept = lambda *_: False
    eventually(lambda: is_up(api))  # Although no pair is sent.


def test_a_restart_while_the_server_is_down_keeps_the_calibration(vllm, start, served, near):
    mock = vllm()
    mock.alter = noisy()
    settings = {"experts": [served(mock.url), near], "calibration": WINDOW}
    calibration = calibrated(start(**settings))
    mock.intercept = down
    api = start(**settings)
    decision = decided(api)
    assert (decision["calibration_id"], decision["scores"]["far"], is_up(api)) == (calibration, None, 0)
    assert api.reload(experts=[served(mock.url, timeout="1m"), near]).is_success
    mock.intercept = lambda *_: False
    eventually(lambda: is_up(api))
    assert decided(api)["calibration_id"] == calibration
    assert len(api.events("server")) == 1


def test_a_server_that_was_never_seen_joins_when_it_comes_and_no_label_is_lost(vllm, start, served):
    port = free_port()
    api = start(experts=[served(f"http://127.0.0.1:{port}")], calibration=WINDOW)
    assert (decided(api)["verdict"], is_up(api)) == ("defer", 0)
    api.import_pairs(text_pairs(12))
    vllm(port=port)
    eventually(api.history)
    assert api.history()[0]["n"] == 12


def test_pairs_from_an_outage_are_rescored_as_soon_as_it_is_over(vllm, start, served):
    mock = vllm()
    api = start(experts=[served(mock.url)], calibration=WINDOW, drift={"check_every": "100ms"})
    mock.intercept = down
    api.traffic(text_pairs(12))
    checked = len(mock.requests)
    eventually(lambda: len(mock.requests) > checked + 12)
    assert (api.history(), api.count("rescorings")) == ([], 0)
    mock.intercept = lambda *_: False
    assert eventually(api.history)[0]["n"] == 12


def test_no_score_of_a_new_model_meets_the_old_calibration(vllm, start, served, near):
    mock = vllm()
    api = start(experts=[served(mock.url), near], calibration=WINDOW, audit={"rate": 1})
    calibration = calibrated(api)
    old = decided(api)["scores"]["far"]
    local = api.runtime.snapshot.panel._experts[1]
    api.config.write_text("half an edit: [")
    decisions = []

    def recalibrated():
        decision = decided(api)
        decisions.append(decision)
        return decision["calibration_id"] not in (None, calibration)

    with ThreadPoolExecutor(3) as clients:
        running = [clients.submit(eventually, recalibrated) for _ in range(3)]
        eventually(lambda: len(decisions) > 3)
        mock.alter = lambda rows: rows / 2
    assert all(client.result() for client in running)
    under_old = {decision["scores"].get("far") for decision in decisions if decision["calibration_id"] == calibration}
    assert {None if score is None else round(score - old, 4) for score in under_old} == {0, None}
    assert decided(api)["scores"]["far"] != pytest.approx(old, abs=0.01)
    assert all(decision["scores"]["near"] is not None for decision in decisions)
    assert api.runtime.snapshot.panel._experts[1] is local
    [event] = api.events("reload")
    assert (event["by"], event["detail"]["changed"]) == ("daemon", ["the model of expert far"])

    mock.alter = lambda rows: rows
    eventually(lambda: decided(api)["calibration_id"] == calibration)


def test_a_new_model_that_does_not_suit_leaves_its_expert_abstaining_also_after_a_restart(vllm, start, served, caplog):
    mock = vllm()
    settings = {"experts": [served(mock.url) | {"max_tokens": 400}]}
    api = start(**settings)
    before, mock.max_model_len = fingerprint(api), 300
    assert decided(api)["scores"]["far"] is None
    eventually(lambda: "cannot join the panel" in caplog.text)
    api = start(**settings)
    assert (fingerprint(api), is_up(api), decided(api)["scores"]["far"]) == (before, 0, None)


def test_a_wrong_server_stops_a_first_start_and_a_reload(vllm, start, served):
    mock, locked = vllm(), vllm(key="a-key")
    with pytest.raises(JudgeError, match="401"):
        start(experts=[served(locked.url)])
    with pytest.raises(JudgeError, match="one judge twice"):
        start(experts=[served(mock.url), served(vllm().url, "twin")])
    api = start(experts=[served(mock.url)])
    refusal = api.reload(experts=[served(f"http://127.0.0.1:{free_port()}")])
    assert (refusal.status_code, "cannot be reached" in refusal.text) == (422, True)
    assert decided(api)["scores"]["far"] is not None


def test_idle_replicas_notice_a_new_noisy_model_and_give_it_one_fingerprint(
    vllm, served, postgres_url, tmp_path, monkeypatch
):
    monkeypatch.setattr(server_module, "IDLE_LOOK_SECONDS", 0.1)
    mock = vllm()
    mock.alter = noisy()
    settings = {"experts": [served(mock.url)], "store": postgres_url}
    with harness.daemon(tmp_path / "1", **settings) as one, harness.daemon(tmp_path / "2", **settings) as two:
        before = fingerprint(one)
        assert fingerprint(two) == before
        mock.alter = noisy(2)
        eventually(lambda: before not in (fingerprint(one), fingerprint(two)))
        assert fingerprint(one) == fingerprint(two)


def test_a_panel_that_is_replaced_leaves_no_thread_or_connection(vllm, start, served):
    def threads():
        return sum(thread.name == "server" or "http://" in thread.name for thread in threading.enumerate())

    mock = vllm()
    api = start(experts=[served(mock.url)])
    before = threads()
    for wording in (2, 3, 4):
        assert api.reload(experts=[served(mock.url) | {"wording": wording}]).is_success
    assert sum(thread.name == "server" for thread in threading.enumerate()) == 1
    eventually(lambda: threads() <= before)
