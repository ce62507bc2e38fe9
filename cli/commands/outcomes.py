"""Commands that report the results: final outcomes and win rates."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from mc3d.cli.options import Config, Json, OneStream, Stream, Url, connect, parse_time
from mc3d.cli.out_options import Force, destination
from mc3d.cli.output.console import note, number, print_json, print_result
from mc3d.cli.output.leaderboard import print_leaderboard
from mc3d.cli.output.preferences import print_preference_notes
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.leaderboard import DEFAULT_PAIRS, MOST_PAIRS
from mc3d.daemon.records.outcomes import FinalOutcome, OutcomeWithText
from mc3d.files.preferences import select_preferences

if TYPE_CHECKING:
    from mc3d.client.api import Api


def outcomes(
    after: Annotated[int, Option(min=0, help="Only what came after this cursor, which an earlier run printed.")] = 0,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write them to a file, such as .jsonl or .csv.")] = None,
    force: Force = False,
    text: Annotated[bool, Option("--text", help="Include each pair's text, models and notes.")] = False,
    preferences: Annotated[
        bool,
        Option(
            "--preferences",
            help="Write prompt, chosen and rejected. Skips ties, both-bad and verdicts with no promise.",
        ),
    ] = False,
    people: Annotated[bool, Option("--people", help="Only people's verdicts, and not the panel's.")] = False,
    stream: Stream = None,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """List each pair's final outcome: the panel's verdict, a person's, or unresolved."""
    if out:
        destination(out, config, force=True).check_table()  # The labels can be compared only once the rows are known.
    elif (text or preferences) and not as_json:
        raise Problem("--text and --preferences cannot be printed as a list. Pass --out FILE or --json.")
    with connect(url, config) as client:
        newest, cursor = _newest_outcomes(client, after, stream, with_text=text or preferences)
        selected = [outcome for outcome in newest if outcome.source == "person" or not people]
        if preferences:
            export = select_preferences(outcome for outcome in selected if isinstance(outcome, OutcomeWithText))
            errors = client.outcome_errors(after, cursor, stream).streams if export.panel_rows else {}
    result: dict[str, object]
    if preferences:
        rows, wrong = export.rows, export.wrong_rows(errors)
        wrong_rows = wrong if export.is_described_by(wrong) else None
        result = {"preferences": rows, "left_out": export.left_out, "wrong_rows": wrong_rows}
        counts = f"Preferences: {len(rows)}" + "".join(f"; left out, {why}: {n}" for why, n in export.left_out.items())
        print_preference_notes(export, wrong)
    else:
        rows = [outcome.model_dump(mode="json") for outcome in selected]
        result = {"outcomes": rows}
        sources = Counter(outcome.source for outcome in selected)
        counts = f"Outcomes: {len(rows)}" + "".join(f"; {source}: {n}" for source, n in sources.items())
    if out and rows:
        output = destination(out, config, force=force)
        output.check_table(rows)
        output.write_rows(rows)
    if as_json:
        print_json(result | {"cursor": cursor})
    elif not out:
        for outcome in selected:
            print(*_cells(outcome), sep="\t")
    if out and not rows:
        counts += ". Nothing was written"
    note(f"{counts}. To go on from here: --after {cursor}")


def _newest_outcomes(
    client: "Api", cursor: int, stream: str | None, *, with_text: bool
) -> tuple[list[FinalOutcome], int]:
    """Return each pair's newest outcome after a cursor, and the cursor to go on from."""
    newest = dict[str, FinalOutcome]()
    for page in client.outcome_pages(cursor, stream, with_text=with_text):
        newest |= {outcome.id: outcome for outcome in page.outcomes}
        cursor = page.cursor
    return list(newest.values()), cursor


def _cells(outcome: FinalOutcome) -> list[str]:
    return [
        outcome.id,
        outcome.verdict or "",
        outcome.source,
        "both bad" if outcome.both_bad else "",
        outcome.state,
        str(outcome.calibration_id or ""),
        number(outcome.margin, ""),
        f"no promise: {outcome.no_promise}" if outcome.no_promise and outcome.source == "panel" else "",
    ]


def leaderboard(
    stream: OneStream = None,
    since: Annotated[str | None, Option(metavar="TIME", help="Only pairs from then on.")] = None,
    last: Annotated[int, Option(min=1, max=MOST_PAIRS, help="How many of the newest pairs to read.")] = DEFAULT_PAIRS,
    url: Url = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Rank the models that wrote the replies, by the panel's verdicts corrected with people's labels."""
    with connect(url, config) as client:
        board = client.leaderboard(stream, parse_time(since, "--since"), last)
    print_result(board, print_leaderboard, as_json=as_json)
