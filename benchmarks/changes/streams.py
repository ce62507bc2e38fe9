"""The simulated changes, and a rule's true risk under them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import use_test_support  # noqa: F401

from mc3d.crc import Rule
from mc3d.monitor.replay import Reviewers

import panels

WINDOW = 500
TEST_PAIRS = 10_000


@dataclass(frozen=True)
class Change:
    """A change of traffic, and how many labels are counted after it."""

    name: str
    stretch: tuple[float, float, float] = (1, 1, 1)
    """The factor on each expert's logits after the change."""
    flip_before: float = 0.0
    """The share of labels that are flipped before the change."""
    flip: Callable[[np.ndarray], np.ndarray | float] = lambda _: 0.0
    """The share of labels that are flipped, by the number of pairs since the change."""
    reviewers: Reviewers = Reviewers()  # noqa: RUF009
    labels: int = 3000


CHANGES = (
    Change("none"),
    Change("none, over 30,000 labels", labels=30_000),
    Change("one expert's logits × 3", stretch=(3, 1, 1)),
    Change("every expert's logits × 2", stretch=(2, 2, 2)),
    Change("20% of labels flip", flip=lambda _: 0.2),
    Change("the flip grows over 2,000 labels", flip=lambda since: 0.2 * np.minimum(since / 2000, 1)),
    Change("the flip ends", flip_before=0.2),
    Change("a third of accepted audits labelled", reviewers=Reviewers(accepted_share=1 / 3)),
)


class Stream:
    """Simulated pairs: a window to calibrate on, 500 to 750 more, and then the changed traffic from `start` on.

    The number in the middle varies so that the change can fall anywhere between two refreshes.
    """

    def __init__(self, change: Change, seed: int) -> None:
        rng = np.random.default_rng([seed, 1])
        self.change, self.start = change, 2 * WINDOW + int(rng.integers(WINDOW // 2))
        after = round(change.labels / change.reviewers.accepted_share)
        self.flips = np.broadcast_to(change.flip(np.arange(after)), after)
        parts = (
            panels.simulate(rng, self.start, flip=change.flip_before),
            panels.simulate(rng, after, stretch=change.stretch, flip=self.flips),
        )
        scores, sides = (np.concatenate(column) for column in zip(*parts, strict=True))
        self.log = panels.log(np.arange(len(sides), dtype=float), scores, sides)
        self._test = panels.simulate(rng, TEST_PAIRS, stretch=change.stretch)

    def truth(self, rules: list[tuple[int, Rule]], end: int) -> tuple[float, float]:
        """Return the mean risk and acceptance from the change to `end`.

        At each pair, these are the figures of the rule then in force, measured on fresh pairs.
        """
        total = np.zeros(2)
        stops = [first for first, _ in rules[1:]] + [end]
        for (first, rule), stop in zip(rules, stops, strict=True):
            flips = self.flips[max(first - self.start, 0) : max(min(stop, end) - self.start, 0)]
            if len(flips):
                total += len(flips) * true_risk_and_acceptance(rule, *self._test, flips.mean())
        risk, acceptance = total / (end - self.start)
        return risk, acceptance


def true_risk_and_acceptance(rule: Rule, scores: np.ndarray, sides: np.ndarray, flip: float) -> np.ndarray:
    """Return the rule's risk and acceptance on these pairs, if a share `flip` of their labels were flipped."""
    agreeing = sides * rule.margin(panels.columns(scores))
    right, wrong = np.mean(agreeing > rule.t), np.mean(-agreeing > rule.t)
    return np.array([(1 - flip) * wrong + flip * right, right + wrong])
