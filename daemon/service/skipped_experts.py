"""Asking only the experts that can still change a verdict, cheapest first."""

import asyncio
import math
from collections.abc import Sequence

from mc3d.crc import Rule
from mc3d.crc.margins import MAJORITY
from mc3d.daemon.records.pairs import Arrival, by_stream
from mc3d.daemon.service.runtime import Snapshot
from mc3d.daemon.verdicts import ExpertResults, are_settled
from mc3d.judges.expert import Pair
from mc3d.judges.panel import Panel


async def score_as_needed(snapshot: Snapshot, arrivals: Sequence[Arrival]) -> list[ExpertResults]:
    """An expert that was skipped has no outcome. A pair in the random sample is scored in full."""
    panel = snapshot.panel
    parts: list[tuple[Rule | None, list[Arrival]]] = []
    for stream, own in by_stream(arrivals).items():
        calibration = snapshot.streams[stream].calibration
        parts.append((None, [arrival for arrival in own if arrival.sample]))
        parts.append((calibration.rule if calibration else None, [arrival for arrival in own if not arrival.sample]))
    found = await asyncio.gather(
        *(score_in_stages(panel, rule, {new.id: new.pair.for_experts() for new in own}) for rule, own in parts if own)
    )
    outcomes = {pair_id: row for part in found for pair_id, row in part.items()}
    return [outcomes[arrival.id] for arrival in arrivals]


async def score_in_stages(panel: Panel, rule: Rule | None, pairs: dict[str, Pair]) -> dict[str, ExpertResults]:
    first, *later = _stages(panel, rule)
    rows = dict(zip(pairs, await panel.score(list(pairs.values()), first), strict=True))
    ids = list(pairs)
    for names in later:
        assert rule
        settled = are_settled(rule, ids, [rows[pair_id] for pair_id in ids])
        if not (ids := [pair_id for pair_id, done in zip(ids, settled, strict=True) if not done]):
            break
        for pair_id, more in zip(ids, await panel.score([pairs[pair_id] for pair_id in ids], names), strict=True):
            rows[pair_id].update(more)
    return {pair_id: {name: row[name] for name in panel.names if name in row} for pair_id, row in rows.items()}


def _stages(panel: Panel, rule: Rule | None) -> list[Sequence[str]]:
    """First the fewest experts that can settle a pair, all at once, with any that cost nothing. Then one at a time."""
    later = panel.by_cost()
    if rule is None or math.isinf(rule.t):
        later = []
    elif rule.strategy in MAJORITY:
        free = len(panel.names) - len(later)
        later = later[max(len(panel.names) // 2 + 1 - free, 0) :]
    else:
        later = [name for name in later if rule.weights.get(name) == 0]
    first = [name for name in panel.names if name not in later]
    return [first, *([name] for name in later)] if first else [panel.names]
