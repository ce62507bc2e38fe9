"""Clients that keep sending pairs and labels through a fault, and a check of the store against their answers."""

import itertools
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

import panels
from harness import client, eventually, query, text_pair

CLIENTS = 4
LONGEST_RUN = 900
"""The seconds after which the clients give up."""
SETTINGS = {
    "audit": {"rate": 0.5},
    "calibration": {"window": 40, "refresh_every": 10},
    "drift": {"check_every": "50ms"},
}
"""Settings under which the daemon is recalibrating most of the time."""


class Load:
    """Clients that run during a `with` block. Each request is retried, on any of the daemons, until it is answered."""

    def __init__(self, *apis):
        self._urls, self._store = [api.url for api in apis], apis[0].store
        self._stopping, self._deadline = threading.Event(), time.monotonic() + LONGEST_RUN
        self.decisions, self.labels, self.statuses = {}, {}, Counter()

    def __enter__(self):
        self._pool = ThreadPoolExecutor(CLIENTS)
        self._clients = [self._pool.submit(self._send, number) for number in range(CLIENTS)]
        return self

    def __exit__(self, failure, *_):
        self._stopping.set()
        self._deadline = 0 if failure else time.monotonic() + 120
        self._pool.shutdown()
        if not failure:
            assert [sender.exception() for sender in self._clients] == [None] * CLIENTS

    def goes_on(self, pairs=30):
        """Wait until this many more pairs are judged and labelled, or a client has ended."""
        target = len(self.labels) + pairs
        eventually(lambda: len(self.labels) >= target or any(sender.done() for sender in self._clients))

    def assert_nothing_lost_or_doubled(self, api, experts=3):
        """Assert that the store holds exactly the decisions and labels that the clients had answers for."""
        stored = query(
            self._store, "select id, verdict, reason, audit, calibration from pairs join decisions on pair = seq"
        )
        fields = ("id", "verdict", "reason", "audit", "calibration_id")
        assert sorted(stored) == sorted(tuple(map(decision.get, fields)) for decision in self.decisions.values())
        labels = "select pairs.id, label from pairs join {} on pair = seq"
        for table in ("labels", "outcomes"):
            assert sorted(query(self._store, labels.format(table))) == sorted(self.labels.items())
        decisions = self.decisions.values()
        assert [api.count(table) for table in ("pairs", "scores", "sample", "texts")] == [
            len(decisions),
            experts * len(decisions),
            sum(decision["audit"] for decision in decisions),
            sum(decision["needs_label"] for decision in decisions),
        ]
        self._assert_calibrations_whole(api)

    def _assert_calibrations_whole(self, api):
        calibrations = api.http.get("/v1/calibrations", params={"limit": 10_000}).json()["calibrations"]
        label_counts = dict(query(self._store, "select calibration, count(*) from calibration_labels group by 1"))
        recorded = query(self._store, "select count(*) from events where kind = 'calibration'")[0][0]
        assert 0 < len(calibrations) <= recorded <= api.count("calibrations")
        assert all(label_counts[calibration["id"]] == calibration["n"] for calibration in calibrations)
        for calibration in calibrations[:50]:
            assert api.http.get(f"/v1/calibrations/{calibration['id']}/verification").json()["matches"]

    def _send(self, number):
        rng = random.Random(number)
        with client("") as http:
            for round_ in itertools.takewhile(lambda _: not self._stopping.is_set(), itertools.count()):
                pairs = [
                    pair
                    | text_pair(
                        "x" * rng.randint(1, 9), "y" * 5, context=f"{pair['id']}?", id=f"{number}-{round_}-{row}"
                    )
                    for row, pair in enumerate(panels.pairs(rng.choice([1, 1, 5]), [number, round_]))
                ]
                answer = self._until_answered(http, rng, "/v1/pairs/batch", {"pairs": pairs})
                self.decisions.update({decision["id"]: decision for decision in answer["decisions"]})
                labels = {pair["id"]: pair["label"] for pair in pairs}
                body = {"labels": [{"id": key, "label": label} for key, label in labels.items()]}
                assert self._until_answered(http, rng, "/v1/labels", body)["unknown"] == []
                self.labels.update(labels)

    def _until_answered(self, http, rng, path, body):
        last_attempt = "none was calibrations"
        while time.monotonic() < self._deadline:
            try:
                answer = http.post(rng.choice(self._urls) + path, json=body, timeout=10)
                self.statuses[answer.status_code] += 1
                if answer.status_code != 503:
                    assert answer.status_code == 200, answer.text
                    return answer.json()
                last_attempt = f"503 {answer.text}"
            except httpx.TransportError as error:
                last_attempt = repr(error)
            time.sleep(0.03)
        raise TimeoutError(f"No daemon of {self._urls} answered POST {path} in time. Last attempt: {last_attempt}")
