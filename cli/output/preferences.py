"""Telling a person what to know about exported preferences before training on them."""

from collections.abc import Iterator

from mc3d.cli.output.console import note, percent
from mc3d.daemon.records.outcomes import LAPSE_IN_WORDS
from mc3d.daemon.records.wording import counted
from mc3d.files.preferences import Preferences, WrongRows


def print_preference_notes(preferences: Preferences, wrong: WrongRows | None) -> None:
    """Print to standard error why rows are missing, and how many of the rest are wrong."""
    if len({type(row["prompt"]) for row in preferences.rows}) > 1:
        note("Some prompts were sent as text and some as lists of messages. A trainer may need one kind.")
    if preferences.left_out["without text"]:
        note("Some text is not stored. Set `text.keep: all` to keep the text of all future pairs permanently.")
    if preferences.lapses:
        causes = ", ".join(f"{count} {LAPSE_IN_WORDS[lapse]}" for lapse, count in preferences.lapses.items())
        note(f"The panel's verdicts that had no promise are left out: {causes}.")
    if preferences.rows:
        note(" ".join(_describe_wrong_rows(preferences, wrong)))


def _describe_wrong_rows(preferences: Preferences, wrong: WrongRows | None) -> Iterator[str]:
    rows, panel_rows = len(preferences.rows), preferences.panel_rows.total()
    if not panel_rows:
        yield "People decided every row, so none counts as wrong."
    elif wrong and preferences.is_described_by(wrong):
        which = "the" if wrong.rows == rows else f"{wrong.rows:,} of the"
        yield from _estimate(f"{which} {counted(rows, 'row')}", wrong, wrong.rows)
        if wrong.rows < rows:
            yield f"The panel decided the other {rows - wrong.rows:,}, for which no labelled audit speaks."
    else:
        speak = f"labelled audits speak for only {wrong.panel_rows:,} of" if wrong else "no labelled audit speaks for"
        yield (
            f"The share of wrong rows is unknown: {speak} the {counted(panel_rows, 'row')} that the panel decided, "
            "and it may be well above α. Label the audits, oldest first, or pass --people."
        )
        if wrong and 2 * wrong.panel_rows >= panel_rows:
            yield from _estimate(f"those {wrong.panel_rows:,} alone", wrong, wrong.panel_rows)


def _estimate(among: str, wrong: WrongRows, rows: int) -> Iterator[str]:
    """Yield the estimated errors as a share of this many rows, and what the estimate rests on."""
    estimate, lower, upper = (
        percent(share * wrong.rows / rows) for share in (wrong.estimate, wrong.lower, wrong.upper)
    )
    basis = counted(wrong.labels, "labelled audit") if wrong.labels else "their own labels"
    yield f"Among {among}, an estimated {estimate} are wrong (95% interval {lower} to {upper}), going by {basis}."
    if wrong.unlabelled:
        yield (
            f"The audits of those rows' verdicts include {wrong.unlabelled:,} with no label. "
            "If people skip hard pairs, the share is higher."
        )
