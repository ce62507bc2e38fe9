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
    """One model's rating, and its win rate estimated in three ways."""

    model: str
    league: int | None = Field(description="Models compare only within a league, which labelled pairs connect.")
    rank: int | None = Field(description="Its place in its league, from 1. Null with too few labels.")
    rating: Interval | None = Field(description="Its win rate if it met all others of its league equally often.")
    pairs: int
    labels: int = Field(description="The labels that count among those pairs.")
    win_rate: Interval | None = Field(
        description="Against the opponents that it met, as people would judge it. Null with too few labels."
    )
    audits_alone: Interval | None
    panel_alone: float = Field(
        description="The win rate by the panel's verdicts, which is biased. A deferral is a tie."
    )


class HeadToHead(BaseModel):
    """One model's win rate against one other, which comes later on the leaderboard."""

    model: str
    opponent: str
    pairs: int
    labels: int
    win_rate: Interval | None = Field(description="As people would judge it. Null with too few labels.")


class LabelsLeftOut(BaseModel):
    """The labels on pairs between two models that a leaderboard does not use."""

    not_audits: int = Field(description="People may have picked these pairs, as many like them have no label.")
    sparse_periods: int = Field(description="From periods in which too few audits have a label.")
    imported: int = Field(description="On pairs that were only imported, and so are not among the decisions.")

    def in_words(self) -> str:
        """Return a sentence that counts them by their reasons, or "" if there are none."""
        reasons = {
            "on pairs that are not audits, which people may have picked": self.not_audits,
            "from periods in which too few audits have a label": self.sparse_periods,
            "on pairs that were imported and never judged": self.imported,
        }
        counts = "; ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
        return counts and f"Labels left out: {counts}."


class Leaderboard(BaseModel):
    """The models of one stream, by league and rating."""

    stream: str
    since: datetime | None = Field(description="When the oldest of the pairs was decided.")
    pairs: int
    labels: int
    left_out: int = Field(description="Further pairs, from periods that have no labelled audit to correct them.")
    unlabelled_audits: int = Field(description="Audits among the pairs that are taken to be like the labelled ones.")
    labels_left_out: LabelsLeftOut
    models: list[ModelRecord] = Field(description="League by league, best first. A tie is half a win.")
    head_to_head: list[HeadToHead]

    @property
    def leagues(self) -> int:
        """The number of leagues."""
        return max((record.league or 0 for record in self.models), default=0)
