"""Counts of a stream's pairs and audits by day, over all replicas."""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, func, select

from mc3d.daemon.store import samples
from mc3d.daemon.store.tables import decisions, pairs, sample
from mc3d.monitor.audits import DAY, DAYS_REMEMBERED, Ledger, day_of


@dataclass(frozen=True)
class StoredLedger:
    """The counts, and the last pair and sample position that they include.

    Ids are committed in rising order, so any row with a higher one has not been counted.
    """

    counts: Ledger
    last_pair: int
    last_position: int


def load(connection: Connection, stream: str, now: float) -> StoredLedger:
    """Count the stream's pairs on each recent day, and its audits today."""
    today = day_of(now)
    audits, extras = samples.audits_since(connection, stream, today * DAY)
    by_day = {day: _decided_on(connection, stream, day) for day in range(today - DAYS_REMEMBERED, today + 1)}
    return _up_to_date(connection, Ledger(Counter(by_day), Counter({today: audits}), Counter({today: extras})))


def follow(connection: Connection, stream: str, known: StoredLedger) -> StoredLedger:
    """Return `known` with the rows that were stored since added to it.

    The stream is tested in a FILTER. In a WHERE, the planner could choose the stream's index and read all of it.
    """
    decided = select(_day(decisions.c.decided_at), func.count().filter(decisions.c.stream == stream))
    audited = (sample.c.stream == stream) & (sample.c.kind != "import")
    extra = audited & (select(pairs.c.draw).where(pairs.c.seq == sample.c.pair).scalar_subquery() >= sample.c.base_rate)
    drawn = select(_day(sample.c.arrived_at), func.count().filter(audited), func.count().filter(extra))
    counts = deepcopy(known.counts)
    for day, count in connection.execute(decided.where(decisions.c.pair > known.last_pair).group_by("day")):
        counts.pairs[int(day)] += count
    for day, audits, extras in connection.execute(drawn.where(sample.c.position > known.last_position).group_by("day")):
        counts.audits[int(day)] += audits
        counts.extras[int(day)] += extras
    return _up_to_date(connection, counts)


def _up_to_date(connection: Connection, counts: Ledger) -> StoredLedger:
    last = (connection.scalar(select(func.max(column))) or 0 for column in (pairs.c.seq, sample.c.position))
    return StoredLedger(counts, *last)


def _decided_on(connection: Connection, stream: str, day: int) -> int:
    within = (decisions.c.decided_at >= day * DAY) & (decisions.c.decided_at < (day + 1) * DAY)
    return connection.scalar(select(func.count()).where(decisions.c.stream == stream, within)) or 0


def _day(moment: ColumnElement[float]) -> ColumnElement[float]:
    return func.floor(moment / DAY).label("day")
