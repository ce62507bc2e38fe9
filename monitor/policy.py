"""When to recalibrate. Pure, so that a log can be replayed through the code that the daemon runs."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from mc3d.crc import Rule, Strategy
from mc3d.crc.calibration import fit
from mc3d.monitor import ratio_drift
from mc3d.monitor.window import Window

Trigger = Literal["initial", "growth", "drift", "settings", "import", "manual"]

ROUNDING = 1e-9
"""Drift below this is arithmetic, and must not pass an automatic threshold of zero."""


@dataclass(frozen=True)
class State:
    """What the policy must remember across a restart."""

    baseline: dict[str, float] = field(default_factory=dict)
    """log λ⁽⁰⁾ of each expert that was not silent, when the baseline was set."""
    noise: float = 0.0
    """The automatic drift threshold for that baseline."""
    baseline_at: float | None = None


@dataclass(frozen=True)
class Drift:
    value: float
    threshold: float
    ratios: dict[str, float]
    """Each expert's λ⁽⁰⁾ on the window, over their geometric mean."""


@dataclass(frozen=True)
class Recalibrate:
    trigger: Trigger
    rule: Rule
    drift: Drift | None = None


@dataclass(frozen=True, kw_only=True)
class Policy:
    experts: tuple[str, ...]
    strategy: Strategy
    alpha: float
    window: int
    minimum: int
    drift_threshold: float | Literal["auto"]

    def step(self, window: Window, rule: Rule | None, state: State, now: float) -> tuple[State, list[Recalibrate]]:
        """The actions that are due, and the state once they are carried out."""
        if not self.has_enough(window):
            return state, []
        if rule is None:
            return self.recalibrate(window, "initial", now)
        if not self.can_serve(rule):
            return self.recalibrate(window, "settings", now)
        drift = self.measure_drift(window, state)
        if drift and drift.value > max(drift.threshold, ROUNDING):
            return self.recalibrate(window, "drift", now, drift)
        if rule.n < self.window and len(window.usable) >= min(2 * rule.n, self.window):
            return self.recalibrate(window, "growth", now)
        return state, []

    def has_enough(self, window: Window) -> bool:
        return len(window.usable) >= self.minimum

    def can_serve(self, rule: Rule) -> bool:
        """A rule that was made for another α or strategy keeps another promise."""
        return (rule.alpha, rule.strategy) == (self.alpha, self.strategy)

    def recalibrate(
        self, window: Window, trigger: Trigger, now: float, drift: Drift | None = None
    ) -> tuple[State, list[Recalibrate]]:
        """Run Algorithm 1 on the window, and make the window the new baseline."""
        labels = window.usable
        rule = fit(self.experts, labels.scores, labels.side, self.alpha, self.strategy)
        baseline = self._by_expert(ratio_drift.log_scales(labels, self.alpha).tolist())
        state = State(baseline, ratio_drift.noise_level(labels, self.alpha), now)
        return state, [Recalibrate(trigger, rule, drift)]

    def measure_drift(self, window: Window, state: State) -> Drift | None:
        """None when there are too few labels to tell."""
        if not self.has_enough(window):
            return None
        before = np.array([state.baseline.get(name, math.nan) for name in self.experts])
        after = ratio_drift.log_scales(window.usable, self.alpha)
        return Drift(
            value=float(ratio_drift.drift(before, after)),
            threshold=state.noise if self.drift_threshold == "auto" else self.drift_threshold,
            ratios=self._by_expert(np.exp(ratio_drift.centred(after)).tolist()),
        )

    def _by_expert(self, values: list[float]) -> dict[str, float]:
        return {name: value for name, value in zip(self.experts, values, strict=True) if math.isfinite(value)}
