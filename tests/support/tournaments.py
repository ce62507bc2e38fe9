"""Matches between models with a known outcome, and how well the leaderboard's intervals do on them."""

import numpy as np
from scipy import special

from mc3d.crc import calibrate
from mc3d.crc.ratings import leagues
from mc3d.crc.win_rates import Matches, head_to_head, label_weights, win_rates
from mc3d.files.pairs import read_pairs

SIDES = {"A": 1.0, "B": -1.0, "tie": 0.0}


def audited(rng, models, group, verdict, truth, chance, labelled=True):
    """Return `Matches` in which each is audited with probability `chance`, and has its true label if `labelled`."""
    audit = rng.random(len(truth)) < chance
    return Matches(
        models=models,
        group=group,
        verdict=verdict,
        deferred=verdict == 0,
        chance=np.broadcast_to(chance, len(truth)),
        audit=audit,
        label=np.where(audit & labelled, truth, np.nan),
    )


def records(matches):
    """Return each model's record on the leaderboard."""
    return win_rates(matches, *label_weights(matches), 100)


def intervals(matches):
    """Return each model's win rate with its interval, or None."""
    return {model: record.corrected and record.corrected.interval() for model, record in records(matches).items()}


def ratings(matches):
    """Return the ratings in each league."""
    rated = [model for model, interval in intervals(matches).items() if interval]
    return leagues(rated, head_to_head(matches, *label_weights(matches), rated))


def shares(models, sides, model):
    """Return a model's share of the win (1, 0.5 or 0) in each of its matches, and the mask of those matches."""
    rows = (models == model).any(axis=1)
    return ((1 + np.where(models[:, 0] == model, 1, -1) * sides) / 2)[rows], rows


def plain_width(matches, model):
    """Return the width of the textbook 95% interval from the audits alone, with conversations as clusters."""
    wins, rows = shares(matches.models, matches.label, model)
    groups, wins = matches.group[rows][~np.isnan(wins)], wins[~np.isnan(wins)]
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], wins - wins.mean())
    variance = (sums**2).sum() / len(wins) ** 2 * len(sums) / (len(sums) - 1)
    return 2 * special.stdtrit(len(sums) - 1, 0.975) * np.sqrt(variance)


def trial_on_file(file, runs=200, rate=0.05, window=500):
    """Calibrate on a random sample and then audit, `runs` times, and return the mean of each figure."""
    rows = read_pairs(file)
    names = np.array([(row.pair.model_a, row.pair.model_b) for row in rows])
    models = np.unique(names, return_inverse=True)[1].reshape(-1, 2)
    group = np.unique([row.pair.group for row in rows], return_inverse=True)[1]
    labels = np.array([row.label for row in rows])
    truth = np.array([SIDES[label] for label in labels])
    scores = {name: np.array([row.pair.scores.get(name) for row in rows], float) for name in rows[0].pair.scores}
    figures = []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        chosen = rng.choice(np.flatnonzero(truth), window, replace=False)
        rule = calibrate({name: column[chosen] for name, column in scores.items()}, labels[chosen])
        margin = rule.margin(scores)
        matches = audited(rng, models, group, np.sign(margin) * (abs(margin) > rule.t), truth, rate)
        for model, record in records(matches).items():
            true_rate = shares(models, truth, model)[0].mean()
            interval = record.corrected.interval()
            width = interval.upper - interval.lower
            covers = interval.lower <= true_rate <= interval.upper
            figures.append((covers, width, plain_width(matches, model), abs(record.panel_alone - true_rate)))
    return dict(
        zip(("coverage", "width", "width of audits alone", "panel's bias"), np.mean(figures, axis=0), strict=True)
    )
