"""The `deepconf` score: how peaked the model's top k predictions are along a reply (Fu et al., 2025)."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mc3d.judges.runner import Continuation
from mc3d.judges.scores.pointwise import PointwiseExpert


class DeepConfExpert(PointwiseExpert):
    """An expert that rates a reply by its tokens' confidence: over all of them, the lowest window, or the tail.

    A token's confidence is minus the mean log-probability of the `top_k` likeliest tokens in its position.
    """

    def fingerprint_terms(self) -> Mapping[str, object]:
        window = None if self.spec.aggregate == "mean" else self.spec.window
        return {"top_k": self.spec.top_k, "aggregate": self.spec.aggregate, "window": window}

    def rate(self, replies: list[Continuation]) -> list[float]:
        return [self._confidence(tops) for tops in self.runner.reply_top_logprobs(replies, self.spec.top_k)]

    def _confidence(self, top_logprobs: list[float]) -> float:
        by_token = -np.array(top_logprobs)
        width = len(by_token) if self.spec.aggregate == "mean" else min(self.spec.window, len(by_token))
        by_window = sliding_window_view(by_token, width).mean(axis=1)
        return float(by_window[-1] if self.spec.aggregate == "tail" else by_window.min())
