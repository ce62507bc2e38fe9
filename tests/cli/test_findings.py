"""A report's finding claims no more than its audits show."""

import random
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from mc3d.daemon.records.findings import part_of

import panels
from reviewing import WORSE, Reviewer, spoken

DAY = 86_400
EVERY_PAIR = {"audit": {"rate": 1}, "drift": {"check_every": "1h", "threshold": 100}}
"""Settings under which every pair is an audit, and made-up scores raise no drift alarm."""


def right(n, **fields):
    return spoken(n, scores=dict.fromkeys(panels.EXPERTS, 9.0), label="A", **fields)


def wrong(n, **fields):
    return with_label(right(n, **fields), "B")


def with_label(pairs, label):
    return [pair | {"label": label} for pair in pairs]


@pytest.fixture
def api(start):
    api = start(**EVERY_PAIR)
    api.import_pairs(panels.pairs(500))
    return api


def report_of(mc3d, api, *flags):
    """Return the report, and its page on one line."""
    report = mc3d("report", "--url", api.url, "--out", "r.html", "--json", *flags)
    return report, " ".join(Path("r.html").read_text().split())


def test_a_finding_on_every_pair_says_so_first(mc3d, api):
    api.traffic(right(290) + wrong(10))
    report, page = report_of(mc3d, api)
    headline = "Wrong verdicts stayed under the promised limit, for all 300 pairs."
    assert (report["finding"]["headline"], report["finding"]["share_covered"]) == (headline, 1)
    assert page.index(headline) < page.index("mc3d answers")
    assert mc3d("report", "--url", api.url).out.startswith(headline)


def unlabelled(api):
    api.judge(right(800))


def expired(api):
    api.judge(right(800))
    api.check(later=15 * DAY)


def not_audited(api):
    api.reload(audit={"rate": 0})
    api.judge(right(800))


def paused(api):
    api.post("/v1/pause", {})
    api.traffic(right(800))


@pytest.mark.parametrize(
    ("rest", "why"),
    [
        (unlabelled, "800 came at times whose audits are not labelled"),
        (expired, "800 came at times whose audits are not labelled"),
        (not_audited, "800 had no chance of an audit"),
        (paused, "800 came while every pair was being deferred"),
    ],
)
def test_under_alpha_is_said_only_of_the_pairs_that_labels_speak_for(mc3d, api, rest, why):
    api.traffic(right(200))
    rest(api)
    report, page = report_of(mc3d, api)
    assert report["finding"]["headline"] == (
        "The risk was not measured, for 800 of 1,000 pairs (80%). "
        "Wrong verdicts stayed under the promised limit, for 200 of 1,000 pairs (20%)."
    )
    assert (report["finding"]["share_covered"], why in page) == (0.2, True)
    assert page.count("is under α") == page.count("is under α, for 200 of 1,000 pairs (20%)") == 1


def test_the_share_covered_counts_pairs_and_not_audits(mc3d, api):
    api.traffic(right(200))
    api.reload(audit={"rate": 0.25})
    api.judge(right(800))
    assert report_of(mc3d, api)[0]["finding"]["share_covered"] == pytest.approx(0.2, abs=0.03)


def test_the_labels_of_easy_pairs_do_not_speak_for_hard_ones_that_are_put_off(mc3d, api):
    pairs = [pair for _ in range(100) for pair in right(4) + wrong(1)]
    api.judge(pairs)
    api.label([pair for pair in pairs if pair["label"] == "A"])
    finding = report_of(mc3d, api)[0]["finding"]
    assert "stayed under" not in finding["headline"]
    assert finding["share_covered"] < 0.02
    api.check(later=15 * DAY)
    assert "no label: 100 in the period, and 100 among the pairs that this risk covers" in report_of(mc3d, api)[1]
    api.label(pairs)
    assert report_of(mc3d, api)[0]["finding"]["headline"].startswith("Wrong verdicts were more frequent")


def by_the_same_reviewer(api, errors):
    api.label(errors, reviewer="ann")
    api.label(with_label(errors, "A"), reviewer="ann")


def by_undoing(api, errors):
    ann = Reviewer(api, "ann")
    for card in ann.cards():
        ann.answer(card, WORSE)
        ann.undo(card)
    api.label(with_label(errors, "A"), reviewer="bo")


def by_a_majority(api, errors):
    api.label(errors, reviewer="ann")
    for reviewer in ("bo", "cy"):
        api.label(with_label(errors, "A"), reviewer=reviewer)


def by_a_ruling(api, errors):
    api.label(errors, reviewer="ann")
    api.label(with_label(errors, "A"), reviewer="bo")
    judge = Reviewer(api, "cy", disputes=True)
    for card in judge.cards():
        judge.answer(card)


def by_an_import(api, errors):
    api.label(errors)
    api.import_pairs(with_label(errors, "A"))


def by_a_withdrawal(api, errors):
    api.import_pairs(errors)
    api.post("/v1/imports/2/withdraw")
    api.label(with_label(errors, "A"))


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("replace", "how"),
    [
        (by_the_same_reviewer, "same_reviewer"),
        (by_undoing, "undo"),
        (by_a_majority, "majority"),
        (by_a_ruling, "ruling"),
        (by_an_import, "import"),
        (by_a_withdrawal, "withdrawal"),
    ],
)
def test_replaced_labels_are_counted_and_the_finding_says_when_they_change_it(mc3d, api, replace, how):
    names = {"response_a": "better x", "response_b": "worse x"}
    errors, others = wrong(30, **names), right(70)
    api.judge(errors + others)
    for reviewer in ("ann", "bo"):  # Second reviews count only if right verdicts get them too.
        api.label(others, reviewer=reviewer)
    replace(api, errors)

    report, page = report_of(mc3d, api)
    stream = report["streams"]["default"]
    [promise] = stream["promises"]
    assert (stream["labels_replaced"], promise["labels_replaced"]) == ({how: 30}, 30)
    assert (promise["risk"]["estimate"], promise["risk_on_first_labels"]["estimate"]) == (0, pytest.approx(0.3))
    assert report["finding"]["headline"].endswith("on the labels first given, the risk was above the limit.")
    assert "30.0% (21.2% to 40.0%). Labels replaced: 30." in page


def test_a_label_that_is_taken_back_for_good_is_still_a_first_label(mc3d, api):
    api.traffic(right(70))
    api.judge(errors := wrong(30))
    api.import_pairs(errors)
    api.post("/v1/imports/2/withdraw")
    report, _ = report_of(mc3d, api)
    assert report["streams"]["default"]["promises"][0]["risk_on_first_labels"]["estimate"] == pytest.approx(0.3)
    assert report["finding"]["headline"].endswith("on the labels first given, the risk was above the limit.")


def test_a_label_is_not_replaced_if_it_is_repeated_restored_disputed_or_never_counted(mc3d, api):
    repeated, restored, disputed, picked = pairs = right(4)
    api.judge(pairs)
    api.import_pairs(with_label([picked], "B"), random=False)
    api.label(pairs)
    api.label([repeated], both_bad=True)
    api.label(with_label([restored], "B"))
    api.label([restored])
    api.label(with_label([disputed], "B"), reviewer="bo")
    report, page = report_of(mc3d, api)
    assert (report["streams"]["default"]["labels_replaced"], "no label was replaced" in page) == ({}, True)


@pytest.mark.both_stores
def test_a_report_on_one_stream_lists_only_its_imports(mc3d, start):
    api = start(streams={"other": {}})
    api.import_pairs(panels.pairs(100))
    api.import_pairs(panels.pairs(100, stream="other"))
    api.import_pairs(panels.pairs(3) + panels.pairs(4, stream="other"))
    api.import_pairs(panels.pairs(5, stream="other"), random=False)
    api.post("/v1/imports/2/withdraw")

    def listed(stream):
        changes = report_of(mc3d, api, "--stream", stream)[0]["operator_changes"]
        imports = [change for change in changes if change["kind"] in ("import", "withdrawal")]
        return [(change["detail"]["id"], change["detail"].get("sampled")) for change in imports]

    assert listed("default") == [(1, {"default": 100}), (3, {"default": 3})]
    assert listed("other") == [(2, {"other": 100}), (3, {"other": 4}), (4, {}), (2, None)]


def test_a_stream_above_alpha_comes_before_one_under_it(mc3d, start):
    api = start(streams={"other": {}}, **EVERY_PAIR)
    api.import_pairs(panels.pairs(500) + panels.pairs(500, stream="other"))
    api.traffic(right(300) + right(60, stream="other") + wrong(40, stream="other"))
    assert report_of(mc3d, api)[0]["finding"]["headline"] == (
        "In stream other, wrong verdicts were more frequent than promised, for all 100 pairs. "
        "In stream default, wrong verdicts stayed under the promised limit, for all 300 pairs."
    )


@pytest.mark.both_stores
def test_a_segment_above_alpha_is_named_and_its_deferred_pairs_are_not_wrong(mc3d, start):
    api = start(segments={"topic": ["crisis"]}, **EVERY_PAIR)
    api.import_pairs(panels.pairs(500))
    pairs = panels.pairs(500, 1)
    pairs[::25], pairs[1::25] = right(20, topic="crisis"), wrong(20, topic="crisis")
    verdicts = [decision["verdict"] for decision in api.traffic(pairs)]
    errors = sum(verdict not in ("defer", pair["label"]) for verdict, pair in zip(verdicts, pairs, strict=True))
    api.check()
    decisions = api.traffic(wrong(10, topic="crisis"))
    assert {decision["reason"] for decision in decisions} == {"segment"}
    explanation = mc3d("explain", decisions[0]["id"], "--url", api.url).out
    assert "The panel said A, but the pair is in a segment" in explanation
    api.reload(segments={})  # The settings of the period still count.

    report, page = report_of(mc3d, api)
    stream = report["streams"]["default"]
    [promise] = stream["promises"]
    crisis, other = (promise["segments"][f"topic={value}"] for value in ("crisis", "other"))
    assert (promise["pairs"], promise["pairs_covered"], stream["by_reason"]["segment"]) == (510, 510, 10)
    assert [part["risk"]["estimate"] for part in (promise, crisis, other)] == pytest.approx(
        [errors / 510, 20 / 50, (errors - 20) / 460]
    )
    assert (crisis["audits_deferred"], stream["deferred_coverage"]["audits"]) == (10, 10 + verdicts.count("defer"))
    assert report["finding"]["headline"].endswith(
        "The risk was above the limit in segment topic=crisis. "
        "The panel's risk went above the limit in segment topic=crisis, so pairs there were deferred."
    )
    assert crisis["panel_risk"]["estimate"] == pytest.approx(30 / 50)
    assert "verdicts there was 60.0%" in " ".join(report["finding"]["details"])
    assert "In the segment topic=crisis, the risk was 40.0%" in page
    assert "segment topic=crisis deferred" in page

    api.label(with_label(pairs[1::25], "A"))
    headline = report_of(mc3d, api)[0]["finding"]["headline"]
    assert "The labels first given put segment topic=crisis above the limit." in headline


def test_verdicts_of_a_climbing_stream_have_the_promise(mc3d, api):
    api.post("/v1/changes", {})
    api.traffic(panels.pairs(40, 1))
    api.check()
    assert {decision["state"] for decision in api.traffic(right(20))} == {"climbing"}
    stream = report_of(mc3d, api)[0]["streams"]["default"]
    assert (stream["verdicts_without_promise"], stream["promises"][0]["pairs_covered"]) == ({}, 20)
    assert {"recovering", "climbing"} <= set(stream["seconds_in_state"])


def test_a_calibration_in_debt_shows_its_level(mc3d, api):
    pairs = panels.pairs(500, 1)
    pairs[::25] = wrong(20)
    api.traffic(pairs)
    api.check()
    level = api.post("/v1/calibrations", {})["level"]
    assert 0.05 <= level < 0.1
    [decision] = api.judge(right(1))
    assert f"fitted at {level:.4g}, below α = 0.1" in mc3d("explain", decision["id"], "--url", api.url).out
    assert f"0.1, fitted at {level:.4g}" in report_of(mc3d, api)[1]


def label_at_random(api, pairs, share):
    """Judge the pairs, and label a random share of them."""
    api.judge(pairs)
    api.label(random.Random(0).sample(pairs, round(share * len(pairs))))


@pytest.mark.both_stores
def test_audits_stop_holding_up_the_report_and_the_export_once_some_have_expired(mc3d, api):
    label_at_random(api, right(400), 0.5)
    assert report_of(mc3d, api)[0]["finding"]["headline"].startswith("The risk was not measured")
    api.reload(audit={"rate": 1, "expire_after": "1h"}, text={"keep": "all"})
    api.check(later=DAY)
    since = datetime.fromtimestamp(time.time() + DAY - 60, UTC).isoformat()
    cursor = mc3d("outcomes", "--url", api.url, "--json")["cursor"]
    label_at_random(api, right(400), 0.5)
    assert report_of(mc3d, api)[0]["finding"]["share_covered"] > 0.95
    # None of the audits in this period has expired.
    assert report_of(mc3d, api, "--from", since)[0]["finding"]["share_covered"] > 0.95
    export = mc3d("outcomes", "--preferences", "--after", cursor, "--url", api.url, "--json")
    assert export["wrong_rows"]["rows"] > 380


@pytest.mark.parametrize(("errors", "opening"), [(4, "Wrong verdicts were more"), (1, "The risk was not measured")])
def test_labels_that_are_not_settled_can_show_a_breach_and_nothing_else(mc3d, api, errors, opening):
    api.traffic(right(20))
    label_at_random(api, [pair for _ in range(30) for pair in right(20 - errors) + wrong(errors)], 0.9)
    assert report_of(mc3d, api)[0]["finding"]["headline"].startswith(opening)


def test_unsettled_labels_show_a_segment_above_alpha(mc3d, api):
    api.reload(segments={"topic": ["crisis"]})
    label_at_random(api, [pair for _ in range(20) for pair in right(19) + wrong(1, topic="crisis")], 0.8)
    assert "above the limit in segment topic=crisis" in report_of(mc3d, api)[0]["finding"]["headline"]


def test_a_finding_on_most_pairs_counts_the_rest(mc3d, api):
    api.traffic(right(200))
    api.judge(right(50))
    assert report_of(mc3d, api)[0]["finding"]["headline"].endswith(
        "(80%). This finding says nothing about the other 50."
    )


def test_a_stream_that_a_reload_added_was_not_stopped_before_and_gets_no_comfort_from_a_few_labels(mc3d, api):
    api.traffic(right(300))
    api.reload(streams={"new": {}})
    api.import_pairs(panels.pairs(500, stream="new"))
    api.traffic(right(40, stream="new"))
    api.judge(right(60, stream="new"))
    report = report_of(mc3d, api)[0]
    assert report["finding"]["headline"].startswith("In stream new, the risk was not measured, for 60 of 100 pairs")
    added, first = (report["streams"][name]["seconds_in_state"] for name in ("new", "default"))
    assert added["unconfigured"] > 0
    assert added.get("stopped", 0) <= first.get("stopped", 0)


def test_a_share_never_rounds_to_more_than_it_is_or_to_everything():
    assert [part_of(part, 8900) for part in (0, 3, 9, 8899)] == [
        "0 of 8,900 pairs (0%)",
        "3 of 8,900 pairs (under 0.1%)",
        "9 of 8,900 pairs (0.1%)",
        "8,899 of 8,900 pairs (over 99.9%)",
    ]
