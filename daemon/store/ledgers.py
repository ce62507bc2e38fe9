"""Counts of each stream's pairs and audits by day, over all replicas."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, func, select

from mc3d.daemon.store import samples
from mc3d.daemon.store.tables import decisions, pairs, sample
from mc3d.monitor.audits import DAY, DAYS_REMEMBERED, Ledger, day_of


@dataclass(frozen=True)
class StoredLedgers:
    """The counts, and the last pair and sample position that they include.

    Ids are committed in rising order, so any row with a higher one has not been counted.
    """

    by_stream: defaultdict[str, Ledger]
    last_pair: int
    last_position: int


def streams(connection: Connection) -> list[str]:
    """Return every stream that has decided a pair, whether or not the settings still have it.

    The query hops through the index from one name to the next. DISTINCT would read all of it.
    """
    names = select(func.min(decisions.c.stream).label("name")).cte(recursive=True)
    following = select(func.min(decisions.c.stream)).where(decisions.c.stream > names.c.name).scalar_subquery()
    names = names.union_all(select(following).where(names.c.name.is_not(None)))
    return list(connection.scalars(select(names.c.name).where(names.c.name.is_not(None))))


def audits_on(connection: Connection, names: Sequence[str], day: int) -> int:
    """Return how many audits these streams have drawn on a day."""
    within = (sample.c.arrived_at >= day * DAY) & (sample.c.arrived_at < (day + 1) * DAY)
    query = select(func.count()).where(sample.c.stream.in_(names), within, sample.c.kind != "import")
    return connection.scalar(query) or 0


def load(connection: Connection, now: float) -> StoredLedgers:
    """Count each stream's pairs on each recent day, and its audits today."""
    today, counts = day_of(now), defaultdict[str, Ledger](Ledger)
    for stream in streams(connection):
        audits, extras = samples.audits_since(connection, stream, today * DAY)
        by_day = {day: _decided_on(connection, stream, day) for day in range(today - DAYS_REMEMBERED, today + 1)}
        counts[stream] = Ledger(Counter(by_day), Counter({today: audits}), Counter({today: extras}))
    return _up_to_date(connection, counts)


def follow(connection: Connection, known: StoredLedgers) -> StoredLedgers:
    """Return `known` with the rows that were stored since added to it."""
    decided = select(_day(decisions.c.decided_at), decisions.c.stream, func.count())
    decided = decided.where(decisions.c.pair > known.last_pair).group_by("day", decisions.c.stream)
    extra = select(pairs.c.draw).where(pairs.c.seq == sample.c.pair).scalar_subquery() >= sample.c.base_rate
    drawn = select(_day(sample.c.arrived_at), sample.c.stream, func.count(), func.count().filter(extra))
    drawn = drawn.where(sample.c.position > known.last_position, sample.c.kind != "import")
    counts = deepcopy(known.by_stream)
    for day, stream, count in connection.execute(decided):
        counts[stream].pairs[int(day)] += count
    for day, stream, audits, extras in connection.execute(drawn.group_by("day", sample.c.stream)):
        counts[stream].audits[int(day)] += audits
        counts[stream].extras[int(day)] += extras
    return _up_to_date(connection, counts)


def _up_to_date(connection: Connection, counts: defaultdict[str, Ledger]) -> StoredLedgers:
    last = (connection.scalar(select(func.max(column))) or 0 for column in (pairs.c.seq, sample.c.position))
    return StoredLedgers(counts, *last)


def _decided_on(connection: Connection, stream: str, day: int) -> int:
    within = (decisions.c.decided_at >= day * DAY) & (decisions.c.decided_at < (day + 1) * DAY)
    return connection.scalar(select(func.count()).where(decisions.c.stream == stream, within)) or 0


def _day(moment: ColumnElement[float]) -> ColumnElement[float]:
    return func.floor(moment / DAY).label("day")
