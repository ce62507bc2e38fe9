"""Reading the labelled pairs that may teach a head, with their scores and features."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, exists, func, select

from mc3d.crc.calibration import sides_of
from mc3d.crc.heads import Featured
from mc3d.crc.margins import Floats
from mc3d.crc.scored import Integers
from mc3d.daemon.records.heads import feature_rows
from mc3d.daemon.store import texts
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.cipher import Cipher
from mc3d.daemon.store.pseudonyms import pseudonyms_in
from mc3d.daemon.store.tables import import_pairs, imports, labels, pairs, resolved_labels, scores
from mc3d.daemon.store.tables import texts as text_table

LABELLED = resolved_labels.join(labels, labels.c.id == resolved_labels.c.label_id).join(
    pairs, pairs.c.seq == resolved_labels.c.pair
)
IMPORT_IS_FINISHED = exists().where(
    import_pairs.c.pair == labels.c.pair, import_pairs.c.import_id == imports.c.id, imports.c.finished_at.is_not(None)
)
MAY_TEACH = (resolved_labels.c.label != "tie", ~resolved_labels.c.disputed, ~labels.c.imported | IMPORT_IS_FINISHED)
"""The conditions on a label. An import must be finished first, or none of it would be left to calibrate."""


class LabelledPairs(NamedTuple):
    """Pairs' numbers, their conversations' numbers and their times, oldest first."""

    seqs: Integers
    groups: Integers
    arrived_at: Floats


def newest_label(connection: Connection) -> int:
    """Return the id of the store's newest label."""
    return connection.scalar(select(func.max(labels.c.id))) or 0


def newest_label_at(connection: Connection, moment: float) -> int:
    """Return the id of the newest label that had been given by then."""
    return (
        connection.scalar(
            select(labels.c.id).where(labels.c.created_at <= moment).order_by(labels.c.id.desc()).limit(1)
        )
        or 0
    )


def count_after(connection: Connection, stream: str, label_id: int, most: int) -> int:
    """Count the stream's A and B labels that are newer than a label, stopping at `most`."""
    newer = (labels.c.id > label_id, resolved_labels.c.pair == labels.c.pair)  # The second leads to an index.
    query = select(labels.c.id).select_from(LABELLED).where(*newer, pairs.c.stream == stream, *MAY_TEACH).limit(most)
    return connection.scalar(select(func.count()).select_from(query.subquery())) or 0


def newest(connection: Connection, stream: str, count: int) -> LabelledPairs:
    """Return the stream's newest pairs that have an undisputed A or B label, and still have their text."""
    labelled = LABELLED.join(text_table, text_table.c.pair == pairs.c.seq)
    query = (
        select(*pairs.c["seq", "group_id", "arrived_at"])
        .select_from(labelled)
        .where(pairs.c.stream == stream, *MAY_TEACH)
    )
    rows = connection.execute(query.order_by(resolved_labels.c.pair.desc()).limit(count)).all()[::-1]
    seqs = np.array([row.seq for row in rows], np.int64)
    return LabelledPairs(
        seqs,
        pseudonyms_in(connection).numbers(row.group_id for row in rows),
        np.array([row.arrived_at for row in rows]),
    )


def load(
    connection: Connection, cipher: Cipher, seqs: Sequence[int], fingerprints: Mapping[str, str], learner: str
) -> Featured:
    """Return pairs with their labels, features and scores by these experts. A pair's key is its number."""
    row_of = {seq: row for row, seq in enumerate(seqs)}
    column_of = {fingerprint: column for column, fingerprint in enumerate(fingerprints.values())}
    values = np.full((2, len(seqs), len(fingerprints)), np.nan)
    groups, sides = [""] * len(seqs), ["tie"] * len(seqs)
    for chunk in in_chunks(seqs):
        for score in connection.execute(select(scores).where(scores.c.pair.in_(chunk), scores.c.expert.in_(column_of))):
            values[:, row_of[score.pair], column_of[score.expert]] = score.value, score.logit
        named = select(pairs.c.seq, pairs.c.group_id, resolved_labels.c.label).outerjoin_from(pairs, resolved_labels)
        for seq, group, label in connection.execute(named.where(pairs.c.seq.in_(chunk))):
            groups[row_of[seq]], sides[row_of[seq]] = group, label or "tie"
    stored = texts.features(connection, cipher, seqs, fingerprints[learner])
    return Featured(
        scores=values[0],
        logits=values[1],
        key=np.array(seqs, np.int64),
        group=pseudonyms_in(connection).numbers(groups),
        side=sides_of(sides),  # type: ignore[arg-type]
        features=feature_rows([stored.get(seq) for seq in seqs]),
    )
