"""What the service hands to the store."""

from dataclasses import dataclass
from typing import Literal

from mc3d.daemon.records.pairs import Pair
from mc3d.judges.expert import Outcome

SampleKind = Literal["audit", "cold_start", "import"]


@dataclass(slots=True)
class Arrival:
    id: str
    pair: Pair
    group: str
    content_hash: str
    arrived_at: float
    draw: float
    audit_probability: float = 0.0
    sample: SampleKind | None = None
    """Why the pair is in the random sample, if it is."""


ScoresByFingerprint = dict[str, Outcome]
