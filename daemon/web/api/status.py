"""The status of the daemon and its streams."""

from mc3d.daemon.records.status import Status
from mc3d.daemon.web.access import roles
from mc3d.daemon.web.dependencies import ReadyService, api_router

router = api_router()


@router.get("/status", openapi_extra=roles("submit", "review"))
def get_status(service: ReadyService) -> Status:
    """Return what each stream promises, and how it is doing."""
    return service.status()
