"""The error rate of the verdicts that were served."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mc3d.monitor.window import Flags, Integers, Sample

TAIL = 0.025


@dataclass(frozen=True)
class Risk:
    estimate: float
    lower: float
    upper: float
    errors: int
    labels: int
    accepted_error: float | None
    """The error rate among accepted pairs alone; None when none was accepted."""
    oldest_at: float
    newest_at: float


def measure_risk(served: Sample) -> Risk | None:
    """None when there is nothing to measure it on: that is not a risk of zero."""
    if not len(served):
        return None
    wrong = served.verdict * served.side < 0
    errors, accepted = int(wrong.sum()), int(np.count_nonzero(served.verdict))
    lower, upper = clustered_interval(wrong, served.group)
    return Risk(
        estimate=errors / len(served),
        lower=lower,
        upper=upper,
        errors=errors,
        labels=len(served),
        accepted_error=errors / accepted if accepted else None,
        oldest_at=float(served.arrived_at.min()),
        newest_at=float(served.arrived_at.max()),
    )


def clustered_interval(events: Flags, groups: Integers) -> tuple[float, float]:
    """A 95% Clopper–Pearson interval for a share, at the effective size of a clustered sample."""
    size = _effective_size(events, groups)
    hits = size * float(events.mean())
    lower = float(special.betaincinv(hits, size - hits + 1, TAIL)) if events.any() else 0.0
    upper = 1.0 if events.all() else float(special.betaincinv(hits + 1, size - hits, 1 - TAIL))
    return lower, upper


def _effective_size(events: Flags, groups: Integers) -> float:
    """How many independent pairs would measure the share as well as these do."""
    _, cluster, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    pairs, clusters, share = len(events), len(sizes), float(events.mean())
    if share in (0.0, 1.0) or clusters == 1:
        # Nothing shows how alike a conversation's pairs are, so take them to be the same.
        return pairs**2 / float((sizes**2).sum())
    if clusters == pairs:
        return pairs
    residuals = np.bincount(cluster, weights=events - share)
    variance = clusters / (clusters - 1) * float((residuals**2).sum()) / pairs**2
    design_effect = max(1.0, variance / (share * (1 - share) / pairs))
    # A variance from few clusters is itself uncertain.
    caution = float(special.stdtrit(pairs - 1, 1 - TAIL) / special.stdtrit(clusters - 1, 1 - TAIL)) ** 2
    return pairs / design_effect * caution
