"""The result of rescoring each pair for a panel or a shadow, from which every replica updates its window."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.tables import rescorings


def record(connection: Connection, scorer: str, seqs: Sequence[int], lost: Collection[int]) -> None:
    """Store that these pairs were rescored, apart from the `lost` ones, which could not be.

    `scorer` is the fingerprint of the panel or the shadow. A pair's row is replaced and not updated, so that readers
    notice its new id.
    """
    for chunk in in_chunks(seqs):
        connection.execute(rescorings.delete().where(rescorings.c.scorer == scorer, rescorings.c.pair.in_(chunk)))
        connection.execute(rescorings.insert(), [{"pair": seq, "scorer": scorer, "lost": seq in lost} for seq in chunk])
