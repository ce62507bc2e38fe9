"""A stream's sample, kept in memory, so that a check reads only the rows that are new or newly labelled."""

import queue
from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from mc3d.daemon.store import samples
from mc3d.daemon.store.database import in_chunks
from mc3d.daemon.store.samples import Rows, Viewpoint
from mc3d.daemon.store.tables import labels, outcomes, sample
from mc3d.monitor.window import HORIZON, first_needed


class SampleCache:
    """It must be thrown away when rows leave the sample. Any thread may call `rescored`; only one at a time `read`."""

    def __init__(self, stream: str, view: Viewpoint, size: int, expire_after: float) -> None:
        self._stream, self._view, self._size, self._expire_after = stream, view, size, expire_after
        self._rows: Rows | None = None
        self._last_position = self._last_label = 0
        self._rescored: queue.SimpleQueue[Sequence[int]] = queue.SimpleQueue()

    def rescored(self, seqs: Sequence[int]) -> None:
        """Call it after the commit."""
        self._rescored.put(seqs)

    def read(self, connection: Connection, now: float) -> Rows:
        """This must be the transaction's first read, or it could miss a rescoring that it has been told of."""
        rows, self._rows = self._rows, None  # A read that fails halfway leaves nothing to trust.
        rescored = [seq for _ in range(self._rescored.qsize()) for seq in self._rescored.get()]
        rows = self._updated(connection, rows, rescored) if rows else self._load(connection, now)
        self._last_position = connection.scalar(select(func.max(sample.c.position))) or 0
        self._last_label = connection.scalar(select(func.max(labels.c.id))) or 0
        oldest = first_needed(rows.sample, now, size=self._size, expire_after=self._expire_after)
        self._rows = rows.take(slice(oldest, None))
        return self._rows

    def _updated(self, connection: Connection, rows: Rows, rescored: list[int]) -> Rows:
        labelled = (
            select(labels.c.pair).join(sample, sample.c.pair == labels.c.pair).where(labels.c.id > self._last_label)
        )
        changed = [*rescored, *connection.scalars(labelled)]
        for chunk in in_chunks(changed):
            rows.overwrite(samples.load(connection, self._view, sample.c.pair.in_(chunk)))
        new = samples.load(
            connection, self._view, sample.c.stream == self._stream, sample.c.position > self._last_position
        )
        return rows.followed_by(new) if len(new.pair) else rows

    def _load(self, connection: Connection, now: float) -> Rows:
        """As far back as `select_window` looks, and to the oldest audit that has not expired."""
        in_stream, imported = sample.c.stream == self._stream, sample.c.kind == "import"
        oldest = (
            select(sample.c.position)
            .join(outcomes, outcomes.c.pair == sample.c.pair)
            .where(in_stream, outcomes.c.label != "tie")
            .order_by(sample.c.position.desc())
            .offset(HORIZON * self._size - 1)
            .limit(1)
        )
        imports_from, audits_from = (connection.scalar(query) or 0 for query in (oldest, oldest.where(~imported)))
        waiting = select(func.min(sample.c.position)).outerjoin_from(sample, outcomes, outcomes.c.pair == sample.c.pair)
        waiting = waiting.where(in_stream, sample.c.arrived_at > now - self._expire_after, outcomes.c.pair.is_(None))
        start = min(audits_from, connection.scalar(waiting) or audits_from)
        recent = (sample.c.position >= start, ~imported | (sample.c.position >= imports_from))
        return samples.load(connection, self._view, in_stream, *recent)
