"""Release gates that are run again and again as labels come in."""

import numpy as np

from mc3d.client.lineup import Lineup
from mc3d.crc import gate
from mc3d.files.pairs import read_pairs

LOOK_EVERY = 10


def duels(rng, pairs, rate=0.5, *, agreement=0.0, flattery=0.0, size=1):
    """Simulate labelled pairs in conversations of `size`, whose pairs all have the same winner.

    The panel knows the winner with probability `agreement`, and guesses otherwise. With probability `flattery` it then
    says that the candidate won, whoever did.
    """
    wins = np.repeat(rng.random(pairs // size) < rate, size).astype(float)
    panel = np.where(rng.random(pairs) < agreement, wins, rng.random(pairs) < 0.5)
    return gate.Duels(np.arange(pairs) // size, wins, np.where(rng.random(pairs) < flattery, 1, panel))


def labelled(all_labelled, pairs):
    """Return the duels with labels only on the first `pairs`, or on those of a mask."""
    has_label = np.arange(len(all_labelled.wins)) < pairs if isinstance(pairs, int) else pairs
    return gate.Duels(all_labelled.conversation, np.where(has_label, all_labelled.wins, np.nan), all_labelled.panel)


def looks(all_labelled, most=1000):
    """Yield the number of labels, and the decision, after every ten labels."""
    for count in range(LOOK_EVERY, most + 1, LOOK_EVERY):
        yield count, gate.decide(gate.read(labelled(all_labelled, count)), tolerance=0)


def false_decisions(rng, runs, pairs, **simulation):
    """Return the shares of runs between equal models in which any look says better, and in which any says worse."""
    seen = [{decision for _, decision in looks(duels(rng, pairs, **simulation))} for _ in range(runs)]
    return [np.mean([wrong in decisions for decisions in seen]) for wrong in ("better", "worse")]


def first_decision(all_labelled):
    """Return the number of labels at the first look that decides, and its decision."""
    decided = (look for look in looks(all_labelled, len(all_labelled.wins)) if look[1] != "undecided")
    return next(decided, (np.inf, "undecided"))


def orders_of_file(rng, file, baseline, candidate, runs):
    """Yield a file's pairs between two models, in a new random order each time. A conversation has one pair."""
    lineup = Lineup(read_pairs(file), baseline, candidate)
    whole = lineup.duels(lineup.own_labels, lineup.own_scores())
    for _ in range(runs):
        order = rng.permutation(len(whole.wins))
        yield gate.Duels(whole.conversation, whole.wins[order], whole.panel[order])
