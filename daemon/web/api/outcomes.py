"""Pairs' final outcomes."""

from typing import Annotated

from fastapi import Query

from mc3d.daemon.records.outcomes import OutcomeErrors, OutcomePage, OutcomePageWithText
from mc3d.daemon.web.access import roles
from mc3d.daemon.web.dependencies import Limit, ReadyService, api_router

router = api_router()

After = Annotated[int, Query(ge=0, lt=2**63, description="The `cursor` of the last answer.")]
Until = Annotated[int | None, Query(ge=0, lt=2**63, description="The last cursor to count; by default the newest.")]


@router.get("/outcomes", openapi_extra=roles("submit"))
def list_outcomes(
    service: ReadyService, after: After = 0, stream: str | None = None, limit: Limit = 1000
) -> OutcomePage:
    """List final outcomes, oldest first."""
    return service.outcomes.page(after, stream, limit)


@router.get("/outcomes/with-text")
def list_outcomes_with_text(
    service: ReadyService, after: After = 0, stream: str | None = None, limit: Limit = 1000
) -> OutcomePageWithText:
    """List final outcomes with each pair's text, models and notes."""
    return service.outcomes.page_with_text(after, stream, limit)


@router.get("/outcomes/with-text/errors")
def estimate_errors(
    service: ReadyService, after: After = 0, until: Until = None, stream: str | None = None
) -> OutcomeErrors:
    """Estimate how many of the panel's outcomes are wrong, among those that have text and had the promise."""
    return service.outcomes.errors(after, until, stream)
