from datetime import UTC, datetime
from pathlib import Path

import pytest

import panels
from harness import write_lines, write_settings


@pytest.fixture
def log():
    return write_lines("log.jsonl", panels.pairs(2000) + panels.pairs(2000, 1, flip=0.3))


@pytest.mark.slow
def test_it_reports_and_draws_a_change_and_the_recovery(mc3d, log):
    run = mc3d("replay", log, "--audit-rate", 0.3, "--plot", "replay.png", "--json")
    alarm, *_ = [event for event in run["events"] if event["kind"] == "alarm"]
    assert (alarm["what"], 2000 < alarm["pair"] < 2600, run["deferred_outright"]) == ("risk", True, 100)
    assert run["periods"][10]["risk"] > 0.2 > run["periods"][-1]["risk"]
    assert run["labels"] == sum(period["labels"] for period in run["periods"])
    assert Path("replay.png").read_bytes().startswith(b"\x89PNG")


def test_it_compares_windows_rates_and_budgets_on_top_of_the_settings(mc3d, log):
    write_settings(alpha=0.2, audit={"boost": 1})
    first = mc3d("replay", log, "--window", 100, "--window", 200, "--audit-rate", 0.02, "--per-day", 110, "--json")
    runs = [first, *first["alternatives"]]
    windows_and_alphas = [(run["settings"]["calibration"]["window"], run["settings"]["alpha"]) for run in runs]
    assert windows_and_alphas == [(100, 0.2), (100, 0.2), (200, 0.2), (200, 0.2)]
    assert runs[0]["labels"] == pytest.approx(100 + 0.02 * 3900, abs=25)
    assert 350 < runs[1]["labels"] <= 440


def test_late_labels_lengthen_the_cold_start(mc3d, log):
    assert mc3d("replay", log, "--label-delay", "12h", "--json")["deferred_outright"] == pytest.approx(600, abs=1)


@pytest.mark.parametrize(
    "spelling", ["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M", "%Y/%m/%d %H:%M", "%d %b %Y %H:%M"]
)
def test_other_spellings_of_a_time_give_the_same_replay(mc3d, spelling):
    def replay(spelling):
        times = (datetime.fromtimestamp(86_400 * 20_000 + 7200 * n, UTC).strftime(spelling) for n in range(150))
        rows = [pair | {"at": at} for pair, at in zip(panels.pairs(150), times, strict=True)]
        return mc3d("replay", write_lines("log.jsonl", rows), "--time-field", "at", "--json")

    assert replay(spelling) == replay("%Y-%m-%dT%H:%M:%SZ")


def test_times_from_the_file_set_the_order_and_the_pace(mc3d):
    pairs, midnight = panels.pairs(400), 86_400 * 20_000
    plain = mc3d("replay", write_lines("plain.jsonl", pairs), "--pairs-per-day", 24, "--json")
    timed = [
        pair | {"Sent": str(datetime.fromtimestamp(midnight + 3600 * n, UTC))[:16]} for n, pair in enumerate(pairs)
    ]
    assert mc3d("replay", write_lines("timed.jsonl", timed[::-1]), "--time-field", "sent", "--json") == plain
    for written in ("01/02/2026", 46_000, "", "10:00", "Jan 2026", "2026-01-05 10:00 XYZ"):
        file = write_lines("bad.jsonl", [timed[0], timed[1] | {"Sent": written}])
        assert "row 2" in mc3d("replay", file, "--time-field", "sent", status=1).err


@pytest.mark.parametrize(("rows", "words"), [({"label": "A"}, "the same side"), ({"label": "tie"}, "is a tie")])
def test_a_log_that_never_calibrates_says_why_and_shows_no_risk(mc3d, rows, words):
    file = write_lines("log.jsonl", [pair | rows for pair in panels.pairs(200)])
    assert words in mc3d("replay", file, "--plot", "empty.svg").out
    assert mc3d("replay", file, "--json")["risk"] is None


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--alpha", 2), "alpha"),
        (("--label-delay", "soon"), "duration"),
        (("--plot", "x.gif"), ".png"),
        (("--strategy", "single"), "--expert"),
    ],
)
def test_bad_flags_are_named(mc3d, log, flags, words):
    assert words in mc3d("replay", log, *flags, status=1 if flags[0] in ("--alpha", "--strategy") else 2).err


def test_it_replays_the_promise_that_the_flags_name(mc3d):
    file = write_lines("log.jsonl", panels.pairs(400))
    plain = mc3d("replay", file, "--json")
    strict = mc3d("replay", file, "--guarantee", "high_probability", "--delta", 0.05, "--tie-break", "--json")
    assert [strict["settings"][name] for name in ("guarantee", "delta", "tie_break")] == [
        "high_probability",
        0.05,
        True,
    ]
    assert strict["acceptance"] < plain["acceptance"]


def test_pooling_refuses_a_models_saturated_probability_without_its_logit(mc3d):
    file = write_lines("log.jsonl", [{"probabilities": {"x": 1.0}, "fingerprints": {"x": "f"}, "label": "A"}])
    assert "row 1: pooled needs logits.x" in mc3d("replay", file, "--strategy", "pooled", status=1).err
