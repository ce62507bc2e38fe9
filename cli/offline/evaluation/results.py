"""What an evaluation found."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import BaseModel, Field

from mc3d.crc import Guarantee
from mc3d.crc.evaluation import Figures, mean_and_error


class Measured(BaseModel):
    """Means over the test halves, each with its standard error. Null where the splits do not show one."""

    acceptance: float | None
    acceptance_se: float | None
    accuracy: float | None
    accuracy_se: float | None
    auc: float | None
    auc_se: float | None
    risk: float | None
    risk_se: float | None
    accepted_error: float | None
    accepted_error_se: float | None

    @classmethod
    def of(cls, by_split: Sequence[Figures], **more: Any) -> Self:
        for name in Figures._fields:
            more[name], more[f"{name}_se"] = mean_and_error([getattr(own, name) for own in by_split])
        return cls(**more)


class Result(Measured):
    name: str
    strategy: str
    guaranteed: bool
    tie_break: bool
    experts: list[str] = Field(description="The panel that the whole file would choose. Each split chooses its own.")


class Tables(BaseModel):
    pairs: int = Field(description="Labelled A or B.")
    conversations: int
    results: list[Result] = Field(description="Each strategy, on the most accurate experts.")
    experts: list[Result] = Field(description="Each expert alone.")
    tie_breaking: list[Result] = Field(description="The strategies again with tie-breaking, where scores are coarse.")
    ensembles: list[Result] = Field(description="Each set of copies of one expert.")


class Part(Tables):
    """The pairs with one value of a field, calibrated alone. With too few conversations its tables are empty."""

    shared: Measured | None = Field(description="The recommended settings on them, calibrated on all values together.")


class Recommendation(BaseModel):
    better_than_chance: bool
    result: Result | None = Field(default=None, description="Null where nothing can be recommended.")
    settings: dict[str, Any] | None = None
    reasons: list[str]


class Evaluation(Tables):
    alpha: float
    guarantee: Guarantee
    delta: float | None
    deferral_cost: float | None
    splits: int
    seed: int
    top: int
    ties: int
    unlabelled: int
    abstentions: dict[str, int] = Field(description="On how many pairs each expert gave no score, if on any.")
    by: dict[str, dict[str, Part]]
    recommendation: Recommendation
