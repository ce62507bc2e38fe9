"""Which labels teach a head, and whether the head is then taken up.

Labels are divided by conversation. `Division.free` is the one way to get lessons, and a `Proposal` names the
conversations that are thereby lost to calibration.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from mc3d.crc import heads
from mc3d.crc.calibration import fit
from mc3d.crc.heads import Featured, Head
from mc3d.crc.rule import Rule, margins_of, verdicts_of
from mc3d.crc.scored import Flags, Integers, Lottery, draws
from mc3d.crc.terms import Terms

FEWEST_LESSONS = 40
FEWEST_CONVERSATIONS = 2 * heads.FOLDS
MOST_LESSONS = 5000
FEWEST_IN_TRIAL, MOST_IN_TRIAL = 20, 500
LEAD_OVER_PANEL = 1.0
"""The standard errors by which a first head must beat the panel without one. A later head need only be ahead."""
SHARES = np.linspace(0, 0.5, 21)


@dataclass(frozen=True)
class Voters:
    """The experts that decide: with a head all of the panel, and without one the others, if there are any."""

    panel: tuple[str, ...]
    learner: str | None = None
    """The panel's learned expert, if it has one."""
    head: Head | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the experts that decide."""
        others = tuple(name for name in self.panel if name != self.learner)
        return self.panel if self.head or not others else others

    @property
    def weights(self) -> tuple[float, ...]:
        """The experts' weights, if they were taught with a head."""
        return self.head.weights if self.head else ()

    def terms(self, terms: Terms) -> Terms:
        """Return the terms to calibrate on. A vote or equal weights would waste a head beside poor judges."""
        return replace(terms, strategy="weighted") if self.head else terms

    def scored(self, pairs: Featured) -> Featured:
        """Return the pairs with a column of scores for each of `names`."""
        if self.head:
            return self.head.applied_to(pairs)
        columns = [self.panel.index(name) for name in self.names]
        return replace(pairs, scores=pairs.scores[:, columns], logits=pairs.logits[:, columns])

    def fit(self, pairs: Featured, terms: Terms) -> Rule:
        """Calibrate a rule on pairs whose conversations did not teach the head."""
        return fit(self.names, self.scored(pairs), self.terms(terms), weights=self.weights)

    def acceptance(self, rule: Rule, pairs: Featured) -> float:
        """Return the share of the pairs that a rule of these voters accepts."""
        return float((verdicts_of(rule, self.names, self.scored(pairs)) != 0).mean())


@dataclass(frozen=True)
class Division:
    """Which conversations may teach: any that calibration has no claim on, and a random share of those that it has."""

    claimed: Integers
    """The conversations with a label that could set the threshold, or with an audit that may yet give one."""
    given_up: float

    @classmethod
    def of(cls, claimed: Integers, random_labels: Integers, *, window: int, minimum: int) -> Self:
        """Give up conversations until as many random labels teach as calibrate, but leave `minimum` to calibrate.

        `random_labels` has the conversation of each label of an audit or a random import. Only their number matters,
        so what calibration keeps is still a random sample.
        """
        division = cls(claimed, 0.0)
        for share in SHARES.tolist():
            teaching = int(cls(claimed, share).free(random_labels).sum())
            if len(random_labels) - teaching < minimum:
                break
            division = cls(claimed, share)
            if teaching >= min(len(random_labels) - teaching, window):
                break
        return division

    def free(self, groups: Integers) -> Flags:
        """Mark the pairs of these conversations that may teach."""
        return ~np.isin(groups, self.claimed) | is_given_up(groups, self.given_up)


def is_given_up(groups: Integers, share: float) -> Flags:
    """Mark the conversations that are in the random share which calibration gives up."""
    return np.asarray(draws(groups, Lottery.TEACHING) < share)


class Incumbent(NamedTuple):
    """What decides now."""

    voters: Voters
    rule: Rule
    acceptance: float
    taught_on: Sequence[int] | Integers = ()
    """The keys of the pairs that taught its head."""


class Proposal(NamedTuple):
    """A new head, and what taught it."""

    voters: Voters
    keys: Integers
    """The keys of its lessons."""
    conversations: Integers
    """The conversations whose labels must neither set its threshold nor measure its risk."""
    given_up: float
    is_better: bool


def propose(labelled: Featured, division: Division, incumbent: Incumbent) -> Proposal | None:
    """Teach a head on the newest labels that are free to teach, and try it. Return None if they are too few."""
    voters = incumbent.voters
    assert voters.learner
    has_features = np.isfinite(labelled.features).all(axis=1)
    rows = np.flatnonzero(division.free(labelled.group) & (labelled.side != 0) & has_features)
    lessons = labelled.take(rows[-MOST_LESSONS:])
    if len(lessons) < FEWEST_LESSONS or len(np.unique(lessons.group)) < FEWEST_CONVERSATIONS:
        return None
    head, margins = heads.teach(lessons, voters.panel.index(voters.learner))

    new_to_both = np.flatnonzero(~np.isin(lessons.key, incumbent.taught_on))[-MOST_IN_TRIAL:]
    is_better = False
    if len(new_to_both) >= FEWEST_IN_TRIAL:
        trial = voters.scored(lessons.take(new_to_both))
        old = margins_of(incumbent.rule, voters.names, trial)
        lead = heads.lead(margins[new_to_both], old, trial, np.abs(old) > incumbent.rule.t, incumbent.acceptance)
        is_better = lead > (0 if voters.head else LEAD_OVER_PANEL)
    conversations = np.union1d(lessons.group, division.claimed[division.free(division.claimed)])
    return Proposal(replace(voters, head=head), lessons.key, conversations, division.given_up, is_better)


class Learned(NamedTuple):
    """A rule from one set of labels, and the head that it rests on, if one did better than the panel without."""

    voters: Voters
    rule: Rule
    proposal: Proposal | None


def learn(pairs: Featured, untaught: Voters, terms: Terms, minimum: int = 1) -> Learned:
    """Divide a random sample labelled A or B, teach a head on one half and calibrate on the other, as for an import."""
    rule = untaught.fit(pairs, terms)
    division = Division.of(np.unique(pairs.group), pairs.group, window=len(pairs), minimum=minimum)
    proposal = propose(pairs, division, Incumbent(untaught, rule, untaught.acceptance(rule, pairs)))
    if not (proposal and proposal.is_better):
        return Learned(untaught, rule, proposal)
    rest = pairs.take(~np.isin(pairs.group, proposal.conversations))
    return Learned(proposal.voters, proposal.voters.fit(rest, terms), proposal)
