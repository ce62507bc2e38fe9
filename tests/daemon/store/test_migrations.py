"""Stores that earlier releases wrote open whole.

Each `format_N.sql` is a dump of a store in that format. That of format 4 began as the store of format 1, and still has
its rows. Each `two_panels_N.sql` is a store in format N with several streams, whose panel changed at its second start.
"""

import json
import math
import re
import sqlite3
import time
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import pytest

from mc3d.daemon.records.errors import Problem
from mc3d.daemon.service.review_queue import ReviewQueue
from mc3d.daemon.store import connections, maintenance, samples, schema
from mc3d.daemon.store.migrations.versions import v5_fill_old_rows

import panels
from harness import as_owner, query
from reviewing import Reviewer, feed, review_of

pytestmark = [pytest.mark.both_stores, pytest.mark.empty_database]


WINDOW_OF_20 = {
    "calibration": {"window": 20, "refresh_every": "off"},
    "drift": {"threshold": 99, "check_every": "1h"},
}
TWO_PANELS = {
    "alpha": 0.2,
    "audit": {"rate": 0.8},
    "calibration": {"window": 200},
    "experts": [{"name": name, "score": "supplied", "version": "two"} for name in panels.EXPERTS],
    "streams": {
        "inherits": {},
        "strict": {"alpha": 0.1, "calibration": {"window": 20}},  # Sets α to its default.
        "other": {"strategy": "average", "audit": {"expire_after": "1d"}},
    },
}
SUPPORT = {"alpha": 0.2, "guarantee": "high_probability", "review": {"reviewers": 2, "dimensions": ["relevance"]}}
LAST_SETTINGS = {
    "format_1": {"audit": {"rate": 0.8}, "calibration": {"window": 20}},
    "format_2": WINDOW_OF_20 | {"audit": {"rate": 0.7}},
    "format_3": WINDOW_OF_20 | {"audit": {"rate": 0.3}},
    "format_4": WINDOW_OF_20 | {"audit": {"rate": 0.3}, "streams": {"support": SUPPORT}},
    "format_5": WINDOW_OF_20 | {"audit": {"rate": 0.5}, "streams": {"support": {"alpha": 0.2}}},
    "format_6": WINDOW_OF_20 | {"audit": {"rate": 0.5}, "segments": {"topic": ["crisis"]}},
    "format_7": WINDOW_OF_20 | {"audit": {"rate": 0.5}, "keep_thoughts": False, "tokens": "off"},
    "two_panels_1": TWO_PANELS,
    "two_panels_2": TWO_PANELS,
    "two_panels_3": TWO_PANELS,
}
"""The settings file with which each dump's daemon last ran."""

OLD_DEFAULTS = {"in_doubt": "carry_on", "calibration": {"debt": False}}
"""The settings that keep a stream as it was before format 6."""

FILLED_IN = {"events": ("id", "detail"), "calibrations": ("id", "body"), "streams": ("name", "state")}
"""The JSON columns to which an upgrade may add keys, each after its table's primary key."""


@pytest.fixture
def restore(store_url, tmp_path):
    """Load a dump into a SQLite file, as if its daemon had run on the test's store, and return the file's path."""

    def restore_dump(name):
        dump = Path(__file__).with_name(f"{name}.sql").read_text()
        dump = re.sub(r'"store": "[^"]*"', f'"store": "{store_url}"', dump)
        with closing(sqlite3.connect(path := tmp_path / "mc3d.db")) as connection:
            connection.executescript(dump)
        return path

    return restore_dump


@pytest.fixture
def opened(start, restore, store_url):
    """Start a daemon on an old store, after checking that the upgrade kept every value in it."""

    def open_format(number, *, rewritten=()):
        old = restore(f"format_{number}")
        names = "select m.name, c.name from sqlite_master m, pragma_table_info(m.name) c where m.type = 'table'"
        skipped_tables = (*rewritten, "alembic_version", "sqlite_sequence")
        checked_apart = {(table, column) for table, (_, column) in FILLED_IN.items()}
        if number == 4:
            checked_apart.add(("decisions", "panel"))  # Null in the rows of format 1.
        columns = defaultdict(list)
        for table, column in query(old, names):
            if table not in skipped_tables and column != "expires_at" and (table, column) not in checked_apart:
                columns[table].append(column)
        before = {table: values(old, table, kept) for table, kept in columns.items()}
        json_before = {table: json_by_id(old, table) for table in FILLED_IN if table not in rewritten}
        upgrade(old, store_url)
        assert {table: values(store_url, table, kept) for table, kept in columns.items()} == before
        for table, rows in json_before.items():
            assert without_added_keys(json_by_id(store_url, table), rows) == rows
        return start(**WINDOW_OF_20)

    return open_format


def upgrade(path, store_url):
    """Upgrade the SQLite file in place, or copy it to PostgreSQL, which upgrades it there."""
    if not store_url.startswith("sqlite"):
        maintenance.copy(f"sqlite:///{path}", store_url)
    maintenance.upgrade(store_url)


def pending(api):
    """Return how many audits were pending when the store was written. Today they would have expired."""
    [(written,)] = query(api.store, "select max(arrived_at) from pairs")
    api.check(later=written + 60 - time.time())
    count = api.status()["labels"]["pending"]
    api.check()
    return count


def risk_once_settled(api):
    """Return the errors and labels of the risk, once the store's pending audits have expired."""
    api.check(later=15 * 86_400)
    risk = api.status()["risk"]
    api.check()
    return risk["errors"], risk["labels"]


def with_old_defaults(settings):
    return settings | OLD_DEFAULTS | {"calibration": settings["calibration"] | OLD_DEFAULTS["calibration"]}


def parsed(value):
    """Return a JSON object from either store as a dict, and any other value as it is."""
    return json.loads(value) if isinstance(value, str) and value.startswith("{") else value


def values(store, table, columns):
    def plain(value):
        value = parsed(value)
        return json.dumps(value) if isinstance(value, dict) else value

    return Counter(tuple(map(plain, row)) for row in query(store, f"select {', '.join(columns)} from {table}"))


def json_by_id(store, table):
    return {key: parsed(value) for key, value in query(store, f"select {', '.join(FILLED_IN[table])} from {table}")}


def without_added_keys(new, old):
    if isinstance(old, dict):
        return {key: without_added_keys(new[key], value) for key, value in old.items()}
    if isinstance(old, list):
        return [without_added_keys(*both) for both in zip(new, old, strict=True)]
    return new


def test_a_store_of_the_first_schema_keeps_its_rows_calibration_and_risk(opened):
    api = opened(1, rewritten=["streams"])
    store = api.store

    # What the daemon that wrote it showed.
    status = api.status()
    assert (status["calibration"]["id"], pending(api)) == (1, 3)
    assert risk_once_settled(api) == (1, 5)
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
    assert (risk_once_settled(api), status["labels"]["usable"]) == ((3, 6), 20)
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
    ended = {outcome["id"]: (outcome["source"], outcome["verdict"]) for outcome in feed(api)["outcomes"]}
    assert (len(ended), ended["old-1"], ended["old-4"]) == (14, ("panel", "B"), ("person", "B"))
    assert len(Reviewer(api, "ann").cards()) == 10
    assert [vote["reviewer"] for vote in Reviewer(api, "ann", disputes=True).cards()[0]["votes"]] == ["one", "two"]


def test_a_store_of_the_fourth_schema_keeps_its_reviews_outcomes_and_drift(opened, start, monkeypatch):
    monkeypatch.setattr(ReviewQueue, "expire_overdue", lambda _: None)  # By now its pairs would have expired.
    opened(4, rewritten=["streams"])
    api = start(**LAST_SETTINGS["format_4"])

    # What the daemon that wrote it showed.
    status = api.status()
    assert (status["calibration"]["id"], risk_once_settled(api)) == (1, (1, 5))
    assert api.status("support")["calibration"]["guarantee"] == "high_probability"
    assert review_of(api, "support")["backlog"].items() >= {"audits": 0, "deferred": 2, "disputes": 1}.items()
    outcomes = feed(api)["outcomes"]
    assert (len(outcomes), outcomes[-1]["id"], outcomes[-1]["source"]) == (24, "later-26", "person")
    for calibration in (1, 2):
        assert api.http.get(f"/v1/calibrations/{calibration}/verification").json()["matches"]


def test_old_labels_get_their_sides_and_their_reviewers_names_in_any_letter_case(restore, start, store_url):
    with closing(sqlite3.connect(old := restore("format_4"))) as connection, connection:
        connection.execute("update labels set reviewer = 'Änn' where reviewer = 'ann'")
        connection.execute("update tickets set reviewer = 'Änn' where reviewer = 'ann'")
    upgrade(old, store_url)
    sides = query(store_url, "select id, reply_1 from labels where reply_1 is not null order by id")
    assert sides == [(53, "B"), (54, "A"), (57, "B"), (58, "A")]
    api = start(**LAST_SETTINGS["format_4"])
    [(skipped_at,)] = query(store_url, "select changed_at from tickets where state = 'skipped'")
    api.check(later=skipped_at - time.time())
    assert [Reviewer(api, name, stream="support").hand(0)["skipped"] for name in ("äNN", "ann")] == [1, 0]
    assert query(store_url, "select distinct reviewer_key from labels where reviewer = 'Änn'") == [("änn",)]


def test_a_store_of_the_fifth_schema_keeps_its_risk_and_its_audits_are_in_no_segment(opened, start):
    opened(5)
    api = start(**LAST_SETTINGS["format_5"], segments={"topic": ["crisis"]})
    status = api.status()
    assert (status["calibration"]["id"], status["risk"]["errors"], status["risk"]["labels"]) == (1, 0, 5)
    names = ("topic=crisis", "topic=other")
    audits = api.runtime.store.read(lambda db: samples.audits_between(db, "default", 0, math.inf, names))
    assert audits.segments.tolist() == 5 * [[False, False]]


def test_a_pair_whose_tool_calls_and_reference_were_not_read_is_still_a_retry_and_opens_whole(opened):
    api = opened(6)
    call = {"id": "call_1", "type": "function", "function": {"name": "forecast", "arguments": '{"town": "Tarnwick"}'}}
    sent = {
        "id": "with-calls",
        "context": [
            {"role": "user", "content": "Will it rain?", "name": "ann"},
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "content": "dry", "tool_call_id": "call_1"},
        ],
        "response_a": "<think>It is dry.</think>No.",
        "response_b": "Yes.",
        "system": "Be brief.",
        "reference": {"ticket": 7},
        "scores": dict.fromkeys(panels.EXPERTS, 0.0),
    }
    decided = api.count("decisions")
    assert api.judge([sent])[0].items() >= {"calibration_id": 1, "shortened": []}.items()
    assert api.count("decisions") == decided
    assert api.http.post("/v1/pairs", json=sent | {"response_b": "Maybe."}).status_code == 409
    api.label([sent | {"label": "A"}])
    outcome = api.http.get("/v1/outcomes/with-text").json()["outcomes"][-1]
    assert outcome.items() >= {name: sent[name] for name in ("id", "response_a", "system", "reference")}.items()


@pytest.mark.parametrize("dump", LAST_SETTINGS)
def test_an_upgrade_with_the_same_settings_reports_no_change(restore, start, store_url, dump):
    upgrade(restore(dump), store_url)
    settings = LAST_SETTINGS[dump] if dump in ("format_6", "format_7") else with_old_defaults(LAST_SETTINGS[dump])
    api = start(**{"keep_thoughts": True, "tokens": []} | settings)
    api.http.headers.update({} if "tokens" in settings else as_owner())
    details = json_by_id(store_url, "events")
    *_, before, after = (details[key] for key in sorted(details) if "settings" in details[key])
    assert before["settings"] == after["settings"]
    assert api.events("start")[-1]["detail"]["changed"] == []


def test_an_upgrade_reports_the_defaults_that_differ_from_what_the_old_release_did(restore, start, store_url):
    upgrade(restore("format_1"), store_url)
    api = start(**LAST_SETTINGS["format_1"], tokens=[])
    api.http.headers.update(as_owner())
    changed = api.events("start")[-1]["detail"]["changed"]
    assert changed == [
        "calibration.debt from False to True",
        "in_doubt from carry_on to ramp",
        "keep_thoughts from True to False",
    ]


@pytest.mark.parametrize("dump", ["format_1", "format_4"])
def test_rows_of_the_first_schema_are_filled_in_also_after_earlier_upgrades(restore, store_url, dump):
    upgrade(restore(dump), store_url)
    details = json_by_id(store_url, "events")
    assert details[1].items() >= {"changed": [], "shadows": {}, "streams": ["default"]}.items()
    assert details[3] == {"id": 1, "trigger": "import"}
    assert json_by_id(store_url, "calibrations")[1]["guarantee"] == "expected"
    assert query(store_url, "select distinct panel from decisions") == [("6e75e56933e08558",)]
    [(state,)] = query(store_url, "select state from streams where name = 'default'")
    added = {"baseline_labels": 0, "watch_from": 0, "recovered_from": None, "picked": False}
    assert parsed(state).items() >= (added | {"noise": 1.7814090583039044, "calibrated_at": 1798277899.555699}).items()


@pytest.mark.parametrize("number", [1, 2, 3])
def test_each_old_decision_gets_the_panel_that_made_it(restore, store_url, number):
    upgrade(restore(f"two_panels_{number}"), store_url)
    (first,), (second,) = query(store_url, "select panel from calibrations order by id")
    assert first != second
    # Each panel decided two pairs before it was calibrated, and two after.
    assert query(store_url, "select calibration, panel from decisions order by pair") == [
        row for row in [(None, first), (1, first), (None, second), (2, second)] for _ in range(2)
    ]
    assert [body["guarantee"] for body in json_by_id(store_url, "calibrations").values()] == ["expected", "expected"]
    starts = [detail for detail in json_by_id(store_url, "events").values() if "settings" in detail]
    assert [sorted(detail["streams"]) for detail in starts] == 2 * [["default", "inherits", "other", "strict"]]


def test_an_upgrade_fills_in_more_rows_than_it_reads_at_once(restore, store_url):
    old, count = restore("format_1"), 2 * v5_fill_old_rows.ROWS_AT_ONCE + 1
    numbers = f"with recursive n(i) as (select 2 union all select i + 1 from n where i < {count}) select i from n"
    query(old, f"insert into calibrations select i, stream, panel, alpha, body from calibrations, ({numbers})")
    upgrade(old, store_url)
    assert Counter(body["guarantee"] for body in json_by_id(store_url, "calibrations").values()) == {"expected": count}


def test_an_upgrade_leaves_complete_rows_and_earlier_settings_as_they_are(restore, store_url):
    old = restore("format_4")
    before = {table: json_by_id(old, table) for table in FILLED_IN}
    upgrade(old, store_url)
    after = {table: json_by_id(store_url, table) for table in FILLED_IN}
    last_start = max(key for key, detail in before["events"].items() if "settings" in detail)
    changed = {(table, key) for table, rows in before.items() for key in rows if rows[key] != after[table][key]}
    assert changed == {
        ("events", 1),
        ("events", 3),
        ("calibrations", 1),
        ("events", last_start),
        ("streams", "default"),
        ("streams", "support"),
    }  # Format 1 wrote the first three.
    assert after["events"][1]["settings"] == before["events"][1]["settings"]


def test_an_upgrade_that_fails_at_its_last_step_changes_nothing(restore, store_url):
    old = restore("format_4")
    query(old, "update events set detail = json_remove(detail, '$.experts') where id = 6")
    before = json_by_id(old, "events")
    with pytest.raises(KeyError, match="experts"):
        upgrade(old, store_url)
    assert (query(old, "select * from alembic_version"), json_by_id(old, "events")) == ([("4",)], before)
    if not store_url.startswith("sqlite"):
        assert query(store_url, "select count(*) from pg_tables where schemaname = 'public'") == [(0,)]


def test_an_old_store_is_backed_up_as_it_is_and_read_only_once_upgraded(restore, store_url, tmp_path):
    old = restore("format_4")
    maintenance.back_up(f"sqlite:///{old}", backup := tmp_path / "backup.db")
    assert query(backup, "select * from alembic_version") == [("4",)]
    with pytest.raises(Problem, match="mc3d db upgrade"), connections.read_only(f"sqlite:///{old}"):
        pass
    upgrade(old, store_url)
    with connections.read_only(store_url) as (_, running):
        assert not running


def test_every_earlier_schema_has_a_store_here():
    dumps = {path.stem for path in Path(__file__).parent.glob("format_*.sql")}
    assert dumps == {f"format_{number}" for number in range(1, int(schema.newest_format()))}
