"""Turning outcomes into preferences to train on, and estimating how many of those are wrong."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from mc3d.daemon.records.outcomes import Lapse, OutcomeWithText, PanelErrors
from mc3d.daemon.records.transcripts import with_system
from mc3d.files.turns import as_turns

DECISION_FIELDS = ("id", "source", "state", "calibration_id", "margin")
NEARLY_ALL = 0.9
"""The share of the panel's rows that labelled audits must speak for, if an estimate is to stand for the export."""


@dataclass(frozen=True)
class WrongRows:
    """The estimated share of rows in which people would choose the other reply, with its 95% interval."""

    estimate: float
    lower: float
    upper: float
    rows: int
    """How many rows it is a share of: people's, and those of the panel's that labelled audits speak for."""
    panel_rows: int
    """How many of those the panel decided."""
    labels: int
    """The labelled audits behind the estimate."""
    unlabelled: int
    """The audits among those that have no label."""


@dataclass
class Preferences:
    """Rows of prompt, chosen and rejected as TRL reads them, and counts of what went in and what did not."""

    rows: list[dict[str, Any]] = field(default_factory=list)
    panel_rows: Counter[str] = field(default_factory=Counter)
    """The number of rows that the panel decided, by stream. People decided the rest."""
    left_out: Counter[str] = field(default_factory=Counter)
    lapses: Counter[Lapse] = field(default_factory=Counter)
    """The verdicts that were left out for having no promise, by cause."""

    def wrong_rows(self, errors: Mapping[str, PanelErrors]) -> WrongRows | None:
        """Return the share of wrong rows, from the daemon's estimate for each stream. A person's row is right.

        The result is None if the panel decided some rows, and no labelled audit speaks for any of them.
        """
        # The daemon also counts pairs that were sent without their replies, so its figures are scaled to these rows.
        scaled = [
            (rows / errors[stream].outcomes, errors[stream])
            for stream, rows in self.panel_rows.items()
            if stream in errors and errors[stream].covered
        ]
        if not self.rows or (self.panel_rows and not scaled):
            return None
        covered = sum(scale * each.covered for scale, each in scaled)
        rows = len(self.rows) - self.panel_rows.total() + covered
        wrong = sum(scale * each.estimate for scale, each in scaled)
        # Streams are audited independently, so their margins of error add in squares.
        below = math.hypot(*(scale * (each.estimate - each.lower) for scale, each in scaled))
        above = math.hypot(*(scale * (each.upper - each.estimate) for scale, each in scaled))
        return WrongRows(
            estimate=wrong / rows,
            lower=(wrong - below) / rows,
            upper=(wrong + above) / rows,
            rows=round(rows),
            panel_rows=round(covered),
            labels=sum(each.labels for _, each in scaled),
            unlabelled=sum(each.unlabelled for _, each in scaled),
        )

    def is_described_by(self, wrong: WrongRows | None) -> bool:
        """Return whether an estimate can stand for all the rows. If not, people's rows would make it look too low."""
        return wrong is not None and wrong.panel_rows >= NEARLY_ALL * self.panel_rows.total()


def select_preferences(outcomes: Iterable[OutcomeWithText]) -> Preferences:
    """Return the outcomes that are fit to train on as rows, and count the others by the reason why they are not."""
    preferences = Preferences()
    for outcome in outcomes:
        if reason := _why_unusable(outcome):
            preferences.left_out[reason] += 1
        elif outcome.source == "panel" and outcome.no_promise:
            preferences.left_out["without a promise"] += 1
            preferences.lapses[outcome.no_promise] += 1
        else:
            preferences.rows.append(_row(outcome))
            if outcome.source == "panel":
                preferences.panel_rows[outcome.stream] += 1
    return preferences


def _row(outcome: OutcomeWithText) -> dict[str, Any]:
    """Return one row for TRL. The prompt and the replies are all text or, if any of them needs it, all messages."""
    chosen, rejected = outcome.response_a or "", outcome.response_b or ""
    if outcome.verdict != "A":
        chosen, rejected = rejected, chosen
    texts: dict[str, Any] = {"prompt": outcome.context or "", "chosen": chosen, "rejected": rejected}
    if outcome.system or any(isinstance(text, list) for text in (outcome.context, chosen, rejected)):
        prompt = with_system(outcome.context, outcome.system)
        turns = [prompt, as_turns(chosen, "assistant"), as_turns(rejected, "assistant")]
        texts = {name: [turn.model_dump() for turn in each] for name, each in zip(texts, turns, strict=True)}
    beside = {name: value for name in ("tools", "reference") if (value := getattr(outcome, name)) is not None}
    return texts | beside | {name: getattr(outcome, name) for name in DECISION_FIELDS}


def _why_unusable(outcome: OutcomeWithText) -> str | None:
    if outcome.verdict is None:
        return outcome.source
    if outcome.both_bad:
        return "both bad"
    if outcome.verdict == "tie":
        return "ties"
    return "without text" if outcome.response_a is None or outcome.response_b is None else None
