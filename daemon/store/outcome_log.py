"""Reading the log of final outcomes, each with the decision that it came from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, Select, exists, func, select

from mc3d.daemon.records.outcomes import FinalOutcome
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.store import lapses, samples
from mc3d.daemon.store.lapses import Circumstances
from mc3d.daemon.store.tables import decisions, final_outcomes, pairs, resolved_labels, sample, texts
from mc3d.monitor.sample import Sample
from mc3d.monitor.wrong_verdicts import Accepted


class Span(NamedTuple):
    """The part of the log that follows the cursor `after`, and ends with `until`."""

    after: int
    until: int


def of_pair(connection: Connection, seq: int) -> FinalOutcome | None:
    """Return one pair's current outcome, or None if none is stored."""
    query = _with_decisions(connection).where(final_outcomes.c.pair == seq).order_by(final_outcomes.c.id.desc())
    rows = connection.execute(query.limit(1)).all()
    return _outcomes(connection, rows)[0] if rows else None


def last_id(connection: Connection) -> int:
    """Return the cursor of the newest outcome, or 0."""
    return connection.scalar(select(func.max(final_outcomes.c.id))) or 0


def after(connection: Connection, cursor: int, stream: str | None, limit: int) -> list[tuple[int, FinalOutcome]]:
    """Return the outcomes after `cursor`, oldest first, each with its pair's number."""
    query = _with_decisions(connection).where(final_outcomes.c.id > cursor)
    if stream:
        query = query.where(pairs.c.stream == stream)
    rows = connection.execute(query.order_by(final_outcomes.c.id).limit(limit)).all()
    return list(zip([row.pair for row in rows], _outcomes(connection, rows), strict=True))


def streams_in(connection: Connection, span: Span) -> list[str]:
    """Return the streams whose panel gave an outcome in the span."""
    query = select(pairs.c.stream).where(pairs.c.seq.in_(_decided_by_panel(span))).distinct()
    return sorted(connection.scalars(query))


def accepted_with_promise(connection: Connection, stream: str, span: Span) -> tuple[Accepted, Sample]:
    """Return the verdicts that the panel gave with the promise in a span, and the audits among them.

    A verdict is `in_set` if its pair has text, and it was still the outcome at the end of the span.
    """
    newest = final_outcomes.alias()
    newest_id = select(func.max(final_outcomes.c.id)).where(
        final_outcomes.c.pair == decisions.c.pair, final_outcomes.c.id <= span.until
    )
    has_text = exists().where(texts.c.pair == decisions.c.pair)
    label = resolved_labels.c.label
    columns: list[ColumnElement[Any]] = [
        func.coalesce(sample.c.position, 0),
        decisions.c.calibration,
        pairs.c.audit_probability > 0,
        has_text,
        has_text & (newest.c.source == "panel") & ~newest.c.both_bad,
        label.is_not(None),
        label.is_not(None) & (label != "tie") & (label != decisions.c.verdict),
    ]
    joined = (
        decisions.join(pairs)
        .join(newest, newest.c.id == newest_id.correlate(decisions).scalar_subquery())
        .outerjoin(sample, (sample.c.pair == decisions.c.pair) & (sample.c.kind == "audit"))
        .outerjoin(resolved_labels, resolved_labels.c.pair == decisions.c.pair)
    )
    query = select(*columns, *lapses.columns(connection)).select_from(joined).order_by(decisions.c.pair)
    query = query.where(decisions.c.stream == stream, decisions.c.pair.in_(_decided_by_panel(span)))
    rows = [(row[: len(columns)], Circumstances(*row[len(columns) :])) for row in connection.execute(query)]
    lapse = lapses.find(connection, {circumstances for _, circumstances in rows})
    promised = [values for values, circumstances in rows if not lapse[circumstances]]
    position, calibration, *flags = np.array(promised, dtype=np.int64).reshape(-1, len(columns)).T
    accepted = Accepted(position, calibration, *(flag == 1 for flag in flags))

    among_them = (sample.c.stream == stream, sample.c.pair.in_(_decided_by_panel(span)))
    audits = samples.load(connection, samples.SampleFilter(), *among_them).sample
    return accepted, audits.take(np.isin(audits.position, position))


def _decided_by_panel(span: Span) -> Select[int]:
    log = final_outcomes.alias()
    return select(log.c.pair).where(log.c.id > span.after, log.c.id <= span.until, log.c.source == "panel")


def _with_decisions(connection: Connection) -> Select[*tuple[Any, ...]]:
    columns = (final_outcomes, pairs.c.id.label("pair_id"), pairs.c.stream, decisions.c.margin)
    joined = final_outcomes.join(pairs).join(decisions, decisions.c.pair == final_outcomes.c.pair)
    return select(*columns, *lapses.columns(connection)).select_from(joined)


def _outcomes(connection: Connection, rows: Sequence[Row[*tuple[Any, ...]]]) -> list[FinalOutcome]:
    decided = [Circumstances(row.state, row.calibration, row.changed) for row in rows]
    lapse = lapses.find(connection, set(decided))
    return [
        FinalOutcome(
            id=row.pair_id,
            stream=row.stream,
            source=row.source,
            verdict=row.verdict,
            both_bad=row.both_bad,
            at=utc_datetime(row.at),
            cursor=row.id,
            state=row.state,
            calibration_id=row.calibration,
            margin=row.margin,
            no_promise=lapse[circumstances],
        )
        for row, circumstances in zip(rows, decided, strict=True)
    ]
