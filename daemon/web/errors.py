"""Error responses. All have one JSON shape, and none echoes the input as FastAPI's would."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic_core import ErrorDetails
from starlette.exceptions import HTTPException

from mc3d.daemon.records import errors
from mc3d.daemon.records.errors import ErrorBody, Fault, Refusal

MAX_FAULTS = 20
RETRY_AFTER = {"Retry-After": "1"}
STATUSES: dict[type[Refusal], int] = {
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.Invalid: 422,
    errors.Busy: 429,
    errors.Unavailable: 503,
}
ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorBody, "description": "The whole request was refused. A 429 carries Retry-After."},
    503: {"model": ErrorBody, "description": "The models are loading, or the store is down or full."},
}


def status_of(refusal: Refusal) -> int:
    """Return the HTTP status for a refusal."""
    return next(status for kind, status in STATUSES.items() if isinstance(refusal, kind))


def refusal_response(refusal: Refusal | HTTPException) -> JSONResponse:
    """Return the answer to a refused request."""
    if isinstance(refusal, HTTPException):
        return _answer(refusal.status_code, [Fault(message=refusal.detail)], refusal.headers)
    status = status_of(refusal)
    may_pass = status in (429, 503) and not isinstance(refusal, errors.StoreDamaged)
    return _answer(status, refusal.faults, RETRY_AFTER if may_pass else None)


def install_handlers(app: FastAPI) -> None:
    """Make the app answer refusals, invalid requests and HTTP errors with an `ErrorBody`."""

    @app.exception_handler(Refusal)
    @app.exception_handler(HTTPException)
    async def refused(_: Request, refusal: Refusal | HTTPException) -> JSONResponse:
        return refusal_response(refusal)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        return _answer(422, [_fault(details) for details in error.errors()[:MAX_FAULTS]])


def _fault(details: ErrorDetails) -> Fault:
    """Convert FastAPI's error about a parameter, or a missing body, to a fault that names it."""
    return errors.fault_of(details, details["loc"][1:] or ["body"])


def _answer(status: int, faults: Sequence[Fault], headers: Mapping[str, str] | None = None) -> JSONResponse:
    first = faults[0]
    detail = str(first) if first.row is None else f"row {first.row}, {first}"
    body = ErrorBody(detail=detail, errors=list(faults[:MAX_FAULTS]))
    return JSONResponse(body.model_dump(), status, headers)
