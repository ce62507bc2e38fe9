"""The review tasks of comparisons."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, exists, select

from mc3d.crc import Verdict
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.review_queue import State
from mc3d.daemon.store.tables import decisions, pairs, resolved_labels, tasks, texts


class DecidedPair(NamedTuple):
    """A decided pair, with its review task if it has one."""

    stream: str
    verdict: Verdict
    audit: bool
    draw: float
    state: State | None
    readable: bool | None
    turn: int | None
    has_label: bool


def decided(connection: Connection, seqs: Sequence[int]) -> dict[int, DecidedPair]:
    """Return those of these pairs that have a decision."""
    columns = (*decisions.c["pair", "stream", "verdict", "audit"], pairs.c.draw, *tasks.c["state", "readable", "turn"])
    has_label = exists().where(resolved_labels.c.pair == decisions.c.pair)
    query = select(*columns, has_label).select_from(
        decisions.join(pairs).outerjoin(tasks, tasks.c.pair == decisions.c.pair)
    )
    return {
        row[0]: DecidedPair._make(row[1:])
        for chunk in in_chunks(seqs)
        for row in connection.execute(query.where(decisions.c.pair.in_(chunk)))
    }


def set_turns(connection: Connection, turns: Mapping[int, int | None]) -> None:
    """Give tasks their places in a comparison's order, or with None take them out of it."""
    if rows := [{"seq": seq, "turn": turn} for seq, turn in turns.items()]:
        connection.execute(tasks.update().where(tasks.c.pair == bindparam("seq")), rows)


def reopen(connection: Connection, seqs: Sequence[int], now: float) -> None:
    """Have expired tasks wait afresh."""
    for chunk in in_chunks(seqs):
        connection.execute(tasks.update().where(tasks.c.pair.in_(chunk)).values(state="open", since=now))


def show_with_text(connection: Connection, seqs: Sequence[int]) -> None:
    """Let the desk show those of these pairs whose text is stored."""
    has_text = exists().where(texts.c.pair == tasks.c.pair)
    for chunk in in_chunks(seqs):
        connection.execute(tasks.update().where(tasks.c.pair.in_(chunk), has_text).values(readable=True))
