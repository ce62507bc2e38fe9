"""A file's rows as a log."""

from collections.abc import Sequence

import numpy as np

from mc3d.cli.files.pairs import FilePair, require_labels
from mc3d.cli.files.times import times_in
from mc3d.cli.offline.score_table import columns_of
from mc3d.monitor.audits import DAY
from mc3d.monitor.replay import Log
from mc3d.monitor.sample import NO_MODEL


def log_of(rows: Sequence[FilePair], experts: Sequence[str], time_field: str | None, pairs_per_day: float) -> Log:
    """In the file's order, at an even pace from midnight, unless a field gives each pair's time."""
    require_labels(rows)
    times = times_in(rows, time_field) if time_field else np.arange(len(rows)) * DAY / pairs_per_day
    models: dict[str, int] = {}
    writers = [
        [models.setdefault(name, len(models)) if name else NO_MODEL for name in (row.pair.model_a, row.pair.model_b)]
        for row in rows
    ]
    log = Log(**vars(columns_of(rows, experts)), arrived_at=times, models=np.array(writers))
    return log.take(np.argsort(times, kind="stable"))
