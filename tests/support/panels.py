"""A simulated panel: three experts on different scales, whose errors are correlated."""

import itertools

import numpy as np

from mc3d.crc.calibration import fit
from mc3d.crc.scored import Labelled
from mc3d.crc.terms import Terms
from mc3d.monitor.policy import Policy
from mc3d.monitor.replay import Log
from mc3d.monitor.sample import NO_CALIBRATION, NO_MODEL, Sample

EXPERTS = ("narrow", "middle", "wide")
SCALES = np.array([0.15, 0.4, 1.0])
POLICY = Policy(experts=EXPERTS, terms=Terms(), window=500, minimum=100, drift_threshold="auto", refresh_every=250)
"""The policy that the default settings give."""

_serial = itertools.count()


def simulate(rng, n, *, stretch=(1, 1, 1), flip=0.0):
    """Return scores (n by 3) and true sides (±1). `stretch` multiplies each expert's logits; `flip` is label noise."""
    sides = rng.choice([-1.0, 1.0], n)
    logits = SCALES * stretch * (0.8 * sides[:, None] + 0.8 * rng.normal(size=(n, 1)) + 0.6 * rng.normal(size=(n, 3)))
    return np.tanh(logits / 2) / 2, np.where(rng.random(n) < flip, -sides, sides)


def letters(sides):
    """Return the sides as the labels A and B."""
    return np.where(sides > 0, "A", "B")


def columns(scores):
    """Return the columns of the scores by expert."""
    return dict(zip(EXPERTS, scores.T, strict=True))


def pairs(n, seed=0, *, stream=None, **change):
    """Return n labelled pairs with unique ids, as a file or a request holds them."""
    scores, sides = simulate(np.random.default_rng(seed), n, **change)
    return [
        {"id": f"pair-{next(_serial)}", "scores": dict(zip(EXPERTS, row, strict=True)), "label": label}
        | ({"stream": stream} if stream else {})
        for row, label in zip(scores.tolist(), letters(sides).tolist(), strict=True)
    ]


def sample(scores, sides, **changes):
    """Return a `Sample` of labelled audits from before any calibration, unless `changes` say otherwise."""
    n = len(sides)
    defaults = {
        "arrived_at": np.zeros(n),
        "imported": False,
        "key": np.arange(n),
        "group": np.arange(n),
        "draw": np.random.default_rng(n).random(n),
        "calibration": NO_CALIBRATION,
        "same_promise": True,
        "verdict": 0.0,
        "scored": True,
        "labelled_at": 0.0,
        "label_id": np.arange(n),
        "position": np.arange(n),
        "base_rate": np.inf,
        "boost": 1.0,
        "withheld": False,
        "segment_deferred": False,
        "taught": False,
        "lost": False,
        "at_desk": False,
        "reviewed": False,
        "first_side": sides,
        "first_label_id": np.arange(n),
    }
    models = np.broadcast_to(changes.pop("models", NO_MODEL), (n, 2))
    segments = changes.pop("segments", np.zeros((n, 0), bool))
    fields = {name: np.broadcast_to(value, n) for name, value in (defaults | changes).items()} | {"segments": segments}
    scores = np.asarray(scores, dtype=float)
    return Sample(scores=scores, logits=scores, side=np.asarray(sides, dtype=float), models=models, **fields)


def labelled(scores, sides, group=None):
    """Return the rows as `Labelled`, each in a separate group unless `group` is given."""
    rows = np.arange(len(scores))
    return Labelled(scores=scores, logits=scores, key=rows, group=rows if group is None else group, side=sides)


def log(times, scores, sides, *, group=None, segments=None):
    """Return the rows as a `Log` for replay, arriving at these times."""
    segments = np.zeros((len(sides), 0), bool) if segments is None else segments
    models = np.full((len(sides), 2), NO_MODEL)
    return Log(**vars(labelled(scores, sides, group)), arrived_at=times, models=models, segments=segments)


def fitted(scores, sides, **terms):
    """Return what `fit` gives for these rows and terms."""
    return fit(EXPERTS, labelled(scores, sides), Terms(**terms))


def verdicts(rule, scores):
    """Return the rule's verdicts: 1 for A, -1 for B and 0 for defer."""
    margins = rule.margin(columns(scores))
    return np.sign(margins) * (abs(margins) > rule.t)


def true_risk(rng, rule, **change):
    """Return the share of 4,000 fresh pairs on which the rule gives the wrong verdict."""
    scores, sides = simulate(rng, 4000, **change)
    return np.mean(verdicts(rule, scores) == -sides)
