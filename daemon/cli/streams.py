"""Commands that look at streams, and steer them."""

from typing import Annotated

from typer import Option

from mc3d.daemon.cli.options import Config, Json, Url, connect
from mc3d.daemon.offline.display import number, print_calibration, print_json, print_status, print_table, say
from mc3d.daemon.records.errors import Problem

Stream = Annotated[str | None, Option("--stream", help="Only this stream.")]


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


def recalibrate(
    stream: Annotated[str | None, Option(help="The stream; by default `default`.")] = None,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Calibrate a stream on its window now."""
    with connect(url, config) as client:
        calibration = client.recalibrate(stream)
    (print_json if as_json else print_calibration)(calibration)


def history(
    stream: Stream = None,
    limit: Annotated[int, Option(min=1, max=10_000, help="How many to show.")] = 50,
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
                made.trigger + (f" {made.drift:.2f}" if made.drift else ""),
                f"{made.strategy} {made.alpha:g}",
                str(made.n),
                number(made.t),
            ]
            for made in calibrations
        ]
        print_table(["id", "made (UTC)", "stream", "trigger", "strategy, α", "labels", "t"], rows)
