"""The result of comparing a candidate model with a baseline."""

from pydantic import BaseModel, Field, computed_field

from mc3d.crc.gate import Finding


class Result(BaseModel):
    """What people's labels show on some pairs."""

    decision: Finding
    win_rate: float | None = Field(description="The candidate's. Null while labels are few, or gaps are many.")
    lower: float
    upper: float
    pairs: int
    conversations: int
    labels_used: int
    identical: int = Field(description="Pairs with the same two replies, which count as ties with no label.")
    gaps: int = Field(description="Pairs with no label among those used. Each counts against the decision tested.")
    labels_out_of_turn: int = Field(description="Labels that cannot count until the pairs before them have theirs.")
    panel_helped: bool = Field(description="Whether the panel's scores narrowed the interval.")


class Comparison(Result):
    """The answer of a release gate. Its decision is `worse` if that of any of its `parts` is."""

    baseline: str
    candidate: str
    tolerance: float
    by: str | None
    parts: dict[str, Result] = Field(description="By each value of `by`. Their intervals allow for their number.")
    more_labels: int | None = Field(description="Roughly how many more a decision needs. Null once there is one.")
    unlabelled: int = Field(description="The pairs that people could still label.")
    awaiting_reviewers: int = Field(
        description="Pairs whose labels cannot count until more reviewers have given theirs."
    )
    disputed: int = Field(description="Pairs whose labels cannot count until someone rules on them.")
    lacking_a_reply: int = Field(description="Pairs to which only one of the models replied. They stay gaps.")
    without_text: int = Field(description="Pairs that wait for review, but that the desk cannot show.")
    other_pairs: int = Field(description="Pairs of other models, which are left out.")
    in_review: bool = Field(description="Whether a daemon is dealing the unlabelled pairs to reviewers.")
    next_ids: list[str] = Field(description="The first few pairs to label, in order.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        """Whether the candidate is shown to be better, or no worse than the tolerance."""
        return self.decision in ("better", "no_worse")

    def __bool__(self) -> bool:
        return self.passed  # Or `assert client.compare(...)` would let every release through.
