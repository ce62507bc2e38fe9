"""Each showing of a pair to a reviewer. A ticket hides the id and the sides, and makes an answer safe to repeat."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, select

from mc3d.daemon.store import labels
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.tables import pairs, tasks, tickets

PREFIX = "ticket-"
State = Literal["out", "answered", "skipped", "undone"]


class Ticket(NamedTuple):
    id: str
    pair: int
    reviewer: str | None
    swapped: bool
    ruling: bool
    state: State
    label_id: int | None
    pair_id: str
    stream: str


def issue(
    connection: Connection, swapped: Mapping[int, bool], reviewer: str | None, now: float, *, ruling: bool = False
) -> dict[int, str]:
    ids = {seq: PREFIX + secrets.token_hex(12) for seq in swapped}
    common = {"reviewer": reviewer, "ruling": ruling, "state": "out", "changed_at": now}
    if rows := [{"id": ids[seq], "pair": seq, "swapped": own, **common} for seq, own in swapped.items()]:
        connection.execute(tickets.insert(), rows)
    return ids


def find(connection: Connection, ids: Sequence[str]) -> dict[str, Ticket]:
    query = select(*(tickets.c[name] for name in Ticket._fields[:-2]), pairs.c.id, pairs.c.stream).join(pairs)
    return {
        row[0]: Ticket._make(row)
        for chunk in in_chunks([own for own in ids if own.startswith(PREFIX)])
        for row in connection.execute(query.where(tickets.c.id.in_(chunk)))
    }


def mark(connection: Connection, ticket: str, state: State, now: float, label_id: int | None = None) -> None:
    own = tickets.update().where(tickets.c.id == ticket)
    connection.execute(own.values(state=state, changed_at=now, label_id=label_id))


def sides_seen(connection: Connection, seq: int) -> dict[int, bool]:
    """Whether the pair was swapped for each label that the desk took."""
    query = select(tickets.c.label_id, tickets.c.swapped).where(tickets.c.pair == seq, tickets.c.state == "answered")
    return {row.label_id: row.swapped for row in connection.execute(query)}


def skipped_by(reviewer: str, since: float) -> ColumnElement[bool]:
    """Of a task."""
    own = (tickets.c.pair == tasks.c.pair, tickets.c.reviewer == reviewer)
    return exists().where(*own, tickets.c.state == "skipped", tickets.c.changed_at > since)


def new_to(reviewer: str) -> ColumnElement[bool]:
    """Of a task."""
    return ~labels.labelled_by(reviewer, tasks.c.pair)
