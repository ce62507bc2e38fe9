"""The dashboard's files, and its queries' results on made-up histories that real daemons cannot easily produce."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from mc3d.daemon.records.status import ConcernKind
from mc3d.monitor.state import StateName

import fleet
from dashboard import BOARD, PANELS, RECALIBRATIONS, filled, words
from fleet import DAY, DEPLOY, UNMEASURED, ago, handover, replica, switch

A, B = '{panel="aaaaaa"}', '{panel="bbbbbb"}'
NEW_PANEL = "bbbbbb0000"


def shows(title, minute, *expected):
    """Return the expectations for a Grafana panel. `expected` maps series to values, once for each of its queries."""
    numbers = {word: number for number, word in words(title).items()}
    return [
        (
            minute,
            with_variables(target["expr"]),
            {series: numbers.get(value, value) for series, value in samples.items()},
        )
        for target, samples in zip(PANELS[title]["targets"], expected, strict=True)
    ]


def with_variables(query):
    return filled(query, namespace="clinic", __rate_interval="4m")


def check(promtool, replicas, *expectations):
    # Prometheus adds series in no fixed order, which moves the last bit, and promtool compares exactly.
    expressions = [
        (minute, f"round(({query}) * 1e9) / 1e9", samples)
        for expectation in expectations
        for minute, query, samples in expectation
    ]
    fleet.check(promtool, replicas, max(minute for minute, _, _ in expressions), expressions=expressions)


def test_the_generated_files_are_current_and_a_stale_one_is_found():
    for name in ("grafana", "prometheus", "helm/mc3d/files"):
        shutil.copytree(DEPLOY / name, name)

    def generate(*flags):
        return subprocess.run([sys.executable, "grafana/generate.py", *flags], capture_output=True, text=True).stderr

    assert generate("--check") == ""
    for name in ("grafana/dashboard.json", "helm/mc3d/files/dashboard.json", "helm/mc3d/files/rules.yaml"):
        Path(name).write_text("")
        assert f"{name} is stale" in generate("--check")
        shutil.copy(DEPLOY / name, name)


def test_every_panel_is_described_and_has_a_place_of_its_own():
    assert len(PANELS) == sum(panel["type"] != "row" for panel in BOARD["panels"])
    assert all(panel["description"] for panel in PANELS.values())
    cells = [
        (place["x"] + x, place["y"] + y)
        for place in (panel["gridPos"] for panel in BOARD["panels"])
        for x in range(place["w"])
        for y in range(place["h"])
    ]
    assert sorted(cells) == [(x, y) for x in range(24) for y in range(len(cells) // 24)]


def test_no_panel_would_show_a_missing_value_as_old_or_green():
    for title, panel in PANELS.items():
        defaults = panel["fieldConfig"]["defaults"]
        assert defaults["noValue"], title
        assert defaults["color"].get("fixedColor", "text") == "text", title
        assert defaults["color"]["mode"] != "thresholds", title
        assert {target["instant"] for target in panel["targets"]} == {panel["type"] == "stat"}, title
        if panel["type"] != "stat":
            assert (defaults["custom"]["spanNulls"], panel["options"]["legend"]["calcs"]) == (False, []), title


def test_the_promise_and_the_state_are_put_in_the_right_words(promtool):
    cases = [
        ("Under α", {"lower": 0.04, "upper": 0.09}),
        ("Consistent with α", {"risk": 0.125, "lower": 0.099, "upper": 0.16}),
        ("Risk above α", {"lower": 0.101}),
        ("Risk above α", {"lower": 0.15, "upper": 0.3, "state": "recovering"}),
        ("Too few audits", {"risk": 0, "lower": 0, "upper": 0.6}),
        ("Audits are old", {"upper": 0.09, "newest": ago(5 * DAY)}),
        ("Not measured", UNMEASURED),
        ("Not monitored", {"leads": False}),
        ("Not monitored", {"checked": ago(1000)}),
        ("Not monitored", {"checked": None}),
        ("Under α", {"upper": 0.09, "state": "climbing"}),
        ("Segment above α", {"segment_above_alpha": 1, "warning": 1, "in_force": 0}),
        ("No promise", {"no_promise": 1, "state": "recovering", "in_force": 0}),
        ("Warning", {"upper": 0.09, "warning": 1, "segment_deferred": 1, "in_force": 0}),
        ("Not in force", {"upper": 0.09, "picked": 1, "in_force": 0}),
        ("Not in force", {"upper": 0.09, "in_force": None}),
        ("Segment deferred", {"upper": 0.09, "segment_deferred": 1, "flagged_models": 1}),
        ("Models above α", {"upper": 0.09, "flagged_models": 1}),
        ("Labels held up", {"upper": 0.09, "labels_held_up": 1}),
        ("Audits expired", {"upper": 0.09, "audits_expired": 1}),
        ("No audits", {"upper": 0.09, "no_audits": 1}),
        *(("All deferred", {"upper": 0, "defers_all": 1, "in_force": 0, "state": s}) for s in get_args(StateName)),
    ]
    promises = {f'{{panel="{n}"}}': word for n, (word, _) in enumerate(cases)}
    states = {
        f'{{panel="{n}"}}': word if word == "Not monitored" else changes.get("state", "calibrated")
        for n, (word, changes) in enumerate(cases)
    }
    replicas = [replica(str(n), panel=str(n), **changes) for n, (_, changes) in enumerate(cases)]
    check(promtool, replicas, *(shows(title, 1, promises) for title in ("Promise", "Promise over time")))
    check(promtool, replicas, shows("State", 1, states))
    # A new kind of concern needs a phrase, or the tile could be green beside it. The risk itself shows `above_alpha`.
    assert set(get_args(ConcernKind)) - {name for _, changes in cases for name in changes} == {"above_alpha"}


def test_no_state_is_green_because_a_calibrated_stream_can_break_its_promise():
    def green(title):
        (mapping,) = PANELS[title]["fieldConfig"]["defaults"]["mappings"]
        return [option["text"] for option in mapping["options"].values() if "green" in option["color"]]

    assert (green("State"), green("Segments"), green("Promise")) == ([], [], ["Consistent with α", "Under α"])
    assert next(iter(PANELS)) == "Promise"


def test_each_segment_is_put_in_the_right_words(promtool):
    cases = [
        ("Not flagged", {}),
        ("Not measured", {"crisis_labels": 0}),
        ("Above α", {"crisis_above": 1}),
        ("Deferred", {"crisis_above": 1, "crisis_deferred": 1}),
        ("Deferred", {"crisis_labels": 0, "crisis_deferred": 1}),
    ]
    replicas = [replica(str(n), panel=str(n), **changes) for n, (_, changes) in enumerate(cases)]
    expected = {f'{{panel="{n}", segment="topic=crisis"}}': word for n, (word, _) in enumerate(cases)}
    check(promtool, replicas, shows("Segments", 1, expected))


def test_a_change_of_leader_leaves_a_gap_and_one_series(promtool):
    check(
        promtool,
        handover(2),
        *(shows("Risk", minute, {A: 0.11}) + shows("Waiting", minute, {"{}": 40}) for minute in (1, 5)),
        shows("Risk", 2, {}),
        shows("Waiting", 2, {}),
        shows("Promise", 2, {A: "Not monitored"}),
    )


def test_of_two_that_seem_to_lead_the_later_scrape_alone_is_shown(promtool):
    earlier = replica("one", up=switch(2, 1, None), marks_stale=False, risk=0.2, lower=0.01, upper=0.3, pending=90)
    later = replica("two", leads=switch(2, False, True))
    expected = ({A: value} for value in (0.11, 0.085, 0.14, 0.1))
    check(promtool, [earlier, later], shows("Risk against α", 2, *expected), shows("Waiting", 2, {"{}": 40}))


def test_two_panels_keep_their_own_risks_and_share_the_rest(promtool):
    new = replica("two", panel=NEW_PANEL, risk=0.3, lower=0.05, upper=0.7)
    risks = ({A: old, B: new} for old, new in [(0.11, 0.3), (0.085, 0.05), (0.14, 0.7), (0.1, 0.1)])
    check(
        promtool,
        [replica(), new],
        shows("Risk against α", 5, *risks),
        shows("Promise", 5, {A: "Consistent with α", B: "Too few audits"}),
        shows("Waiting", 5, {"{}": 40}),
        shows("Deferred share", 5, {"{}": 0.25}, {"{}": 0.25}),
    )


def test_a_new_panel_never_inherits_the_risk_that_lingers_after_a_restart_of_prometheus(promtool):
    gone = {name: switch(2, 0.1, None) for name in UNMEASURED}
    restarted = replica(panel=switch(2, "aaaaaa0000", NEW_PANEL), marks_stale=False, **gone)
    check(promtool, [restarted], shows("Risk", 3, {}), shows("Promise", 7, {B: "Not measured"}))


def test_a_stalled_monitors_figures_go_and_its_silence_shows(promtool):
    check(
        promtool,
        [replica(checked=0)],
        shows("Risk", 14, {A: 0.11}),
        shows("Risk", 15, {}),
        shows("Deferred", 15, {}),
        shows("Last check", 15, {A: 900}),
    )


def test_other_installations_and_streams_stay_out(promtool):
    loud = {"risk": 0.9, "pending": 900, "uncertain": 500, "reload_failed": 1}
    check(
        promtool,
        [
            replica(),
            replica(labels={"namespace": "lab"}, **loud),
            replica(labels={"job": "mc3d-staging"}, **loud),
            replica(stream="other", **loud | {"reload_failed": 0}, depth=490),
        ],
        shows("Risk", 5, {A: 0.11}),
        shows("Waiting", 5, {"{}": 40}),
        shows("Deferred share", 5, {"{}": 0.25}, {"{}": 0.25}),
        shows("Settings", 5, {"{}": "Loaded"}),
        shows("Replicas", 5, {"{}": 1}, {"{}": 1}),
        shows("Queue", 5, {'{instance="one"}': 0.5}),
    )


def test_an_idle_stream_has_no_deferred_share_and_no_wait(promtool):
    idle = replica(confident=0, uncertain=0, deferral=None, pending=0, oldest=None)
    check(promtool, [idle], shows("Deferred share", 5, {}, {}), shows("Longest wait", 5, {"{}": "None waiting"}))


def test_one_replicas_trouble_is_not_hidden_by_the_others(promtool):
    others = [replica("two", leads=False, expert_up=0, reload_failed=1), replica("3", loaded=False), replica("4", up=0)]
    check(
        promtool,
        [replica(), *others],
        shows("Experts", 1, {'{expert="wide"}': "Down"}),
        shows("Settings", 1, {"{}": "Reload failed"}),
        shows("Replicas", 1, {"{}": 2}, {"{}": 4}),
    )


@pytest.mark.parametrize(("calibrated_at", "marker"), [(1, 1000), (switch(5, 1, 290), 290_000)])
def test_a_new_leader_marks_a_recalibration_only_if_it_made_one(promtool, calibrated_at, marker):
    """Grafana puts one marker at each distinct value of a series."""
    assert RECALIBRATIONS["useValueForTime"]
    query = with_variables(RECALIBRATIONS["expr"])
    history = [(1, query, {A: 1000}), (3, query, {}), (5, query, {A: marker})]
    check(promtool, handover(2, calibrated_at=calibrated_at), history)
