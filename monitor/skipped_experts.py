"""How to compare traffic in which experts were skipped with audits, in which every expert is asked.

An expert is skipped when the experts asked before it have settled the verdict, so the scores that it does give are all
of hard pairs. Compared with its scores on all audits, they would always look shifted. So on both sides the comparison
takes only the pairs that the earlier experts leave unsettled.
"""

from collections.abc import Sequence

import numpy as np

from mc3d.crc import Rule
from mc3d.crc.margins import Floats
from mc3d.crc.rule import settled_sides, verdicts_of
from mc3d.crc.scored import Flags, Scored


class Skipping:
    """The pattern of skipped experts in recent traffic.

    `skipped` has one row per pair of the traffic and one column per expert. The order in which experts are asked is
    inferred from it: the expert that is skipped least comes first.
    """

    def __init__(self, rule: Rule | None, experts: Sequence[str], skipped: Flags) -> None:
        self._rule, self._experts, self._skipped = rule, list(experts), skipped
        self._order = np.argsort(skipped.sum(axis=0), kind="stable").tolist()

    def pairs_needing(self, column: int, pairs: Scored) -> Flags:
        """Mark the pairs on which to compare an expert: those that the experts before it leave unsettled.

        If the expert is never skipped, or there is no rule, every pair is marked.
        """
        if self._rule is None or not self._skipped[:, column].any():
            return np.ones(len(pairs), bool)
        not_yet_asked = np.isin(range(len(self._experts)), self._order[self._order.index(column) :])
        return np.isnan(self._settled_sides(self._rule, pairs, not_yet_asked | np.isnan(pairs.scores)))

    def gaps(self, column: int) -> Flags:
        """Mark the traffic that says nothing about an expert, because it or an expert before it was skipped.

        Pairs that need the expert can be among them after a change of the calibration or of the order. An expert that
        is never skipped has no gaps.
        """
        asked_by_then = self._order[: self._order.index(column) + 1]
        return np.asarray(self._skipped[:, asked_by_then].any(axis=1) & self._skipped[:, column].any())

    def sides(self, rule: Rule, traffic: Scored) -> Floats:
        """Return the rule's verdicts on the traffic as +1, −1 or 0, or NaN where a skipped expert could change one."""
        settled = self._settled_sides(rule, traffic, self._skipped)
        return np.where(self._skipped.any(axis=1), settled, verdicts_of(rule, self._experts, traffic))

    def _settled_sides(self, rule: Rule, pairs: Scored, unknown: Flags) -> Floats:
        columns = [self._experts.index(name) for name in rule.experts]
        return settled_sides(rule, pairs.read_by(rule.strategy)[:, columns], unknown[:, columns], pairs.tie_draws)
