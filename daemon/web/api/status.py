"""How each stream stands, and operators' changes to it. A change answers with the status that follows."""

from mc3d.daemon.records.status import Status
from mc3d.daemon.web.access import roles
from mc3d.daemon.web.dependencies import DatedBody, Ready, StreamBody, api_router

router = api_router()


@router.get("/status", openapi_extra=roles("submit", "review"))
def get_status(service: Ready) -> Status:
    """What each stream promises, and how it stands."""
    return service.status()


@router.post("/changes")
def mark_change(service: Ready, order: DatedBody) -> Status:
    """Announce that the traffic changes now, or did `since`. Older labels no longer calibrate."""
    service.operations.mark_change(order)
    return service.status()


@router.post("/pause")
def pause(service: Ready, order: StreamBody) -> Status:
    """Defer every pair of a stream."""
    service.operations.set_paused(order, paused=True)
    return service.status()


@router.post("/resume")
def resume(service: Ready, order: StreamBody) -> Status:
    """Let the panel decide a paused stream's pairs again."""
    service.operations.set_paused(order, paused=False)
    return service.status()
