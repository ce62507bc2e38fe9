"""A replay of a stream whose panel has a learned expert: it also teaches heads, as the daemon does."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mc3d.crc.heads import Featured, FeatureRows
from mc3d.crc.lessons import Incumbent, Proposal, Voters, propose
from mc3d.crc.scored import Integers
from mc3d.monitor import teaching
from mc3d.monitor.audits import AuditTerms
from mc3d.monitor.policy import Policy
from mc3d.monitor.replay import Log, Replay, Reviewers
from mc3d.monitor.sample import Sample
from mc3d.monitor.window import Window


@dataclass(frozen=True, kw_only=True)
class Learning:
    """What a replay needs to teach heads."""

    learner: str
    features: FeatureRows
    """A row for each pair of the log."""
    deferred_share: float = 1.0
    """The share of deferred pairs that people label, besides the audits."""


class TakenUp(NamedTuple):
    """A head that a replay took up."""

    pair: int
    """The index of the first pair that it decided."""
    proposal: Proposal


class LearningReplay(Replay):
    """One stream that learns, simulated over a log whose scores are those of the untaught panel."""

    def __init__(
        self, log: Log, learning: Learning, policy: Policy, terms: AuditTerms, reviewers: Reviewers, seed: int
    ) -> None:
        self._pairs = Featured(
            scores=log.scores,
            logits=log.logits,
            key=log.key,
            group=log.group,
            side=log.side,
            features=learning.features,
        )
        self._own_policy, self._voters = policy, Voters(policy.experts, learning.learner)
        self._answered = np.random.default_rng([seed, 3]).random(len(log)) < learning.deferred_share
        self._labels_at_last_teaching = 0
        self.learner = learning.learner
        self.heads: list[TakenUp] = []
        super().__init__(self._scored(log, self._voters), policy.under(self._voters), terms, reviewers, seed)

    @property
    def deferred_labels(self) -> int:
        """The number of deferred pairs so far that people label, besides the audits."""
        deferred = (self.history.verdict == 0) & self._answered & ~self.history.audited
        return int(deferred[: self.done].sum())

    def check(self, now: float) -> Window:
        """Run the policy as `Replay` does, and then teach a head if that is due."""
        super().check(now)
        decided = np.arange(len(self.log)) < self.done
        deferred = decided & (self.history.verdict == 0) & self._answered & (self._label_due <= now)
        labelled = np.flatnonzero((deferred | (self.history.labelled_at <= now)) & (self.log.side != 0))
        if teaching.is_due(len(labelled) - self._labels_at_last_teaching, len(labelled), self.policy, self.state):
            self._teach(labelled, now)
        return self.window

    def _teach(self, labelled: Integers, now: float) -> None:
        if not self.rule:
            return
        self._labels_at_last_teaching, last = len(labelled), self.heads[-1].proposal if self.heads else None
        acceptance = teaching.acceptance_of(self.rule, self.policy, self.window)
        incumbent = Incumbent(self._voters, self.rule, acceptance, last.keys if last else ())
        outdated = int((self.log.arrived_at[labelled] < self.window.start.at).sum())
        division = teaching.division_of(self.window, self.policy)
        proposal = propose(self._pairs.take(labelled), division, incumbent, outdated)
        must_go = last and teaching.has_lost_window(self.window, last.given_up)
        if not proposal or not (proposal.is_better or must_go):
            return
        log, policy = self._scored(self.log, proposal.voters), self._own_policy.under(proposal.voters)
        rows = self._sample.position
        taught = np.isin(self._sample.group, proposal.conversations)
        sample = replace(self._sample, scores=log.scores[rows], logits=log.logits[rows], taught=taught)
        window = policy.select(sample, self.state, now)
        state, actions = policy.recalibrate(window, self.state, "learning", now)
        if actions:
            self.log, self.policy, self._sample, self._voters = log, policy, sample, proposal.voters
            self.heads.append(TakenUp(self.done, proposal))
            self._carry_out(window, state, actions, now)

    def _scored(self, log: Log, voters: Voters) -> Log:
        scored = voters.scored(self._pairs)
        return replace(log, scores=scored.scores, logits=scored.logits)

    def _with_audits(self, audits: Sample) -> Sample:
        if self.heads:
            taught = np.isin(audits.group, self.heads[-1].proposal.conversations)
            audits = replace(audits, taught=taught, same_promise=~taught)
        return super()._with_audits(audits)
