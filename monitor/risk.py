"""The measured risk: the error rate of the verdicts that were served, with a confidence interval.

It is measured on the verdicts as they were given, and never recomputed under a later calibration. A calibration always
looks good on the labels that it was fitted to, so that figure could not show a failure.
"""

from dataclasses import dataclass

import numpy as np

from mc3d.crc.margins import Floats
from mc3d.crc.scored import Flags, Integers
from mc3d.monitor.sample import NO_MODEL, Sample

TAIL = 0.025
"""The probability in each tail of a 95% interval."""


@dataclass(frozen=True)
class Risk:
    """A measured error rate with its 95% interval, and the labels behind it."""

    estimate: float
    lower: float
    upper: float
    errors: int
    labels: int
    accepted_error: float | None
    """The error rate among the accepted pairs alone, or None if no pair was accepted."""
    accepted_error_lower: float | None
    accepted_error_upper: float | None
    oldest_at: float
    """The arrival time of the oldest pair that was counted."""
    newest_at: float


def measure_risk(served: Sample, weights: Floats | None = None, *, accepted_only: bool = False) -> Risk | None:
    """Return the share of these labelled audits whose verdict was wrong.

    With `accepted_only`, deferred audits are left out. If there is no audit to measure, the result is None, since a
    risk of zero would claim that all is well.
    """
    weights = np.ones(len(served)) if weights is None else weights
    if accepted_only:
        served, weights = served.take(served.verdict != 0), weights[served.verdict != 0]
    if not len(served):
        return None
    wrong, accepted = served.wrong, served.verdict != 0
    lower, upper = clustered_interval(wrong, served.group, weights)
    among_accepted: tuple[float | None, ...] = (None, None, None)
    if accepted.any():
        share = float(np.average(wrong[accepted], weights=weights[accepted]))
        among_accepted = (share, *clustered_interval(wrong[accepted], served.group[accepted], weights[accepted]))
    return Risk(
        estimate=float(np.average(wrong, weights=weights)),
        lower=lower,
        upper=upper,
        errors=int(wrong.sum()),
        labels=len(served),
        accepted_error=among_accepted[0],
        accepted_error_lower=among_accepted[1],
        accepted_error_upper=among_accepted[2],
        oldest_at=float(served.arrived_at.min()),
        newest_at=float(served.arrived_at.max()),
    )


def risk_by_model(served: Sample, most: int, *, accepted_only: bool) -> dict[int, Risk]:
    """Return, for each of the `most` commonest models, the risk on the pairs in which it wrote either reply."""
    models, counts = np.unique(served.models[served.models != NO_MODEL], return_counts=True)
    commonest = models[np.argsort(-counts, kind="stable")[:most]]
    risks = {}
    for model in commonest.tolist():
        wrote_a_reply = (served.models == model).any(axis=1)
        if risk := measure_risk(served.take(wrote_a_reply), accepted_only=accepted_only):
            risks[model] = risk
    return risks


def clustered_interval(events: Flags, groups: Integers, weights: Floats | None = None) -> tuple[float, float]:
    """Return a 95% Clopper–Pearson interval for the share of `events` that are true.

    The pairs of one conversation tend to be right or wrong together, so treating them as independent would make the
    interval too narrow. It is computed at the effective sample size instead.
    """
    from scipy import special

    weights = np.ones(len(events)) if weights is None else weights / weights.mean()
    share = float(np.average(events, weights=weights))
    size = _effective_size(events, groups, weights, share)
    hits = size * share
    lower = float(special.betaincinv(hits, size - hits + 1, TAIL)) if events.any() else 0.0
    upper = 1.0 if events.all() else float(special.betaincinv(hits + 1, size - hits, 1 - TAIL))
    return lower, upper


def chance_under(share: float, events: Flags, groups: Integers) -> float:
    """Return the chance of as many true `events` or more, if their true share were `share`.

    It is the binomial tail at the effective sample size, like `clustered_interval`. Some event must be true.
    """
    from scipy import special

    size = _effective_size(events, groups, np.ones(len(events)), float(events.mean()))
    hits = size * events.mean()
    return float(special.betainc(hits, size - hits + 1, share))


def _effective_size(events: Flags, groups: Integers, weights: Floats, share: float) -> float:
    """Return how many independent pairs would measure the share as precisely as these. The weights must average 1."""
    from scipy import special

    _, cluster = np.unique(groups, return_inverse=True)
    sizes = np.bincount(cluster, weights=weights)
    pairs, clusters = len(events), len(sizes)
    if events.all() or not events.any() or clusters == 1:
        # Nothing shows how alike a conversation's pairs are, so assume the worst: that they are all the same.
        return pairs**2 / float((sizes**2).sum())
    if clusters == pairs and np.ptp(weights) == 0:
        return pairs
    residuals = np.bincount(cluster, weights=weights * (events - share))
    variance = clusters / (clusters - 1) * float((residuals**2).sum()) / pairs**2
    # The variance relative to that of independent pairs, and never less than the unequal weights alone would cause.
    design_effect = max(float((weights**2).mean()), variance / (share * (1 - share) / pairs))
    # A variance from few clusters is itself uncertain, so the size shrinks further.
    few_clusters_factor = float(special.stdtrit(pairs - 1, 1 - TAIL) / special.stdtrit(clusters - 1, 1 - TAIL)) ** 2
    return pairs / design_effect * few_clusters_factor
