"""Having the pairs of a comparison labelled in order, as `mc3d compare` does."""

from pydantic import BaseModel

from mc3d.daemon.records.comparisons import NamedPair, PairInTurn, PairStanding
from mc3d.daemon.web.access import roles
from mc3d.daemon.web.dependencies import ReadyService, api_router

router = api_router()


class TurnBatch(BaseModel):
    """Pairs to send to review."""

    pairs: list[PairInTurn]


class IdBatch(BaseModel):
    """Pairs, by their ids."""

    pairs: list[NamedPair]


class StandingBatch(BaseModel):
    """A standing for each pair, in order."""

    pairs: list[PairStanding]


@router.post("/comparisons/turns", status_code=204, openapi_extra=roles("submit"))
async def queue_compared(batch: TurnBatch, service: ReadyService) -> None:
    """Have the desk and exports deal these decided pairs in the order of their turns."""
    await service.comparisons.queue(batch.pairs)


@router.post("/comparisons/releases", status_code=204, openapi_extra=roles("submit"))
def release_compared(batch: IdBatch, service: ReadyService) -> None:
    """Take these pairs out of their comparison, which needs no more labels."""
    service.comparisons.release([pair.id for pair in batch.pairs])


@router.post("/comparisons/standings", openapi_extra=roles("submit"))
def read_standings(batch: IdBatch, service: ReadyService) -> StandingBatch:
    """Return each pair's final label from people, or why it has none. This changes nothing."""
    return StandingBatch(pairs=service.comparisons.standings([pair.id for pair in batch.pairs]))
