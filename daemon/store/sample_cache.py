"""A stream's sample, kept in memory, so that a check reads only the rows that are new or have changed."""

import numpy as np
from sqlalchemy import Connection, func, select, true

from mc3d.daemon.store import events, review_queue, samples
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.samples import SampleFilter, SampleRows
from mc3d.daemon.store.tables import labels, rescorings, resolved_labels, sample
from mc3d.monitor.window import HORIZON, first_needed


class SampleCache:
    """The recent part of one stream's sample, for one thread at a time.

    It finds changes by their ids in the store, so it also sees what other replicas write.
    """

    def __init__(self, stream: str, sample_filter: SampleFilter, size: int, expire_after: float) -> None:
        self._stream, self._filter, self._size, self._expire_after = stream, sample_filter, size, expire_after
        self._rows: SampleRows | None = None
        self._epoch: tuple[int, int | None] = (0, None)
        self._last_position = self._last_label = self._last_rescoring = 0

    def read(self, connection: Connection, now: float) -> SampleRows:
        """Bring the cache up to date, and return its rows."""
        rows, self._rows = self._rows, None  # A read that fails halfway leaves nothing to trust.
        # An erasure takes pairs out of their segments.
        erasure = events.last_erasure(connection) if self._filter.segments else None
        last_epoch, self._epoch = self._epoch, (events.epoch(connection), erasure)
        rows = self._updated(connection, rows) if rows and last_epoch == self._epoch else self._load(connection, now)
        self._last_position, self._last_label, self._last_rescoring = (
            connection.scalar(select(func.max(column))) or 0
            for column in (sample.c.position, labels.c.id, rescorings.c.id)
        )
        oldest = first_needed(rows.sample, now, size=self._size, expire_after=self._expire_after)
        self._rows = rows.take(slice(oldest, None))
        return self._rows

    def _updated(self, connection: Connection, rows: SampleRows) -> SampleRows:
        labelled = select(labels.c.pair).where(labels.c.id > self._last_label)
        rescored = select(rescorings.c.pair).where(rescorings.c.id > self._last_rescoring)
        changed = [*connection.scalars(rescored), *connection.scalars(labelled)]
        shown = np.isin(rows.pair, review_queue.started_audits(connection, self._stream))
        newly_shown = shown & ~rows.sample.at_desk & np.isnan(rows.sample.labelled_at)
        for chunk in in_chunks(rows.pair[np.isin(rows.pair, changed) | newly_shown].tolist()):
            rows.overwrite(samples.load(connection, self._filter, sample.c.pair.in_(chunk)))
        new = samples.load(
            connection, self._filter, sample.c.stream == self._stream, sample.c.position > self._last_position
        )
        return rows.followed_by(new) if len(new.pair) else rows

    def _load(self, connection: Connection, now: float) -> SampleRows:
        """Read the sample from the row that `first_needed` gives, without the imports that are pushed out."""
        in_stream, imported = sample.c.stream == self._stream, sample.c.kind == "import"
        pending = (
            select(func.min(sample.c.position))
            .outerjoin_from(sample, resolved_labels, resolved_labels.c.pair == sample.c.pair)
            .where(in_stream, sample.c.arrived_at > now - self._expire_after, resolved_labels.c.pair.is_(None))
        )
        oldest_pending = connection.scalar(pending)
        settled = true() if oldest_pending is None else sample.c.position < oldest_pending
        horizon = (
            select(sample.c.position)
            .join(resolved_labels, resolved_labels.c.pair == sample.c.pair)
            .where(in_stream, resolved_labels.c.label != "tie")
            .order_by(sample.c.position.desc())
            .offset(HORIZON * self._size - 1)
            .limit(1)
        )
        audits_from = connection.scalar(horizon.where(settled & ~imported)) or 0
        imports_from = connection.scalar(horizon.where(settled | imported)) or 0
        recent = (sample.c.position >= audits_from, ~imported | (sample.c.position >= imports_from))
        return samples.load(connection, self._filter, in_stream, *recent)
