import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

import panels
from harness import eventually, process, write_settings

CONFIG = ("--config", "daemon.yaml")
DAY = 86_400


def day(offset):
    return datetime.fromtimestamp(time.time() + offset * DAY, UTC).isoformat()


def test_a_report_counts_what_was_served_in_its_period_and_holds_no_text(mc3d, start):
    api, secret = start(audit={"rate": 1}), "zq" + "-7"
    private = dict.fromkeys(("context", "response_a", "model_a", "note"), secret)
    pairs = [
        pair | private | {"id": f"{secret}{n}", "group": f"{secret}{n}"} for n, pair in enumerate(panels.pairs(300, 1))
    ]
    api.import_pairs(panels.pairs(500))
    api.traffic(panels.pairs(50, 2, flip=0.1))
    api.check(later=10 * DAY)
    verdicts = [decision["verdict"] for decision in api.judge(pairs)]
    api.label(pairs, reviewer=secret)
    api.check(later=11 * DAY)
    api.post("/v1/pause", {"by": "on-call", "reason": "<script>alert(1)</script>"})
    api.judge(panels.pairs(20, 3))
    api.check(later=20 * DAY)

    report = mc3d("report", "--url", api.url, "--from", day(9), "--to", day(14), "--out", "q4.html", "--json")
    stream, wrong = (
        report["streams"]["default"],
        sum(v not in ("defer", p["label"]) for v, p in zip(verdicts, pairs, strict=True)),
    )
    [promise] = stream["promises"]
    accepted = 300 - verdicts.count("defer")
    assert (stream["pairs"], promise["pairs"], promise["accepted"]) == (320, 300, accepted)
    assert [promise["risk"][key] for key in ("estimate", "accepted_error")] == pytest.approx(
        [wrong / 300, wrong / accepted]
    )
    assert stream["deferred_coverage"] == {"audits": 320 - accepted, "labelled": 300 - accepted}
    assert stream["seconds_in_state"] == pytest.approx({"calibrated": 2 * DAY, "paused": 3 * DAY}, abs=60)
    assert [(change["by"], change["kind"]) for change in report["operator_changes"]] == [("on-call", "pause")]
    assert [panel["fingerprints"] for panel in report["panels"]] == [api.history()[0]["fingerprints"]]
    page, saved = Path("q4.html").read_text(), Path("q4.json").read_text()
    assert (json.loads(saved), secret in page + saved, "<script" in page) == (report, False, False)
    assert f"<b>{wrong / 300:.1%}</b>" in page


@pytest.mark.slow
def test_a_report_needs_no_daemon_and_counts_no_time_after_a_crash_as_served(mc3d):
    with process(write_settings()) as (child, api, _):
        api.import_pairs(panels.pairs(100))
        api.judge(panels.pairs(10))
        assert "The risk was not measured" in mc3d("report").out
        eventually(lambda: len(api.events("state")) == 2)
        child.kill()
    first, second = (
        mc3d("report", "--from", "2020-01-01", "--json")["streams"]["default"]["seconds_in_state"] for _ in range(2)
    )
    assert (first["calibrated"], first["stopped"] < second["stopped"]) == (second["calibrated"], True)
    assert "Not measured" in Path("mc3d-report.html").read_text()


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (("--from", "01/02/2026"), 2, "2026-01-31"),
        (("--to", "0001-01-01T00:00"), 2, "2026-01-31"),
        (("--from", "1d", "--to", "2d"), 1, "must lie before"),
        (("--stream", "nope"), 1, "which has default"),
        (("--out", "missing/report.html"), 1, "cannot be written"),
    ],
)
def test_a_report_refuses_what_it_cannot_read(mc3d, start, flags, status, words):
    start()
    assert words in mc3d("report", *CONFIG, *flags, status=status).err


def test_a_date_alone_ends_a_report_with_that_day(mc3d, start):
    start()
    report = mc3d("report", *CONFIG, "--from", "2020-01-01", "--to", "2020-01-31", "--json")
    assert (report["start"], report["end"]) == ("2020-01-01T00:00:00Z", "2020-02-01T00:00:00Z")


def test_verify_uses_the_labels_as_they_stood(mc3d, start):
    api, pairs = start(), panels.pairs(200)
    api.import_pairs(pairs)
    api.label([pair | {"label": "tie"} for pair in pairs[:40]])
    assert "corrected since: 40" in mc3d("verify", 1, *CONFIG).out
    assert mc3d("verify", 1, "--url", api.url, "--json")["recomputed"] == api.history()[0]
    assert "no such calibration" in mc3d("verify", 2, *CONFIG, status=1).err


@pytest.mark.parametrize(
    "tampering",
    [
        "update labels set label = 'A' where id < 60",
        "update scores set value = 2 * value",
        "delete from scores where pair = 7",
        "delete from calibration_labels",
        "update calibrations set body = json_set(body, '$.t', 0.01)",
    ],
)
def test_verify_sees_a_store_that_was_altered(mc3d, start, tampering):
    api = start()
    api.import_pairs(panels.pairs(200))
    with closing(sqlite3.connect(api.store)) as connection, connection:
        connection.execute(tampering)
    assert "DOES NOT follow" in mc3d("verify", 1, *CONFIG, status=1).err
