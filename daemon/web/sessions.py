"""Browser sessions. A session is a cookie that is signed with a token, and does not contain the token."""

import time
from typing import NamedTuple

from fastapi import Request, Response

from mc3d.config.security import TokenSettings
from mc3d.daemon.service.credentials import Credentials

SESSION_SECONDS = 12 * 3600


class Session(NamedTuple):
    """A signed-in reviewer."""

    reviewer: str
    token: TokenSettings | None
    """The token that signed the session; None where the daemon has no tokens."""


def session_of(request: Request) -> Session | None:
    """Return the request's session, or None if its cookie is missing, expired or not signed with a current token."""
    credentials: Credentials = request.app.state.credentials
    message, _, signature = request.cookies.get(_cookie_name(request), "").rpartition(".")
    try:
        until, name = message.split(".")
        token = credentials.signer_of(message.encode(), bytes.fromhex(signature))
        if int(until) > time.time() and (token or not credentials.required):
            return Session(bytes.fromhex(name).decode(), token)
    except ValueError:
        pass
    return None


def begin(request: Request, response: Response, secret: bytes, reviewer: str) -> None:
    """Sign the reviewer in, by setting a cookie that is signed with the token's `secret`."""
    message = f"{int(time.time()) + SESSION_SECONDS}.{reviewer.encode().hex()}"
    signature = request.app.state.credentials.sign(secret, message.encode()).hex()
    # Behind a reverse proxy that terminates TLS, only the Origin header shows that the browser uses HTTPS.
    secure = request.headers.get("origin", request.url.scheme).startswith("https")
    cookie = f"{message}.{signature}"
    response.set_cookie(_cookie_name(request), cookie, SESSION_SECONDS, secure=secure, httponly=True, samesite="lax")


def end(request: Request, response: Response) -> None:
    """Sign the browser out, by deleting its cookie."""
    response.delete_cookie(_cookie_name(request))


def _cookie_name(request: Request) -> str:
    """Return the cookie's name, which includes the port.

    Browsers share cookies among a host's ports, so under one name two daemons would sign each other's users out.
    """
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"mc3d-{port}" if port.isascii() and port.isdigit() else "mc3d"
