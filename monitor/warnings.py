"""Signs of a change that need no labels: the newest traffic no longer looks like the window."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mc3d.crc import Rule
from mc3d.crc.margins import Floats, without_abstentions
from mc3d.crc.rule import verdicts_of
from mc3d.crc.scored import Flags, Scored
from mc3d.monitor.sample import Sample, independent_size
from mc3d.monitor.skipped_experts import Skipping
from mc3d.monitor.state import Warned, WarningKind

RECENT_PAIRS = 500
LARGEST_REFERENCE = 5000
RUN = 50
"""How many pairs in a row make an expert silent or constant."""
CHANCE = 1e-6
"""How often one test may fire on unchanged traffic. There are several tests, and thousands of checks a day."""
CRITICAL_Z = 4.89
"""The normal deviate for CHANCE."""
CLEARS_BELOW = 0.6
"""A sign is 1 at its threshold. A warning stays until it falls under this, so that it does not flicker."""

Sign = tuple[WarningKind, str | None, float]


@dataclass(frozen=True)
class Traffic:
    """The newest RECENT_PAIRS pairs that today's panel decided, audited or not, oldest first."""

    arrived_at: Floats
    pairs: Scored
    new_models: Sequence[str] = ()
    """Models that first wrote a reply lately, while the stream was calibrated."""
    skipped: Flags | None = None
    """Pairs by experts: the scores that are missing because they were not asked for."""


def current_warnings(
    before: Sequence[Warned],
    traffic: Traffic,
    reference: Sample,
    experts: Sequence[str],
    rule: Rule | None,
    changed_at: float,
    now: float,
) -> tuple[Warned, ...]:
    """`reference` is the window. After a change it holds only the new traffic, so only that is compared with it."""
    reference = reference.take(slice(-LARGEST_REFERENCE, None))
    signs: list[Sign] = [("new_model", name, 1.0) for name in traffic.new_models]
    skipped = np.zeros(traffic.pairs.scores.shape, bool) if traffic.skipped is None else traffic.skipped
    signs += _stuck_experts(traffic.pairs, skipped, reference, experts, rule)
    if rule and len(reference) >= RUN and (recent := traffic.arrived_at >= changed_at).sum() >= RUN:
        signs += _shifts(traffic.pairs.take(recent), skipped[recent], reference, experts, rule)
    raised = {(warning.kind, warning.subject): warning for warning in before}
    return tuple(
        raised.get((kind, subject)) or Warned(kind, subject, now)
        for kind, subject, strength in signs
        if strength >= (CLEARS_BELOW if (kind, subject) in raised else 1)
    )


def _stuck_experts(
    traffic: Scored, skipped: Flags, reference: Sample, experts: Sequence[str], rule: Rule | None
) -> Iterator[Sign]:
    skipping = Skipping(rule, experts, skipped)
    for column, name in enumerate(experts):
        if len(asked := np.flatnonzero(~skipped[:, column])[-RUN:]) < RUN:
            continue
        run = traffic.scores[asked, column]
        heard = run[~np.isnan(run)]
        if not len(heard):
            yield "silent", name, 1.0
        elif len(heard) > RUN // 2 and (heard == heard[0]).all():
            # A coarse score repeats by chance, above all within one conversation.
            usual = reference.scores[skipping.needs(column, reference), column]
            share = float(np.mean(usual == heard[0])) if len(usual) else 0.0
            if share == 1 or share ** independent_size(traffic.group[asked]) < CHANCE:
                yield "constant", name, 1.0


def _shifts(traffic: Scored, skipped: Flags, reference: Sample, experts: Sequence[str], rule: Rule) -> Iterator[Sign]:
    """Where skipping hides a score or a verdict, it is taken to be whatever makes the shift least."""
    skipping = Skipping(rule, experts, skipped)
    for column, name in enumerate(experts):
        needed, gaps = skipping.needs(column, traffic), skipping.gaps(column)
        compared = traffic.take(needed & ~gaps), reference.take(skipping.needs(column, reference))
        if all(map(len, compared)):
            now, then = (without_abstentions(pairs.scores[:, column]) for pairs in compared)
            # Sides are random, so a change of confidence shows twice as clearly without the sign.
            distance = max(_distance(now, then), _distance(abs(now), abs(then))) - float(gaps[needed].mean())
            yield "score_shift", name, distance / math.sqrt(math.log(2 / CHANCE) / 2 * _spread(*compared))

    sides, usual = skipping.sides(rule, traffic), verdicts_of(rule, experts, reference) != 0
    accepted = float(np.clip(usual.mean(), np.mean(abs(sides) == 1), np.mean(sides != 0)))
    share = float(np.average([accepted, usual.mean()], weights=[len(sides), len(usual)]))
    if 0 < share < 1:
        z = abs(accepted - float(usual.mean())) / math.sqrt(share * (1 - share) * _spread(traffic, reference))
        yield "acceptance_shift", None, z / CRITICAL_Z


def _spread(first: Scored, second: Scored) -> float:
    return 1 / independent_size(first.group) + 1 / independent_size(second.group)


def _distance(first: Floats, second: Floats) -> float:
    """Kolmogorov and Smirnov's."""
    points = np.concatenate([first, second])
    a, b = (np.searchsorted(np.sort(values), points, side="right") / len(values) for values in (first, second))
    return float(np.abs(a - b).max())
