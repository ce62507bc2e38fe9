"""Reading a stream's random sample as columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Select, case, func, select

from mc3d.crc import Guarantee
from mc3d.crc.margins import Floats
from mc3d.crc.scored import Flags, Integers, numbers_for
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.tables import (
    calibrations,
    decisions,
    labels,
    models,
    pairs,
    rescorings,
    resolved_labels,
    sample,
    scores,
)
from mc3d.judges.expert import Failure
from mc3d.monitor.sample import NO_CALIBRATION, NO_MODEL, Sample

WITHHOLDING = ("paused", "recovering", "stale")
ROWS_AT_ONCE = 2000
"""Converting more in one call would hold the interpreter lock, and so every request, for a noticeable time."""


class SampleFilter(NamedTuple):
    """Whose scores to read, and which calibrations made today's promise."""

    panel: str = ""
    alpha: float = 0.0
    guarantee: Guarantee = "expected"
    voters: tuple[str, ...] = ()
    shadows: tuple[str, ...] = ()


@dataclass(frozen=True)
class SampleRows:
    sample: Sample
    pair: Integers
    missing: Flags
    """By voter and then by shadow: whether it has no score that counts."""
    shadow_scores: Floats
    shadow_logits: Floats

    def take(self, rows: NDArray[Any] | slice) -> Self:
        return type(self)(self.sample.take(rows), *(column[rows] for column in self._own()))

    def at(self, positions: Integers) -> Integers:
        return np.searchsorted(self.sample.position, positions)

    def followed_by(self, later: Self) -> Self:
        own = (np.concatenate([mine, theirs]) for mine, theirs in zip(self._own(), later._own(), strict=True))
        return type(self)(self.sample.followed_by(later.sample), *own)

    def overwrite(self, newer: Self) -> None:
        """Replace the rows that both have."""
        newer = newer.take(np.isin(newer.sample.position, self.sample.position))
        rows = self.at(newer.sample.position)
        for mine, theirs in zip(self._columns(), newer._columns(), strict=True):
            mine[rows] = theirs

    def _own(self) -> list[NDArray[Any]]:
        return [self.pair, self.missing, self.shadow_scores, self.shadow_logits]

    def _columns(self) -> list[NDArray[Any]]:
        return [*vars(self.sample).values(), *self._own()]


def audits_between(connection: Connection, stream: str, start: float, end: float) -> Sample:
    """By the time of their decision."""
    decided = decisions.alias()
    within = select(decided.c.pair).where(
        decided.c.pair == sample.c.pair, decided.c.decided_at >= start, decided.c.decided_at < end
    )
    return load(
        connection, SampleFilter(), sample.c.stream == stream, sample.c.kind != "import", within.exists()
    ).sample


def audits_since(connection: Connection, stream: str, since: float) -> tuple[int, int]:
    """How many there are, and how many of them are extra."""
    counts = select(func.count(), func.count().filter(pairs.c.draw >= sample.c.base_rate)).join_from(sample, pairs)
    query = counts.where(sample.c.stream == stream, sample.c.arrived_at >= since, sample.c.kind != "import")
    audits, extras = connection.execute(query).one()
    return audits, extras


def load(connection: Connection, view: SampleFilter, *conditions: ColumnElement[bool]) -> SampleRows:
    query, numbers = _query(view)
    tables, names = [np.empty((0, len(query.selected_columns) - 2))], [np.empty((0, 2), dtype=np.int64)]
    for rows in connection.execute(query.where(*conditions)).partitions(ROWS_AT_ONCE):
        tables.append(np.array([row[2:] for row in rows], dtype=np.float64))
        names.append(numbers_for(name for row in rows for name in row[:2]).reshape(-1, 2))
    found = _as_rows(numbers, np.concatenate(tables), np.concatenate(names), len(view.voters))
    used = found.sample.calibration
    found.sample.same_promise[:] = np.isin(used, _promising(connection, view, np.unique(used).tolist()))
    return found


@lru_cache
def _query(view: SampleFilter) -> tuple[Select[*tuple[Any, ...]], tuple[str, ...]]:
    """Of the id, the group, the named numbers and the scores. Building it takes longer than most reads."""
    first, writers = labels.alias(), (models.alias(), models.alias())
    joined = (
        sample.join(pairs)
        .outerjoin(resolved_labels, resolved_labels.c.pair == sample.c.pair)
        .outerjoin(first, first.c.id == resolved_labels.c.first_label_id)
        .outerjoin(decisions, (decisions.c.pair == sample.c.pair) & (sample.c.kind == "audit"))
        .outerjoin(rescorings, (rescorings.c.pair == sample.c.pair) & (rescorings.c.scorer == view.panel))
    )
    for writer, name in zip(writers, (pairs.c.model_a, pairs.c.model_b), strict=True):
        joined = joined.outerjoin(writer, (writer.c.stream == sample.c.stream) & (writer.c.name == name))
    by_expert = {fingerprint: scores.alias() for fingerprint in view.voters + view.shadows}
    for fingerprint, own in by_expert.items():
        stands = own.c.sampled & own.c.failure.is_distinct_from(Failure.ERROR.value)
        joined = joined.outerjoin(own, (own.c.pair == sample.c.pair) & (own.c.expert == fingerprint) & stands)
    numbers: dict[str, ColumnElement[Any]] = {
        "position": sample.c.position,
        "pair": sample.c.pair,
        "arrived_at": sample.c.arrived_at,
        "imported": sample.c.kind == "import",
        "model_a": func.coalesce(writers[0].c.id, NO_MODEL),
        "model_b": func.coalesce(writers[1].c.id, NO_MODEL),
        "base_rate": sample.c.base_rate,
        "draw": pairs.c.draw,
        "probability": pairs.c.audit_probability,
        "calibration": func.coalesce(decisions.c.calibration, NO_CALIBRATION),
        "verdict": _side(decisions.c.panel_verdict),
        "withheld": decisions.c.reason.in_(WITHHOLDING),
        "lost": rescorings.c.lost,
        "side": _side(resolved_labels.c.label),
        "label_id": func.coalesce(resolved_labels.c.label_id, 0),
        "labelled_at": resolved_labels.c.labelled_at,
        "first_side": _side(func.coalesce(first.c.label, resolved_labels.c.label)),
        "first_label_id": func.coalesce(first.c.id, 0),
    }
    scored = [column for own in by_expert.values() for column in (own.c.value, own.c.logit, own.c.pair)]
    query = select(pairs.c.id, pairs.c.group_id, *numbers.values(), *scored).select_from(joined)
    return query.order_by(sample.c.position), tuple(numbers)


def _promising(connection: Connection, view: SampleFilter, ids: Sequence[int]) -> list[int]:
    """Those of these calibrations that made today's promise."""
    guarantee = calibrations.c.body["guarantee"].as_string()
    query = select(calibrations.c.id).where(
        calibrations.c.panel == view.panel, calibrations.c.alpha == view.alpha, guarantee == view.guarantee
    )
    return [own for chunk in in_chunks(ids) for own in connection.scalars(query.where(calibrations.c.id.in_(chunk)))]


def _as_rows(names: Sequence[str], table: Floats, key_and_group: Integers, voters: int) -> SampleRows:
    column = {name: values.copy() for name, values in zip(names, table.T, strict=False)}
    values, logits, present = (table[:, len(names) + offset :: 3] for offset in range(3))
    missing = np.isnan(present)
    exempt = np.isnan(column["base_rate"])
    rate = np.where(exempt, np.where(column["imported"] == 1, 1.0, column["probability"]), column["base_rate"])

    def whole(name: str) -> Integers:
        return np.asarray(column[name], dtype=np.int64)

    found = Sample(
        position=whole("position"),
        arrived_at=column["arrived_at"],
        imported=column["imported"] == 1,
        key=key_and_group[:, 0].copy(),
        group=key_and_group[:, 1].copy(),
        models=np.column_stack([whole("model_a"), whole("model_b")]),
        base_rate=np.where(exempt, np.inf, rate),
        draw=column["draw"] / rate,
        boost=np.where(exempt, 1.0, column["probability"] / rate),
        calibration=whole("calibration"),
        same_promise=np.zeros(len(table), dtype=bool),
        verdict=column["verdict"],
        withheld=column["withheld"] == 1,
        scores=values[:, :voters].copy(),
        logits=logits[:, :voters].copy(),
        scored=np.asarray(~missing[:, :voters].any(axis=1)),
        lost=column["lost"] == 1,
        side=column["side"],
        label_id=whole("label_id"),
        labelled_at=column["labelled_at"],
        reviewed=column["first_label_id"] > 0,
        first_side=column["first_side"],
        first_label_id=whole("first_label_id"),
    )
    return SampleRows(found, whole("pair"), missing, values[:, voters:].copy(), logits[:, voters:].copy())


def _side(letter: ColumnElement[str]) -> ColumnElement[object]:
    return case((letter == "A", 1), (letter == "B", -1), else_=0)
