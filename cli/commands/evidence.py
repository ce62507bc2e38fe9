"""Commands for an auditor. They read the store that the settings name, with or without a daemon, unless given --url."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mc3d.cli.files.exports import check_destination, replacing
from mc3d.cli.options import Config, Json, Stream, connect, optional_store, parse_time
from mc3d.cli.output.console import print_json, say, with_interval
from mc3d.daemon.records.errors import Problem

StoreUrl = Annotated[
    str | None, Option("--url", envvar="MC3D_URL", help="Ask this daemon, and do not read the settings' store.")
]


def report(
    since: Annotated[str | None, Option("--from", metavar="TIME", help="By default the store's beginning.")] = None,
    until: Annotated[
        str | None, Option("--to", metavar="TIME", help="By default now. A date alone includes that day.")
    ] = None,
    stream: Stream = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The page; by default mc3d-report.html. The JSON goes beside it.")
    ] = None,
    url: StoreUrl = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Write the evidence for a period as HTML and JSON, with no text from any pair."""
    from mc3d.cli.output.report import render

    start, end = parse_time(since, "--from"), parse_time(until, "--to", whole_day=True)
    named = out or Path("mc3d-report.html")
    stem = str(named.with_suffix("") if named.suffix.lower() in (".html", ".json") else named)
    files = [] if as_json and not out else [Path(f"{stem}.html"), Path(f"{stem}.json")]
    for path in [named, *files] if files else []:
        check_destination(path)
    if store := not url and optional_store(config):
        from mc3d.daemon.service import evidence
        from mc3d.daemon.store.connections import read_only

        with read_only(store) as (transaction, running):
            found = evidence.report(start, end, stream, time.time(), running, transaction)
    else:
        with connect(url, config) as client:
            found = client.report(start, end, stream)
    for path, text in zip(files, (render(found), found.model_dump_json(indent=2)), strict=False):
        with replacing(path) as file:
            file.write(text + "\n")
    if as_json:
        print_json(found)
        return
    for name, own in found.streams.items():
        for promise in own.promises:
            risk = promise.risk
            measured = with_interval(risk.estimate, risk.lower, risk.upper) if risk else "not measured"
            say(f"Stream {name}: {promise.pairs} pairs at α = {promise.alpha:g}, risk {measured}.")
    say(f"Wrote {files[0]} and {files[1]}, for {found.start:%Y-%m-%d %H:%M} to {found.end:%Y-%m-%d %H:%M} UTC.")


def verify(
    calibration: Annotated[int, Argument(metavar="ID", min=1, max=2**63 - 1, help="From `mc3d history`.")],
    url: StoreUrl = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Recompute a calibration from its labels as they stood. Exits with 1 if it differs."""
    if store := not url and optional_store(config):
        from mc3d.daemon.service import verification
        from mc3d.daemon.store.connections import read_only

        with read_only(store) as (transaction, _):
            found = verification.verify(calibration, transaction)
    else:
        with connect(url, config) as client:
            found = client.verify(calibration)
    if as_json:
        print_json(found)
    elif found.matches:
        say(f"Calibration {calibration} recomputes from its {found.stored.n} labels as they stood.")
        if found.corrected_since or found.withdrawn_since:
            say(f"Of them, corrected since: {found.corrected_since}; withdrawn since: {found.withdrawn_since}.")
    if not found.matches:
        raise Problem("\n".join([f"Calibration {calibration} DOES NOT follow from its labels.", *found.differences]))
