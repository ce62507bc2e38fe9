"""The results of an evaluation, as `evaluate --json` prints them."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import BaseModel, Field

from mc3d.crc import Guarantee
from mc3d.crc.evaluation import Figures, mean_and_error


class MeanFigures(BaseModel):
    """Means over the test halves, each with its standard error. A figure that cannot be measured is null."""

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
    def of(cls, by_split: Sequence[Figures], **fields: Any) -> Self:
        """Average the splits' figures. `fields` are the further fields of a subclass."""
        for name in Figures._fields:
            fields[name], fields[f"{name}_se"] = mean_and_error([getattr(figures, name) for figures in by_split])
        return cls(**fields)


class MethodResult(MeanFigures):
    """One row of a table: how a strategy, or one expert alone, did."""

    name: str
    strategy: str
    guaranteed: bool
    tie_break: bool
    experts: list[str] = Field(description="The panel that the whole file would choose. Each split chooses its own.")
    taken_up: float | None = Field(
        default=None, description="Only in the row `learned`: the share of the splits that took up their head."
    )


class LearningPoint(BaseModel):
    """How a panel with a learned expert does on a number of labels, which both teach and calibrate."""

    labels: int
    taken_up: float
    learned: MeanFigures
    no_head: MeanFigures


class LearningCurve(BaseModel):
    """How a panel with a learned expert does as its labels grow."""

    expert: str
    minimum: int = Field(description="The setting `calibration.minimum`.")
    splits: int
    points: list[LearningPoint]


class Tables(BaseModel):
    """The results of every method on one set of pairs."""

    pairs: int = Field(description="The number of pairs labelled A or B.")
    conversations: int
    results: list[MethodResult] = Field(
        description="`learned` and `no_head` if an expert is learned, then each strategy on the most accurate others."
    )
    experts: list[MethodResult] = Field(description="Each expert alone.")
    tie_breaking: list[MethodResult] = Field(
        description="The strategies again with tie-breaking, where scores are coarse."
    )
    ensembles: list[MethodResult] = Field(description="Each set of copies of one expert.")


class ValueTables(Tables):
    """The results for one value of a `--by` field, calibrated alone. Too few conversations leave them empty."""

    shared: MeanFigures | None = Field(
        description="How the recommended settings do on these pairs, when calibrated on all values together."
    )


class Recommendation(BaseModel):
    """The recommended method and settings, if there are any, with the reasons."""

    better_than_chance: bool
    result: MethodResult | None = Field(default=None, description="Null where nothing can be recommended.")
    settings: dict[str, Any] | None = None
    best_in_tables: MethodResult | None = Field(
        default=None, description="The row that did best. It keeps the promise only if other labels calibrate it."
    )
    reasons: list[str]

    @property
    def learns(self) -> bool:
        """Whether the recommended panel has the learned expert."""
        return self.result is not None and self.result.taken_up is not None


class Evaluation(Tables):
    """A whole evaluation: its options, the results overall and by field, and the recommendation."""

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
    shortened: dict[str, int] = Field(description="In how many pairs each expert saw a shortened context, if in any.")
    learning: LearningCurve | None = Field(description="Null unless an expert is learned.")
    by: dict[str, dict[str, ValueTables]]
    recommendation: Recommendation
