"""Fitting a rule at a level below α: to pay an error debt, or to allow for labels that are missing."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mc3d.crc import Rule
from mc3d.crc.calibration import fit
from mc3d.crc.rule import verdicts_of
from mc3d.crc.scored import Labelled
from mc3d.crc.terms import Terms
from mc3d.monitor.sample import Sample

STEP = 0.95
"""The factor from one level that is tried to the next."""


def fit_at_level(
    experts: tuple[str, ...], labels: Labelled, terms: Terms, level: float, weights: Sequence[float] = ()
) -> Rule:
    """Return the rule that is fitted at `level`. What it promises is still α."""
    rule = fit(experts, labels, replace(terms, alpha=level), weights=weights)
    return replace(rule, alpha=terms.alpha)


def level_allowing_for(
    missing: Sample,
    experts: tuple[str, ...],
    labels: Labelled,
    terms: Terms,
    target: float,
    weights: Sequence[float] = (),
) -> float:
    """Return the highest level at which the risk stays within `target` even if each missing label is an error.

    The pairs that people put off may be any kind of pair, so every one that the rule accepts is counted as wrong, and
    so is every one that lacks a score.
    """
    if not len(missing):
        return target
    level = target
    while True:
        rule = fit_at_level(experts, labels, terms, level, weights)
        labelled, unlabelled = len(labels), len(missing)
        possible_errors = int(((verdicts_of(rule, experts, missing) != 0) | ~missing.scored).sum())
        if terms.among_accepted:
            labelled, unlabelled = int(np.count_nonzero(verdicts_of(rule, experts, labels))), possible_errors
        if math.isinf(rule.t) or level * labelled + possible_errors <= target * (labelled + unlabelled):
            return level
        level *= STEP
