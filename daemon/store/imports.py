"""Imports of labelled pairs. The pairs arrive in batches, and count only once the import is finished."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, case, exists, func, literal, select

from mc3d.crc import Label
from mc3d.crc.scored import Flags, Integers
from mc3d.daemon.records.errors import Conflict, NotFound
from mc3d.daemon.records.imports import ImportSummary
from mc3d.daemon.store import bulk, labels
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.pseudonyms import pseudonyms_in
from mc3d.daemon.store.tables import decisions, import_pairs, imports, pairs, sample, scores

ADD_MEMBERS = bulk.Insert(import_pairs, "import_id", "pair", "draw", "label")


def start(connection: Connection, random: bool, now: float) -> int:
    """Open an import, and return its id."""
    query = imports.insert().values(random=random, started_at=now).returning(imports.c.id)
    return int(connection.execute(query).scalar_one())


def require_open(connection: Connection, import_id: int) -> bool:
    """Raise unless the import still takes pairs. Return whether it is a random sample."""
    row = connection.execute(select(imports).where(imports.c.id == import_id)).first()
    if row is None:
        raise NotFound("There is no such import.")
    if row.finished_at is not None or row.withdrawn_at is not None:
        raise Conflict("That import is finished or withdrawn. Start another.")
    return bool(row.random)


def add_members(connection: Connection, import_id: int, draws: Mapping[int, tuple[float, Label]]) -> None:
    """Add stored pairs to an import. A batch that is sent twice changes nothing.

    `draws` holds a random number and the label of each pair.
    """
    members = select(import_pairs.c.pair).where(import_pairs.c.import_id == import_id)
    present = {
        seq
        for chunk in in_chunks(list(draws))
        for seq in connection.scalars(members.where(import_pairs.c.pair.in_(chunk)))
    }
    ADD_MEMBERS(connection, [(import_id, seq, *drawn) for seq, drawn in draws.items() if seq not in present])


class Served(NamedTuple):
    """How a stream served those of an import's pairs that first came as live traffic."""

    deferred: Flags
    groups: Integers
    usual_share: float
    """The share of deferrals among all the stream's pairs from the first of those to the last."""
    imported: int
    """The number of the import's pairs in the stream, live or not."""


def as_served(connection: Connection, import_id: int) -> dict[str, Served]:
    """Return how each stream served an import's live pairs. A stream that served none is left out."""
    members = import_pairs.join(pairs).outerjoin(decisions, decisions.c.pair == pairs.c.seq)
    query = select(pairs.c.seq, pairs.c.stream, pairs.c.group_id, decisions.c.verdict).select_from(members)
    rows = connection.execute(query.where(import_pairs.c.import_id == import_id)).all()
    served = {}
    for stream in {row.stream for row in rows if row.verdict}:
        live = [row for row in rows if row.stream == stream and row.verdict]
        span = decisions.c.pair.between(min(row.seq for row in live), max(row.seq for row in live))
        counts = select(func.count().filter(decisions.c.verdict == "defer"), func.count())
        deferrals, decided = connection.execute(counts.where(decisions.c.stream == stream, span)).one()
        served[stream] = Served(
            deferred=np.array([row.verdict == "defer" for row in live]),
            groups=pseudonyms_in(connection).numbers(row.group_id for row in live),
            usual_share=deferrals / decided,
            imported=sum(row.stream == stream for row in rows),
        )
    return served


def finish(
    connection: Connection, import_id: int, experts: Sequence[str], heads: Sequence[str], now: float
) -> dict[str, int]:
    """Close an import, and return how many pairs joined each stream's sample.

    All of a random import joins, even pairs that were stored before: without them it would not be random.
    `experts` and `heads` are the fingerprints whose scores then count. The experts must have scored every pair.
    """
    random = require_open(connection, import_id)
    connection.execute(imports.update().where(imports.c.id == import_id).values(finished_at=now))
    if not random:
        return {}
    _confirm_scores(connection, import_id, experts)
    members = select(import_pairs.c.pair).where(import_pairs.c.import_id == import_id)
    connection.execute(
        scores.update().where(scores.c.pair.in_(members), scores.c.expert.in_(heads)).values(sampled=True)
    )
    audits = select(sample.c.pair).join(import_pairs, import_pairs.c.pair == sample.c.pair)
    audits = audits.where(import_pairs.c.import_id == import_id, sample.c.kind != "import")
    labels.resolve_and_settle(connection, list(connection.scalars(audits)), now)
    arrival = case((pairs.c.source == "live", pairs.c.arrived_at), else_=now)  # Labelling a pair makes it no newer.
    joining = (
        select(pairs.c.seq, pairs.c.stream, literal("import"), arrival)
        .select_from(import_pairs.join(pairs).outerjoin(sample))
        .where(import_pairs.c.import_id == import_id, sample.c.pair.is_(None))
    )
    counts = joining.with_only_columns(pairs.c.stream, func.count()).group_by(pairs.c.stream)
    joined = {row[0]: row[1] for row in connection.execute(counts)}
    # The pairs join in the order of their draws, so that the newest part of an import is a random sample of it.
    columns = ["pair", "stream", "kind", "arrived_at"]
    connection.execute(sample.insert().from_select(columns, joining.order_by(import_pairs.c.draw)))
    return joined


def withdraw(connection: Connection, import_id: int, now: float) -> int:
    """Withdraw an import, and return how many pairs left the sample.

    Its pairs and labels stay stored, but count only where another import holds them too.
    """
    [summary] = summaries(connection, import_id)
    if summary.withdrawn_at:
        raise Conflict("That import is withdrawn already.")
    connection.execute(imports.update().where(imports.c.id == import_id).values(withdrawn_at=now))
    members = select(import_pairs.c.pair).where(import_pairs.c.import_id == import_id)
    labels.resolve_and_settle(connection, list(connection.scalars(members)), now)
    counts_as_random = imports.c.random & imports.c.finished_at.is_not(None) & imports.c.withdrawn_at.is_(None)
    in_another_import = exists().where(
        import_pairs.c.pair == sample.c.pair, import_pairs.c.import_id == imports.c.id, counts_as_random
    )
    leaving = sample.delete().where(
        sample.c.kind == "import", sample.c.pair.in_(members), ~in_another_import.correlate(sample)
    )
    return connection.execute(leaving).rowcount


def summaries(connection: Connection, import_id: int | None = None) -> list[ImportSummary]:
    """Return every import, newest first, or only the one with `import_id`."""
    size = select(func.count()).where(import_pairs.c.import_id == imports.c.id).scalar_subquery()
    query = select(imports, size.label("pairs")).order_by(imports.c.id.desc())
    rows = connection.execute(query.where(imports.c.id == import_id) if import_id else query).mappings().all()
    if import_id and not rows:
        raise NotFound("There is no such import. `mc3d imports` lists them.")
    return [ImportSummary.model_validate(row) for row in rows]


def with_pairs_of(connection: Connection, stream: str) -> set[int]:
    """Return the ids of the imports that hold a pair of the stream."""
    holds_one = exists().where(
        import_pairs.c.import_id == imports.c.id, import_pairs.c.pair == pairs.c.seq, pairs.c.stream == stream
    )
    return set(connection.scalars(select(imports.c.id).where(holds_one)))


def _confirm_scores(connection: Connection, import_id: int, experts: Sequence[str]) -> None:
    """Let these experts' scores of the import's pairs count for calibration.

    An earlier import's pair whose scores did not count until now leaves the sample, to rejoin it as one of the newest.
    """
    members = select(import_pairs.c.pair).where(import_pairs.c.import_id == import_id)
    by_panel = scores.c.expert.in_(experts)
    experts_with_result = select(func.count()).where(scores.c.pair == import_pairs.c.pair, by_panel).scalar_subquery()
    if connection.scalar(members.where(experts_with_result < len(experts)).limit(1)) is not None:
        raise Conflict("The panel has changed since this import began. Send its pairs again.")
    unconfirmed = scores.c.pair.in_(members) & by_panel & ~scores.c.sampled
    rescored = select(scores.c.pair).where(unconfirmed)
    connection.execute(sample.delete().where(sample.c.kind == "import", sample.c.pair.in_(rescored)))
    connection.execute(scores.update().where(unconfirmed).values(sampled=True))
