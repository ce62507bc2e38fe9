"""Which labels teach a head, and whether the head is then taken up.

Labels are divided by conversation. `Division.free` is the one way to get lessons, and a `Proposal` names the
conversations that are thereby lost to calibration.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from mc3d.crc import heads
from mc3d.crc.calibration import fit
from mc3d.crc.heads import Featured, Head
from mc3d.crc.margins import Floats
from mc3d.crc.rule import Rule, margins_of, verdicts_of
from mc3d.crc.scored import Flags, Integers, Lottery, draws
from mc3d.crc.terms import Terms

FEWEST_LESSONS = 40
FEWEST_CONVERSATIONS = 2 * heads.FOLDS
MOST_LESSONS = 5000
FEWEST_IN_TRIAL = 20
LEAD_OVER_PANEL = 1.0
"""The standard errors by which a first head must beat the panel without one. A later head need only be ahead."""
SHARES = np.linspace(0, 0.5, 21)
"""The shares of its conversations that calibration may give up for teaching."""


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

        `random_labels` has the conversation of each recent label of an audit or a random import. Only their number
        matters, so what calibration keeps is still a random sample.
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


def propose(labelled: Featured, division: Division, incumbent: Incumbent, outdated: int = 0) -> Proposal | None:
    """Teach a head on the newest labels that are free to teach, and try it. Return None if they are too few.

    `outdated` is how many of the first labels are known to be from before a change of traffic.
    """
    voters = incumbent.voters
    assert voters.learner
    has_features = np.isfinite(labelled.features).all(axis=1)
    rows = np.flatnonzero(division.free(labelled.group) & (labelled.side != 0) & has_features)
    lessons = labelled.take(rows[-MOST_LESSONS:])
    if not _can_teach(lessons):
        return None
    recent = lessons.take(slice(-heads.RECENT, None))
    if outdated and _can_teach(since_change := recent.take(rows[-len(recent) :] >= outdated)):
        recent = since_change
    elif voters.head:
        recent = recent.take(slice(-max(len(lessons) // 2, FEWEST_LESSONS), None))
    # If the traffic has changed, noticed or not, the older lessons may mislead. So a second head does without them.
    may_mislead = (outdated or voters.head) and len(recent) < len(lessons)
    lesson_sets = [lessons, recent] if may_mislead and _can_teach(recent) else [lessons]
    taught = [heads.teach(each, voters.panel.index(voters.learner)) for each in lesson_sets]
    leads = [_lead(each.margins[-len(recent) :], recent, incumbent) for each in taught]
    best = int(np.argmax(leads))
    conversations = np.union1d(lesson_sets[best].group, division.claimed[division.free(division.claimed)])
    is_better = leads[best] > (0 if voters.head else LEAD_OVER_PANEL)
    return Proposal(
        replace(voters, head=taught[best].head), lesson_sets[best].key, conversations, division.given_up, is_better
    )


def _can_teach(lessons: Featured) -> bool:
    return len(lessons) >= FEWEST_LESSONS and len(np.unique(lessons.group)) >= FEWEST_CONVERSATIONS


def _lead(margins: Floats, recent: Featured, incumbent: Incumbent) -> float:
    """Return how far these held-out margins lead the incumbent's, on the recent lessons that did not teach it."""
    voters, rule, unseen = incumbent.voters, incumbent.rule, ~np.isin(recent.key, incumbent.taught_on)
    if unseen.sum() < FEWEST_IN_TRIAL:
        return -math.inf
    trial = voters.scored(recent.take(unseen))
    old = margins_of(rule, voters.names, trial)
    return heads.lead(margins[unseen], old, trial, np.abs(old) > rule.t, incumbent.acceptance)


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
