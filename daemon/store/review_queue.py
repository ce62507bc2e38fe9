"""The review queue: one task for each pair that was sent to review.

Every search fixes the first columns of an index, so none reads the finished tasks. A task that has a `turn` belongs to
a comparison, and is dealt only in that order.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, func, select, true

from mc3d.daemon.records.review import Backlog
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.store import bulk
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.tables import tasks, texts

State = Literal["open", "disputed", "done", "expired"]
WAITING: tuple[State, ...] = ("open", "disputed")
EITHER = (True, False)


class NewTask(NamedTuple):
    """A row of the table `tasks`, without a lease."""

    pair: int
    state: State
    stream: str
    readable: bool
    audit: bool
    started: bool
    since: float
    reviewers: int


class Lane(NamedTuple):
    """One part of the queue: the tasks that share these first four columns of the index."""

    state: State
    stream: str
    readable: bool
    audit: bool

    def holds(self) -> list[ColumnElement[bool]]:
        """Return the SQL conditions that a task is in this lane."""
        return [tasks.c[name] == value for name, value in self._asdict().items()]


ADD = bulk.Insert(tasks, *NewTask._fields)


def add(connection: Connection, new: Sequence[NewTask]) -> None:
    """Put tasks in the queue."""
    ADD(connection, new)


def move(connection: Connection, states: Mapping[int, State], now: float) -> None:
    """Set each pair's task to its new state, and mark it as started.

    A task that becomes disputed starts to wait afresh, so it gets a whole period before it expires.
    """
    for state in set(states.values()):
        seqs = [seq for seq, new_state in states.items() if new_state == state]
        changes: dict[str, object] = {"state": state, "started": True}
        if state == "disputed":
            changes["since"] = now
        connection.execute(tasks.update().where(tasks.c.pair.in_(seqs)).values(changes))


def hide(connection: Connection, seqs: Sequence[int], *conditions: ColumnElement[bool]) -> None:
    """Keep these pairs' tasks from the review desk.

    They stay in the queue, because another tool may still have their text.
    """
    for chunk in in_chunks(seqs):
        connection.execute(tasks.update().where(tasks.c.pair.in_(chunk), *conditions).values(readable=False))


def hide_without_text(connection: Connection, seqs: Sequence[int]) -> None:
    """Keep from the review desk those of these pairs whose text is not stored."""
    hide(connection, seqs, ~exists().where(texts.c.pair == tasks.c.pair))


def unleased(now: float) -> ColumnElement[bool]:
    """Return the SQL condition that no reviewer holds a task."""
    return tasks.c.leased_until.is_(None) | (tasks.c.leased_until <= now)


def readable() -> ColumnElement[bool]:
    """Return the SQL condition that the desk can show a task."""
    return tasks.c.readable == true()


def next_in(connection: Connection, lane: Lane, count: int, *conditions: ColumnElement[bool]) -> list[int]:
    """Return up to `count` pairs of a lane, in the order in which to review them.

    Tasks that were begun or skipped come first, or a backlog would bury the hard pairs. Audits go newest first, because
    they tell of today's traffic. Other tasks go oldest first, because someone waits for them.
    """
    order = [column.desc() if lane.audit else column for column in (tasks.c.since, tasks.c.pair)]
    query = select(tasks.c.pair).where(*lane.holds(), tasks.c.turn.is_(None), *conditions).order_by(*order)
    seqs: list[int] = []
    for started in EITHER:
        if len(seqs) < count:
            seqs += connection.scalars(query.where(tasks.c.started == started).limit(count - len(seqs)))
    return seqs


def next_compared(
    connection: Connection, streams: Collection[str], count: int, *conditions: ColumnElement[bool]
) -> list[int]:
    """Return up to `count` pairs that the comparisons in these streams wait for, in their order."""
    in_order = select(tasks.c.pair).order_by(tasks.c.turn, tasks.c.pair).limit(count)
    waiting = (tasks.c.state == "open", tasks.c.turn.is_not(None), tasks.c.stream.in_(streams))
    return list(connection.scalars(in_order.where(*waiting, *conditions)))


def oldest_in(connection: Connection, lanes: Sequence[Lane], *conditions: ColumnElement[bool]) -> int | None:
    """Return the pair that has waited longest in any of the lanes."""
    query = select(tasks.c.since, tasks.c.pair).order_by(tasks.c.since, tasks.c.pair).limit(1)
    firsts = [
        (row.since, row.pair)
        for lane in lanes
        for started in EITHER
        for row in connection.execute(query.where(*lane.holds(), tasks.c.started == started, *conditions))
    ]
    return min(firsts)[1] if firsts else None


def is_in(connection: Connection, seq: int, lanes: Sequence[Lane], *conditions: ColumnElement[bool]) -> bool:
    """Return whether a pair's task is in one of the lanes, and meets the conditions."""
    query = select(*(tasks.c[name] for name in Lane._fields)).where(tasks.c.pair == seq, *conditions)
    return any(tuple(row) in lanes for row in connection.execute(query))


def other_than(seqs: Collection[int]) -> ColumnElement[bool]:
    """Return the SQL condition that a task is for none of these pairs."""
    return tasks.c.pair.not_in(seqs)


def count_in(connection: Connection, lane: Lane, most: int, *conditions: ColumnElement[bool], started: bool) -> int:
    """Count the lane's tasks that are started, or those that are not, stopping at `most`."""
    rows = select(tasks.c.pair).where(*lane.holds(), tasks.c.started == started, *conditions).limit(most)
    return connection.scalar(select(func.count()).select_from(rows.subquery())) or 0


def lease(connection: Connection, seq: int, ticket: str, until: float, now: float) -> None:
    """Reserve a task for a ticket, unless the task is no longer open, or another ticket holds it."""
    free = tasks.update().where(tasks.c.pair == seq, tasks.c.state == "open", unleased(now))
    connection.execute(free.values(lease=ticket, leased_until=until, started=True))


def renew(connection: Connection, seq: int, ticket: str, until: float) -> bool:
    """Extend a ticket's lease, and return whether it still has the task.

    A lease that has lapsed is renewed too, unless another ticket has had the pair since.
    """
    still_held = (tasks.c.pair == seq, tasks.c.lease == ticket, tasks.c.state == "open", tasks.c.readable)
    return bool(connection.execute(tasks.update().where(*still_held).values(leased_until=until)).rowcount)


def release(connection: Connection, seq: int, ticket: str) -> None:
    """End a ticket's lease, if it still has the task."""
    update = tasks.update().where(tasks.c.pair == seq, tasks.c.lease == ticket)
    connection.execute(update.values(lease=None, leased_until=None))


def waiting_among(connection: Connection, seqs: Sequence[int]) -> set[int]:
    """Return those of these pairs that wait for review."""
    query = select(tasks.c.pair, tasks.c.state)
    rows = (row for chunk in in_chunks(seqs) for row in connection.execute(query.where(tasks.c.pair.in_(chunk))))
    return {row.pair for row in rows if row.state in WAITING}


def started_audits(connection: Connection, stream: str) -> list[int]:
    """Return the stream's audits that wait for review, although someone has been shown them or has labelled them."""
    lane = (tasks.c.state == "open", tasks.c.stream == stream, tasks.c.readable.in_(EITHER), tasks.c.audit == true())
    return list(connection.scalars(select(tasks.c.pair).where(*lane, tasks.c.started == true())))


def older_than(connection: Connection, lane: Lane, moment: float, count: int) -> list[int]:
    """Return up to `count` pairs of a lane that have waited since before `moment`."""
    query = select(tasks.c.pair).where(*lane.holds(), tasks.c.started.in_(EITHER), tasks.c.since < moment)
    return list(connection.scalars(query.limit(count)))


def streams_with(connection: Connection, state: State) -> list[str]:
    """Return the streams that have a task in this state.

    Each query finds the next name in the index, where DISTINCT would read every task.
    """
    first_name = select(func.min(tasks.c.stream)).where(tasks.c.state == state)
    names, name = [], ""
    while name := connection.scalar(first_name.where(tasks.c.stream > name)):
        names.append(name)
    return names


def backlogs(connection: Connection) -> defaultdict[str, Backlog]:
    """Count the tasks that wait in each stream."""
    keys = [tasks.c[name] for name in Lane._fields]
    query = select(*keys, func.count(), func.count(tasks.c.turn), func.min(tasks.c.since))
    query = query.where(tasks.c.state.in_(WAITING)).group_by(*keys)
    by_stream = defaultdict[str, Backlog](Backlog)
    for state, stream, has_text, audit, count, compared, since in map(list, connection.execute(query)):
        backlog = by_stream[stream]
        if state == "disputed":
            backlog.disputes += count
        elif audit:
            backlog.audits += count
        else:
            backlog.deferred += count - compared
            backlog.compared += compared
        if not has_text:
            backlog.without_text += count
        oldest_at = utc_datetime(since)
        backlog.oldest_at = min(backlog.oldest_at or oldest_at, oldest_at)
    return by_stream
