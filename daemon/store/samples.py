"""Loading a stream's random sample for the monitor."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import ColumnElement, Connection, case, func, select

from mc3d.daemon.store.tables import calibrations, decisions, outcomes, pairs, sample, scores
from mc3d.judges.expert import Failure
from mc3d.monitor.window import NO_CALIBRATION, Sample


def load(
    connection: Connection, stream: str, *, labels: int, panel: str, experts: Sequence[str], alpha: float
) -> Sample:
    """The sample as far back as `select_window` looks for `labels` labels, with these fingerprints' scores."""
    in_stream, imported = sample.c.stream == stream, sample.c.kind == "import"
    oldest = (
        select(sample.c.position)
        .join(outcomes, outcomes.c.pair == sample.c.pair)
        .where(in_stream, outcomes.c.label != "tie")
        .order_by(sample.c.position.desc())
        .offset(labels - 1)
        .limit(1)
    )
    imports_from, audits_from = (connection.scalar(query) or 0 for query in (oldest, oldest.where(~imported)))
    audited = sample.c.kind == "audit"
    joined = (
        sample.join(pairs)
        .outerjoin(outcomes, outcomes.c.pair == sample.c.pair)
        .outerjoin(decisions, (decisions.c.pair == sample.c.pair) & audited)
        .outerjoin(calibrations, calibrations.c.id == decisions.c.calibration)
    )
    by_expert = [scores.alias() for _ in experts]
    for own, fingerprint in zip(by_expert, experts, strict=True):
        stands = own.c.sampled & own.c.failure.is_distinct_from(Failure.ERROR.value)
        joined = joined.outerjoin(own, (own.c.pair == sample.c.pair) & (own.c.expert == fingerprint) & stands)
    numbers: dict[str, ColumnElement[object]] = {
        "arrived_at": sample.c.arrived_at,
        "imported": case((imported, 1), else_=0),
        "draw": case((audited, pairs.c.draw / pairs.c.audit_probability), else_=pairs.c.draw),
        "calibration": func.coalesce(decisions.c.calibration, NO_CALIBRATION),
        "same_promise": case(((calibrations.c.panel == panel) & (calibrations.c.alpha == alpha), 1), else_=0),
        "verdict": _side(decisions.c.verdict),
        "scored": case(*((own.c.pair.is_(None), 0) for own in by_expert), else_=1),
        "side": _side(outcomes.c.label),
        "labelled_at": outcomes.c.labelled_at,
        "label_id": func.coalesce(outcomes.c.label_id, 0),
    }
    rows = connection.execute(
        select(pairs.c.group_id, *numbers.values(), *(own.c.value for own in by_expert))
        .select_from(joined)
        .where(in_stream, sample.c.position >= audits_from, ~imported | (sample.c.position >= imports_from))
        .order_by(sample.c.position)
    ).all()

    table = np.array([row[1:] for row in rows], dtype=np.float64).reshape(-1, len(numbers) + len(experts))
    column = dict(zip(numbers, table.T, strict=False))
    groups: dict[str, int] = {}
    return Sample(
        arrived_at=column["arrived_at"],
        imported=column["imported"] == 1,
        group=np.array([groups.setdefault(row[0], len(groups)) for row in rows], dtype=np.int64),
        draw=column["draw"],
        calibration=column["calibration"].astype(np.int64),
        same_promise=column["same_promise"] == 1,
        verdict=column["verdict"],
        scores=table[:, len(numbers) :],
        scored=column["scored"] == 1,
        side=column["side"],
        labelled_at=column["labelled_at"],
        label_id=column["label_id"].astype(np.int64),
    )


def count_pending(connection: Connection, stream: str, since: float, experts: Sequence[str]) -> int:
    """Audits that arrived after `since` and have no label. Not an earlier panel's, whose labels would not count."""
    asked = select(func.count()).where(scores.c.pair == sample.c.pair, scores.c.expert.in_(experts)).scalar_subquery()
    query = select(func.count()).select_from(sample.outerjoin(outcomes, outcomes.c.pair == sample.c.pair))
    waiting = query.where(sample.c.stream == stream, sample.c.arrived_at > since, outcomes.c.pair.is_(None))
    return connection.execute(waiting.where(asked == len(experts))).scalar_one()


def _side(letter: ColumnElement[str]) -> ColumnElement[object]:
    return case((letter == "A", 1), (letter == "B", -1), else_=0)
