"""What an auditor asks for."""

from functools import partial
from typing import Annotated

from fastapi import Query
from pydantic import BaseModel

from mc3d.daemon.records.events import Event
from mc3d.daemon.records.evidence import Report, Verification
from mc3d.daemon.records.times import Moment
from mc3d.daemon.service.evidence import report
from mc3d.daemon.service.verification import verify
from mc3d.daemon.web.dependencies import Before, Limit, Number, Ready, api_router

router = api_router()


class EventList(BaseModel):
    events: list[Event]


@router.get("/events")
def list_events(service: Ready, stream: str | None = None, limit: Limit = 1000, before: Before = None) -> EventList:
    """Who changed what, when and why, newest first."""
    return EventList(events=service.history.events(stream, limit, before))


@router.get("/report")
def get_report(
    service: Ready,
    since: Annotated[Moment | None, Query(alias="from")] = None,
    until: Annotated[Moment | None, Query(alias="to")] = None,
    stream: str | None = None,
) -> Report:
    """An account of a period. It includes `from`, and ends just before `to`."""
    return service.runtime.store.read(partial(report, since, until, stream, service.runtime.clock(), True))


@router.get("/calibrations/{id}/verification")
def verify_calibration(id: Number, service: Ready) -> Verification:
    """Recompute a calibration from its labels as they stood."""
    return service.runtime.store.read(partial(verify, id))
