"""The terms of a calibration: what it promises, and which strategy it uses."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal, Self, get_args

from mc3d.crc.margins import Strategy

Guarantee = Literal["expected", "high_probability", "accepted_error", "cost_sensitive"]

WITH_CONFIDENCE: tuple[Guarantee, ...] = ("high_probability", "accepted_error")
"""The guarantees that hold with probability 1 − δ. The others hold on average."""
DEFAULT_DELTA = 0.05
UNGUARANTEED = "test_time_voting"
"""The name of the paper's baseline. It is evaluated beside the strategies, but has no guarantee and is never served."""


@dataclass(frozen=True, kw_only=True)
class Terms:
    """The choices that define a calibration: the strategy, α, and the guarantee with its parameters.

    A parameter that the guarantee does not use is None, so that terms which mean the same compare equal.
    """

    strategy: Strategy = "mc3"
    alpha: float = 0.1
    guarantee: Guarantee = "expected"
    delta: float | None = None
    deferral_cost: float | None = None
    tie_break: bool = False

    def __post_init__(self) -> None:
        for name, choices in (("strategy", get_args(Strategy)), ("guarantee", get_args(Guarantee))):
            if getattr(self, name) not in choices:
                raise ValueError(f"The {name} must be one of {', '.join(choices)}.")
        for name, needed in ({"alpha": True} | _parameters_used(self.guarantee)).items():
            value = getattr(self, name)
            if value is None and needed:
                raise ValueError(f"The guarantee {self.guarantee} needs {name}.")
            if value is not None and not needed:
                raise ValueError(f"{name} has no meaning with the guarantee {self.guarantee}.")
            if value is not None and not 0 < value < 1:
                raise ValueError(f"{name} must lie between 0 and 1.")

    @classmethod
    def of(cls, holder: object) -> Self:
        """Return the terms of a rule, a calibration or a stream's settings, dropping the parameters that go unused."""
        values = {field.name: getattr(holder, field.name) for field in fields(cls)}
        for name, used in _parameters_used(values["guarantee"]).items():
            if not used:
                values[name] = None
        return cls(**values)

    @property
    def among_accepted(self) -> bool:
        """Whether α bounds the error rate among the accepted pairs, rather than among all pairs."""
        return self.guarantee == "accepted_error"

    def check_panel(self, experts: Sequence[str]) -> None:
        """Raise ValueError if the strategy cannot work with this number of experts."""
        if not experts:
            raise ValueError("A panel needs at least one expert.")
        if self.strategy == "single" and len(experts) > 1:
            raise ValueError(f"The strategy 'single' takes one expert, not {len(experts)}.")


def _parameters_used(guarantee: Guarantee) -> dict[str, bool]:
    return {"delta": guarantee in WITH_CONFIDENCE, "deferral_cost": guarantee == "cost_sensitive"}
