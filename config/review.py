"""The settings for human review of a stream's pairs. Each `description` is copied into docs/settings.md."""

from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator

from mc3d.config.section import Section
from mc3d.config.values import Period

Dimension = Literal["relevance", "specificity", "consistency", "empathy"]
"""An aspect on which reviewers can compare replies. The paper's fifth, overall, is the label itself."""
InheritedPeriod = Annotated[Period, PlainSerializer(lambda seconds: f"{seconds:.15g}s")]
"""A `Period` that is dumped with its unit. A stream inherits settings by validating a dump, which needs the unit."""


def _share(value: object) -> float:
    if value == "all":
        return 1.0
    if value == "none":
        return 0.0
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise ValueError("must be all, none, or a share from 0 to 1")
    return float(value)


def _dimensions(value: object) -> object:
    """Expand `all`, and drop repeats and `overall`, which is always asked."""
    if value == "all":
        return list(get_args(Dimension))
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        return [name for name in dict.fromkeys(value) if name != "overall"]
    raise ValueError(f"must be all, or a list from {', '.join(get_args(Dimension))}")


class ReviewSettings(Section):
    """The `review` section: which pairs people label, and how."""

    deferred: Annotated[float, PlainValidator(_share)] = Field(
        default="all",  # type: ignore[assignment]
        description="Which deferred pairs go to review: `all`, `none`, or a random share. Audits always go.",
    )
    reviewers: int = Field(default=1, ge=1, le=3, description="How many people label each pair, independently.")
    dimensions: Annotated[list[Dimension], BeforeValidator(_dimensions)] = Field(
        default=[],
        description="Aspects to compare first: `all`, or any of `relevance`, `specificity`, `consistency`, `empathy`.",
    )
    lease: InheritedPeriod = Field(
        default="10m",  # type: ignore[assignment]
        description="How long a pair stays reserved for an idle reviewer.",
    )
    expire_after: InheritedPeriod = Field(
        default="14d",  # type: ignore[assignment]
        description="How long a deferred pair waits for a reviewer, and a disagreement for a ruling.",
    )
