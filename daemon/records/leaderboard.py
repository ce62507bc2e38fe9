"""The win rates of the models that wrote the replies."""

from datetime import datetime

from pydantic import BaseModel, Field

DEFAULT_PAIRS, MOST_PAIRS = 100_000, 2_000_000


class Interval(BaseModel):
    """An estimate with its 95% confidence interval."""

    estimate: float
    lower: float
    upper: float


class ModelRecord(BaseModel):
    """One model's win rate, estimated in three ways."""

    model: str
    pairs: int
    labels: int = Field(description="The labelled audits among those pairs.")
    win_rate: Interval | None = Field(description="The win rate as people would judge it. Null with too few labels.")
    audits_alone: Interval | None
    panel_alone: float = Field(
        description="The win rate by the panel's verdicts, which is biased. A deferral is a tie."
    )


class Leaderboard(BaseModel):
    """The models of one stream, by win rate."""

    stream: str
    since: datetime | None = Field(description="When the oldest of the pairs was decided.")
    pairs: int
    labels: int
    left_out: int = Field(description="Further pairs, from periods that have no labelled audit to correct them.")
    models: list[ModelRecord] = Field(description="Best first. A tie is half a win.")
