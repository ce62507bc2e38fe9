"""Nothing that recurs does more work on a longer log. SQLite counts the work, in steps of its virtual machine."""

import itertools
import random

import pytest
from sqlalchemy import Engine, event

from mc3d.monitor.warnings import RECENT_PAIRS

import harness
import panels
from harness import query
from reviewing import Reviewer, spoken

WINDOW = 20
SETTINGS = {
    "audit": {"rate": 1},
    "calibration": {"window": WINDOW, "refresh_every": "off"},
    "drift": {"threshold": 99, "risk": False, "check_every": "1h"},
    "streams": {"idle": {}},
}
ADDED = 1000
"""Rows that each table gains, at the least. A scan of them takes several steps for each."""


@pytest.fixture
def steps():
    """How many the daemon's connections take during some work."""
    counter = itertools.count()

    def watch(connection, _):
        connection.set_progress_handler(lambda: next(counter) < 0, 10)

    def during(work):
        before = next(counter)
        work()
        return 10 * (next(counter) - before - 1)

    event.listen(Engine, "connect", watch)
    yield during
    event.remove(Engine, "connect", watch)


def costs(api, steps):
    service, [pair, *batch] = api.service, [pair | {"model_a": "bot"} for pair in panels.pairs(11)]
    api.runtime.auditor.random = random.Random(0)
    api.check()
    work = {
        "a pair": lambda: api.post("/v1/pairs", pair),
        "the same again": lambda: api.post("/v1/pairs", pair),
        "a batch": lambda: api.judge(batch),
        "status after pairs": api.status,
        "labels": lambda: api.label([pair, *batch]),
        "a check after labels": api.check,
        "a check of an idle stream": lambda: api.check("idle"),
        "a recalibration": lambda: api.post("/v1/calibrations"),
        "a look-up": lambda: api.http.get(f"/v1/pairs/{pair['id']}").raise_for_status(),
        "pending audits": lambda: api.http.get("/v1/audits").raise_for_status(),
        "a claim": lambda: api.post("/v1/review/claims", {"reviewer": "ann"}),
        "a page of outcomes": lambda: api.http.get("/v1/outcomes?after=5&limit=10").raise_for_status(),
        "tending the queue": service.review_queue.expire_overdue,
        "a sweep": service.retention.sweep,
        "a scrape": lambda: api.metric("mc3d_risk"),
        "health": lambda: api.http.get("/-/healthy"),
    }
    return {name: steps(action) for name, action in work.items()}


@pytest.mark.slow
@pytest.mark.parametrize("shared", [False, True], ids=["alone", "as one of several replicas"])
def test_requests_checks_and_scrapes_take_no_more_steps_on_a_longer_log(steps, tmp_path, shared):
    with harness.daemon(tmp_path, **SETTINGS) as api:
        api.service.scheduler.stop()
        api.runtime.store.shared = shared
        api.import_pairs(panels.pairs(WINDOW))
        api.traffic(panels.pairs(RECENT_PAIRS, 1))
        costs(api, steps)
        short = costs(api, steps)

        api.traffic(panels.pairs(ADDED, 2))
        copies = f"from (select * from {{}} order by id desc limit 1), (select 1 from pairs limit {ADDED})".format
        query(api.store, f"insert into calibrations select null, stream, panel, alpha, body {copies('calibrations')}")
        query(
            api.store, f"insert into events (at, actor, kind, detail) select at, actor, kind, detail {copies('events')}"
        )
        costs(api, steps)  # Each stream reads what is new, once.
        long = costs(api, steps)
    assert [f"{name}: {short[name]}, then {cost}" for name, cost in long.items() if cost > short[name] + ADDED] == []
    assert (long["a scrape"], long["health"]) == (0, 0)
    assert long["a pair"] > 0


def test_the_desk_takes_no_more_steps_on_a_longer_backlog(steps, tmp_path):
    with harness.daemon(tmp_path, **SETTINGS) as api:
        api.service.scheduler.stop()
        found = []
        for _ in range(2):
            api.judge(spoken(2 * ADDED))
            found.append(steps(Reviewer(api, "ann").label_next))
    assert 0 < found[1] < found[0] + ADDED
