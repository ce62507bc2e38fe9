"""The demo's script. It only sends traffic and reads results: the daemon decides and recalibrates by itself."""

import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from mc3d.cli.offline.demo.report import DemoReport, RoundReport
from mc3d.cli.offline.demo.traffic import Round, built_in_rounds, halved, rounds_from, sample_with_new_ids
from mc3d.cli.offline.score import require_expert_inputs
from mc3d.cli.output.console import number, progress
from mc3d.cli.output.views import describe_event
from mc3d.client.api import Api
from mc3d.client.transport import Transport
from mc3d.config.loader import ready_settings
from mc3d.config.settings import DEFAULT_STREAM, Settings
from mc3d.config.values import SQLITE_PREFIX
from mc3d.daemon import lifecycle
from mc3d.daemon.assembly import expert_specs
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.labels import NewLabel
from mc3d.daemon.records.operations import Signed
from mc3d.daemon.records.status import StreamStatus
from mc3d.daemon.telemetry.logs import others_can_read_output
from mc3d.files.source import Source
from mc3d.judges.light_install import require_loadable

Tell = Callable[[str], None]

DRIFT_THRESHOLD = 0.8
MONITOR_WAIT_SECONDS = 60
PAIRS_TO_REVIEW = 24
STATUS_LINES = 2
"""The number of lines to print from the status summary, which starts with the acceptance and the measured risk."""
ROUND_NAMES = ("before", "shifted", "shifted, later")
HALF_ROUND_NAMES = (*["before"] * 3, "shifted", *["shifted, later"] * 3)


def run_demo(
    data: Source | None, settings: Settings | None, tell: Tell, show: Callable[[DemoReport], None], *, keep: bool
) -> None:
    """Start a temporary daemon, calibrate it, and send it rounds of traffic.

    `tell` prints the commentary and `show` prints the final report. With `keep`, the daemon then runs until Ctrl-C.
    """
    whole_rounds, panel = rounds_from(data) if data else built_in_rounds(), settings or ready_settings("learning")
    # Labels teach once they have left the window, so a shorter window and more rounds show more of the learning.
    sample, *rounds = halved(whole_rounds) if panel.learner else whole_rounds
    names = HALF_ROUND_NAMES if panel.learner else ROUND_NAMES
    require_loadable(expert_specs(panel))
    require_expert_inputs(panel.voters, [row for pairs in (sample, *rounds) for row in pairs])
    window = sum(row.label != "tie" for row in sample)
    if not window:
        raise Problem(f"The pairs drawn from the first half of {data} are all ties. Calibration needs A or B labels.")
    if data:
        tell(f"The pairs are drawn from {data}: first from its first half, then from its second.")
    else:
        tell(
            "These pairs are model-labelled: a language model wrote and ranked the replies. They begin at a help desk, "
            "then shift to small talk, where the weaker chatbot only jumbles the user's words. "
            "The chatbots' names are made up."
        )
    tell(
        f"To be quick, the demo audits every pair, keeps a window of only {window} labels, and fixes the ratio "
        f"drift threshold at {DRIFT_THRESHOLD}. The defaults are 5%, 500 and auto. The routine refresh is off."
    )
    downloads = " Models download on first use." if panel.runs_models else ""
    tell(f"\nStarting a daemon on a free port, with {', '.join(expert.name for expert in panel.experts)}.{downloads}")
    with (
        tempfile.TemporaryDirectory(prefix="mc3d-demo-") as folder,
        lifecycle.running(partial(_demo_settings, panel, Path(folder), window)) as daemon,
        closing(Api(Transport(daemon.url))) as client,
    ):
        link = daemon.url if others_can_read_output() else daemon.sign_in_link()
        tell(f"It is ready. To watch while it runs, open {link}\n\nImporting {len(sample)} labelled pairs.")
        with progress("Importing", len(sample)) as advance:
            result = client.import_pairs(sample, advance, Signed(), random=True)
        for calibration in result.calibrations:
            tell(f"  {_describe_calibration(calibration)}")
        reports = [_play_round(client, daemon, name, pairs, tell) for name, pairs in zip(names, rounds, strict=True)]
        show(DemoReport(alpha=panel.alpha, rounds=reports))
        if keep:
            _stay_for_review(client, sample_with_new_ids(rounds[-1], PAIRS_TO_REVIEW), link, tell)


def _stay_for_review(client: Api, pairs: Round, link: str | None, tell: Tell) -> None:
    tell(f"\nSending {len(pairs)} of the last pairs again, under new ids, for you to review.")
    with progress("Judging", len(pairs)) as advance:
        client.judge(pairs, advance)
    with suppress(KeyboardInterrupt):
        tell(
            f"Open {link}\nThe overview is at {client.url}/ and the review desk at {client.url}/review. "
            "Ctrl-C stops the daemon and deletes its data."
        )
        sys.stdout.flush()
        threading.Event().wait()


def _demo_settings(panel: Settings, folder: Path, window: int) -> Settings:
    return Settings.model_validate(
        panel.model_dump(include={"experts", "criterion", "alpha", "strategy", "limits"}, exclude_unset=True)
        | {
            "listen": "127.0.0.1:0",
            "store": f"{SQLITE_PREFIX}{folder / 'demo.db'}",
            "audit": {"rate": 1.0},
            "calibration": {"window": window, "minimum": window, "refresh_every": "off"},
            "drift": {"threshold": DRIFT_THRESHOLD, "check_every": "1s"},
        }
    )


def _play_round(client: Api, daemon: lifecycle.Daemon, name: str, pairs: Round, tell: Tell) -> RoundReport:
    tell(f"\nSending {len(pairs)} pairs ({name}), then their labels once every verdict is in.")
    began = datetime.now(UTC)
    with progress("Judging", len(pairs)) as advance:
        served_by = client.judge(pairs, advance)[-1].calibration_id
    client.label([NewLabel(id=row.id, label=label) for row in pairs if (label := row.label)])
    _wait_for_teacher(daemon)
    status = _wait_for_monitor(client)
    recalibration = status.calibration if status.calibration and status.calibration.id != served_by else None
    events = [event for event in client.events(DEFAULT_STREAM, 100) if event.at >= began]
    alerts = [describe_event(event) for event in reversed(events) if event.kind in ("warning", "alarm", "head")]
    for line in status.summary.standing[:STATUS_LINES]:
        tell(f"  {line}")
    for line in alerts:
        tell(f"  The monitor logged: {line}.")
    if recalibration:
        tell(f"  The monitor recalibrated ({recalibration.trigger}). {_describe_calibration(recalibration)}")
    else:
        tell("  The calibration stays.")
    return RoundReport(
        name=name,
        calibration_id=served_by,
        traffic=status.traffic,
        risk=status.risk,
        drift=status.drift,
        monitor_said=alerts,
        recalibration=recalibration,
    )


def _wait_for_teacher(daemon: lifecycle.Daemon) -> None:
    """Wait until a daemon that learns has seen the labels so far, and has taught any head that is due."""
    runtime, labelled_at = daemon.runtime, daemon.runtime.clock()
    deadline = time.monotonic() + MONITOR_WAIT_SECONDS
    while runtime.snapshot.settings.learner and time.monotonic() < deadline:
        with daemon.service.monitor.exclusive():
            if (runtime.snapshot.streams[DEFAULT_STREAM].checked_at or 0) > labelled_at and daemon.service.teacher.idle:
                return
        time.sleep(0.2)


def _wait_for_monitor(client: Api) -> StreamStatus:
    """Wait until the monitor has made any recalibration that is due, and return the stream's status."""
    deadline = time.monotonic() + MONITOR_WAIT_SECONDS
    while time.monotonic() < deadline:
        status = client.status().streams[DEFAULT_STREAM]
        alarming = any(drift and drift.value > drift.threshold for drift in (status.drift, status.risk_drift))
        recovered = (
            status.state == "recovering" and status.change and status.change.labels_after >= status.labels.minimum
        )
        if status.obstacle or not (alarming or recovered):
            return status
        time.sleep(0.2)
    raise Problem(f"A recalibration is due, but the monitor has not made it within {MONITOR_WAIT_SECONDS} seconds.")


def _describe_calibration(calibration: Calibration) -> str:
    thresholds = ", ".join(f"{name} {number(value)}" for name, value in calibration.thresholds.items())
    return f"Calibration {calibration.id}, on {calibration.n} labels, has the thresholds {thresholds}."
