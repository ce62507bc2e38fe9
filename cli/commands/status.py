"""Commands that look at streams."""

from typing import Annotated

from typer import Argument

from mc3d.cli.options import Config, Json, Limit, Stream, Url, connect
from mc3d.cli.output.console import number, print_json, print_table, say
from mc3d.cli.output.explanations import print_explanation
from mc3d.cli.output.views import author_of, describe_event, print_status
from mc3d.daemon.records.errors import Problem


def status(stream: Stream = None, url: Url = None, config: Config = None, as_json: Json = False) -> None:
    """Say what is promised now, how it stands, and what to do next."""
    with connect(url, config) as client:
        found = client.status()
    if stream:
        if stream not in found.streams:
            raise Problem(f"There is no stream {stream}. The daemon has {', '.join(found.streams)}.")
        found.streams = {stream: found.streams[stream]}
    if as_json:
        print_json(found)
    else:
        print_status(found)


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
        say("There is no calibration yet. `mc3d status` says what it takes.")
    else:
        rows = [
            [
                str(made.id),
                f"{made.created_at:%Y-%m-%d %H:%M}",
                made.stream,
                made.trigger
                + (f" {made.drift:.2f}" if made.drift else "")
                + f" to {made.restores}" * bool(made.restores)
                + ", picked" * made.picked,
                f"{made.strategy} {made.alpha:g}" + f" {made.guarantee}" * (made.guarantee != "expected"),
                str(made.n),
                number(made.t),
            ]
            for made in calibrations
        ]
        print_table(["id", "made (UTC)", "stream", "trigger", "strategy, α", "labels", "t"], rows)


def events(
    stream: Stream = None, limit: Limit = 50, url: Url = None, config: Config = None, as_json: Json = False
) -> None:
    """List who changed what, when and why, newest first. The daemon's own changes too."""
    with connect(url, config) as client:
        found = client.events(stream, limit)
    if as_json:
        print_json({"events": found})
    else:
        rows = [
            [f"{e.at:%Y-%m-%d %H:%M:%S}", author_of(e), e.stream or "", describe_event(e), e.reason or ""]
            for e in found
        ]
        print_table(["when (UTC)", "who", "stream", "what", "why"], rows)


def imports(url: Url = None, config: Config = None, as_json: Json = False) -> None:
    """List imports, newest first."""
    with connect(url, config) as client:
        found = client.imports()
    if as_json:
        print_json({"imports": found})
    else:
        rows = [
            [
                str(own.id),
                f"{own.started_at:%Y-%m-%d %H:%M}",
                str(own.pairs),
                "random" if own.random else "not random",
                "withdrawn" if own.withdrawn_at else "finished" if own.finished_at else "unfinished",
            ]
            for own in found
        ]
        print_table(["id", "started (UTC)", "pairs", "sample", ""], rows)


def explain(
    pair: Annotated[str, Argument(metavar="PAIR_ID")], url: Url = None, config: Config = None, as_json: Json = False
) -> None:
    """Show each expert's score for a pair against its threshold."""
    with connect(url, config) as client:
        (print_json if as_json else print_explanation)(client.explain(pair))
