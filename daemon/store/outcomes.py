"""Final outcomes, as a log. Writers take turns, so ids commit in their order and a cursor can rest on them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, func, select

from mc3d.crc import Label, Verdict
from mc3d.daemon.records.outcomes import FinalOutcome, OutcomeSource
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.store import bulk
from mc3d.daemon.store.tables import final_outcomes, pairs


class OutcomeRow(NamedTuple):
    source: OutcomeSource
    verdict: Label | None = None
    both_bad: bool = False


PENDING, UNRESOLVED = OutcomeRow("pending"), OutcomeRow("unresolved")
BY_THE_PANEL = {"A": OutcomeRow("panel", "A"), "B": OutcomeRow("panel", "B")}
ADD = bulk.Insert(final_outcomes, "pair", "at", *OutcomeRow._fields)
NAMED = select(final_outcomes, pairs.c.id.label("pair_id"), pairs.c.stream).join_from(final_outcomes, pairs)


def without_people(verdict: Verdict, *, queued: bool) -> OutcomeRow:
    return BY_THE_PANEL.get(verdict) or (PENDING if queued else UNRESOLVED)


def add(connection: Connection, by_pair: Mapping[int, OutcomeRow], now: float) -> None:
    ADD(connection, [(seq, now, *final) for seq, final in by_pair.items()])


def newest(connection: Connection, seqs: Sequence[int]) -> dict[int, OutcomeRow]:
    rows = connection.execute(
        select(final_outcomes).where(final_outcomes.c.pair.in_(seqs)).order_by(final_outcomes.c.id)
    )
    return {row.pair: OutcomeRow(row.source, row.verdict, row.both_bad) for row in rows}


def of_pair(connection: Connection, seq: int) -> FinalOutcome | None:
    row = connection.execute(
        NAMED.where(final_outcomes.c.pair == seq).order_by(final_outcomes.c.id.desc()).limit(1)
    ).first()
    return _outcome(row) if row else None


def last_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(final_outcomes.c.id))) or 0


def after(connection: Connection, cursor: int, stream: str | None, limit: int) -> list[tuple[int, FinalOutcome]]:
    """Each with its pair's number."""
    query = NAMED.where(final_outcomes.c.id > cursor, *([pairs.c.stream == stream] if stream else []))
    return [(row.pair, _outcome(row)) for row in connection.execute(query.order_by(final_outcomes.c.id).limit(limit))]


def _outcome(row: Row[*tuple[Any, ...]]) -> FinalOutcome:
    return FinalOutcome(
        id=row.pair_id,
        stream=row.stream,
        source=row.source,
        verdict=row.verdict,
        both_bad=row.both_bad,
        at=utc_datetime(row.at),
        cursor=row.id,
    )
