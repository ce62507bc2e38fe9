"""Calibrations, and how each stream stands."""

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, ConfigDict

from mc3d.config.settings import DEFAULT_STREAM
from mc3d.daemon.records.results import Calibration
from mc3d.daemon.records.status import Status
from mc3d.daemon.web.dependencies import Ready, api_router

router = api_router()


class NewCalibration(BaseModel):
    model_config = ConfigDict(extra="forbid")

    stream: str | None = None


class CalibrationList(BaseModel):
    calibrations: list[Calibration]


@router.post("/calibrations")
def recalibrate(service: Ready, new: NewCalibration | None = None) -> Calibration:
    """Calibrate a stream on its window now. 409 when it has too few usable labels."""
    return service.monitor.recalibrate((new and new.stream) or DEFAULT_STREAM)


@router.get("/calibrations")
def list_calibrations(
    service: Ready,
    stream: str | None = None,
    limit: Annotated[int, Query(gt=0, le=10_000)] = 1000,
    before: Annotated[int | None, Query(gt=0, lt=2**63, description="Only ids below this one.")] = None,
) -> CalibrationList:
    """Calibrations, newest first."""
    return CalibrationList(calibrations=service.monitor.history(stream, limit, before))


@router.get("/status")
def get_status(service: Ready) -> Status:
    """What each stream promises, and how it stands."""
    return service.status()
