"""Drift in the ratios between the experts' λ⁽⁰⁾."""

import math

import numpy as np

from mc3d.crc import thresholds
from mc3d.crc.margins import Floats, without_abstentions
from mc3d.monitor.window import Sample

RESAMPLES = 1000
QUANTILE = 0.999


def log_scales(labels: Sample, alpha: float) -> Floats:
    """log λ⁽⁰⁾ of each expert, floored so that a zero cannot swing the ratios; NaN for a silent expert."""
    marginal = thresholds.marginal_thresholds(labels.scores, labels.side, thresholds.exact(alpha))
    return _log(np.maximum(marginal, thresholds.scale_floors(labels.scores)))


def centred(logs: Floats) -> Floats:
    """Divide by the geometric mean, in logs, over the experts that are not silent."""
    heard = np.maximum((~np.isnan(logs)).sum(axis=-1, keepdims=True), 1)
    result: Floats = logs - np.nansum(logs, axis=-1, keepdims=True) / heard
    return result


def drift(before: Floats, after: Floats) -> Floats:
    """The largest |log change| of any expert's ratio. Only experts heard both times are compared."""
    return np.asarray(without_abstentions(np.abs(centred(after - before))).max(axis=-1))


def noise_level(labels: Sample, alpha: float) -> float:
    """The drift that two independent resamples of these labels pass once in a thousand times."""
    resampled = _resampled_log_scales(labels, alpha)
    between = [drift(resampled[index], resampled[:index]) for index in range(1, RESAMPLES)]
    return float(np.quantile(np.concatenate(between), QUANTILE))


def _resampled_log_scales(labels: Sample, alpha: float) -> Floats:
    """`log_scales` of bootstrap resamples of whole conversations, each a set of weights on one sort."""
    _, group, sizes = np.unique(labels.group, return_inverse=True, return_counts=True)
    wrongness = -labels.side * without_abstentions(labels.scores).T
    squares = np.stack([np.bincount(group, weights=expert**2) for expert in wrongness])
    worst_first = [np.argsort(-expert)[: np.count_nonzero(expert > 0)] for expert in wrongness]
    mistakes = [
        (np.append(expert[rows], 0.0), group[rows]) for expert, rows in zip(wrongness, worst_first, strict=True)
    ]

    level = thresholds.exact(alpha)
    random = np.random.default_rng(0)  # The same labels must give the same threshold.
    scales = np.empty((RESAMPLES, len(wrongness)))
    for resample in scales:
        copies = np.bincount(random.integers(len(sizes), size=len(sizes)), minlength=len(sizes))
        n = int(copies @ sizes)
        allowed = thresholds.allowed_expert_errors(n, level)
        marginal = [
            values[np.searchsorted(np.cumsum(copies[owners]), allowed, side="right")] for values, owners in mistakes
        ]
        resample[:] = np.maximum(marginal, thresholds.SCALE_FLOOR * np.sqrt(squares @ copies / n))
    return _log(scales)


def _log(scales: Floats) -> Floats:
    return np.log(np.where(scales > 0, scales, math.nan))
