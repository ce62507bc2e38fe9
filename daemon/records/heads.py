"""A taught head, as a calibration names it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from mc3d.crc.heads import Featured, FeatureRows
from mc3d.crc.lessons import Proposal, Voters
from mc3d.crc.terms import Terms
from mc3d.daemon.records.times import utc_datetime
from mc3d.judges.expert import ExpertResult, Features, Score, fingerprint_of


class HeadRecord(BaseModel):
    """The head that gives a calibration's learned expert its scores."""

    id: int | None = Field(default=None, description="Null for one that was taught on a file.")
    expert: str
    fingerprint: str = Field(description="Stands for the expert with this head, as the expert's own does without.")
    taught_at: datetime
    since: datetime = Field(description="When it last came into use.")
    labels: int = Field(description="The labels that taught it.")
    acceptance: float = Field(description="The share of its first calibration's labels that were accepted with it.")
    acceptance_without: float = Field(description="The same for the panel without a head, calibrated on those labels.")
    coefficients: list[float] | None = Field(
        default=None, repr=False, description="Only in a file that `mc3d calibrate` wrote."
    )

    @classmethod
    def of(
        cls, proposal: Proposal, calibrating: Featured, terms: Terms, fingerprints: Mapping[str, str], now: float
    ) -> Self:
        """Return the record of a head that was taught `now`, with what it gains on the labels that calibrate it."""
        taught, untaught = proposal.voters, replace(proposal.voters, head=None)
        assert taught.head
        assert taught.learner
        return cls(
            expert=taught.learner,
            fingerprint=head_fingerprint(fingerprints[taught.learner], taught.head.coefficients.tolist()),
            taught_at=utc_datetime(now),
            since=utc_datetime(now),
            labels=len(proposal.keys),
            acceptance=taught.acceptance(taught.fit(calibrating, terms), calibrating),
            acceptance_without=untaught.acceptance(untaught.fit(calibrating, terms), calibrating),
        )

    @property
    def gain(self) -> float:
        """How much more of the traffic was accepted with the head than without, when it was taught."""
        return self.acceptance - self.acceptance_without


def head_fingerprint(expert_fingerprint: str, coefficients: Sequence[float]) -> str:
    """Return the fingerprint of a learned expert with a head."""
    return fingerprint_of({"expert": expert_fingerprint, "coefficients": coefficients})


def vector_of(difference: bytes) -> FeatureRows:
    """Return the features that a learned expert has packed."""
    return np.frombuffer(difference, "<f4")


def feature_rows(differences: Sequence[bytes | None]) -> FeatureRows:
    """Return a row of features for each pair. The row is NaN for a pair that has none."""
    vectors = {row: vector_of(difference) for row, difference in enumerate(differences) if difference is not None}
    width = max(map(len, vectors.values()), default=1)
    features = np.full((len(differences), width), np.nan, np.float32)
    for row, vector in vectors.items():
        features[row] = vector
    return features


def as_voters_see(results: Mapping[str, ExpertResult], voters: Voters) -> Mapping[str, ExpertResult]:
    """Return a pair's results with the learned expert's scored by its head, or left out if it has no say yet."""
    if not voters.learner or voters.learner not in results:
        return results
    if voters.learner not in voters.names:
        return {name: result for name, result in results.items() if name != voters.learner}
    read = results[voters.learner]
    if not (voters.head and isinstance(read, Features)):
        return results
    logit = float(voters.head.scores(vector_of(read.difference)))
    return {**results, voters.learner: Score(logit, logit, shortened=read.shortened)}
