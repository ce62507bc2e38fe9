"""Sorting pairs into segments, storing that with audits, and deferring a segment's pairs."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

from mc3d.config.settings import StreamSettings
from mc3d.daemon.records.pairs import Pair
from mc3d.daemon.records.segments import matches_of
from mc3d.daemon.service import decision_writer
from mc3d.daemon.service.stream_view import StreamReader
from mc3d.daemon.store import samples

import panels
from harness import in_the_files, query

TOPICS = {"topic": ["crisis", "billing"]}
SEGMENT_GAUGES = ("risk", "risk_lower", "risk_upper", "risk_labels", "above_alpha", "deferred")
AUDIT_ALL = {"audit": {"rate": 1}}


@pytest.mark.parametrize(
    ("field", "value", "fields", "matches"),
    [
        ("topic", "crisis", {"topic": " CRISIS "}, True),
        ("topic", "crisis", {"topic": "crisis line"}, False),
        ("topic", "crisis", {"topic": None}, False),
        ("topic", "crisis", {"topic": {"crisis": True}}, False),
        ("topic", "crisis", {"subject": "crisis"}, False),
        ("user_tier", "gold", {"User Tier": "gold"}, True),
        ("tier", 3, {"tier": "3"}, True),
        ("tier", 3, {"tier": "03.0"}, True),
        ("tier", 3, {"tier": 30}, False),
        ("tier", 3, {"tier": 10**400}, False),
        ("tier", 1, {"tier": True}, False),
        ("tier", "3", {"tier": 3.0}, True),
        ("share", 0.1, {"share": "0.10"}, True),
        ("version", "1.1", {"version": "1.10"}, False),
        ("minor", True, {"minor": "TRUE"}, True),
        ("minor", True, {"minor": 1}, True),
        ("minor", True, {"minor": False}, False),
        ("minor", False, {}, False),
        ("country", False, {"country": "NO"}, True),  # YAML reads a bare no as false.
        ("tags", "crisis", {"tags": ["minor", "Crisis"]}, True),
        ("tags", "crisis", {"tags": '["minor", "crisis"]'}, True),
        ("tags", "crisis", {"tags": "['minor', 'crisis']"}, True),
        ("tags", "crisis", {"tags": "[" * 100_000}, False),
        ("tags", "[draft]", {"tags": "[draft]"}, True),
        ("tags.name", "crisis", {"tags": [{"name": "minor"}, {"name": "crisis"}]}, True),
        ("metadata.topic", "crisis", {"metadata": {"Topic": "crisis"}}, True),
        ("metadata.topic", "crisis", {"metadata.topic": "crisis"}, True),
        ("metadata.topic", "crisis", {"metadata": '{"topic": "crisis"}'}, True),
        ("metadata.topic", "crisis", {"metadata": "crisis", "topic": "crisis"}, False),
        ("model_a", "new-bot", {"model_a": "New-Bot"}, True),
    ],
)
def test_a_value_matches_as_users_type_it(field, value, fields, matches):
    segments = StreamSettings(segments={field: [value]}).segments
    assert list(matches_of(Pair(**fields), segments).values()) == [matches]


def with_topics(*topics, seed=0):
    return [pair | {"topic": topic} for pair, topic in zip(panels.pairs(len(topics), seed), topics, strict=True)]


def stored_audits(api):
    names = api.runtime.snapshot.policy("default").segments
    return api.runtime.store.read(lambda db: samples.audits_between(db, "default", 0, math.inf, names))


def segments_of(api, audits):
    """Return the values in the names of each audit's segments."""
    values = np.array([name.partition("=")[2] for name in api.runtime.snapshot.policy("default").segments])
    return [values[row].tolist() for row in audits.segments]


def defer(api, monkeypatch, *segments):
    """Have the stream defer these segments, as if its audits had shown them above α."""
    policy = type(api.runtime.snapshot.policy("default"))
    mode_of = policy.serving_mode

    def serving_mode(*args):
        return replace(mode_of(*args), deferred_segments=frozenset(segments))

    monkeypatch.setattr(policy, "serving_mode", serving_mode)
    api.check()


@pytest.mark.both_stores
def test_an_audit_keeps_its_segments_without_text_and_never_the_pairs_own_value(start):
    api = start(segments=TOPICS | {"user_tier": [3]}, text={"keep": "none"}, **AUDIT_ALL)
    pairs = with_topics("Crisis", "zq-private", None, ["billing", "crisis"])
    api.judge([pairs[0] | {"user_tier": "3"}, *pairs[1:]])
    expected = [["crisis", "3"], ["other", "other"], ["other", "other"], ["crisis", "billing", "other"]]
    assert segments_of(api, stored_audits(api)) == expected
    assert segments_of(api, StreamReader(api.runtime).read(api.runtime.snapshot, "default").rows.sample) == expected
    assert "zq-private" not in str(query(api.store, "select * from segment_matches"))
    assert b"zq-private" not in in_the_files()


def test_only_audits_are_matched_and_only_in_a_stream_with_segments(start, monkeypatch):
    api = start(audit={"rate": 0.3}, streams={"watched": {"segments": TOPICS}})
    api.import_pairs(panels.pairs(150, stream="watched"))
    matched = []
    monkeypatch.setattr(decision_writer, "matches_of", lambda pair, _: matched.append(pair.id) or {})
    decisions = api.judge(panels.pairs(50) + panels.pairs(50, stream="watched"))
    assert matched == [decision["id"] for decision in decisions[50:] if decision["audit"]]
    assert 0 < api.count("segment_matches") == len(matched) < 50


@pytest.mark.both_stores
def test_a_change_of_the_values_puts_no_audit_in_a_wrong_segment(start):
    api = start(**AUDIT_ALL)
    reader = StreamReader(api.runtime)

    def after(segments, *topics):
        assert api.reload(segments=segments).status_code == 200
        api.judge(with_topics(*topics))
        cached = segments_of(api, reader.read(api.runtime.snapshot, "default").rows.sample)
        assert cached == segments_of(api, stored_audits(api))
        return [" ".join(values) for values in cached]

    assert after({}, "crisis") == [""]
    assert after({"topic": ["crisis"]}, "crisis", "billing") == ["", "crisis", "other"]
    assert after(TOPICS, "billing", "sales") == ["", "crisis", "", "billing", "other"]
    assert after({"topic": ["billing"]}, "crisis") == ["", "", "", "billing", "other", "other"]
    assert after({"topic": ["Crisis"]}, "sales") == ["", "crisis", "other", "other", "other", "", "other"]


@pytest.mark.both_stores
def test_erasing_takes_a_pair_out_of_its_segments_for_good(start):
    api = start(segments=TOPICS, **AUDIT_ALL)
    reader, pairs = StreamReader(api.runtime), with_topics("crisis", "billing")
    api.judge(pairs)
    reader.read(api.runtime.snapshot, "default")
    api.post("/v1/erasures", {"ids": [pairs[0]["id"]]})
    assert b'"topic=crisis":true' not in in_the_files()
    api.judge(pairs)
    assert segments_of(api, reader.read(api.runtime.snapshot, "default").rows.sample) == [[], ["billing"]]


@pytest.mark.both_stores
def test_every_pair_of_a_deferred_segment_goes_to_review_and_the_panels_verdict_is_kept(start, monkeypatch):
    api = start(segments=TOPICS, audit={"rate": 0.5})
    api.import_pairs(panels.pairs(200))
    defer(api, monkeypatch, "topic=crisis", "topic=gone")
    crisis, others = with_topics(*["crisis"] * 60, seed=1), with_topics(*["billing", "sales"] * 30, seed=1)
    deferred, served = api.judge(crisis), api.judge(others)

    assert {(d["verdict"], d["reason"], d["needs_label"], d["state"]) for d in deferred} == {
        ("defer", "segment", True, "calibrated")
    }
    assert {decision["reason"] for decision in served} == {"confident", "uncertain"}
    of_segment = "from decisions where reason = 'segment'"
    panel_verdicts = query(api.store, f"select panel_verdict {of_segment} order by pair")
    assert panel_verdicts == [(decision["verdict"],) for decision in served]  # The scores are the same.
    for table, count in (("tasks", 60), ("texts", 60), ("finals", 0)):
        assert query(api.store, f"select count(*) from {table} where pair in (select pair {of_segment})") == [(count,)]
    assert api.metric("mc3d_decisions_total", verdict="defer", reason="segment") == 60

    audits = stored_audits(api)
    assert audits.segment_deferred.tolist() == audits.segments[:, 0].tolist()
    assert audits.verdict[audits.segment_deferred].any()
    assert not audits.withheld.any()

    defer(api, monkeypatch, "topic=other")
    assert api.judge(crisis + others) == deferred + served
    reasons = [decision["reason"] for decision in api.judge(with_topics("crisis", "sales", None))]
    assert [reason == "segment" for reason in reasons] == [False, True, True]


def test_a_reason_that_holds_for_the_whole_stream_comes_before_the_segment(start, monkeypatch):
    api = start(segments=TOPICS)
    defer(api, monkeypatch, "topic=crisis")
    assert api.judge(with_topics("crisis"))[0]["reason"] == "uncalibrated"
    api.import_pairs(panels.pairs(200))
    api.post("/v1/pause", {"reason": "a test"})
    assert api.judge(with_topics("crisis"))[0]["reason"] == "paused"


def round_of_traffic(seed, *, crisis_is_hard):
    """Return 500 pairs, of which 5% have the topic crisis. On those the panel's risk is about 0.25, or about 0."""
    crisis = panels.pairs(25, seed + 1000, flip=0.26)
    if not crisis_is_hard:
        crisis = [pair | {"label": "A" if pair["scores"]["wide"] > 0 else "B"} for pair in crisis]
    pairs = [pair | {"topic": "crisis"} for pair in crisis]
    pairs += [pair | {"topic": "billing" if n % 4 else "sales"} for n, pair in enumerate(panels.pairs(475, seed))]
    return [pairs[row] for row in np.random.default_rng(seed).permutation(500)]


@pytest.mark.both_stores
def test_a_small_topic_above_alpha_is_deferred_across_a_restart_until_its_audits_clear_it(start):
    settings, seeds = {"segments": TOPICS, **AUDIT_ALL}, itertools.count(1)
    api = start(**settings)
    api.import_pairs(panels.pairs(500))

    def is_deferred():
        return api.status()["segments"]["topic=crisis"]["deferred_since"] is not None

    def send(*, crisis_is_hard):
        """Send and label a round, and return the topics of the pairs that were deferred for their segment."""
        pairs = round_of_traffic(next(seeds), crisis_is_hard=crisis_is_hard)
        decisions = api.traffic(pairs)
        api.check()
        return [pair["topic"] for pair, made in zip(pairs, decisions, strict=True) if made["reason"] == "segment"]

    for _ in range(8):
        assert send(crisis_is_hard=True) == []
        if is_deferred():
            break
    status = api.status()
    crisis = status["segments"]["topic=crisis"]
    assert [name for name, segment in status["segments"].items() if segment["deferred_since"]] == ["topic=crisis"]
    assert status["risk"]["lower"] < 0.1 < crisis["risk"]["lower"]  # The stream as a whole shows nothing.
    gauges = {name: api.metric(f"mc3d_segment_{name}", segment="topic=crisis") for name in SEGMENT_GAUGES}
    assert list(gauges.values()) == [*(crisis["risk"][key] for key in ("estimate", "lower", "upper", "labels")), 1, 1]
    assert api.metric("mc3d_segment_deferred", segment="topic=other") == 0
    assert (api.metric("mc3d_concern", kind="segment_deferred"), api.metric("mc3d_promise_in_force")) == (1, 1)

    api = start(**settings)
    for _ in range(5):  # By then, every audit within reach was deferred for its segment.
        assert send(crisis_is_hard=True) == 25 * ["crisis"]
    assert api.status()["segments"]["topic=crisis"]["deferred_since"] == crisis["deferred_since"]

    for _ in range(4):
        assert send(crisis_is_hard=False) == 25 * ["crisis"]
        if not is_deferred():
            break
    assert send(crisis_is_hard=False) == []
    assert [event["detail"] for event in api.events("segment")] == [
        {"segment": "topic=crisis", "deferred": deferred} for deferred in (True, False)
    ]
