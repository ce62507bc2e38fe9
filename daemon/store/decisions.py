"""Decisions, which never change once they are served."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from mc3d.crc import Verdict
from mc3d.daemon.records.decisions import Decision
from mc3d.daemon.store import bulk
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.tables import decisions, pairs

SKIPPED = "skipped"
"""The stored score of an expert that was not asked. An expert that abstained has null."""
ADD = bulk.Insert(
    decisions,
    "pair",
    "stream",
    "decided_at",
    "panel",
    "calibration",
    "verdict",
    "panel_verdict",
    "state",
    "reason",
    "audit",
    "margin",
    "scores",
    "shortened",
)
BY_PAIR = select(decisions).where(decisions.c.pair.in_(bindparam("seqs")))


class RecentDecision(NamedTuple):
    """The parts of a decision that the monitor reads to watch recent traffic."""

    verdict: Verdict
    scores: dict[str, float | None]
    group: str
    arrived_at: float
    panel: str
    seq: int
    id: str
    reason: str
    calibration: int | None
    skipped: list[str]


class Tally(NamedTuple):
    """The number of decisions with one calibration and one reason."""

    calibration: int | None
    reason: str
    pairs: int
    beyond_audit: int
    """How many of the pairs had no chance of being audited."""


def add(
    connection: Connection,
    by_pair: Mapping[int, Decision],
    panel_verdicts: Mapping[str, Verdict],
    panel: str,
    now: float,
) -> None:
    """Store each pair's decision, with the panel's fingerprint and its verdict before any override."""
    rows = [
        (
            seq,
            decision.stream,
            now,
            panel,
            decision.calibration_id,
            decision.verdict,
            panel_verdicts[decision.id],
            decision.state,
            decision.reason,
            decision.audit,
            decision.margin,
            decision.scores | dict.fromkeys(decision.skipped, SKIPPED) if decision.skipped else decision.scores,
            decision.shortened,
        )
        for seq, decision in by_pair.items()
    ]
    ADD(connection, rows)


def find(connection: Connection, seqs: Mapping[str, int]) -> dict[str, Decision]:
    """Return the decisions of these pairs, given each id's number, by id. A pair that has none is left out."""
    ids = {seq: pair_id for pair_id, seq in seqs.items()}
    return {
        ids[row.pair]: Decision(
            id=ids[row.pair],
            stream=row.stream,
            verdict=row.verdict,
            reason=row.reason,
            audit=row.audit,
            needs_label=row.audit or row.verdict == "defer",
            margin=row.margin,
            scores=_served_scores(row.scores),
            skipped=_skipped_experts(row.scores),
            shortened=row.shortened,
            calibration_id=row.calibration,
            state=row.state,
        )
        for chunk in in_chunks(list(ids))
        for row in connection.execute(BY_PAIR, {"seqs": chunk})
    }


def panel_verdict(connection: Connection, seq: int) -> Verdict:
    """Return the panel's verdict on a decided pair, even if the pair was served as deferred."""
    verdict: Verdict = connection.execute(select(decisions.c.panel_verdict).where(decisions.c.pair == seq)).scalar_one()
    return verdict


def newest(connection: Connection, stream: str, count: int) -> list[RecentDecision]:
    """Return the stream's last `count` decisions, oldest first."""
    columns = (decisions.c.verdict, decisions.c.scores, pairs.c.group_id, pairs.c.arrived_at, decisions.c.panel)
    query = select(*columns, pairs.c.seq, pairs.c.id, decisions.c.reason, decisions.c.calibration)
    query = query.join_from(decisions, pairs).where(decisions.c.stream == stream)
    rows = connection.execute(query.order_by(decisions.c.decided_at.desc(), decisions.c.pair.desc()).limit(count))
    newest_first = [
        RecentDecision._make((verdict, _served_scores(scores), *rest, _skipped_experts(scores)))
        for verdict, scores, *rest in rows
    ]
    return newest_first[::-1]


def tallies(connection: Connection, stream: str, start: float, end: float) -> list[Tally]:
    """Count the stream's decisions from `start` up to `end`, by calibration and reason."""
    within = (decisions.c.stream == stream) & (decisions.c.decided_at >= start) & (decisions.c.decided_at < end)
    keys = (decisions.c.calibration, decisions.c.reason)
    query = select(*keys, func.count(), func.count().filter(pairs.c.audit_probability == 0)).join_from(decisions, pairs)
    return [Tally(*row) for row in connection.execute(query.where(within).group_by(*keys))]


def last_before(connection: Connection, stream: str, moment: float) -> float | None:
    """Return the time of the stream's last decision before `moment`, or None."""
    query = select(func.max(decisions.c.decided_at)).where(
        decisions.c.stream == stream, decisions.c.decided_at < moment
    )
    decided_at: float | None = connection.scalar(query)
    return decided_at


def _served_scores(stored: Mapping[str, Any]) -> dict[str, float | None]:
    return {name: None if score == SKIPPED else score for name, score in stored.items()}


def _skipped_experts(stored: Mapping[str, Any]) -> list[str]:
    return [name for name, score in stored.items() if score == SKIPPED]
