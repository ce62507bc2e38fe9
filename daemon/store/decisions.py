"""Decisions, which never change once they are served."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from mc3d.crc import Verdict
from mc3d.daemon.records.results import Decision
from mc3d.daemon.store.database import in_chunks
from mc3d.daemon.store.tables import decisions, pairs


class Served(NamedTuple):
    verdict: Verdict
    scores: dict[str, float | None]


def add(connection: Connection, by_pair: Mapping[int, Decision], now: float) -> None:
    rows = [
        {
            "pair": seq,
            "stream": decision.stream,
            "decided_at": now,
            "calibration": decision.calibration_id,
            "verdict": decision.verdict,
            "panel_verdict": decision.verdict,
            "reason": decision.reason,
            "audit": decision.audit,
            "margin": decision.margin,
            "scores": decision.scores,
        }
        for seq, decision in by_pair.items()
    ]
    if rows:
        connection.execute(decisions.insert(), rows)


def find(connection: Connection, seqs: Sequence[int]) -> dict[str, Decision]:
    query = select(pairs.c.id, decisions).join_from(decisions, pairs)
    return {
        row.id: Decision(
            id=row.id,
            stream=row.stream,
            verdict=row.verdict,
            reason=row.reason,
            audit=row.audit,
            needs_label=row.audit or row.verdict == "defer",
            margin=row.margin,
            scores=row.scores,
            calibration_id=row.calibration,
        )
        for chunk in in_chunks(seqs)
        for row in connection.execute(query.where(decisions.c.pair.in_(chunk)))
    }


def newest(connection: Connection, stream: str, count: int) -> list[Served]:
    query = select(decisions.c.verdict, decisions.c.scores).where(decisions.c.stream == stream)
    rows = connection.execute(query.order_by(decisions.c.decided_at.desc(), decisions.c.pair.desc()).limit(count))
    return [Served(*row) for row in rows]
