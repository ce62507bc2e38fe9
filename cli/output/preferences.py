"""Telling a person what to know about exported preferences before training on them."""

from mc3d.cli.files.preferences import Preferences, WrongRows
from mc3d.cli.output.console import note, percent
from mc3d.daemon.records.outcomes import LAPSE_IN_WORDS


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
        note(_describe_wrong_rows(len(preferences.rows), preferences.panel_rows.total(), wrong))


def _describe_wrong_rows(rows: int, panel_rows: int, wrong: WrongRows | None) -> str:
    if not panel_rows:
        return "People decided every row, so none counts as wrong."
    if wrong is None:
        return (
            f"The share of wrong rows is unknown: no labelled audit speaks for the {panel_rows} rows that the panel "
            "decided, and it may be well above α. Label the audits, or pass --people."
        )
    which = f"the {rows} rows" if wrong.rows == rows else f"{wrong.rows} of the {rows} rows"
    basis = f"{wrong.labels} labelled audits" if wrong.labels else "their own labels"
    sentences = [
        f"Among {which}, an estimated {percent(wrong.estimate)} are wrong "
        f"(95% interval {percent(wrong.lower)} to {percent(wrong.upper)}), going by {basis}."
    ]
    if wrong.rows < rows:
        sentences.append(f"The panel decided the other {rows - wrong.rows}, and no labelled audit speaks for them.")
    if wrong.unlabelled:
        sentences.append(f"{wrong.unlabelled} audits have no label. If people skip hard pairs, the share is higher.")
    return " ".join(sentences)
