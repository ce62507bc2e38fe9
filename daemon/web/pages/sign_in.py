"""Signing in and out. A reviewer signs in with a token, or with only a name if the daemon has no tokens."""

import re
from urllib.parse import parse_qsl

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from pydantic import TypeAdapter, ValidationError

from mc3d.daemon.records.pairs import Identifier
from mc3d.daemon.service.credentials import Credentials
from mc3d.daemon.web import sessions
from mc3d.daemon.web.access import ANYONE
from mc3d.daemon.web.bodies import read_body
from mc3d.daemon.web.pages.renderer import page_router, sign_in_page

FORM_BYTES = 8192
LOCAL_PAGE = re.compile(r"/(review(/disputes)?)?(\?[\w=%.&/-]*)?", re.ASCII)
"""The pages that signing in may redirect to. Anything else could lead to another site."""
NAME = TypeAdapter(Identifier)

router = page_router()


@router.post("/sign-in", openapi_extra=ANYONE)
async def sign_in(request: Request) -> Response:
    """Check the form, start a session, and redirect to the page that the reviewer asked for."""
    credentials: Credentials = request.app.state.credentials
    body = await read_body(request, FORM_BYTES)
    form = dict(parse_qsl(body.decode(errors="replace")))
    then = form.get("then", "/")
    if not LOCAL_PAGE.fullmatch(then):
        then = "/"
    secret = form.get("token", "").strip().encode()
    token = credentials.holder_of(secret)
    if credentials.required and not token:
        return sign_in_page(request, 422, "That token is not known.", then)
    default_name = token.name if token else None
    try:
        reviewer = NAME.validate_python(form.get("name", "").strip() or default_name)
    except ValidationError:
        return sign_in_page(request, 422, "Give a name of up to 256 printable characters.", then)
    response = RedirectResponse(then, 303)
    sessions.begin(request, response, secret, reviewer)
    return response


@router.post("/sign-out", openapi_extra=ANYONE)
async def sign_out(request: Request) -> Response:
    """End the session, and redirect to the review desk, which asks to sign in again."""
    response = RedirectResponse("/review", 303)
    sessions.end(request, response)
    return response
