"""`skip_experts`: asking the cheapest experts first, and the others only while they can still change a verdict."""

import asyncio
import math
from collections.abc import Sequence

from mc3d.crc import Rule
from mc3d.crc.margins import MAJORITY
from mc3d.daemon.records.pairs import Arrival, by_stream
from mc3d.daemon.service.pacing import paced
from mc3d.daemon.service.snapshot import Snapshot
from mc3d.daemon.verdicts import ExpertResults, are_settled
from mc3d.judges.expert import Pair
from mc3d.judges.panel import Panel


async def score_as_needed(snapshot: Snapshot, arrivals: Sequence[Arrival]) -> list[ExpertResults]:
    """Return the experts' results for each pair, without those of skipped experts. An audit is scored by all."""
    parts: list[tuple[Rule | None, dict[str, Pair]]] = []
    keep_thoughts = snapshot.settings.keep_thoughts
    shown = {arrival.id: arrival.pair.for_experts(keep_thoughts=keep_thoughts) async for arrival in paced(arrivals)}
    for stream, batch in by_stream(arrivals).items():
        calibration = snapshot.streams[stream].calibration
        audits = {arrival.id: shown[arrival.id] for arrival in batch if arrival.sample}
        others = {arrival.id: shown[arrival.id] for arrival in batch if not arrival.sample}
        parts += [(None, audits), (calibration.rule if calibration else None, others)]
    scored = await asyncio.gather(*(score_in_stages(snapshot.panel, rule, pairs) for rule, pairs in parts if pairs))
    results = {pair_id: row for part in scored for pair_id, row in part.items()}
    return [results[arrival.id] for arrival in arrivals]


async def score_in_stages(panel: Panel, rule: Rule | None, pairs: dict[str, Pair]) -> dict[str, ExpertResults]:
    """Score each pair until the rule's verdict on it is settled. With no rule, ask every expert."""
    first_stage, *later_stages = _stages(panel, rule)
    results = dict(zip(pairs, await panel.score(list(pairs.values()), first_stage), strict=True))
    unsettled = list(pairs)
    for experts in later_stages:
        assert rule
        settled = are_settled(rule, unsettled, [results[pair_id] for pair_id in unsettled])
        unsettled = [pair_id for pair_id, is_settled in zip(unsettled, settled, strict=True) if not is_settled]
        if not unsettled:
            break
        rows = await panel.score([pairs[pair_id] for pair_id in unsettled], experts)
        for pair_id, row in zip(unsettled, rows, strict=True):
            results[pair_id].update(row)
    return {pair_id: {name: row[name] for name in panel.names if name in row} for pair_id, row in results.items()}


def _stages(panel: Panel, rule: Rule | None) -> list[Sequence[str]]:
    """Return which experts to ask in each stage.

    The first has those that cost nothing, and the fewest others that can settle a pair. The rest follow one at a time.
    """
    # A learned expert that has no say yet is never skipped, since it is to learn from the pair.
    costly = [name for name in panel.by_cost() if rule and name in rule.experts]
    if rule is None or math.isinf(rule.t):
        later = []
    elif rule.strategy in MAJORITY:
        majority, free = len(rule.experts) // 2 + 1, len(rule.experts) - len(costly)
        later = costly[max(majority - free, 0) :]
    else:
        later = [name for name in costly if rule.weights.get(name) == 0]
    first = [name for name in panel.names if name not in later]
    return [first, *([name] for name in later)] if first else [panel.names]
