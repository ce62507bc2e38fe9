"""Commands that send pairs and labels to a daemon, and list its audits."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from mc3d.cli.file_options import reads_a_file
from mc3d.cli.offline.calibrate import read_calibration
from mc3d.cli.offline.judge import judge_rows
from mc3d.cli.offline.scored_rows import describe_shortened
from mc3d.cli.options import By, Config, Json, Limit, Reason, RowStream, Stream, Url, connect, signed
from mc3d.cli.out_options import Force, destination
from mc3d.cli.output.console import note, print_json, progress, say
from mc3d.cli.output.views import print_calibration, print_concerns, print_condition
from mc3d.config.loader import optional_settings
from mc3d.daemon.records.decisions import Decision
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.labels import folded, last_of_each
from mc3d.daemon.records.times import utc_datetime
from mc3d.files.answers import read_labels
from mc3d.files.fields import first_few
from mc3d.files.pairs import FilePair, read_pairs, require_labels
from mc3d.files.source import Source

if TYPE_CHECKING:
    from mc3d.client.api import Api


@reads_a_file
def import_pairs(
    file: Source,
    not_random: Annotated[
        bool,
        Option(
            "--not-random",
            help="The pairs are not a random sample: store them, but never calibrate on them.",
        ),
    ] = False,
    sample: Annotated[int | None, Option(min=1, help="Import only this many rows, drawn at random.")] = None,
    stream: RowStream = None,
    reason: Reason = None,
    by: By = None,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Import labelled pairs as a calibration sample. They must be a random sample of the traffic."""
    rows = read_pairs(file, stream)
    require_labels(rows)
    if sample and sample < len(rows):
        rows = random.Random(0).sample(rows, sample)  # Seeded, so that importing twice adds nothing.
    with connect(url, config) as client:
        status = client.status()
        rows_by_stream = Counter(row.pair.stream_name for row in rows)
        for name in rows_by_stream.keys() & status.streams.keys():
            window = status.streams[name].labels.window
            if not not_random and rows_by_stream[name] > window:
                hint = " Pass --sample to avoid scoring the rest." if status.runs_models else ""
                note(f"The window of stream {name} has room for only {window} of these pairs, drawn at random.{hint}")
        with progress("Importing", len(rows)) as advance:
            result = client.import_pairs(rows, advance, signed(by, reason), random=not not_random)
        if as_json:
            print_json(result)
            return
        for name, stream_status in client.status().streams.items():
            if name in rows_by_stream:
                print_condition(name, stream_status)
        say(
            f"Import {result.id}: {result.added} new pairs, {result.known} already stored; "
            f"{result.sampled} joined the calibration sample."
        )
        if result.shortened:
            say(f"Pairs in which an expert saw a shortened context: {result.shortened}.")
        if result.overruled:
            say(
                f"Labels ignored, because newer ones have replaced them: {result.overruled}. "
                "To restore them, use `mc3d label`."
            )
        for calibration in result.calibrations:
            print_calibration(calibration)


@reads_a_file
def judge(
    file: Source,
    calibration: Annotated[
        Path | None, Option(metavar="FILE", help="Decide by this saved calibration, with no daemon.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the decisions to a file, such as .jsonl, .csv or .xlsx.")
    ] = None,
    force: Force = False,
    stream: RowStream = None,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Decide a file's pairs: A, B or defer. Labels in the file are not sent."""
    rows = read_pairs(file, stream)
    if output := out and destination(out, config, file.path, calibration, force=force):
        output.check_table()
    with progress("Judging", len(rows)) as advance:
        if calibration:
            saved, settings = read_calibration(calibration), optional_settings(config)
            decisions = judge_rows(rows, saved, settings, advance)
            if settings and (own := settings.by_stream.get(saved.stream)) and own.segments:
                note("A saved calibration defers no segment, even one above α. To have that done, omit --calibration.")
        else:
            with connect(url, config) as client:
                decisions = _judge_by_daemon(client, rows, advance)
    if output:
        output.write_rows([decision.model_dump() for decision in decisions])
    if as_json:
        print_json({"decisions": decisions})
    elif not out:
        for decision in decisions:
            cells = [decision.id, decision.verdict, decision.reason]
            if decision.audit:
                cells.append("audit")
            print(*cells, sep="\t")
    _note_totals(decisions)


def _note_totals(decisions: Sequence[Decision]) -> None:
    verdicts = Counter(decision.verdict for decision in decisions)
    reasons = Counter(decision.reason for decision in decisions if decision.verdict == "defer")
    why = f" ({', '.join(f'{count} {reason}' for reason, count in reasons.most_common())})" if reasons else ""
    total = "1 pair" if len(decisions) == 1 else f"{len(decisions)} pairs"
    note(f"{total}: {verdicts['A']} A, {verdicts['B']} B, {verdicts['defer']} deferred{why}.")
    shortened = Counter(name for decision in decisions for name in decision.shortened)
    for line in describe_shortened(shortened, len(decisions)):
        note(line)
    if audits := sum(decision.audit for decision in decisions):
        note(f"Audits among them: {audits}. Have people label them at /review, or use `mc3d export`.")


def _judge_by_daemon(client: "Api", rows: Sequence[FilePair], advance: Callable[[int], None]) -> list[Decision]:
    """Return the daemon's decisions, and note any stream without a promise, and any decision that is an old one."""
    streams = client.status().streams
    active_ids = {name: stream.calibration.id if stream.calibration else None for name, stream in streams.items()}
    newest_id = max((calibration.id or 0 for calibration in client.history(limit=1)), default=0)
    decisions = client.judge(rows, advance)
    # A calibration after `newest_id` was made during this run, so its decisions are new.
    earlier = sum(
        decision.calibration_id != active_ids[decision.stream] and (decision.calibration_id or 0) <= newest_id
        for decision in decisions
    )
    for name in {decision.stream for decision in decisions}:
        if not streams[name].promise_in_force:
            print_concerns(name, streams[name], note)
    if earlier:
        note(
            f"{earlier} were decided before the current calibration, and keep that decision. "
            "To have them decided again, give them new ids."
        )
    return decisions


def audits(
    stream: Stream = None,
    limit: Limit = 1000,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write them to a file to fill in, such as .csv or .xlsx.")
    ] = None,
    force: Force = False,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """List the audits that wait for a label, oldest first, without their verdicts."""
    if output := out and destination(out, config, force=force):
        output.check_table()
    with connect(url, config) as client:
        pending = client.audits(stream, limit)
    if output and pending:
        output.write_rows([audit.model_dump(mode="json") | {"label": None} for audit in pending])
    if as_json:
        print_json({"audits": pending})
    elif not out:
        for audit in pending:
            print(audit.id, audit.stream, f"{audit.arrived_at:%Y-%m-%d %H:%M}", sep="\t")
    count = f"{limit} or more" if len(pending) == limit else str(len(pending))
    note(f"Audits that wait for a label: {count}.")


@reads_a_file
def label(
    file: Source,
    reviewer: Annotated[str | None, Option(help="Who labelled the rows that name no reviewer.")] = None,
    stream: Annotated[str | None, Option(help="For rows with no id: the --stream that they were judged with.")] = None,
    force: Annotated[bool, Option("--force", help="Also replace labels that are newer than the file's.")] = False,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Send people's labels for pairs that the daemon has decided."""
    with connect(url, config) as client:
        written, unlabelled = read_labels(file, stream, reviewer, client.dimensions())
        labels = last_of_each(written)  # The daemon does this only within a batch, and a file may take several.
        if replaced := len({(row.id, row.reviewer_key, row.label) for row in written}) - len(labels):
            note(f"Rows that contradict a later one for the same id and reviewer: {replaced}. The last one counts.")
        if reviewer and (others := sum(each.reviewer_key != folded(reviewer) for each in labels)):
            note(f"Rows that name another reviewer than --reviewer, and keep that name: {others}.")
        saved_at = None if force else utc_datetime(max(0, file.path.stat().st_mtime))
        receipt = client.label([each.model_copy(update={"saved_at": saved_at}) for each in labels])
    if as_json:
        print_json(receipt)
    else:
        counts = {
            "repeated": receipt.unchanged,
            "outdated": len(receipt.outdated),
            "now disputed": len(receipt.disputed),
            "rows with no label": unlabelled,
            "notes dropped, because their pairs' text is not stored": receipt.notes_dropped,
        }
        say(f"Labels stored: {receipt.stored}" + "".join(f"; {what}: {n}" for what, n in counts.items() if n) + ".")
    if receipt.disputed:
        note(f"Reviewers disagree, so these wait for a ruling at /review/disputes: {_some_of(receipt.disputed)}.")
    if receipt.replaced:
        note(f"The same reviewer had given another label, which no longer counts: {_some_of(receipt.replaced)}.")
    if receipt.outdated:
        note(
            f"Not stored, since the same reviewer's current label may be newer: {_some_of(receipt.outdated)}. "
            "If the file is right, send it again with --force."
        )
    if receipt.unknown:
        raise Problem(f"Not stored, because the daemon knows no such pair: {_some_of(receipt.unknown)}.")


def _some_of(ids: list[str]) -> str:
    return f"{first_few(ids, 5)} ({len(ids)} in all)"
