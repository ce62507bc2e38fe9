"""Real daemons for tests: on a thread, or as a process of their own."""

import itertools
import json
import os
import random
import re
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import psycopg
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from mc3d.config.loader import load_settings
from mc3d.config.values import sqlite_path
from mc3d.daemon import assembly, lifecycle
from mc3d.judges.expert import Score
from mc3d.judges.panel import Panel

from panels import EXPERTS

MC3D = str(Path(sys.executable).with_name("mc3d"))
SETTINGS = {
    "listen": "127.0.0.1:0",
    "experts": [{"name": name, "score": "supplied"} for name in EXPERTS],
    "drift": {"check_every": "1h"},  # Tests ask for checks, so that none comes at a random moment.
}

AUTHORITIES = httpx.create_ssl_context(trust_env=False)
"""Loading them takes longer than some tests."""

_serial = itertools.count()


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def write_lines(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def write_settings(path="mc3d.yaml", **overrides):
    Path(path).write_text(yaml.safe_dump(SETTINGS | overrides))
    return str(path)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def query(store, sql):
    """`store` is the path of a SQLite file, or a URL. What the statement changes is committed."""
    store = str(store).removeprefix("sqlite:///")
    with closing((psycopg if "://" in store else sqlite3).connect(store)) as connection, connection:
        found = connection.execute(sql)
        return found.fetchall() if found.description else None


def in_the_files(names="*"):
    """Every byte in the test's folder. Read by another process: closing a file here would drop SQLite's locks on it."""
    command = ["find", ".", "-type", "f", "-name", names, "-exec", "cat", "{}", "+"]
    return subprocess.run(command, capture_output=True).stdout


def tokens(folder, **roles):
    """The `tokens` setting. Each token's secret is in `folder`, and is what `secret_of` gives for its name."""
    for name in roles:
        (folder / f"{name}.token").write_text(secret_of(name) + "\n")
    return [{"name": name, "roles": own, "file": str(folder / f"{name}.token")} for name, own in roles.items()]


def secret_of(name):
    return f"the-secret-token-of-{name}"


def bearer(name):
    return {"Authorization": f"Bearer {secret_of(name)}"}


class StandIn:
    """An expert on a device's thread that a test can hold up or break. It scores by the replies' lengths."""

    device = "cpu"

    def __init__(self, name="judge"):
        self.name = self.fingerprint = name
        self.calls = []
        self.entered = threading.Event()
        self.gate = threading.Event()
        self.gate.set()
        self.fault = None

    def score(self, pairs):
        self.calls.append([pair.response_a for pair in pairs])
        self.entered.set()
        assert self.gate.wait(60)
        if self.fault:
            raise self.fault
        if any("poison" in pair.response_a for pair in pairs):
            raise ValueError(f"cannot read {[pair.response_a for pair in pairs]}")
        return [Score.of(len(pair.response_a) - len(pair.response_b)) for pair in pairs]


def text_pair(a="longer reply", b="short", **fields):
    return {"context": "Hello?", "response_a": a, "response_b": b, **fields}


def text_pairs(n):
    """People prefer the longer reply, as a stand-in does."""
    replies = [("x" * (2 + number % 7), "y") for number in range(n)]
    return [
        text_pair(*(both if number % 2 else both[::-1]), id=f"text-{next(_serial)}", label="BA"[number % 2])
        | {"context": f"Question {number}?"}
        for number, both in enumerate(replies)
    ]


class Api:
    def __init__(self, http, config, daemon=None):
        self.http, self.config = http, Path(config)
        self.service, self.runtime = (daemon.service, daemon.runtime) if daemon else (None, None)
        store = load_settings(self.config).store
        self.store = sqlite_path(store) or store
        self.url = str(http.base_url)

    def post(self, path, body=None):
        answer = self.http.post(path, json=body)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def judge(self, pairs):
        return self.post("/v1/pairs/batch", {"pairs": pairs})["decisions"]

    def label(self, pairs, **more):
        return self.post("/v1/labels", {"labels": [{"id": p["id"], "label": p["label"], **more} for p in pairs]})

    def import_pairs(self, pairs, *, random=True):
        path = f"/v1/imports/{self.post('/v1/imports', {'random': random})['id']}"
        return self.post(f"{path}/pairs", {"pairs": pairs}) | self.post(f"{path}/finish")

    def status(self, stream="default"):
        return self.http.get("/v1/status").json()["streams"][stream]

    def history(self):
        return self.http.get("/v1/calibrations").json()["calibrations"]

    def check(self, stream="default", *, later=0):
        self.runtime.clock = lambda: time.time() + later
        return self.service.monitor.check(stream)

    def reload(self, **changes):
        self.config.write_text(yaml.safe_dump(yaml.safe_load(self.config.read_text()) | changes))
        return self.http.post("/-/reload")

    def traffic(self, pairs):
        """Judge the pairs, and label those that are audits."""
        decisions = self.judge(pairs)
        self.label([pair for pair, decision in zip(pairs, decisions, strict=True) if decision["audit"]])
        return decisions

    def triggers(self):
        return [calibration["trigger"] for calibration in reversed(self.history())]

    def events(self, *kinds):
        return [event for event in reversed(self.http.get("/v1/events").json()["events"]) if event["kind"] in kinds]

    def metric(self, name, stream="default", **labels):
        for family in text_string_to_metric_families(self.http.get("/metrics").text):
            for sample in family.samples:
                if sample.name == name and sample.labels == {"stream": stream, **labels}:
                    return sample.value
        return None

    def count(self, table):
        return query(self.store, f"select count(*) from {table}")[0][0]


def client(url):
    return httpx.Client(base_url=url, timeout=120, trust_env=False, verify=AUTHORITIES)


@contextmanager
def daemon(folder, stand_ins=None, **overrides):
    folder.mkdir(exist_ok=True)
    if stand_ins:
        overrides = {"experts": [{"name": expert.name, "model": "stand-in"} for expert in stand_ins]} | overrides
    config = Path(write_settings(folder / "daemon.yaml", **overrides))

    def load(settings):
        if not stand_ins:
            return assembly.load_panel(settings)
        by_name = {expert.name: expert for expert in stand_ins}
        shadows = [expert.name for expert in settings.experts if expert.shadow]
        return Panel([by_name[expert.name] for expert in settings.experts], shadows)

    with lifecycle.running(lambda: load_settings(config), load) as running, client(running.url) as http:
        running.runtime.auditor.random = random.Random(0)
        yield Api(http, config, running)


@contextmanager
def process(config):
    """`mc3d serve`, with its API and the path of its log."""
    log = Path(config).with_suffix(".log")
    with log.open("w") as output:
        child = subprocess.Popen([MC3D, "serve", "--config", config], stdout=output, stderr=output)
    try:

        def ready():
            assert child.poll() is None, log.read_text()
            return re.search(r'Ready at ([^\s"]+)["\n]', log.read_text())

        with client(eventually(ready)[1]) as http:
            yield child, Api(http, config), log
    finally:
        child.kill()
        child.wait()
