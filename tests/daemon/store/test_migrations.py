"""Stores that earlier versions of the schema wrote open whole."""

import json
import sqlite3
import time
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import pytest

from mc3d.daemon.service.review_queue import ReviewQueue
from mc3d.daemon.store import maintenance, schema

import panels
from harness import query
from reviewing import Reviewer, feed, review_of

pytestmark = pytest.mark.both_stores


@pytest.fixture
def opened(start, store_url, tmp_path):
    """A daemon on an old store, checked to have every value that was in it. On PostgreSQL, by way of a copy."""

    def open_format(number, *, rewritten=()):
        with closing(sqlite3.connect(old := tmp_path / "mc3d.db")) as connection:
            connection.executescript(Path(__file__).with_name(f"format_{number}.sql").read_text())
        names = "select m.name, c.name from sqlite_master m, pragma_table_info(m.name) c where m.type = 'table'"
        columns = defaultdict(list)
        for table, column in query(old, names):
            if table not in (*rewritten, "alembic_version", "sqlite_sequence") and column != "expires_at":
                columns[table].append(column)
        before = {table: values(old, table, own) for table, own in columns.items()}
        if not store_url.startswith("sqlite"):
            maintenance.copy(f"sqlite:///{old}", store_url)
        maintenance.upgrade(store_url)
        assert {table: values(store_url, table, own) for table, own in columns.items()} == before
        return start(calibration={"window": 20, "refresh_every": "off"}, drift={"threshold": 99, "check_every": "1h"})

    return open_format


def pending(api):
    """As when the store was written: audits expire."""
    [(written,)] = query(api.store, "select max(arrived_at) from pairs")
    api.check(later=written + 60 - time.time())
    found = api.status()["labels"]["pending"]
    api.check()
    return found


def values(store, table, columns):
    def plain(value):
        value = json.loads(value) if isinstance(value, str) and value.startswith("{") else value
        return json.dumps(value) if isinstance(value, dict) else value

    return Counter(tuple(map(plain, row)) for row in query(store, f"select {', '.join(columns)} from {table}"))


def test_a_store_of_the_first_schema_keeps_its_rows_calibration_and_risk(opened):
    api = opened(1, rewritten=["streams"])
    store = api.store

    # What the daemon that wrote it showed.
    status = api.status()
    assert (status["calibration"]["id"], pending(api)) == (1, 3)
    assert (status["risk"]["errors"], status["risk"]["labels"]) == (1, 5)
    assert query(store, "select state, count(*) from decisions group by 1 order by 1") == [
        ("calibrated", 12),
        ("uncalibrated", 2),
    ]
    assert query(store, "select reviewer from outcomes join labels on id = first_label_id") == [("first",)]
    assert api.http.get("/v1/calibrations/1/verification").json()["matches"]
    assert api.http.get("/v1/report").json()["streams"]["default"]["pairs"] == 14

    api.judge([panels.pairs(1)[0] | {"id": "new", "model_b": "old-bot"}])
    api.check()
    assert api.status()["warnings"] == []
    assert api.post("/v1/imports/1/withdraw").items() >= {"removed": 20, "retired": [1]}.items()


def test_a_store_of_the_second_schema_keeps_its_rows_pause_and_text(opened):
    api = opened(2)
    status = api.status()
    assert (status["state"], status["calibration"]["id"], pending(api)) == ("paused", 3, 1)
    assert (status["risk"]["errors"], status["risk"]["labels"], status["labels"]["usable"]) == (3, 6, 20)
    assert [(event["by"], event["reason"]) for event in api.events("pause")] == [("ops", "upgrade")]
    assert api.http.get("/v1/calibrations/3/verification").json()["matches"]

    api.check(later=29 * 86_400)
    api.service.retention.sweep()
    assert api.count("texts") == 34
    api.import_pairs(panels.pairs(1))
    assert query(api.store, "select max(position) from sample") == [(30,)]  # 28 and 29 were given out, and withdrawn.
    assert api.post("/v1/erasures", {"ids": ["old-3"]})["had_text"] == 1


def test_a_store_of_the_third_schema_gets_its_outcomes_and_its_queue(opened, monkeypatch):
    monkeypatch.setattr(ReviewQueue, "expire_overdue", lambda _: None)  # By now its pairs would have expired.
    api = opened(3)
    assert pending(api) == 3
    assert review_of(api)["backlog"].items() >= {"audits": 3, "deferred": 7, "disputes": 1, "without_text": 0}.items()
    ended = {own["id"]: (own["source"], own["verdict"]) for own in feed(api)["outcomes"]}
    assert (len(ended), ended["old-1"], ended["old-4"]) == (14, ("panel", "B"), ("person", "B"))
    assert len(Reviewer(api, "ann").cards()) == 10
    assert [own["reviewer"] for own in Reviewer(api, "ann", disputes=True).cards()[0]["votes"]] == ["one", "two"]


def test_every_earlier_schema_has_a_store_here():
    found = {path.stem for path in Path(__file__).parent.glob("format_*.sql")}
    assert found == {f"format_{number}" for number in range(1, int(schema.newest_format()))}
