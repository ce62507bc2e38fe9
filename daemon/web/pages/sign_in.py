"""Signing in with a token or, where there are none, with a name alone."""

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
OWN_PAGE = re.compile(r"/(review(/disputes)?)?(\?[\w=%.&/-]*)?", re.ASCII)
NAME = TypeAdapter(Identifier)

router = page_router()


@router.post("/sign-in", openapi_extra=ANYONE)
async def sign_in(request: Request) -> Response:
    credentials: Credentials = request.app.state.credentials
    form = dict(parse_qsl((await read_body(request, FORM_BYTES)).decode(errors="replace")))
    secret, then = form.get("token", "").strip().encode(), form.get("then", "/")
    token, then = credentials.holder_of(secret), then if OWN_PAGE.fullmatch(then) else "/"
    if credentials.required and not token:
        return sign_in_page(request, 422, "That token is not known.", then)
    try:
        reviewer = NAME.validate_python(form.get("name", "").strip() or (token and token.name))
    except ValidationError:
        return sign_in_page(request, 422, "Give a name of up to 256 printable characters.", then)
    sessions.begin(request, response := RedirectResponse(then, 303), secret, reviewer)
    return response


@router.post("/sign-out", openapi_extra=ANYONE)
async def sign_out(request: Request) -> Response:
    sessions.end(request, response := RedirectResponse("/review", 303))
    return response
