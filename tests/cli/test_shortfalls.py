"""What `check-config` and `replay` say about settings that cannot keep a promise."""

import pytest

import panels
from harness import write_lines, write_settings

TWO_STREAMS = {"a": {}, "b": {}}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"audit": {"per_day": 3}}, "cannot hold a promise: a budget of 3 a day gives about 76 labels in 30 days"),
        ({"audit": {"per_day": 3}}, "is stale, and defers every pair. Raise audit.per_day to 5 or more"),
        ({"audit": {"per_day": 3}, "in_doubt": "carry_on"}, "is stale, and gives verdicts with no promise"),
        ({"audit": {"per_day": 4}}, "will often lose its promise"),
        ({"audit": {"per_day": 30}, "calibration": {"stale_after": "2d"}}, "about 51 labels in 2 days"),
        ({"audit": {"rate": 0}}, "audit.rate is 0"),
        ({"alpha": 0.001}, "needs a window of 999"),
        (
            {"audit": {"per_day": 6}, "streams": TWO_STREAMS},
            "shared by default, a, b, and cannot hold a promise in all",
        ),
        ({"audit": {"per_day": 30}, "streams": {"a": {"audit": {"per_day": 3}}}}, "Stream a cannot hold a promise"),
        ({"audit": {"per_day": 30}, "streams": {"a": {"audit": {"per_day": 50}}}}, "together may draw 80 audits a day"),
        ({"audit": {"per_day": 30}, "streams": {"a": {"audit": {"per_day": None}}}}, "there is no total"),
    ],
)
def test_check_config_says_what_falls_short(mc3d, settings, words):
    write_settings(**settings)
    assert words in mc3d("check-config").err


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"audit": {"per_day": 5}},
        {"audit": {"per_day": 3}, "calibration": {"stale_after": "60d"}},
        {"audit": {"per_day": 15}, "streams": TWO_STREAMS},
        {"audit": {"per_day": 15}, "streams": {"default": {"audit": {"rate": 0.5}}}},
    ],
)
def test_check_config_is_silent_on_a_budget_that_will_do(mc3d, settings):
    write_settings(**settings)
    assert mc3d("check-config").err == ""


def test_check_config_shows_who_shares_a_budget(mc3d):
    write_settings(audit={"per_day": 30}, streams=TWO_STREAMS)
    assert "audits: at most 30 a day, together with default, b" in mc3d("check-config").out


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--per-day", 3), "a budget of 3 a day gives about 76 labels"),
        (("--audit-rate", 0.001), "auditing 0.1% of 1,000 pairs a day gives about 30 labels"),
        (("--audit-rate", 0.001), "Raise audit.rate to 0.005 or more"),
        (("--pairs-per-day", 2, "--audit-rate", 1), "The traffic is too thin"),
        (("--label-delay", "31d"), "labels come after calibration.stale_after"),
    ],
)
def test_replay_says_what_falls_short_even_on_a_short_log(mc3d, flags, words):
    log = write_lines("log.jsonl", panels.pairs(120))
    assert words in mc3d("replay", log, *flags).out
    assert words in mc3d("replay", log, *flags, "--json")["shortfalls"][0]


@pytest.mark.slow
def test_a_replay_bears_out_the_budget_that_is_refused_and_the_one_that_is_advised(mc3d):
    log = write_lines("log.jsonl", panels.pairs(3000))
    short = mc3d("replay", log, "--pairs-per-day", 25, "--per-day", 3, "--per-day", 5, "--json")
    [enough] = short["alternatives"]
    assert (short["deferred_outright"], short["risk"], len(short["shortfalls"])) == (3000, None, 1)
    assert enough["shortfalls"] == []
    assert enough["pairs_in_state"].get("stale", 0) < 300 < 2000 < enough["pairs_in_state"]["calibrated"]


def test_replay_says_that_it_spends_a_shared_budget_on_one_stream(mc3d):
    write_settings(audit={"per_day": 30}, streams=TWO_STREAMS)
    log = write_lines("log.jsonl", panels.pairs(20, stream="a"))
    assert "pass its share as --per-day" in mc3d("replay", log).err
    assert "--per-day" not in mc3d("replay", log, "--per-day", 10).err
