"""A head and what it gained, in plain words."""

from collections.abc import Mapping
from typing import Any

from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.heads import HeadRecord
from mc3d.daemon.records.status import LearningStatus


def describe_head(head: HeadRecord) -> str:
    """Return a sentence that says whose head this is, and when and on how many labels it was taught."""
    name = f"head {head.id}" if head.id else "a head"
    return (
        f"Expert {head.expert} scores with {name}, which was taught on {head.labels:,} labels "
        f"on {head.taught_at:%Y-%m-%d at %H:%M} UTC."
    )


def describe_no_head(learning: LearningStatus) -> str:
    """Return a sentence that says who decides while a learned expert has no head."""
    instead = "it goes by its untaught score" if learning.alone else "the rest of the panel decides without it"
    return f"Expert {learning.expert} has no head, so {instead}."


def describe_gain(head: HeadRecord) -> str:
    """Return a sentence on what a head gained or lost. That was measured once, so it is in the past tense."""
    return (
        f"On the labels of the head's first calibration, the panel accepted {head.acceptance:.1%} with it and "
        f"{head.acceptance_without:.1%} without a head ({in_points(head.gain)})."
    )


def in_points(change: float) -> str:
    """Return the change of a share with its sign, such as "+12.5 points"."""
    return f"{100 * change:+.1f} points"


def describe_head_change(detail: Mapping[str, Any]) -> str:
    """Return what happened in a `head` event, from its detail."""
    if detail["id"] is None:
        return "dropped the head, so the panel decides without one"
    return (
        f"took up head {detail['id']}, taught on {detail['labels']:,} labels; on other labels, "
        f"{detail['acceptance']:.1%} accepted with it and {detail['acceptance_without']:.1%} without a head"
    )


def head_note(calibration: Calibration) -> str | None:
    """Return a few words on a calibration's head for a table, or None if there is nothing to say."""
    if calibration.head:
        return f"head {calibration.head.id}"
    return "head dropped" if calibration.trigger == "learning" else None


def learner_sentences(calibration: Calibration) -> list[str]:
    """Return sentences on the part that a learned expert has in a calibration."""
    if calibration.head:
        return [describe_head(calibration.head)]
    # Only a learned expert can be in the panel and not in the rule.
    left_out = [name for name in calibration.fingerprints if name not in calibration.lambda0]
    return [f"Expert {name} has no head in this calibration, and so no say." for name in left_out]
