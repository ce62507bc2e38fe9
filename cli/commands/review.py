"""Commands for the review queue."""

from pathlib import Path
from typing import Annotated

from pydantic import ValidationError
from typer import Option

from mc3d.cli.options import Config, Json, Stream, Url, connect, select_stream
from mc3d.cli.out_options import Force, destination
from mc3d.cli.output.console import note, percent, print_json, print_table, say
from mc3d.daemon.records.errors import Problem, first_fault
from mc3d.daemon.records.review import ExportOrder, StreamReview
from mc3d.files import handouts
from mc3d.files.formats import format_of


def export(
    out: Annotated[Path, Option(metavar="FILE", help="The file to write, such as .csv, .xlsx or .jsonl.")],
    force: Force = False,
    label_studio: Annotated[bool, Option("--label-studio", help="Write Label Studio tasks, to a .json.")] = False,
    shuffle: Annotated[bool, Option("--shuffle", help="Shuffle the sides, and replace each id with a ticket.")] = False,
    limit: Annotated[
        int, Option(min=1, max=10_000, help="The most pairs to write. Three in four are audits, if enough wait.")
    ] = 1000,
    reviewer: Annotated[str | None, Option(help="Who will label it. What they have labelled is left out.")] = None,
    stream: Stream = None,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Write the pairs that wait for a label, hiding verdicts, models and audits. `label` reads them back."""
    output = destination(out, config, force=force)
    output.check_table()
    if label_studio and out.suffix.lower() != ".json":
        raise Problem("Label Studio imports its tasks from a .json file. Name one with --out.")
    try:
        order = ExportOrder(stream=stream, limit=limit, reviewer=reviewer, shuffle=shuffle)
    except ValidationError as error:
        raise Problem(f"--{first_fault(error)}") from None
    with connect(url, config) as client:
        pending = client.export(order)
    count = len(pending.pairs)
    if count:
        if label_studio:
            output.write_rows(handouts.label_studio_tasks(pending))
        else:
            output.write_rows(handouts.review_sheet(pending, order.reviewer, for_people=format_of(out).has_cells))
    without_text = sum(pair.response_a is None for pair in pending.pairs)
    if as_json:
        print_json({"pairs": count, "without_text": without_text, "criterion": pending.criterion})
    elif not count:
        subject = "No pair with stored text" if shuffle else "No pair"
        say(f"{subject} waits for a label, so nothing was written.")
    else:
        at_limit = ", which is the --limit" if count == limit else ""
        say(f"Pairs written to {out}: {count}{at_limit}.")
        say(f"Ask which reply is {pending.criterion}: A, B or tie. Then run `mc3d label` on the result.")
        for name, question in () if label_studio else pending.questions.items():
            say(f"In the column {name}, ask: {question}")
        if pending.cut_short:
            note("More pairs wait, but their text did not fit in one export. Send these labels, and export again.")
        if without_text:
            note(f"Pairs whose text is not stored, so that only the id is written: {without_text}.")


def review(stream: Stream = None, url: Url = None, config: Config = None, as_json: Json = False) -> None:
    """Show what waits for review, and how well reviewers agree."""
    with connect(url, config) as client:
        status = client.review()
        desk_url = f"{client.url.rstrip('/')}/review"
    status.streams = select_stream(status.streams, stream)
    if as_json:
        print_json(status)
        return
    for name, stream_review in status.streams.items():
        _print_review(name, stream_review)
    say(f"The review desk is at {desk_url}.")


def _print_review(stream: str, stream_review: StreamReview) -> None:
    backlog = stream_review.backlog
    counts = f"audits {backlog.audits}, deferred {backlog.deferred}, disputes {backlog.disputes}"
    if backlog.compared:
        counts += f", for comparisons {backlog.compared}"
    say(f"Waiting in stream {stream}: {counts}.")
    if backlog.without_text:
        say(f"{backlog.without_text} of them have no stored text, so the review desk cannot show them.")
    if not stream_review.agreement:
        return
    questions = []
    for question, agreement in stream_review.agreement.items():
        alpha = "" if agreement.alpha is None else f"{agreement.alpha:.2f}"
        questions.append([question, str(agreement.pairs), percent(agreement.share), alpha])
    print_table(["question", "pairs", "same answer", "Krippendorff's α"], questions)
    reviewers = [
        [name or "unnamed", str(agreement.pairs), percent(agreement.share)]
        for name, agreement in stream_review.reviewers.items()
    ]
    print_table(["reviewer", "pairs", "same label as another"], reviewers)
