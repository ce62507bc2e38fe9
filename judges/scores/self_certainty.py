"""The `self_certainty` score: how far from uniform the model's predictions are along a reply (Kang et al., 2025)."""

from statistics import fmean

from mc3d.judges.runner import Continuation
from mc3d.judges.scores.pointwise import PointwiseExpert


class SelfCertaintyExpert(PointwiseExpert):
    """An expert that rates a reply by the mean of KL(uniform ‖ p) over its tokens."""

    def rate(self, replies: list[Continuation]) -> list[float]:
        return [fmean(divergences) for divergences in self.runner.reply_divergences(replies)]
