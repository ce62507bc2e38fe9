"""Reading a stream's random sample as columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Select, case, exists, func, null, select

from mc3d.crc import Guarantee
from mc3d.crc.margins import Floats
from mc3d.crc.scored import Flags, Integers
from mc3d.daemon.store import segments as segment_store
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.pseudonyms import pseudonyms_in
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
    segment_matches,
    tickets,
)
from mc3d.judges.expert import Failure
from mc3d.monitor.sample import NO_CALIBRATION, NO_MODEL, Sample

WITHHOLDING = ("paused", "recovering", "stale")
"""The reasons for which a stream defers every pair, whatever the panel's verdict."""
ROWS_AT_ONCE = 2000
"""How many rows become an array in one call. More would hold the interpreter lock, and so delay every request."""


class SampleFilter(NamedTuple):
    """The experts whose scores to read, by fingerprint, the promise that is in force, and the stream's segments."""

    panel: str = ""
    alpha: float = 0.0
    guarantee: Guarantee = "expected"
    voters: tuple[str, ...] = ()
    shadows: tuple[str, ...] = ()
    segments: tuple[str, ...] = ()


@dataclass(frozen=True)
class SampleRows:
    """A sample with each row's pair number and shadows' scores, in order of position."""

    sample: Sample
    pair: Integers
    missing: Flags
    """Whether each expert lacks a score that counts: a column for each voting expert, then for each shadow."""
    shadow_scores: Floats
    shadow_logits: Floats

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """Return the rows that an index, a mask or a slice selects."""
        return type(self)(self.sample.take(rows), *(column[rows] for column in self._extra_columns()))

    def at(self, positions: Integers) -> Integers:
        """Return the row index of each of these sample positions."""
        return np.searchsorted(self.sample.position, positions)

    def followed_by(self, later: Self) -> Self:
        """Return these rows with the `later` ones appended."""
        columns = zip(self._extra_columns(), later._extra_columns(), strict=True)
        return type(self)(self.sample.followed_by(later.sample), *(np.concatenate(both) for both in columns))

    def overwrite(self, newer: Self) -> None:
        """Replace, in place, each row that `newer` has too."""
        newer = newer.take(np.isin(newer.sample.position, self.sample.position))
        rows = self.at(newer.sample.position)
        for column, newer_column in zip(self._columns(), newer._columns(), strict=True):
            column[rows] = newer_column

    def _extra_columns(self) -> list[NDArray[Any]]:
        return [self.pair, self.missing, self.shadow_scores, self.shadow_logits]

    def _columns(self) -> list[NDArray[Any]]:
        return [*vars(self.sample).values(), *self._extra_columns()]


def audits_between(
    connection: Connection, stream: str, start: float, end: float, segments: tuple[str, ...] = ()
) -> Sample:
    """Return the stream's audits that were decided from `start` up to `end`, without scores.

    `segments` are the names of all the stream's segments, as its policy has them.
    """
    decided = decisions.alias()
    within = select(decided.c.pair).where(
        decided.c.pair == sample.c.pair, decided.c.decided_at >= start, decided.c.decided_at < end
    )
    return load(
        connection,
        SampleFilter(segments=segments),
        sample.c.stream == stream,
        sample.c.kind != "import",
        within.exists(),
    ).sample


def taught_positions(connection: Connection, stream: str) -> list[int]:
    """Return the positions of the stream's audits whose conversations had taught the head that decided them."""
    return list(connection.scalars(select(sample.c.position).where(sample.c.stream == stream, sample.c.taught)))


def audits_since(connection: Connection, stream: str, since: float) -> tuple[int, int]:
    """Return how many audits have arrived from `since` on, and how many of them are extra ones from a boost."""
    counts = select(func.count(), func.count().filter(pairs.c.draw >= sample.c.base_rate)).join_from(sample, pairs)
    query = counts.where(sample.c.stream == stream, sample.c.arrived_at >= since, sample.c.kind != "import")
    audits, extras = connection.execute(query).one()
    return audits, extras


def load(connection: Connection, sample_filter: SampleFilter, *conditions: ColumnElement[bool]) -> SampleRows:
    """Read the rows of the sample that meet the conditions."""
    query, column_names = _query(sample_filter)
    pseudonyms = pseudonyms_in(connection)
    number_parts = [np.empty((0, len(query.selected_columns) - 3))]
    key_and_group_parts = [np.empty((0, 2), dtype=np.int64)]
    stored_matches: list[str | None] = []
    for rows in connection.execute(query.where(*conditions)).partitions(ROWS_AT_ONCE):
        number_parts.append(np.array([row[3:] for row in rows], dtype=np.float64))
        key_and_group_parts.append(pseudonyms.numbers(name for row in rows for name in row[:2]).reshape(-1, 2))
        stored_matches += [row[2] for row in rows]
    loaded = _as_rows(
        column_names,
        np.concatenate(number_parts),
        np.concatenate(key_and_group_parts),
        segment_store.as_columns(stored_matches, sample_filter.segments),
        len(sample_filter.voters),
    )
    used = loaded.sample.calibration
    loaded.sample.same_promise[:] &= np.isin(
        used, _with_same_promise(connection, sample_filter, np.unique(used).tolist())
    )
    return loaded


@lru_cache
def _query(sample_filter: SampleFilter) -> tuple[Select[*tuple[Any, ...]], tuple[str, ...]]:
    """Build the sample's query, and return it with the names of its numeric columns.

    It selects the pair's id, group and segment matches, those numbers, and three columns for each expert. It is cached
    because building it takes longer than most reads.
    """
    first, writers = labels.alias(), (models.alias(), models.alias())
    joined = (
        sample.join(pairs)
        .outerjoin(resolved_labels, resolved_labels.c.pair == sample.c.pair)
        .outerjoin(first, first.c.id == resolved_labels.c.first_label_id)
        .outerjoin(decisions, (decisions.c.pair == sample.c.pair) & (sample.c.kind == "audit"))
        .outerjoin(rescorings, (rescorings.c.pair == sample.c.pair) & (rescorings.c.scorer == sample_filter.panel))
    )
    for writer, name in zip(writers, (pairs.c.model_a, pairs.c.model_b), strict=True):
        joined = joined.outerjoin(writer, (writer.c.stream == sample.c.stream) & (writer.c.name == name))
    matches: ColumnElement[Any] = null()
    if sample_filter.segments:
        joined = joined.outerjoin(segment_matches, segment_matches.c.pair == sample.c.pair)
        matches = segment_matches.c.matches
    by_expert = {fingerprint: scores.alias() for fingerprint in sample_filter.voters + sample_filter.shadows}
    for fingerprint, table in by_expert.items():
        counts = table.c.sampled & table.c.failure.is_distinct_from(Failure.ERROR.value)
        joined = joined.outerjoin(table, (table.c.pair == sample.c.pair) & (table.c.expert == fingerprint) & counts)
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
        "segment_deferred": decisions.c.reason == "segment",
        "taught": sample.c.taught,
        "lost": rescorings.c.lost,
        "at_desk": exists().where(tickets.c.pair == sample.c.pair, tickets.c.reviewer.is_not(None)),
        "side": _side(resolved_labels.c.label),
        "label_id": func.coalesce(resolved_labels.c.label_id, 0),
        "labelled_at": resolved_labels.c.labelled_at,
        "first_side": _side(func.coalesce(first.c.label, resolved_labels.c.label)),
        "first_label_id": func.coalesce(first.c.id, 0),
    }
    score_columns = [column for table in by_expert.values() for column in (table.c.value, table.c.logit, table.c.pair)]
    query = select(pairs.c.id, pairs.c.group_id, matches, *numbers.values(), *score_columns).select_from(joined)
    return query.order_by(sample.c.position), tuple(numbers)


def _with_same_promise(connection: Connection, sample_filter: SampleFilter, ids: Sequence[int]) -> list[int]:
    """Return those of these calibrations that have the filter's panel, α and guarantee."""
    guarantee = calibrations.c.body["guarantee"].as_string()
    query = select(calibrations.c.id).where(
        calibrations.c.panel == sample_filter.panel,
        calibrations.c.alpha == sample_filter.alpha,
        guarantee == sample_filter.guarantee,
    )
    return [
        match for chunk in in_chunks(ids) for match in connection.scalars(query.where(calibrations.c.id.in_(chunk)))
    ]


def _as_rows(names: Sequence[str], table: Floats, key_and_group: Integers, segments: Flags, voters: int) -> SampleRows:
    column = {name: values.copy() for name, values in zip(names, table.T, strict=False)}
    values, logits, present = (table[:, len(names) + offset :: 3] for offset in range(3))
    missing = np.isnan(present)
    exempt = np.isnan(column["base_rate"])  # Imports and cold-start audits, which are never thinned.
    exempt_rate = np.where(column["imported"] == 1, 1.0, column["probability"])
    rate = np.where(exempt, exempt_rate, column["base_rate"])

    def integers(name: str) -> Integers:
        return np.asarray(column[name], dtype=np.int64)

    loaded = Sample(
        position=integers("position"),
        arrived_at=column["arrived_at"],
        imported=column["imported"] == 1,
        key=key_and_group[:, 0].copy(),
        group=key_and_group[:, 1].copy(),
        models=np.column_stack([integers("model_a"), integers("model_b")]),
        base_rate=np.where(exempt, np.inf, rate),
        draw=column["draw"] / rate,
        boost=np.where(exempt, 1.0, column["probability"] / rate),
        calibration=integers("calibration"),
        same_promise=column["taught"] == 0,  # So far. `load` also looks at the calibration.
        verdict=column["verdict"],
        withheld=column["withheld"] == 1,
        segments=segments,
        segment_deferred=column["segment_deferred"] == 1,
        scores=values[:, :voters].copy(),
        logits=logits[:, :voters].copy(),
        scored=np.asarray(~missing[:, :voters].any(axis=1)),
        taught=np.zeros(len(table), dtype=bool),  # It depends on the head, which the caller knows.
        lost=column["lost"] == 1,
        at_desk=column["at_desk"] == 1,
        side=column["side"],
        label_id=integers("label_id"),
        labelled_at=column["labelled_at"],
        reviewed=column["first_label_id"] > 0,
        first_side=column["first_side"],
        first_label_id=integers("first_label_id"),
    )
    return SampleRows(loaded, integers("pair"), missing, values[:, voters:].copy(), logits[:, voters:].copy())


def _side(letter: ColumnElement[str]) -> ColumnElement[object]:
    return case((letter == "A", 1), (letter == "B", -1), else_=0)
