"""Commands for the review queue."""

from pathlib import Path
from typing import Annotated

from pydantic import ValidationError
from typer import Option

from mc3d.cli.files import handouts
from mc3d.cli.files.exports import check_rows_destination, write_rows
from mc3d.cli.files.formats import format_of
from mc3d.cli.options import Config, Json, Stream, Url, connect
from mc3d.cli.output.console import note, percent, print_json, print_table, say
from mc3d.daemon.records.errors import Problem, first_fault
from mc3d.daemon.records.review import ExportOrder


def export(
    out: Annotated[Path, Option(metavar="FILE", help="The file to write, such as .csv, .xlsx or .jsonl.")],
    label_studio: Annotated[bool, Option("--label-studio", help="Write Label Studio tasks, to a .json.")] = False,
    shuffle: Annotated[
        bool, Option("--shuffle", help="Put the sides in random order, and a ticket in place of each id.")
    ] = False,
    limit: Annotated[
        int, Option(min=1, max=10_000, help="The most pairs. Three in four are audits, if so many wait.")
    ] = 1000,
    reviewer: Annotated[str | None, Option(help="Who will label it. What they have labelled is left out.")] = None,
    stream: Stream = None,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Write the pairs that wait for a label, with no sign of verdicts, models or audits. `label` reads them back."""
    check_rows_destination(out)
    if label_studio and out.suffix.lower() != ".json":
        raise Problem("Label Studio imports its tasks from a .json file. Name one with --out.")
    try:
        order = ExportOrder(stream=stream, limit=limit, reviewer=reviewer, shuffle=shuffle)
    except ValidationError as error:
        raise Problem(f"--{first_fault(error)}") from None
    with connect(url, config) as client:
        pending = client.pending(order)
    if count := len(pending.pairs):
        in_cells = format_of(out).has_cells
        if label_studio:
            write_rows(out, handouts.label_studio_tasks(pending))
        else:
            write_rows(out, handouts.review_sheet(pending, order.reviewer, for_people=in_cells))
    without_text = sum(pair.response_a is None for pair in pending.pairs)
    if as_json:
        print_json({"pairs": count, "without_text": without_text, "criterion": pending.criterion})
    elif not count:
        say(f"No pair{' with stored text' * shuffle} waits for a label, so nothing was written.")
    else:
        say(f"Pairs written to {out}: {count}{', which is the --limit' * (count == limit)}.")
        say(f"Ask which reply is {pending.criterion}: A, B or tie. Then run `mc3d label` on the result.")
        if without_text:
            note(f"Pairs whose text is not stored, so that only the id is written: {without_text}.")


def review(stream: Stream = None, url: Url = None, config: Config = None, as_json: Json = False) -> None:
    """Show what waits for review, and how far reviewers agree."""
    with connect(url, config) as client:
        found, desk = client.review(), f"{client.url.rstrip('/')}/review"
    if stream:
        if stream not in found.streams:
            raise Problem(f"There is no stream {stream}. The daemon has {', '.join(found.streams)}.")
        found.streams = {stream: found.streams[stream]}
    if as_json:
        print_json(found)
        return
    for name, own in found.streams.items():
        waiting = own.backlog
        counts = f"audits {waiting.audits}, deferred {waiting.deferred}, disputes {waiting.disputes}"
        say(f"Waiting in stream {name}: {counts}.")
        if waiting.without_text:
            say(f"{waiting.without_text} of them have no stored text, so the desk cannot show them.")
        if own.agreement:
            questions = [
                [question, str(both.pairs), percent(both.share), "" if both.alpha is None else f"{both.alpha:.2f}"]
                for question, both in own.agreement.items()
            ]
            print_table(["question", "pairs", "same answer", "Krippendorff's α"], questions)
            people = [[who or "unnamed", str(one.pairs), percent(one.share)] for who, one in own.reviewers.items()]
            print_table(["reviewer", "pairs", "same label as another"], people)
    say(f"The desk is at {desk}.")
