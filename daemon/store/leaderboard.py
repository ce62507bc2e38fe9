"""A stream's decided pairs, read as matches between the models that wrote the replies."""

from collections import defaultdict
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Select, func, select

from mc3d.crc.win_rates import Matches
from mc3d.daemon.store import samples
from mc3d.daemon.store.tables import decisions, pairs, resolved_labels, sample
from mc3d.monitor.fairness import with_blind_reviews

SIDES = {"A": 1, "B": -1, "defer": 0, "tie": 0, None: np.nan}


class StreamMatches(NamedTuple):
    """The matches of a stream, with the names of their models."""

    matches: Matches
    names: list[str]
    """The models' names, indexed by their numbers in `matches`."""
    since: float | None
    """The time of the oldest match."""
    imported_labels: int
    """The number of labelled pairs between two models that are no matches, since they were never decided."""


def newest(connection: Connection, stream: str, since: float, limit: int) -> StreamMatches:
    """Return the matches, oldest first, among the stream's newest `limit` decisions from `since` on.

    A match is a pair whose replies come from two different named models.
    """
    query: Select[*tuple[Any, ...]] = (
        select(*pairs.c["seq", "group_id", "model_a", "model_b", "audit_probability"])
        .add_columns(*decisions.c["panel_verdict", "verdict", "audit", "decided_at"], resolved_labels.c.label)
        .join_from(decisions, pairs)
        .outerjoin(resolved_labels, resolved_labels.c.pair == decisions.c.pair)
        .where(decisions.c.stream == stream, decisions.c.decided_at >= since)
        .order_by(decisions.c.decided_at.desc())
    )
    models, groups = _numbering(), _numbering()
    parts = [np.empty((0, 10))]
    for rows in connection.execute(query.limit(limit)).partitions(samples.ROWS_AT_ONCE):
        named = [
            (seq, groups[group], models[a], models[b], chance, SIDES[said], served == "defer", audit, at, SIDES[label])
            for seq, group, a, b, chance, said, served, audit, at, label in rows
            if a and b and a != b
        ]
        parts.append(np.array(named, dtype=np.float64).reshape(-1, 10))
    table = np.concatenate(parts)
    seq, group, a, b, chance, verdict, deferred, audit, decided_at, label = table[np.argsort(table[:, 0])].T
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
    oldest = float(decided_at.min()) if len(decided_at) else None
    return StreamMatches(matches, list(models), oldest, _imported_labels(connection, stream, since))


def _imported_labels(connection: Connection, stream: str, since: float) -> int:
    undecided = resolved_labels.join(pairs).outerjoin(decisions, decisions.c.pair == pairs.c.seq)
    conditions = (pairs.c.stream == stream, pairs.c.arrived_at >= since, pairs.c.model_a != pairs.c.model_b)
    query = select(func.count()).select_from(undecided).where(decisions.c.pair.is_(None), *conditions)
    return connection.scalar(query) or 0


def _numbering() -> defaultdict[str, int]:
    """Return a mapping that gives each new name the next number, from 0."""
    return defaultdict(count().__next__)
