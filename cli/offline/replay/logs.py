"""Conversion of a file's rows to the log that a replay runs on."""

from collections.abc import Sequence

import numpy as np

from mc3d.cli.offline.score_table import labelled_columns
from mc3d.config.segments import ValuesByField, segment_names
from mc3d.crc.scored import Labelled
from mc3d.daemon.records.segments import is_in, matches_of
from mc3d.files.pairs import FilePair, require_labels
from mc3d.files.times import times_in
from mc3d.monitor.audits import DAY
from mc3d.monitor.replay import Log
from mc3d.monitor.sample import NO_MODEL


def in_order_of_arrival(rows: Sequence[FilePair], time_field: str | None) -> list[FilePair]:
    """Return the rows in the order that their log will have. Raises if one lacks its label or its time."""
    require_labels(rows)
    if not time_field:
        return list(rows)
    return [rows[index] for index in np.argsort(times_in(rows, time_field), kind="stable")]


def log_of(
    rows: Sequence[FilePair],
    experts: Sequence[str],
    time_field: str | None,
    pairs_per_day: float,
    segments: ValuesByField,
    columns: Labelled | None = None,
) -> Log:
    """Return the rows as a log, in order of arrival.

    `time_field` names each pair's time. Without it, pairs arrive in the file's order at an even pace from midnight.
    `columns` are the experts' scores, if the rows do not have them all.
    """
    require_labels(rows)
    times = times_in(rows, time_field) if time_field else np.arange(len(rows)) * DAY / pairs_per_day
    model_numbers: dict[str, int] = {}

    def model_number(name: str | None) -> int:
        return model_numbers.setdefault(name, len(model_numbers)) if name else NO_MODEL

    models = [[model_number(row.pair.model_a), model_number(row.pair.model_b)] for row in rows]
    names, matches = segment_names(segments), (matches_of(row.pair, segments) for row in rows)
    membership = np.array([[is_in(name, matched, names) for name in names] for matched in matches], bool)
    log = Log(
        **vars(columns or labelled_columns(rows, experts)),
        arrived_at=times,
        models=np.array(models),
        segments=membership,
    )
    return log.take(np.argsort(times, kind="stable"))
