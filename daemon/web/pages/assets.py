"""The pages' style sheets, scripts and icon."""

from importlib import resources

from fastapi import Response

from mc3d.daemon.records.errors import NotFound
from mc3d.daemon.web.access import ANYONE
from mc3d.daemon.web.pages.renderer import HEADERS, page_router

MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

router = page_router()


@router.get("/assets/{name}", openapi_extra=ANYONE)
def asset(name: str) -> Response:
    """Serve a file from the `static` folder."""
    for file in (resources.files(__package__) / "static").iterdir():
        if file.name == name:
            return Response(file.read_bytes(), media_type=MEDIA_TYPES[name.rpartition(".")[2]], headers=HEADERS)
    raise NotFound("There is no such file.")
