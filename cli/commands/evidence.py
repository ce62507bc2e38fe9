"""Commands that produce evidence for an auditor.

They read the store that the settings name, whether or not a daemon is running. With --url, they ask that daemon.
"""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mc3d.cli.options import Config, Json, Stream, connect, optional_store, parse_time, readable_text_keys
from mc3d.cli.out_options import Force, destination
from mc3d.cli.output.console import print_json, say
from mc3d.daemon.records.errors import Problem
from mc3d.files.destinations import Destination, keep_all_but_reports

StoreUrl = Annotated[
    str | None, Option("--url", envvar="MC3D_URL", help="Ask this daemon, and do not read the settings' store.")
]


def report(
    since: Annotated[str | None, Option("--from", metavar="TIME", help="The start; by default the store's.")] = None,
    until: Annotated[
        str | None, Option("--to", metavar="TIME", help="The end; by default now. A date includes that day.")
    ] = None,
    stream: Stream = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The page; by default mc3d-report.html. The JSON goes beside it.")
    ] = None,
    force: Force = False,
    url: StoreUrl = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Write the evidence for a period as HTML and JSON, with no text from any pair."""
    from mc3d.cli.output.report import render

    start, end = parse_time(since, "--from"), parse_time(until, "--to", whole_day=True)
    files = [] if as_json and not out else _report_files(out, config, force=force)
    store = None if url else optional_store(config)
    if store:
        from mc3d.daemon.service import evidence
        from mc3d.daemon.store.connections import read_only

        with read_only(store, readable_text_keys(config)) as (transaction, running):
            period = evidence.report(start, end, stream, time.time(), running, transaction)
    else:
        with connect(url, config) as client:
            period = client.report(start, end, stream)
    for file, text in zip(files, (render(period), period.model_dump_json(indent=2)), strict=False):
        file.write_text(text + "\n")
    if as_json:
        print_json(period)
        return
    say(period.finding.headline)
    for sentence in period.finding.details:
        say(f"  {sentence}")
    page, data = (file.path for file in files)
    say(f"Wrote {page} and {data}, for {period.start:%Y-%m-%d %H:%M} to {period.end:%Y-%m-%d %H:%M} UTC.")


def _report_files(out: Path | None, config: Path | None, *, force: bool) -> list[Destination]:
    """Return the HTML page and the JSON, after checking that they can be written. --force covers only `out` itself."""
    if out:
        Destination(out, rule=None).check()  # A folder or a device is no stem for the two names.
    stem = out.with_suffix("") if out and out.suffix.lower() in (".html", ".json") else out or "mc3d-report"
    files = []
    for path in (Path(f"{stem}.html"), Path(f"{stem}.json")):
        if path == out:
            file = destination(path, config, force=force)
        else:
            file = destination(path, config, force=False, rule=keep_all_but_reports)
        file.check()
        files.append(file)
    return files


def verify(
    calibration: Annotated[int, Argument(metavar="ID", min=1, max=2**63 - 1, help="From `mc3d history`.")],
    url: StoreUrl = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Recompute a calibration from the labels it had then. Exits with 1 if it differs."""
    store = None if url else optional_store(config)
    if store:
        from mc3d.daemon.service import verification
        from mc3d.daemon.store.connections import read_only

        with read_only(store, readable_text_keys(config)) as (transaction, _):
            result = verification.verify(calibration, transaction)
    else:
        with connect(url, config) as client:
            result = client.verify(calibration)
    if as_json:
        print_json(result)
    elif result.matches:
        say(f"Calibration {calibration} follows from its {result.stored.n} labels, as they were at the time.")
        if head := result.stored.head:
            say(
                f"None of them is of a conversation that taught its head, head {head.id}. "
                "The head's scores and the weights were read from the store, and not taught again."
            )
        if result.corrected_since or result.withdrawn_since:
            say(f"Labels corrected since: {result.corrected_since}; withdrawn since: {result.withdrawn_since}.")
    if not result.matches:
        raise Problem("\n".join([f"Calibration {calibration} DOES NOT follow from its labels.", *result.differences]))
