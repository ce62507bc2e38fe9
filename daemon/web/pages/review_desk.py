"""The review desk, and the same desk for disagreements. Its script fetches the pairs."""

from fastapi import Request, Response

from mc3d.daemon.web.access import roles
from mc3d.daemon.web.dependencies import ReadyService
from mc3d.daemon.web.pages.renderer import page, page_router, sign_in_page
from mc3d.daemon.web.sessions import session_of

router = page_router()


@router.get("/review", openapi_extra=roles("review"))
@router.get("/review/disputes", openapi_extra=roles("review"))
def desk(request: Request, service: ReadyService, stream: str | None = None) -> Response:
    """Show the desk, or ask who the reviewer is."""
    service.stream_named(stream)  # Refuses a misspelt stream.
    session = session_of(request)
    reviewer = session.reviewer if session else request.state.token
    if not reviewer:
        return sign_in_page(request, 200)
    return page(request, "desk.html", reviewer=reviewer, stream=stream, disputes=request.url.path != "/review")
