"""Final outcomes and win rates."""

from typing import Annotated

from fastapi import Query

from mc3d.daemon.records.leaderboard import DEFAULT_PAIRS, MOST_PAIRS, Leaderboard
from mc3d.daemon.records.outcomes import OutcomePage, OutcomePageWithText
from mc3d.daemon.records.times import Moment
from mc3d.daemon.web.access import roles
from mc3d.daemon.web.dependencies import Limit, Ready, api_router

router = api_router()

After = Annotated[int, Query(ge=0, lt=2**63, description="The `cursor` of the last answer.")]
Last = Annotated[int, Query(gt=0, le=MOST_PAIRS, description="How many of the newest decisions to read.")]


@router.get("/outcomes", openapi_extra=roles("submit"))
def list_outcomes(service: Ready, after: After = 0, stream: str | None = None, limit: Limit = 1000) -> OutcomePage:
    """Final outcomes, in the order in which they came about."""
    return service.outcomes.outcomes(after, stream, limit)


@router.get("/outcomes/with-text")
def list_outcomes_with_text(
    service: Ready, after: After = 0, stream: str | None = None, limit: Limit = 1000
) -> OutcomePageWithText:
    """The same, with each pair's text, models and notes."""
    return service.outcomes.outcomes_with_text(after, stream, limit)


@router.get("/leaderboard", openapi_extra=roles("submit", "review"))
def get_leaderboard(
    service: Ready, stream: str | None = None, since: Moment | None = None, last: Last = DEFAULT_PAIRS
) -> Leaderboard:
    """Each model's win rate: the panel's verdicts, corrected by the audits."""
    return service.outcomes.leaderboard(stream, since, last)
