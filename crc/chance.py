"""The test of whether a set of experts does better than guessing."""

from typing import NamedTuple

from mc3d.crc import margins, skill, weights
from mc3d.crc.scored import Labelled

SIGNIFICANCE = 0.01
"""The chance, over all the tests together, that experts which only guess are found to be better than chance."""
CLEAR_SIGNIFICANCE = 0.0001
"""The p-value below which the experts would most likely have beaten chance on less lucky labels too."""


class Evidence(NamedTuple):
    """How the experts compare with chance."""

    p_value: float
    """The p-value of the best expert, or of all of them pooled, times the number of tests."""
    backwards: list[int]
    """The columns of the experts that are worse than chance."""

    @property
    def beats_chance(self) -> bool:
        """Whether the experts are better than chance."""
        return self.p_value < SIGNIFICANCE

    @property
    def is_clear(self) -> bool:
        """Whether they beat chance with room to spare."""
        return self.p_value < CLEAR_SIGNIFICANCE


def compare_with_chance(pairs: Labelled) -> Evidence:
    """Test the AUC of each expert, and of all of them pooled. The labels must name both sides.

    What is tested is chosen without looking at the labels, which keeps the p-values valid.
    """
    pooled = margins.weighted_margin(margins.without_abstentions(pairs.logits), weights.pooled_weights(pairs.logits))
    p_values = [skill.chance_of_auc(scores, pairs.side, pairs.group) for scores in (*pairs.scores.T, pooled)]
    tests = len(p_values)
    backwards = [column for column, p_value in enumerate(p_values[:-1]) if (1 - p_value) * tests < SIGNIFICANCE]
    return Evidence(min(p_values) * tests, backwards)
