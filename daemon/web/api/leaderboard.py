"""The models' win rates."""

from typing import Annotated

from fastapi import Query

from mc3d.daemon.records.leaderboard import DEFAULT_PAIRS, MOST_PAIRS, Leaderboard
from mc3d.daemon.records.times import Moment
from mc3d.daemon.web.access import roles
from mc3d.daemon.web.dependencies import ReadyService, api_router

router = api_router()

Last = Annotated[int, Query(gt=0, le=MOST_PAIRS, description="How many of the newest decisions to read.")]


@router.get("/leaderboard", openapi_extra=roles("submit", "review"))
def get_leaderboard(
    service: ReadyService, stream: str | None = None, since: Moment | None = None, last: Last = DEFAULT_PAIRS
) -> Leaderboard:
    """Return each model's win rate: the panel's verdicts, corrected by the audits."""
    return service.leaderboards.get(stream, since, last)
