"""A stream's decided pairs, read as matches between the models that wrote the replies."""

from collections import defaultdict
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Select, select

from mc3d.crc.win_rates import Matches
from mc3d.daemon.store import samples
from mc3d.daemon.store.tables import decisions, pairs, sample
from mc3d.monitor.fairness import with_blind_reviews

SIDES = {"A": 1, "B": -1, "defer": 0}


class StreamMatches(NamedTuple):
    """The matches of a stream, with the names of their models."""

    matches: Matches
    names: list[str]
    """The models' names, indexed by their numbers in `matches`."""
    since: float | None
    """The time of the oldest match."""


def newest(connection: Connection, stream: str, since: float, limit: int) -> StreamMatches:
    """Return the matches, oldest first, among the stream's newest `limit` decisions from `since` on.

    A match is a pair whose replies come from two different named models.
    """
    query: Select[*tuple[Any, ...]] = (
        select(*pairs.c["seq", "group_id", "model_a", "model_b", "audit_probability"])
        .add_columns(*decisions.c["panel_verdict", "verdict", "audit", "decided_at"])
        .join_from(decisions, pairs)
        .where(decisions.c.stream == stream, decisions.c.decided_at >= since)
        .order_by(decisions.c.decided_at.desc())
    )
    models, groups = _numbering(), _numbering()
    parts = [np.empty((0, 9))]
    for rows in connection.execute(query.limit(limit)).partitions(samples.ROWS_AT_ONCE):
        named = [
            (seq, groups[group], models[a], models[b], chance, SIDES[verdict], served == "defer", audit, decided_at)
            for seq, group, a, b, chance, verdict, served, audit, decided_at in rows
            if a and b and a != b
        ]
        parts.append(np.array(named, dtype=np.float64).reshape(-1, 9))
    table = np.concatenate(parts)
    seq, group, a, b, chance, verdict, deferred, audit, decided_at = table[np.argsort(table[:, 0])].T
    label = np.full(len(seq), np.nan)
    if len(seq):
        within = (sample.c.stream == stream, sample.c.kind != "import", sample.c.pair >= int(seq[0]))
        audits = samples.load(connection, samples.SampleFilter(), *within)
        labelled = np.isin(audits.pair, seq) & ~np.isnan(audits.sample.labelled_at)
        label[np.searchsorted(seq, audits.pair[labelled])] = with_blind_reviews(audits.sample).side[labelled]
    matches = Matches(
        models=np.column_stack([a, b]).astype(np.int64),
        group=group.astype(np.int64),
        verdict=verdict,
        deferred=deferred == 1,
        chance=chance,
        audit=audit == 1,
        label=label,
    )
    return StreamMatches(matches, list(models), float(decided_at.min()) if len(decided_at) else None)


def _numbering() -> defaultdict[str, int]:
    """Return a mapping that gives each new name the next number, from 0."""
    return defaultdict(count().__next__)
