"""Pairs and their scores."""

from collections.abc import Mapping, Sequence, Set
from typing import Literal, NamedTuple

from sqlalchemy import Connection, bindparam, select

from mc3d.daemon.records.pairs import Arrival, ScoresByFingerprint
from mc3d.daemon.store import bulk
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.tables import pairs, sample, scores
from mc3d.judges.expert import Failure, Score

ADD_PAIRS = bulk.Insert(
    pairs,
    "id",
    "stream",
    "arrived_at",
    "group_id",
    "source",
    "content_hash",
    "draw",
    "audit_probability",
    "model_a",
    "model_b",
)
ADD_AUDITS = bulk.Insert(sample, "pair", "stream", "kind", "arrived_at", "base_rate")
ADD_SCORES = bulk.Insert(scores, "pair", "expert", "sampled", "value", "logit", "failure")


class KnownPair(NamedTuple):
    seq: int
    stream: str
    content_hash: str
    group: str


def find(connection: Connection, ids: Sequence[str]) -> dict[str, KnownPair]:
    found = bulk.select_among(connection, "SELECT id, seq, stream, content_hash, group_id FROM pairs WHERE id", ids)
    return {row[0]: KnownPair._make(row[1:]) for row in found}


def add(connection: Connection, arrivals: Sequence[Arrival], source: Literal["live", "import"]) -> dict[str, int]:
    """Store new pairs, and return the number that each id was given."""
    rows = [
        (
            new.id,
            new.pair.stream_name,
            new.arrived_at,
            new.group,
            source,
            new.content_hash,
            new.draw,
            new.audit_probability,
            new.pair.model_a,
            new.pair.model_b,
        )
        for new in arrivals
    ]
    seqs = {new.id: seq for new, seq in zip(arrivals, ADD_PAIRS.numbered(connection, rows), strict=True)}
    audits = [new for new in arrivals if new.sample]
    ADD_AUDITS(
        connection, [(seqs[new.id], new.pair.stream_name, new.sample, new.arrived_at, new.base_rate) for new in audits]
    )
    return seqs


def add_scores(
    connection: Connection, by_pair: Mapping[int, ScoresByFingerprint], audits: Set[int], fresh: Set[int] = frozenset()
) -> None:
    """A score that stands is kept, since calibrations rest on it. An outage gives way to a score.

    The `fresh` pairs were added in this transaction, and so have none.
    """
    standing = {
        (row.pair, row.expert): row.failure
        for chunk in in_chunks([seq for seq in by_pair if seq not in fresh])
        for row in connection.execute(select(scores).where(scores.c.pair.in_(chunk)))
    }
    rows = [
        (seq, expert, seq in audits, outcome.value, outcome.logit, None)
        if isinstance(outcome, Score)
        else (seq, expert, seq in audits, None, None, outcome.value)
        for seq, outcomes in by_pair.items()
        for expert, outcome in outcomes.items()
    ]
    if standing:
        rows = [row for row in rows if standing.get(row[:2], Failure.ERROR) == Failure.ERROR]
        if outages := [{"pair": row[0], "expert": row[1]} for row in rows if row[:2] in standing]:
            place = (scores.c.pair == bindparam("pair")) & (scores.c.expert == bindparam("expert"))
            connection.execute(scores.delete().where(place), outages)
    ADD_SCORES(connection, rows)


def confirm_scores(connection: Connection, places: Sequence[tuple[int, str]]) -> None:
    """Let these scores count, by pair and fingerprint. The pairs must not have been picked."""
    place = (scores.c.pair == bindparam("seq")) & (scores.c.expert == bindparam("fingerprint"))
    if rows := [{"seq": seq, "fingerprint": fingerprint} for seq, fingerprint in places]:
        connection.execute(scores.update().where(place).values(sampled=True), rows)


def in_groups(connection: Connection, groups: Sequence[str]) -> dict[int, str]:
    """Each pair of these conversations, with its conversation."""
    query = select(pairs.c.seq, pairs.c.group_id)
    return {
        row.seq: row.group_id
        for chunk in in_chunks(groups)
        for row in connection.execute(query.where(pairs.c.group_id.in_(chunk)))
    }


def ids_of(connection: Connection, seqs: Sequence[int]) -> dict[int, str]:
    query = select(pairs.c.seq, pairs.c.id)
    return {
        row.seq: row.id for chunk in in_chunks(seqs) for row in connection.execute(query.where(pairs.c.seq.in_(chunk)))
    }


def failures(connection: Connection, seq: int) -> dict[str, str]:
    """Why an expert has no score for the pair, by fingerprint."""
    query = select(scores.c.expert, scores.c.failure).where(scores.c.pair == seq, scores.c.failure.is_not(None))
    return {row.expert: row.failure for row in connection.execute(query)}


def logits(connection: Connection, seqs: Sequence[int]) -> dict[tuple[int, str], float | None]:
    """By pair and fingerprint."""
    query = select(scores.c.pair, scores.c.expert, scores.c.logit)
    return {
        (row.pair, row.expert): row.logit
        for chunk in in_chunks(seqs)
        for row in connection.execute(query.where(scores.c.pair.in_(chunk)))
    }


def valid_scores(connection: Connection, seqs: Sequence[int]) -> set[tuple[int, str]]:
    """Which fingerprints have scored each pair, outages aside."""
    query = select(scores.c.pair, scores.c.expert).where(scores.c.failure.is_distinct_from(Failure.ERROR.value))
    return {
        (row.pair, row.expert)
        for chunk in in_chunks(seqs)
        for row in connection.execute(query.where(scores.c.pair.in_(chunk)))
    }
