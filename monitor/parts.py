"""The risk of parts of the traffic: segments, models, and pairings of two models.

The promise is about a stream as a whole, and a small part can fare far worse without moving its risk. A part has few
labels, so it is measured on all the labels within the window's reach.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mc3d.crc import Rule
from mc3d.crc.rule import verdicts_of
from mc3d.crc.scored import Flags
from mc3d.monitor.actions import Action, SegmentSwitch
from mc3d.monitor.risk import Risk, chance_under, measure_risk
from mc3d.monitor.sample import NO_MODEL, Sample, visits
from mc3d.monitor.state import DeferredSegment, State
from mc3d.monitor.window import Window

FALSE_FLAG_CHANCE = 0.05
"""The chance that one look flags any part, if none is above α."""
LONGEST_VISIT = 250
"""The labels after which a group counts as a new conversation. Otherwise a recurring prompt could never be flagged."""
MOST_FLAGGED = 10
ERRORS_TO_CLEAR = 3
"""A segment is cleared on enough labels for α to allow this many errors, or as many as it was deferred on."""


class PartRisk(NamedTuple):
    """The risk of the panel's verdicts on a part of the traffic."""

    risk: Risk | None
    above_alpha: bool


def segment_risks(window: Window, state: State, segments: Sequence[str]) -> dict[str, PartRisk]:
    """Return the risk of the panel's verdicts on each segment, whether they were served or withheld."""
    if not segments:
        return {}
    labels, alpha, risks = _labels_by_visit(window, state), window.terms.alpha, {}
    for column, name in enumerate(segments):
        member = labels.segments[:, column]
        # Labels that are not settled flatter the risk. They are taken only if they show it above α even so.
        if not (above_alpha := _is_above(labels, member, alpha, len(segments))):
            member = member & (labels.position < window.settled_until(window.sample.segments[:, column]))
            above_alpha = _is_above(labels, member, alpha, len(segments))
        risks[name] = PartRisk(measure_risk(labels.take(member)), above_alpha)
    return risks


def models_above_alpha(window: Window, state: State) -> dict[tuple[int, ...], Risk]:
    """Return the risks of the models, and the pairings of two, that the labels show to be above α, worst first."""
    if (window.sample.models == NO_MODEL).all():
        return {}
    labels, alpha = _labels_by_visit(window, state), window.terms.alpha
    pairings = np.sort(labels.models, axis=1)
    models = pairings[pairings != NO_MODEL]
    two_models = (pairings[:, 0] != NO_MODEL) & (pairings[:, 0] != pairings[:, 1])
    flagged: dict[tuple[int, ...], Risk] = {}
    for occurrences in (models[:, None], pairings[two_models]):
        parts, counts = np.unique(occurrences, axis=0, return_counts=True)
        # A part with so few labels that it would pass even if all were errors is not worth testing.
        for part in parts[alpha**counts < FALSE_FLAG_CHANCE / max(len(parts), 1)]:
            member = np.all([(pairings == model).any(axis=1) for model in part], axis=0)
            if _is_above(labels, member, alpha, len(parts)) and (risk := measure_risk(labels.take(member))):
                flagged[tuple(part.tolist())] = risk
    return dict(sorted(flagged.items(), key=lambda item: -item[1].lower)[:MOST_FLAGGED])


def update_deferred_segments(
    window: Window, rule: Rule, state: State, experts: Sequence[str], segments: Sequence[str], now: float
) -> tuple[State, list[Action]]:
    """Defer the segments that are above α, and clear those that no longer are. Return the new state and the switches.

    A segment's errors may be the fault of an earlier calibration. So it is deferred only while the rule in force also
    errs on more than a share α of its labels.
    """
    before = state.deferred_segments
    if not segments and not before:
        return state, []
    labels = window.all_scored
    labels = replace(labels, verdict=verdicts_of(rule, experts, labels))
    if window.terms.among_accepted:
        labels = labels.take(labels.verdict != 0)
    after = {}
    for column, (name, part) in enumerate(segment_risks(window, state, segments).items()):
        member = labels.segments[:, column]
        settled = member & (labels.position < window.settled_until(window.sample.segments[:, column]))
        count = int(settled.sum())
        errs_too_often = any(labels.wrong[rows].sum() > rule.alpha * rows.sum() for rows in (member, settled))
        if earlier := before.get(name):
            if errs_too_often or count < min(math.ceil(ERRORS_TO_CLEAR / rule.alpha), earlier.labels):
                after[name] = earlier
        elif part.above_alpha and errs_too_often:
            after[name] = DeferredSegment(at=now, labels=int(member.sum()))
    switches: list[Action] = [SegmentSwitch(name, name in after) for name in sorted(before.keys() ^ after.keys())]
    return replace(state, deferred_segments=after), switches


def _labels_by_visit(window: Window, state: State) -> Sample:
    """Return the labels since mc3d reacted to the last change, with each visit of a conversation as a group."""
    labels = window.evidence.take(window.evidence.position >= (state.change.noticed if state.change else 0))
    labels = replace(labels, group=visits(labels.group, LONGEST_VISIT))
    return labels.take(labels.verdict != 0) if window.terms.among_accepted else labels


def _is_above(labels: Sample, member: Flags, alpha: float, part_count: int) -> bool:
    wrong = labels.wrong[member]
    if wrong.sum() <= alpha * len(wrong):
        return False
    return chance_under(alpha, wrong, labels.group[member]) < FALSE_FLAG_CHANCE / part_count
