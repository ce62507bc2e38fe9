"""The review queue. Every query fixes the first columns of its index, so none reads the finished tasks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, func, select

from mc3d.daemon.records.review import Backlog
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.store import bulk
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.tables import tasks, texts

State = Literal["open", "disputed", "done", "expired"]
WAITING: tuple[State, ...] = ("open", "disputed")
EITHER = (True, False)


class NewTask(NamedTuple):
    pair: int
    state: State
    stream: str
    readable: bool
    audit: bool
    started: bool
    since: float
    reviewers: int


class Lane(NamedTuple):
    state: State
    stream: str
    readable: bool
    audit: bool

    def holds(self) -> list[ColumnElement[bool]]:
        return [tasks.c[name] == value for name, value in self._asdict().items()]


ADD = bulk.Insert(tasks, *NewTask._fields)


def add(connection: Connection, new: Sequence[NewTask]) -> None:
    ADD(connection, new)


def move(connection: Connection, states: Mapping[int, State], now: float) -> None:
    """A new dispute gets a whole period to wait in."""
    for state in set(states.values()):
        seqs = [seq for seq, own in states.items() if own == state]
        changes = {"state": state, "started": True} | ({"since": now} if state == "disputed" else {})
        connection.execute(tasks.update().where(tasks.c.pair.in_(seqs)).values(changes))


def hide(connection: Connection, seqs: Sequence[int], *conditions: ColumnElement[bool]) -> None:
    """From the desk. Another tool may still have their text."""
    for chunk in in_chunks(seqs):
        connection.execute(tasks.update().where(tasks.c.pair.in_(chunk), *conditions).values(readable=False))


def hide_without_text(connection: Connection, seqs: Sequence[int]) -> None:
    hide(connection, seqs, ~exists().where(texts.c.pair == tasks.c.pair))


def unleased(now: float) -> ColumnElement[bool]:
    return tasks.c.leased_until.is_(None) | (tasks.c.leased_until <= now)


def next_in(connection: Connection, lane: Lane, count: int, *conditions: ColumnElement[bool]) -> list[int]:
    """What was begun or skipped comes first, or a backlog would bury the hard pairs.

    Then the newest audits, which tell of today's traffic; and the oldest deferrals, for which someone waits.
    """
    order = [column.desc() if lane.audit else column for column in (tasks.c.since, tasks.c.pair)]
    query, found = select(tasks.c.pair).where(*lane.holds(), *conditions).order_by(*order), list[int]()
    for started in EITHER:
        if len(found) < count:
            found += connection.scalars(query.where(tasks.c.started == started).limit(count - len(found)))
    return found


def count_in(connection: Connection, lane: Lane, most: int, *conditions: ColumnElement[bool], started: bool) -> int:
    rows = select(tasks.c.pair).where(*lane.holds(), tasks.c.started == started, *conditions).limit(most)
    return connection.scalar(select(func.count()).select_from(rows.subquery())) or 0


def lease(connection: Connection, seq: int, ticket: str, until: float, now: float) -> bool:
    """False if it waits no longer, or is another ticket's."""
    free = tasks.update().where(tasks.c.pair == seq, tasks.c.state.in_(WAITING), unleased(now))
    return bool(connection.execute(free.values(lease=ticket, leased_until=until, started=True)).rowcount)


def renew(connection: Connection, seq: int, ticket: str, state: State, until: float) -> bool:
    """Also after it has lapsed, unless another ticket has had the pair since."""
    own = (tasks.c.pair == seq, tasks.c.lease == ticket, tasks.c.state == state, tasks.c.readable)
    return bool(connection.execute(tasks.update().where(*own).values(leased_until=until)).rowcount)


def release(connection: Connection, seq: int, ticket: str) -> None:
    own = tasks.update().where(tasks.c.pair == seq, tasks.c.lease == ticket)
    connection.execute(own.values(lease=None, leased_until=None))


def waiting_among(connection: Connection, seqs: Sequence[int]) -> set[int]:
    query = select(tasks.c.pair, tasks.c.state)
    rows = (row for chunk in in_chunks(seqs) for row in connection.execute(query.where(tasks.c.pair.in_(chunk))))
    return {row.pair for row in rows if row.state in WAITING}


def older_than(connection: Connection, lane: Lane, moment: float, count: int) -> list[int]:
    query = select(tasks.c.pair).where(*lane.holds(), tasks.c.started.in_(EITHER), tasks.c.since < moment)
    return list(connection.scalars(query.limit(count)))


def streams_with(connection: Connection, state: State) -> list[str]:
    """It hops from one to the next in the index."""
    found, first, name = [], select(func.min(tasks.c.stream)).where(tasks.c.state == state), ""
    while name := connection.scalar(first.where(tasks.c.stream > name)):
        found.append(name)
    return found


def backlogs(connection: Connection) -> defaultdict[str, Backlog]:
    keys, found = [tasks.c[name] for name in Lane._fields], defaultdict[str, Backlog](Backlog)
    query = select(*keys, func.count(), func.min(tasks.c.since)).where(tasks.c.state.in_(WAITING)).group_by(*keys)
    for *lane, count, since in map(list, connection.execute(query)):
        state, stream, readable, audit = lane
        own, kind = found[stream], "disputes" if state == "disputed" else "audits" if audit else "deferred"
        setattr(own, kind, getattr(own, kind) + count)
        own.without_text += 0 if readable else count
        own.oldest_at = min(own.oldest_at or utc_datetime(since), utc_datetime(since))
    return found
