"""How each stream stands, and operators' changes to it. A change answers with the status that follows."""

from mc3d.daemon.records.operations import DatedOrder, StreamOrder
from mc3d.daemon.records.status import Status
from mc3d.daemon.web.dependencies import Ready, api_router

router = api_router()


@router.get("/status")
def get_status(service: Ready) -> Status:
    """What each stream promises, and how it stands."""
    return service.status()


@router.post("/changes")
def mark_change(service: Ready, order: DatedOrder | None = None) -> Status:
    """Announce that the traffic changes now, or did `since`. Older labels no longer calibrate."""
    service.steering.mark_change(order or DatedOrder())
    return service.status()


@router.post("/pause")
def pause(service: Ready, order: StreamOrder | None = None) -> Status:
    """Defer every pair of a stream."""
    service.steering.set_paused(order or StreamOrder(), paused=True)
    return service.status()


@router.post("/resume")
def resume(service: Ready, order: StreamOrder | None = None) -> Status:
    """Let the panel decide a paused stream's pairs again."""
    service.steering.set_paused(order or StreamOrder(), paused=False)
    return service.status()
