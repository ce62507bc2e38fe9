"""Ratio drift: how far one expert's scale λ⁽⁰⁾ has moved relative to the others since the baseline.

An expert's ratio is its λ⁽⁰⁾ divided by the geometric mean over the panel. The ratios show one expert changing, often
before the risk rises. They cannot show all experts moving alike, which is left to `risk_drift`. The code works in logs,
where a ratio is a difference. An expert is silent if its scores are all zero or missing, and then has no ratio.
"""

import math

import numpy as np

from mc3d.crc import thresholds
from mc3d.crc.margins import Floats, without_abstentions
from mc3d.monitor.sample import Sample, resampling_units

RESAMPLES = 1000
PARTNERS = 30
"""The number of other resamples that each resample is compared with."""
QUANTILE = 0.999
CELLS_AT_ONCE = 1_000_000
"""The most labels times resamples to work on at once, which bounds the memory used."""
CLEAR_BREAK = 4.0
"""The size of a clear break, in standard errors. With no change, even the best split of a window seldom passes it."""


def log_scales(labels: Sample, alpha: float) -> Floats:
    """Return each expert's log λ⁽⁰⁾, or NaN for a silent expert.

    λ⁽⁰⁾ is first raised to a floor. Near zero its log swings widely, and would move every ratio with it.
    """
    marginal = thresholds.marginal_thresholds(labels.scores, labels.side, thresholds.exact(alpha))
    return _log_or_nan(np.maximum(marginal, thresholds.scale_floors(labels.scores)))


def centred(logs: Floats) -> Floats:
    """Subtract the mean over the experts that are not silent. In logs, that divides by their geometric mean."""
    expert_count = np.maximum((~np.isnan(logs)).sum(axis=-1, keepdims=True), 1)
    log_ratios: Floats = logs - np.nansum(logs, axis=-1, keepdims=True) / expert_count
    return log_ratios


def drift(before: Floats, after: Floats) -> Floats:
    """Return the largest absolute log change of any expert's ratio between two results of `log_scales`.

    An expert that is silent in either is left out.
    """
    return np.asarray(without_abstentions(np.abs(centred(after - before))).max(axis=-1))


def noise_level(labels: Sample, alpha: float) -> float:
    """Return the drift that two resamples of these labels exceed once in a thousand times.

    This is the automatic alarm threshold: a smaller drift could well come from sampling alone.
    """
    by_expert = _resampled_log_scales(labels, alpha).T
    partners = (np.arange(RESAMPLES) + np.arange(1, PARTNERS + 1)[:, None]) % RESAMPLES
    # Experts stay outermost in memory: reducing over a short inner axis is several times slower.
    partner_scales = np.moveaxis(by_expert.take(partners, axis=1), 0, -1)
    return float(np.quantile(drift(by_expert.T, partner_scales), QUANTILE))


def change_point(labels: Sample, alpha: float) -> int:
    """Return the position at which the traffic most likely changed.

    Each expert gives two series: the rank of its confidence, and whether it was wrong by more than its λ⁽⁰⁾. The change
    is at the split where some series differs most between before and after. If no split is a clear break, the first
    label's position is returned, so that noise does not cost the window any labels.
    """
    scores, n = without_abstentions(labels.scores), len(labels)
    confidence = np.abs(scores)
    ranks = np.stack([np.searchsorted(np.sort(column), column) for column in confidence.T], axis=1)
    mistakes = -labels.side[:, None] * scores > np.nan_to_num(np.exp(log_scales(labels, alpha)))
    series = np.hstack([ranks, mistakes]).astype(np.float64)
    series = (series - series.mean(axis=0)) / np.maximum(series.std(axis=0), 1e-9)
    labels_before = np.arange(1, n)
    standard_errors = np.sqrt(labels_before * (n - labels_before) / n)
    breaks = np.abs(np.cumsum(series, axis=0)[:-1]).max(axis=1) / standard_errors
    row = breaks.argmax() + 1 if breaks.max(initial=0) > CLEAR_BREAK else 0
    return int(labels.position[row])


def _resampled_log_scales(labels: Sample, alpha: float) -> Floats:
    """Return `log_scales` for each of RESAMPLES bootstrap resamples of whole conversations.

    Resampling single pairs would understate the noise, since the pairs of a conversation are alike. For speed, no
    resample is built: each expert's mistakes are sorted once, and a resample is a count of copies per conversation.
    """
    group = resampling_units(labels.group)
    group_sizes = np.bincount(group)
    group_count = len(group_sizes)
    wrongness = -labels.side * without_abstentions(labels.scores).T
    squares_by_group = np.stack([np.bincount(group, weights=expert**2) for expert in wrongness])
    mistakes = []
    for expert in wrongness:
        worst_first = np.argsort(-expert)[: np.count_nonzero(expert > 0)]
        # The zero at the end is the λ⁽⁰⁾ of a resample in which all of the expert's mistakes are allowed.
        mistakes.append((np.append(expert[worst_first], 0.0), group[worst_first]))

    exact_alpha = thresholds.exact(alpha)
    random = np.random.default_rng(0)  # The same labels must give the same threshold.
    batch_size = max(1, CELLS_AT_ONCE // len(labels))
    scales = []
    for done in range(0, RESAMPLES, batch_size):
        count = min(batch_size, RESAMPLES - done)
        # An offset for each resample lets one bincount count the copies in all of them.
        chosen = random.integers(group_count, size=(count, group_count)) + group_count * np.arange(count)[:, None]
        copies = np.bincount(chosen.ravel(), minlength=count * group_count).reshape(count, group_count)
        n = copies @ group_sizes
        allowed_by_n = {total: thresholds.allowed_expert_errors(total, exact_alpha) for total in set(n.tolist())}
        allowed = np.array([[allowed_by_n[total]] for total in n.tolist()])
        marginal = []
        for sizes, groups in mistakes:
            first_too_many = (np.cumsum(copies[:, groups], axis=1) <= allowed).sum(axis=1)
            marginal.append(sizes[first_too_many])
        floors = thresholds.SCALE_FLOOR * np.sqrt(copies @ squares_by_group.T / n[:, None])
        scales.append(np.maximum(np.transpose(marginal), floors))
    return _log_or_nan(np.concatenate(scales))


def _log_or_nan(scales: Floats) -> Floats:
    return np.log(np.where(scales > 0, scales, math.nan))
