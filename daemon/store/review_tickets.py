"""Review tickets: one for each time that a pair is shown to a reviewer.

A ticket hides the pair's id and which reply is A, and makes an answer safe to send twice.
"""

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
    """A stored ticket, with its pair's id and stream."""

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
    """Create a ticket for each pair, and return their ids. `swapped` says whether each shows reply B first."""
    ids = {seq: PREFIX + secrets.token_hex(12) for seq in swapped}
    common = {"reviewer": reviewer, "ruling": ruling, "state": "out", "changed_at": now}
    if rows := [{"id": ids[seq], "pair": seq, "swapped": is_swapped, **common} for seq, is_swapped in swapped.items()]:
        connection.execute(tickets.insert(), rows)
    return ids


def find(connection: Connection, ids: Sequence[str]) -> dict[str, Ticket]:
    """Return the tickets that have these ids, by id."""
    query = select(*(tickets.c[name] for name in Ticket._fields[:-2]), pairs.c.id, pairs.c.stream).join(pairs)
    return {
        row[0]: Ticket._make(row)
        for chunk in in_chunks([ticket_id for ticket_id in ids if ticket_id.startswith(PREFIX)])
        for row in connection.execute(query.where(tickets.c.id.in_(chunk)))
    }


def mark(connection: Connection, ticket: str, state: State, now: float, label_id: int | None = None) -> None:
    """Set a ticket's state, and the label that answered it."""
    update = tickets.update().where(tickets.c.id == ticket)
    connection.execute(update.values(state=state, changed_at=now, label_id=label_id))


def swapped_by_label(connection: Connection, seq: int) -> dict[int, bool]:
    """Return, by label id, whether the pair's replies were swapped on the ticket that the label answered."""
    query = select(tickets.c.label_id, tickets.c.swapped).where(tickets.c.pair == seq, tickets.c.state == "answered")
    return {row.label_id: row.swapped for row in connection.execute(query)}


def skipped_by(reviewer: str, since: float) -> ColumnElement[bool]:
    """Return the SQL condition that the reviewer skipped a task after `since`."""
    same_task_and_reviewer = (tickets.c.pair == tasks.c.pair, tickets.c.reviewer == reviewer)
    return exists().where(*same_task_and_reviewer, tickets.c.state == "skipped", tickets.c.changed_at > since)


def new_to(reviewer: str) -> ColumnElement[bool]:
    """Return the SQL condition that the reviewer has not labelled a task's pair."""
    return ~labels.labelled_by(reviewer, tasks.c.pair)
