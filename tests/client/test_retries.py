"""A real daemon behind a proxy that loses answers, and one that restarts."""

import socket
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mc3d.client import Client, Refused, Unconfirmed, Unreachable, transport
from mc3d.client.connections import Connections
from mc3d.daemon.records.errors import Busy, StoreDamaged, Unavailable
from mc3d.daemon.web.errors import refusal_response

import harness
import panels

LOSE = "lose"


class Relay(BaseHTTPRequestHandler):
    """Passes a request on. The server's `fault(path, nth)` may return LOSE, a proxy's status, or a daemon's refusal."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen[self.path] += 1
        fault = self.server.fault(self.path, self.server.seen[self.path])
        if isinstance(fault, int):
            self.send_error(fault)
        elif isinstance(fault, Exception):
            refusal = refusal_response(fault)
            self.answer(refusal.status_code, refusal.headers, refusal.body)
        else:
            headers = {"Content-Type": "application/json"}
            answer = self.server.http.request(self.command, self.path, content=body, headers=headers)
            if fault != LOSE:
                self.answer(answer.status_code, {}, answer.content)

    do_POST = do_GET

    def answer(self, status, headers, body):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(api):
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.http, server.seen, server.url = api.http, Counter(), f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds for which the client has meant to pause. It pauses only briefly."""
    pauses, pause = [], Connections.pause
    monkeypatch.setattr(Connections, "pause", lambda self, seconds: (pauses.append(seconds), pause(self, 0.01)))
    return pauses


def test_lost_answers_decide_label_and_import_nothing_twice(api, proxy):
    proxy.fault = lambda path, nth: LOSE if nth % 2 else None
    pairs = [{"scores": pair["scores"], "label": pair["label"]} for pair in panels.pairs(40, 1)]
    with Client(proxy.url) as client:
        judged = client.judge(pairs)
        assert proxy.seen["/v1/pairs/batch"] >= 4
        assert (len(judged), api.count("decisions")) == (40, 40)
        client.label(judged)
        assert (proxy.seen["/v1/labels"], api.count("labels")) == (2, 190)
        report = client.import_pairs(panels.pairs(60, 2))
    assert (report.added + report.known, report.sampled, proxy.seen[f"/v1/imports/{report.id}/finish"]) == (60, 60, 2)
    assert [calibration.id for calibration in report.calibrations] == [2]
    assert api.triggers() == ["import", "import"]


def test_a_recalibration_is_repeated_only_if_it_cannot_have_happened(api, proxy):
    proxy.fault = lambda path, nth: {1: Busy("Full."), 2: LOSE}.get(nth) if path == "/v1/calibrations" else None
    with Client(proxy.url) as client, pytest.raises(Unconfirmed, match="may have been made"):
        client.recalibrate()
    assert (proxy.seen["/v1/calibrations"], len(api.history())) == (2, 2)


def test_a_busy_or_unavailable_daemon_is_waited_for(proxy, pauses, monkeypatch, caplog):
    monkeypatch.setattr(transport, "QUIET_SECONDS", 0)
    faults = {1: Unavailable("The models are still loading."), 2: Busy("Full."), 3: 502, 4: 504, 5: 429}
    proxy.fault = lambda path, nth: faults.get(nth)
    with Client(proxy.url) as client:
        assert client.judge(panels.pairs(1, 1)[0])["calibration_id"] == 1
    assert (proxy.seen["/v1/pairs/batch"], pauses[:2]) == (6, [1, 1])
    assert "The models are still loading. Trying again for up to 300 s." in caplog.text


def test_retries_end_and_are_not_spent_where_they_cannot_help(proxy):
    for fault, retry_for, error, message, tries in (
        (Unavailable("The store is down."), 0.1, Unreachable, r"The store is down\. Gave up after", range(2, 100)),
        (StoreDamaged("The store is damaged."), 5, Refused, "damaged", [1]),
        (502, 5, Unreachable, "status 502", [3]),
    ):
        proxy.seen.clear()
        proxy.fault = lambda *_, fault=fault: fault
        with Client(proxy.url, retry_for=retry_for) as client, pytest.raises(error, match=message):
            client.status()
        assert proxy.seen.total() in tries


def test_a_daemon_that_was_never_there_is_not_waited_for(pauses):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        client = Client(f"127.0.0.1:{unserved.getsockname()[1]}", retry_for=5)
        with client, pytest.raises(Unreachable, match=r"No daemon answers .* or pass `url`\."):
            client.status()
    assert pauses == []


def test_a_run_outlasts_a_restart_and_meanwhile_sends_no_owners_token(tmp_path, monkeypatch):
    settings = {"listen": f"127.0.0.1:{harness.free_port()}", "tokens": []}
    send, batches, found_it_gone = Connections.send, [], threading.Event()

    def stopping_before_the_second_batch(self, target, method, path, *rest):
        if path == "/v1/pairs/batch":
            batches.append(target.token)
            if len(batches) == 2:
                first_daemon.close()
            elif len(batches) == 4:
                found_it_gone.set()
        return send(self, target, method, path, *rest)

    monkeypatch.setattr(Connections, "send", stopping_before_the_second_batch)
    pairs = panels.pairs(40)
    with ThreadPoolExecutor() as background, ExitStack() as first_daemon, Client(settings["listen"]) as client:
        first_daemon.enter_context(harness.daemon(tmp_path, **settings))
        judging = background.submit(client.judge, pairs)
        harness.eventually(lambda: found_it_gone.is_set() or judging.done())
        with harness.daemon(tmp_path, **settings) as api:
            assert [row["id"] for row in judging.result() if row["verdict"]] == [pair["id"] for pair in pairs]
            assert api.count("decisions") == 40
    assert [bool(token) for token in (*batches[:4], batches[-1])] == [True, True, False, False, True]
