"""Experts that repeat the scores which came with a pair, but run on a device's thread as a model does."""

import asyncio
import time
from contextlib import closing

from mc3d.daemon.service.skipped_experts import score_in_stages
from mc3d.judges.expert import Pair, Score
from mc3d.judges.panel import Panel


class Recorded:
    """An expert that returns a pair's supplied score after `seconds`. `calls` counts the pairs that it has scored."""

    device = "cpu"

    def __init__(self, name, seconds=0.0):
        self.name = self.fingerprint = name
        self.seconds, self.calls = seconds, 0

    def score(self, pairs):
        self.calls += len(pairs)
        time.sleep(self.seconds * len(pairs))
        return [pair.supplied[self.name] for pair in pairs]


def in_stages(rule, rows, order=None):
    """Return each row's results by id, as the daemon would get them with the experts in `order`, cheapest first."""
    with closing(Panel([Recorded(name) for name in rule.experts])) as panel:
        panel.by_cost = lambda: list(order or rule.experts)
        pairs = {str(number): Pair(supplied=row) for number, row in enumerate(rows)}
        return asyncio.run(score_in_stages(panel, rule, pairs))


def as_outcomes(names, scores):
    """Return an array of scores as one dictionary of results per row."""
    return [dict(zip(names, map(Score.of, row), strict=True)) for row in scores.tolist()]
