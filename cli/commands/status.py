"""Commands that show the state and the history of streams, and change nothing."""

from typing import Annotated

from typer import Argument, Exit, Option

from mc3d.cli.options import Config, Json, Limit, Stream, Url, connect, select_stream
from mc3d.cli.output.console import note, number, print_json, print_result, print_table, say
from mc3d.cli.output.explanations import print_explanation
from mc3d.cli.output.views import author_of, describe_condition, describe_event, print_status
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.head_wording import head_note
from mc3d.daemon.records.imports import ImportSummary
from mc3d.daemon.records.status import Status

NOT_IN_FORCE = 3
"""The exit status of a failed `--check`. With 1, the daemon could not be asked, and 2 is a wrong call."""


def status(
    stream: Stream = None,
    check: Annotated[
        bool, Option("--check", help="Exit with 3 unless the daemon is healthy and each stream's promise is in force.")
    ] = False,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Show what is wrong with each stream, what it promises, how it is doing, and what to do next."""
    with connect(url, config, retry_for=2) as client:  # That the daemon is unavailable is worth reporting.
        daemon_status = client.status()
    daemon_status.streams = select_stream(daemon_status.streams, stream)
    if as_json:
        print_json(daemon_status)
    else:
        print_status(daemon_status)
    if check and (failures := _failures(daemon_status)):
        note(f"The check failed. {' '.join(failures)}")
        raise Exit(NOT_IN_FORCE)


def _failures(daemon_status: Status) -> list[str]:
    """Return why the promise cannot be relied on. An unhealthy daemon's figures may be out of date, so it counts."""
    streams = daemon_status.streams_in_use
    lapsed = [f"{describe_condition(name, stream)}." for name, stream in streams.items() if not stream.promise_in_force]
    return [*daemon_status.problems, *lapsed]


def history(
    stream: Stream = None,
    limit: Limit = 50,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """List calibrations, newest first."""
    with connect(url, config) as client:
        calibrations = client.history(stream, limit)
    if as_json:
        print_json({"calibrations": calibrations})
    elif not calibrations:
        say("There is no calibration yet. `mc3d status` says what is needed for one.")
    else:
        rows = [
            [
                str(calibration.id),
                f"{calibration.created_at:%Y-%m-%d %H:%M}",
                calibration.stream,
                _describe_trigger(calibration),
                _describe_terms(calibration),
                str(calibration.n),
                number(calibration.t),
            ]
            for calibration in calibrations
        ]
        print_table(["id", "made (UTC)", "stream", "trigger", "strategy, α", "labels", "t"], rows)


def _describe_trigger(calibration: Calibration) -> str:
    text: str = calibration.trigger
    if calibration.drift:
        text += f" {calibration.drift:.2f}"
    if calibration.restores:
        text += f" to {calibration.restores}"
    if calibration.picked:
        text += ", picked"
    if head := head_note(calibration):
        text += f", {head}"
    return text


def _describe_terms(calibration: Calibration) -> str:
    text = f"{calibration.strategy} {calibration.alpha:g}"
    if calibration.guarantee != "expected":
        text += f" {calibration.guarantee}"
    return text


def events(
    stream: Stream = None, limit: Limit = 50, url: Url = None, config: Config = None, as_json: Json = False
) -> None:
    """List who changed what, when and why, newest first, including the daemon's changes."""
    with connect(url, config) as client:
        log = client.events(stream, limit)
    if as_json:
        print_json({"events": log})
    else:
        rows = [
            [
                f"{event.at:%Y-%m-%d %H:%M:%S}",
                author_of(event),
                event.stream or "",
                describe_event(event),
                event.reason or "",
            ]
            for event in log
        ]
        print_table(["when (UTC)", "who", "stream", "what", "why"], rows)


def imports(url: Url = None, config: Config = None, as_json: Json = False) -> None:
    """List imports, newest first."""
    with connect(url, config) as client:
        summaries = client.imports()
    if as_json:
        print_json({"imports": summaries})
    else:
        rows = [
            [
                str(summary.id),
                f"{summary.started_at:%Y-%m-%d %H:%M}",
                str(summary.pairs),
                "random" if summary.random else "not random",
                _import_state(summary),
            ]
            for summary in summaries
        ]
        print_table(["id", "started (UTC)", "pairs", "sample", ""], rows)


def _import_state(summary: ImportSummary) -> str:
    if summary.withdrawn_at:
        return "withdrawn"
    return "finished" if summary.finished_at else "unfinished"


def explain(
    pair: Annotated[str, Argument(metavar="PAIR_ID")], url: Url = None, config: Config = None, as_json: Json = False
) -> None:
    """Show each expert's score for a pair against its threshold."""
    with connect(url, config) as client:
        print_result(client.explain(pair), print_explanation, as_json=as_json)
