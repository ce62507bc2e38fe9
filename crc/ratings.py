"""Ratings that allow for each model's opponents: a Bradley–Terry fit to the head-to-head win rates.

Each model has a strength, and the log odds that it beats another is the difference of the two. Models that no chain of
labelled pairs connects cannot be compared, so each connected league is fitted by itself.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from mc3d.crc.margins import Floats
from mc3d.crc.scored import Integers
from mc3d.crc.win_rates import Estimate, Interval, Pairing, WinRate

RIDGE = 0.1
"""A slight pull of every strength towards zero, which keeps that of an unbeaten model finite."""
NEWTON_STEPS = 50


class _Meeting(NamedTuple):
    """Two models, by their places in a league, and the first one's win rate."""

    first: int
    second: int
    estimate: Estimate
    groups: Integers


def leagues(models: Sequence[int], rates: Mapping[Pairing, WinRate]) -> list[dict[int, Interval]]:
    """Return the ratings in each league of these models, largest league and best model first.

    A rating is the win rate that a model would have if it met all others of its league equally often. A model that
    has no labelled pair with another of `models` is in no league.
    """
    links = np.zeros((len(models), len(models)))
    for meeting in _meetings(models, rates):
        links[meeting.first, meeting.second] = 1
    count, league_of = connected_components(links, directed=False)
    members = [np.array(models)[league_of == league].tolist() for league in range(count)]
    return [_ratings(league, rates) for league in sorted(members, key=len, reverse=True) if len(league) > 1]


def _meetings(models: Sequence[int], rates: Mapping[Pairing, WinRate]) -> list[_Meeting]:
    place = {model: index for index, model in enumerate(models)}
    return [
        _Meeting(place[first], place[second], rate.corrected, rate.groups)
        for (first, second), rate in rates.items()
        if rate.corrected and first in place and second in place
    ]


def _ratings(models: Sequence[int], rates: Mapping[Pairing, WinRate]) -> dict[int, Interval]:
    meetings = _meetings(models, rates)
    strengths, covariance = _fit(meetings, len(models))
    wins = special.expit(strengths[:, None] - strengths)
    np.fill_diagonal(wins, 0)
    ratings = wins.sum(axis=1) / (len(models) - 1)
    slopes = wins * (1 - wins) / (len(models) - 1)
    gradients = np.diag(slopes.sum(axis=1)) - slopes
    reach = special.ndtri(0.975) * np.sqrt(np.einsum("ij,jk,ik->i", gradients, covariance, gradients))
    bounds = np.clip([ratings, ratings - reach, ratings + reach], 0, 1)
    return {models[index]: Interval(*bounds[:, index].tolist()) for index in np.argsort(-ratings, kind="stable")}


def _fit(meetings: Sequence[_Meeting], size: int) -> tuple[Floats, Floats]:
    """Return the models' strengths, and their covariance."""
    sides = np.zeros((len(meetings), size))
    for row, meeting in zip(sides, meetings, strict=True):
        row[[meeting.first, meeting.second]] = 1, -1
    observed = np.clip([meeting.estimate.rate for meeting in meetings], 0, 1)
    weighted = sides.T * [meeting.estimate.conversations for meeting in meetings]
    strengths = np.zeros(size)
    for _ in range(NEWTON_STEPS):
        expected = special.expit(sides @ strengths)
        inverse = np.linalg.inv((weighted * expected * (1 - expected)) @ sides + RIDGE * np.eye(size))
        step = inverse @ (weighted @ (observed - expected) - RIDGE * strengths)
        strengths += step / max(abs(step).max(), 1)  # A full step from far away can overshoot.
        if abs(step).max() < 1e-9:
            break
    return strengths, _covariance(meetings, inverse.astype(np.float64), weighted)


def _covariance(meetings: Sequence[_Meeting], inverse: Floats, weighted: Floats) -> Floats:
    """Return the sandwich estimate of the covariance. Meetings that share conversations err together."""
    rows = np.repeat(np.arange(len(meetings)), [len(meeting.groups) for meeting in meetings])
    groups = np.concatenate([meeting.groups for meeting in meetings])
    errors = sparse.csr_array((np.concatenate([meeting.estimate.errors for meeting in meetings]), (rows, groups)))
    by_model = sparse.csr_array(weighted) @ errors
    # A meeting with few labels shows less variance than it has.
    unseen = np.maximum([each.estimate.variance - each.estimate.errors @ each.estimate.errors for each in meetings], 0)
    covariance: Floats = inverse @ ((by_model @ by_model.T).toarray() + (weighted * unseen) @ weighted.T) @ inverse
    return covariance
