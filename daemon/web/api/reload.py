"""Reloading the settings."""

from mc3d.daemon.records.operations import Reloaded
from mc3d.daemon.web.dependencies import ReadyService, SignedBody, api_router

router = api_router(prefix="/-")


@router.post("/reload")
def reload_settings(service: ReadyService, signed: SignedBody) -> Reloaded:
    """Read the settings file again. 422 when it is bad: the old settings then stay in force."""
    return service.reloader.reload(signed)
