"""Warnings: signs that the newest traffic does not look like the window.

They come from the scores alone, so they can come before any label does. A warning raises the audit rate, and never
changes a threshold.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mc3d.crc import Rule
from mc3d.crc.margins import Floats, without_abstentions
from mc3d.crc.rule import verdicts_of
from mc3d.crc.scored import Flags, Scored
from mc3d.monitor.sample import Sample, independent_size
from mc3d.monitor.skipped_experts import Skipping
from mc3d.monitor.state import Warned, WarningKind

RECENT_PAIRS = 500
"""The number of newest pairs that are compared with the window."""
LARGEST_REFERENCE = 5000
"""The most pairs of the window that they are compared with."""
RUN = 50
"""The number of consecutive pairs that shows an expert to be silent or constant, and the fewest to test for a shift."""
FALSE_WARNING_CHANCE = 1e-6
"""The chance that one test fires on unchanged traffic. There are several tests, and thousands of checks a day."""
CRITICAL_Z = 4.89
"""The two-sided normal quantile for FALSE_WARNING_CHANCE."""
CLEARS_BELOW = 0.6
"""The strength below which a warning clears. It is well under 1, so that a warning does not flicker."""


class Signal(NamedTuple):
    """The result of one test for a warning."""

    kind: WarningKind
    subject: str | None
    strength: float
    """The test's statistic divided by its critical value, so that 1 or more raises the warning."""


@dataclass(frozen=True)
class Traffic:
    """The newest RECENT_PAIRS pairs that today's panel decided, audited or not, oldest first."""

    arrived_at: Floats
    pairs: Scored
    new_models: Sequence[str] = ()
    """The models whose first reply came recently, while the stream was calibrated."""
    skipped: Flags | None = None
    """For each pair and expert, whether the score is missing because the expert was not asked."""


def current_warnings(
    before: Sequence[Warned],
    traffic: Traffic,
    reference: Sample,
    experts: Sequence[str],
    rule: Rule | None,
    changed_at: float,
    now: float,
) -> tuple[Warned, ...]:
    """Return the warnings that hold at `now`. One that is already in `before` keeps the time at which it was raised.

    `reference` is the window. After a change it holds only the new traffic, so the tests for a shift compare it only
    with the pairs that arrived from `changed_at` on.
    """
    reference = reference.take(slice(-LARGEST_REFERENCE, None))
    skipped = np.zeros(traffic.pairs.scores.shape, bool) if traffic.skipped is None else traffic.skipped
    signals = [Signal("new_model", name, 1.0) for name in traffic.new_models]
    signals += _stuck_experts(traffic.pairs, skipped, reference, experts, rule)
    since_change = traffic.arrived_at >= changed_at
    if rule and len(reference) >= RUN and since_change.sum() >= RUN:
        signals += _shifts(traffic.pairs.take(since_change), skipped[since_change], reference, experts, rule)

    already_raised = {(warning.kind, warning.subject): warning for warning in before}
    warnings = []
    for kind, subject, strength in signals:
        earlier = already_raised.get((kind, subject))
        if earlier and strength >= CLEARS_BELOW:
            warnings.append(earlier)
        elif strength >= 1:
            warnings.append(Warned(kind, subject, now))
    return tuple(warnings)


def _stuck_experts(
    traffic: Scored, skipped: Flags, reference: Sample, experts: Sequence[str], rule: Rule | None
) -> Iterator[Signal]:
    """Yield a signal for each expert that gave no score, or always the same one, the last RUN times it was asked."""
    skipping = Skipping(rule, experts, skipped)
    for column, name in enumerate(experts):
        asked = np.flatnonzero(~skipped[:, column])[-RUN:]
        if len(asked) < RUN:
            continue
        scores = traffic.scores[asked, column]
        scores = scores[~np.isnan(scores)]
        if not len(scores):
            yield Signal("silent", name, 1.0)
        elif len(scores) > RUN // 2 and (scores == scores[0]).all():
            # A coarse score can repeat by chance, above all within one conversation. So warn only if the run is too
            # unlikely, given how often the window has this score, or if the window has no other.
            usual_scores = reference.scores[skipping.pairs_needing(column, reference), column]
            share = float(np.mean(usual_scores == scores[0])) if len(usual_scores) else 0.0
            if share == 1 or share ** independent_size(traffic.group[asked]) < FALSE_WARNING_CHANCE:
                yield Signal("constant", name, 1.0)


def _shifts(traffic: Scored, skipped: Flags, reference: Sample, experts: Sequence[str], rule: Rule) -> Iterator[Signal]:
    """Yield a signal for the shift in each expert's scores, and one for the shift in the share of pairs accepted.

    Where skipping hides a score or a verdict, it is assumed to be whatever makes the shift smallest. Skipping alone
    then raises no warning.
    """
    skipping = Skipping(rule, experts, skipped)
    for column, name in enumerate(experts):
        needed, gaps = skipping.pairs_needing(column, traffic), skipping.gaps(column)
        recent = traffic.take(needed & ~gaps)
        usual = reference.take(skipping.pairs_needing(column, reference))
        if len(recent) and len(usual):
            yield Signal("score_shift", name, _score_shift(recent, usual, column, float(gaps[needed].mean())))

    sides = skipping.sides(rule, traffic)
    usual_share = float((verdicts_of(rule, experts, reference) != 0).mean())
    surely_accepted, possibly_accepted = abs(sides) == 1, sides != 0  # An unknown side is NaN.
    recent_share = float(np.clip(usual_share, surely_accepted.mean(), possibly_accepted.mean()))
    pooled_share = float(np.average([recent_share, usual_share], weights=[len(traffic), len(reference)]))
    if 0 < pooled_share < 1:
        standard_error = math.sqrt(pooled_share * (1 - pooled_share) * _variance_factor(traffic, reference))
        z = abs(recent_share - usual_share) / standard_error
        yield Signal("acceptance_shift", None, z / CRITICAL_Z)


def _score_shift(recent: Scored, usual: Scored, column: int, hidden_share: float) -> float:
    """Return the strength of a Kolmogorov–Smirnov test on one expert's scores, less what hidden scores can explain."""
    now, then = without_abstentions(recent.scores[:, column]), without_abstentions(usual.scores[:, column])
    # Which reply is A is random, so a change of confidence shows twice as clearly without the sign.
    distance = max(_ks_distance(now, then), _ks_distance(abs(now), abs(then))) - hidden_share
    critical_distance = math.sqrt(math.log(2 / FALSE_WARNING_CHANCE) / 2 * _variance_factor(recent, usual))
    return distance / critical_distance


def _variance_factor(first: Scored, second: Scored) -> float:
    """Return the 1/n + 1/m of a two-sample test, taking the pairs of one conversation to be all alike."""
    return 1 / independent_size(first.group) + 1 / independent_size(second.group)


def _ks_distance(first: Floats, second: Floats) -> float:
    """Return the Kolmogorov–Smirnov distance: the largest gap between the two samples' distribution functions."""
    points = np.concatenate([first, second])
    first_cdf = np.searchsorted(np.sort(first), points, side="right") / len(first)
    second_cdf = np.searchsorted(np.sort(second), points, side="right") / len(second)
    return float(np.abs(first_cdf - second_cdf).max())
