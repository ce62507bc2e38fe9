"""Who changed what, when and why."""

from collections.abc import Mapping
from typing import Literal

from sqlalchemy import Connection

from mc3d.daemon.store.tables import events

Actor = Literal["daemon", "operator"]


def record(
    connection: Connection,
    now: float,
    actor: Actor,
    kind: Literal["start", "calibration", "import"],
    detail: Mapping[str, object],
    *,
    stream: str | None = None,
    reason: str | None = None,
) -> None:
    connection.execute(
        events.insert().values(at=now, actor=actor, kind=kind, stream=stream, reason=reason, detail=detail)
    )
