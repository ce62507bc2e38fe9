"""Comparing traffic in which experts were skipped with audits, in which none was.

A skipped expert's remaining scores are of the hard pairs alone. So it is compared on those: in the traffic and in the
audits alike, the pairs that the experts before it leave open.
"""

from collections.abc import Sequence

import numpy as np

from mc3d.crc import Rule
from mc3d.crc.margins import Floats
from mc3d.crc.rule import settled_sides, verdicts_of
from mc3d.crc.scored import Flags, Scored


class Skipping:
    def __init__(self, rule: Rule | None, experts: Sequence[str], skipped: Flags) -> None:
        """`skipped` is the traffic's pairs by experts."""
        self._rule, self._experts, self._skipped = rule, list(experts), skipped
        self._order = np.argsort(skipped.sum(axis=0), kind="stable").tolist()

    def needs(self, column: int, pairs: Scored) -> Flags:
        """The pairs on which to compare that expert."""
        if self._rule is None or not self._skipped[:, column].any():
            return np.ones(len(pairs), bool)
        later = np.isin(range(len(self._experts)), self._order[self._order.index(column) :])
        return np.isnan(self._sides(self._rule, pairs, later | np.isnan(pairs.scores)))

    def gaps(self, column: int) -> Flags:
        """The traffic that cannot speak for that expert, as after a change of the calibration or of the order."""
        asked_by_then = self._order[: self._order.index(column) + 1]
        return np.asarray(self._skipped[:, asked_by_then].any(axis=1) & self._skipped[:, column].any())

    def sides(self, rule: Rule, traffic: Scored) -> Floats:
        """Today's verdicts on the traffic; NaN where a skipped expert could change one."""
        partial = self._sides(rule, traffic, self._skipped)
        return np.where(self._skipped.any(axis=1), partial, verdicts_of(rule, self._experts, traffic))

    def _sides(self, rule: Rule, pairs: Scored, unknown: Flags) -> Floats:
        columns = [self._experts.index(name) for name in rule.experts]
        return settled_sides(rule, pairs.read_by(rule.strategy)[:, columns], unknown[:, columns], pairs.tie_draws)
