"""Sending a request until it is answered, and turning its failures into plain errors."""

import logging
import random
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Self

import httpx

from mc3d.client.connections import Connections
from mc3d.client.discovery import Target, as_owner
from mc3d.client.errors import Refused, Unconfirmed, Unreachable
from mc3d.daemon.records.errors import ErrorBody, Problem

log = logging.getLogger(__name__)

RETRY_SECONDS = 300.0
"""How long a request is retried by default. A daemon that restarts has to load its models in that time."""
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 5.0
QUIET_SECONDS = 3.0
"""A request that has been failing for this long is logged, so that the user knows what they are waiting for."""
TRIES_BEFORE_AN_ANSWER = 3
"""The tries that a broken connection gets while nothing shows that there is a daemon at the URL."""
NO_DAEMON_BEHIND_PROXY = (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)


@dataclass
class Setback(Exception):
    """A failure that may pass."""

    cause: str
    advice: str
    may_have_run: bool
    """Whether the daemon may have carried the request out."""
    retry_after: float = 0.0


class Transport:
    """Requests to one daemon. With no `token`, they carry the owner's while this user runs that daemon.

    A request that meets a `Setback` is sent again for up to `retry_for` seconds.
    """

    def __init__(self, url: str, token: str | None = None, retry_for: float = RETRY_SECONDS) -> None:
        if token and not re.fullmatch("[!-~]+", token):  # httpx would quote it in an error.
            raise Problem("The token must be one word of ASCII characters.")
        self.url = url if "://" in url else f"http://{url}"
        self._token = token
        self._retry_for = retry_for
        self._connections = Connections()
        self._has_answered = False
        self._original = self

    def branch(self) -> Self:
        """Return a transport to the same daemon with connections of its own, which can be closed apart."""
        branch = type(self)(self.url, self._token, self._retry_for)
        branch._original = self._original  # What one learns of the daemon holds for all.
        return branch

    def close(self) -> None:
        """Close the connections, and end any request in progress."""
        self._connections.close()

    def get(self, path: str, query: Mapping[str, object] | None = None) -> Any:
        """Return the JSON at a path. Parameters that are None or empty are left out."""
        given = {name: value for name, value in (query or {}).items() if value not in (None, "")}
        return self._call("GET", path, given, None, repeatable=True)

    def post(self, path: str, body: bytes, *, repeatable: bool) -> Any:
        """Post JSON, and return the JSON response, or None if it is empty.

        A request is `repeatable` if carrying it out twice does no harm. Any other is sent again only if it cannot have
        been carried out, and otherwise raises `Unconfirmed`.
        """
        return self._call("POST", path, {}, body, repeatable=repeatable)

    def _call(self, method: str, path: str, query: dict[str, Any], body: bytes | None, *, repeatable: bool) -> Any:
        tries, failing_since, pause, logged = 0, None, FIRST_PAUSE, False
        while True:
            tries += 1
            try:
                return self._try_once(method, path, query, body)
            except Setback as error:
                setback = error
            if setback.may_have_run and not repeatable:
                raise Unconfirmed(
                    f"{setback.cause} The change may have been made: look in `mc3d events` before you repeat it."
                )
            if not self._original._has_answered and (tries >= TRIES_BEFORE_AN_ANSWER or not setback.may_have_run):
                raise Unreachable(f"{setback.cause} {setback.advice}")
            failing_since = failing_since or time.monotonic()
            waited = time.monotonic() - failing_since
            if waited >= self._retry_for:
                raise Unreachable(f"{setback.cause} Gave up after {waited:.0f} s. {setback.advice}")
            if waited >= QUIET_SECONDS and not logged:
                log.warning("%s Trying again for up to %g s.", setback.cause, self._retry_for)
                logged = True
            # The jitter keeps clients that failed together from coming back together.
            wanted = max(setback.retry_after, pause * random.uniform(0.5, 1))
            self._connections.pause(min(wanted, self._retry_for - waited))
            pause = min(2 * pause, LONGEST_PAUSE)

    def _try_once(self, method: str, path: str, query: dict[str, Any], body: bytes | None) -> Any:
        target = self._target()
        try:
            response = self._connections.send(target, method, path, query, body)
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise Problem(f"{self.url} is not a URL such as http://127.0.0.1:8750.") from None
        except httpx.TransportError as error:
            raise self._connection_failure(error) from None
        try:
            if response.is_success:
                answer = response.json() if response.content else None
                self._original._has_answered = True
                return answer
            error_body = ErrorBody.model_validate_json(response.content)
        except ValueError:
            raise self._foreign_answer(response) from None
        self._original._has_answered = True
        raise self._refusal(response, error_body, target)

    def _target(self) -> Target:
        # The owner is looked up for each try, since another user's program may take the port during a restart.
        return Target(self.url, self._token) if self._token else as_owner(self.url)

    def _connection_failure(self, error: httpx.TransportError) -> Exception:
        """Return the error for a connection that could not be made, or that broke."""
        if not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
            advice = "Try again: nothing is stored twice."
            if self.url.startswith("http:") and not self._original._has_answered:
                advice += " If the daemon has `tls`, its URL starts with https."
            return Setback(f"The connection to {self.url} broke.", advice, may_have_run=True)
        if "WRONG_VERSION_NUMBER" in str(error):
            return Unreachable(f"The daemon at {self.url} has no `tls` setting. Use http:// in its URL.")
        # A daemon that stops in the middle of a handshake gives an SSL error too.
        if "CERTIFICATE" in str(error) or ("SSL" in str(error) and not self._original._has_answered):
            return Unreachable(
                f"No secure connection to {self.url}: {error}. The URL must name a host in the daemon's "
                "certificate, and SSL_CERT_FILE can name the authority that signed it. Check that file's path."
            )
        advice = "Start one with `mc3d serve`, or pass --url."
        return Setback(f"No daemon answers at {self.url}.", advice, may_have_run=False)

    def _foreign_answer(self, response: httpx.Response) -> Exception:
        """Return the error for a response that is not the daemon's, such as a reverse proxy's."""
        cause = f"{self.url} answered with status {response.status_code}, but not in mc3d's format."
        advice = "Check the URL, and that server's log."
        if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
            self._original._has_answered = True  # A limit on the rate of requests is worth waiting for.
            return Setback(cause, advice, may_have_run=False, retry_after=_retry_after(response))
        if response.status_code in NO_DAEMON_BEHIND_PROXY:
            return Setback(cause, advice, may_have_run=True, retry_after=_retry_after(response))
        return Problem(f"{cause} {advice}")

    def _refusal(self, response: httpx.Response, body: ErrorBody, target: Target) -> Exception:
        """Return the error for a response in which the daemon turns a request down."""
        status = response.status_code
        is_busy = status == HTTPStatus.TOO_MANY_REQUESTS
        # A damaged store answers 503 without Retry-After, since waiting will not mend it.
        if is_busy or (status == HTTPStatus.SERVICE_UNAVAILABLE and "Retry-After" in response.headers):
            cause = f"The daemon at {self.url} is {'busy' if is_busy else 'unavailable'}. {body.detail}"
            return Setback(cause, "Try again later.", may_have_run=not is_busy, retry_after=_retry_after(response))
        if status != HTTPStatus.UNAUTHORIZED:
            return Refused(body.detail, status, body.errors[0] if body.errors else None)
        if self._target() != target:
            return Setback(f"The daemon at {self.url} has only just started.", "Try again.", may_have_run=False)
        return Refused(
            f"The daemon at {self.url} {'does not know that token' if target.token else 'needs a token'}. "
            "Set MC3D_TOKEN, or MC3D_TOKEN_FILE. "
            "If its settings list no `tokens`, set neither, and run the command as the user who started it.",
            status,
        )


def _retry_after(response: httpx.Response) -> float:
    """Return the seconds that a response asks the client to wait. A date counts as none."""
    seconds = response.headers.get("Retry-After", "")
    return float(seconds) if seconds.isdecimal() else 0.0
