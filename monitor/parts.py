"""The risk of parts of the traffic: segments, models, and pairings of two models.

The promise is about a stream as a whole, and a small part can fare far worse without moving its risk. A part has few
labels, so it is measured on all the labels within the window's reach.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mc3d.crc import Rule
from mc3d.crc.rule import verdicts_of
from mc3d.crc.scored import Flags
from mc3d.crc.terms import Terms
from mc3d.monitor.risk import Risk, chance_under, measure_risk
from mc3d.monitor.sample import NO_MODEL, Sample, visits
from mc3d.monitor.state import DeferredSegment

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


def segment_risks(labels: Sample, segments: Sequence[str], terms: Terms) -> dict[str, PartRisk]:
    """Return the risk of each segment. `segments` names the columns of `labels.segments`."""
    labels = _by_visit(labels, terms)
    return {
        name: PartRisk(
            measure_risk(labels.take(member)), _is_above(labels, member, terms.alpha, part_count=len(segments))
        )
        for name, member in zip(segments, labels.segments.T, strict=True)
    }


def models_above_alpha(labels: Sample, terms: Terms) -> dict[tuple[int, ...], Risk]:
    """Return the risks of the models, and the pairings of two, that the labels show to be above α, worst first."""
    if (labels.models == NO_MODEL).all():
        return {}
    labels = _by_visit(labels, terms)
    pairings = np.sort(labels.models, axis=1)
    models = pairings[pairings != NO_MODEL]
    two_models = (pairings[:, 0] != NO_MODEL) & (pairings[:, 0] != pairings[:, 1])
    flagged: dict[tuple[int, ...], Risk] = {}
    for occurrences in (models[:, None], pairings[two_models]):
        parts, counts = np.unique(occurrences, axis=0, return_counts=True)
        # A part with so few labels that it would pass even if all were errors is not worth testing.
        for part in parts[terms.alpha**counts < FALSE_FLAG_CHANCE / max(len(parts), 1)]:
            member = np.all([(pairings == model).any(axis=1) for model in part], axis=0)
            if _is_above(labels, member, terms.alpha, len(parts)) and (risk := measure_risk(labels.take(member))):
                flagged[tuple(part.tolist())] = risk
    return dict(sorted(flagged.items(), key=lambda item: -item[1].lower)[:MOST_FLAGGED])


def segments_to_defer(
    before: Mapping[str, DeferredSegment],
    risks: Mapping[str, PartRisk],
    labels: Sample,
    experts: Sequence[str],
    rule: Rule,
    now: float,
) -> dict[str, DeferredSegment]:
    """Return the segments whose pairs are to be deferred from `now` on.

    `risks` are those of the verdicts as they were given, and may be the fault of an earlier calibration. So a segment
    is deferred only while the rule in force also errs on more than a share α of its `labels`.
    """
    labels = replace(labels, verdict=verdicts_of(rule, experts, labels))
    if Terms.of(rule).among_accepted:
        labels = labels.take(labels.verdict != 0)
    deferred = {}
    for (name, part), member in zip(risks.items(), labels.segments.T, strict=True):
        count = int(member.sum())
        errs_too_often = labels.wrong[member].sum() > rule.alpha * count
        if earlier := before.get(name):
            if errs_too_often or count < min(math.ceil(ERRORS_TO_CLEAR / rule.alpha), earlier.labels):
                deferred[name] = earlier
        elif part.above_alpha and errs_too_often:
            deferred[name] = DeferredSegment(at=now, labels=count)
    return deferred


def _by_visit(labels: Sample, terms: Terms) -> Sample:
    """Return the labels that the promise is about, with each visit of a conversation as a group."""
    labels = replace(labels, group=visits(labels.group, LONGEST_VISIT))
    return labels.take(labels.verdict != 0) if terms.among_accepted else labels


def _is_above(labels: Sample, member: Flags, alpha: float, part_count: int) -> bool:
    wrong = labels.wrong[member]
    if wrong.sum() <= alpha * len(wrong):
        return False
    return chance_under(alpha, wrong, labels.group[member]) < FALSE_FLAG_CHANCE / part_count
