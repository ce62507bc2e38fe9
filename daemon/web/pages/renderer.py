"""Page rendering: the templates, the security headers, and errors shown as pages."""

from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException

from mc3d.daemon.records.errors import Refusal
from mc3d.daemon.records.head_wording import describe_no_head, head_note, in_points
from mc3d.daemon.web.access import GuardedRoute, Handler
from mc3d.daemon.web.errors import status_of

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # With no-referrer, a form's Origin would be null.
    "Cache-Control": "no-store",
}

TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.filters["percent"] = lambda share: f"{share:.1%}"
TEMPLATES.filters["count"] = lambda number: f"{number:,}"
TEMPLATES.filters["utc"] = lambda moment: f"{moment:%Y-%m-%d %H:%M}"
TEMPLATES.filters |= {"describe_no_head": describe_no_head, "head_note": head_note, "in_points": in_points}


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    """Render a template as an HTML response with the security headers."""
    stream = request.query_params.get("stream") if status != HTTPStatus.UNPROCESSABLE_ENTITY else None  # Misspelt.
    shared = {"path": request.url.path, "session": request.state.session, "query": query_for(stream)}
    return HTMLResponse(TEMPLATES.get_template(template).render(shared | values), status, HEADERS)


def query_for(stream: str | None) -> str:
    """Return the end of a link that keeps to a stream."""
    return f"?{urlencode({'stream': stream})}" if stream else ""


def sign_in_page(request: Request, status: int, problem: str | None = None, then: str | None = None) -> Response:
    """Render the sign-in form. Signing in leads to `then`, by default the page that was requested."""
    if not then:
        then = request.url.path
        if request.url.query:
            then += f"?{request.url.query}"
    access = request.app.state.credentials.access
    session = request.state.session
    needs_token = access != "off" and not (session and not session.reviewer)  # The owner's link leaves only the name.
    return page(request, "sign_in.html", status, problem=problem, then=then, access=access, needs_token=needs_token)


class PageRoute(GuardedRoute):
    """A route for browsers. It accepts a session cookie, and answers errors with a page in place of JSON."""

    takes_sessions = True

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def as_a_page(request: Request) -> Response:
            try:
                return await handle(request)
            except HTTPException as refused:
                wrong_role = refused.status_code == 403 and request.app.state.credentials.access == "listed"
                if request.method == "GET" and (refused.status_code == 401 or wrong_role):
                    problem = None if refused.status_code == 401 else refused.detail
                    return sign_in_page(request, refused.status_code, problem)
                return page(request, "refused.html", refused.status_code, problem=refused.detail, temporary=False)
            except Refusal as refusal:
                status = status_of(refusal)
                return page(request, "refused.html", status, problem=str(refusal), temporary=status == 503)

        return as_a_page


def page_router() -> APIRouter:
    """Return a router for pages, which stay out of the OpenAPI schema."""
    return APIRouter(route_class=PageRoute, include_in_schema=False)
