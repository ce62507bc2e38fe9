"""What the service hands to the store."""

from collections.abc import Iterable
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
    base_rate: float | None = None
    """For an audit outside a cold start, the rate before any boost."""
    sample: SampleKind | None = None
    """Why the pair is in the random sample, if it is."""


ScoresByFingerprint = dict[str, Outcome]


def by_stream(arrivals: Iterable[Arrival]) -> dict[str, list[Arrival]]:
    found: dict[str, list[Arrival]] = {}
    for arrival in arrivals:
        found.setdefault(arrival.pair.stream_name, []).append(arrival)
    return found
