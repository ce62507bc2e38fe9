"""Teaching a head: a linear judge on the features of a `learned` expert, and the weights that join it to the panel.

Labels that teach a head must not set its threshold: on those it looks nearly perfect, and the risk would be 25% in
place of 10%. `crc.lessons` keeps the two apart.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mc3d.crc import margins, weights
from mc3d.crc.margins import Floats
from mc3d.crc.scored import Flags, Integers, Labelled, Lottery, draws

FeatureRows = NDArray[np.float32]

SCALARS = 2
"""How many features follow the hidden states: the mean log-probability, and the log of the length."""
DEPTHS = 2
"""How many layers' hidden states come before those."""
PENALTY = 0.5
"""The strength of the ridge penalty."""
FOLDS = 5
RECENT = 300
"""How many of the newest lessons weigh the experts and try a head. What is good changes with the traffic."""
NEGLIGIBLE = 0.1
"""The share of the largest say below which an expert gets none."""
ABSTENTIONS_PER_SAY = 0.2
"""An expert with any say defers the pairs on which it abstains. With half of the say, it may abstain on a tenth."""
MOST_WEIGHT = 5
"""The most that a label in a trial counts, as a multiple of the average."""


@dataclass(frozen=True, kw_only=True)
class Featured(Labelled):
    """Labelled pairs with the scores of a whole panel, and the features of its learned expert."""

    features: FeatureRows
    """Reply A's features less reply B's. A row is NaN where the expert abstained."""


@dataclass(frozen=True, eq=False, repr=False)
class Head:
    """A taught head."""

    column: int
    """The learned expert's place in the panel."""
    coefficients: Floats
    weights: tuple[float, ...]
    """The weight of each expert's logit in the margin. The learned expert's logit is the head's score."""

    def scores(self, features: FeatureRows) -> Floats:
        """Return the log odds that people prefer A, for one row of features or for many."""
        return np.asarray(features @ self.coefficients)

    def applied_to(self, pairs: Featured) -> Featured:
        """Return the pairs with the head's scores in the learned expert's column."""
        scores, logits = pairs.scores.copy(), pairs.logits.copy()
        scores[:, self.column] = logits[:, self.column] = self.scores(pairs.features)
        return replace(pairs, scores=scores, logits=logits)


class Taught(NamedTuple):
    """A head, and how it can be expected to do."""

    head: Head
    margins: Floats
    """The margin of each lesson, by a head that was taught in the same way without that lesson's conversation."""


def teach(lessons: Featured, column: int) -> Taught:
    """Teach a head on pairs labelled A or B, oldest first, from at least `FOLDS` conversations."""
    fold = np.unique(draws(lessons.group, Lottery.FOLDS), return_inverse=True)[1] % FOLDS
    folds = [fold == number for number in range(FOLDS)]
    # On its own lessons the head would seem to need no other expert, so the weights go by its held-out scores.
    logits, held_out = lessons.logits.copy(), np.empty(len(lessons))
    for rows in folds:
        logits[rows, column] = lessons.features[rows] @ _coefficients(lessons.take(~rows))
    for rows in folds:
        held_out[rows] = margins.weighted_margin(logits[rows], _weights(logits[~rows], lessons.side[~rows]))
    return Taught(Head(column, _coefficients(lessons), tuple(_weights(logits, lessons.side).tolist())), held_out)


def lead(new: Floats, old: Floats, trial: Labelled, accepted: Flags, acceptance: float) -> float:
    """Return by how many standard errors the `new` margins agree better with the labels than the `old`.

    People mostly label the pairs that the old rule defers, on which anything else looks good. So the pairs that it
    `accepted` are weighted up towards their share of the traffic, which is its `acceptance`.
    """
    in_traffic = np.where(accepted, acceptance, 1 - acceptance)
    in_trial = np.where(accepted, accepted.mean(), 1 - accepted.mean())
    shares = np.clip(in_traffic / in_trial, 1 / MOST_WEIGHT, MOST_WEIGHT)
    shares /= shares.sum()
    gains = _placements(new * trial.side, shares) - _placements(old * trial.side, shares)
    gain = float(shares @ gains)
    return gain / max(_standard_error(shares * (gains - gain), trial.group), 1e-9)


def _coefficients(lessons: Featured) -> Floats:
    """Fit a ridge-logistic regression with no intercept, so that exchanging the replies only changes the sign."""
    from sklearn.linear_model import LogisticRegression

    features = lessons.features.astype(np.float64)
    scales = np.sqrt(np.mean(features**2, axis=0))
    # All the states at one depth then weigh as much as one of the scalars.
    scales[:-SCALARS] *= np.sqrt((len(scales) - SCALARS) / DEPTHS)
    scales[scales == 0] = np.inf
    # Turning every other pair round changes nothing, but gives the library both classes whatever the labels.
    sides = np.resize([1.0, -1.0], len(lessons))
    features *= (sides * lessons.side)[:, None]
    with _thread_pools().limit(limits=1, user_api="blas"):  # More threads only fight the judges for the cores.
        model = LogisticRegression(C=1 / PENALTY, fit_intercept=False, max_iter=1000).fit(features / scales, sides)
    return np.asarray(model.coef_[0] / scales)


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _weights(logits: Floats, sides: Floats) -> Floats:
    logits, sides = logits[-RECENT:], sides[-RECENT:]
    fitted, pooled = weights.fitted_weights(logits, sides), weights.pooled_weights(logits)
    say = np.divide(fitted, pooled, out=np.zeros_like(fitted), where=pooled > 0)
    is_worth_it = np.isnan(logits).mean(axis=0) * say.sum() <= ABSTENTIONS_PER_SAY * say
    return np.where(is_worth_it & (say >= NEGLIGIBLE * say[is_worth_it].max()), fitted, 0.0)


def _placements(support: Floats, shares: Floats) -> Floats:
    """Return, for each pair, the share of pairs whose support it outweighs. Their mean is the AUC over both orders."""
    support = margins.without_abstentions(support)
    order = np.argsort(-support)
    opposed, below = -support[order], np.concatenate([[0], np.cumsum(shares[order])])
    outweighed, with_equals = (below[np.searchsorted(opposed, support, side)] for side in ("left", "right"))
    return np.asarray((outweighed + with_equals) / 2)


def _standard_error(deviations: Floats, groups: Integers) -> float:
    """Return the standard error of a mean of placements. Each pair affects it twice: by its own, and by the others'."""
    by_conversation = np.bincount(np.unique(groups, return_inverse=True)[1], deviations)
    return 2 * float(np.sqrt((by_conversation**2).sum()))
