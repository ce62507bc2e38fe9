"""The tokens and the certificate that are in force."""

import hashlib
import hmac
import ssl
from collections.abc import Callable
from pathlib import Path

from mc3d.config.secrets import read_certificate, read_tokens
from mc3d.config.security import TokenSettings
from mc3d.config.settings import Settings


class Credentials:
    """The digests of the tokens' secrets, and the TLS certificate. A reload can replace both."""

    def __init__(self, settings: Settings) -> None:
        self._tokens: list[tuple[bytes, TokenSettings]] = []
        self._certificate: ssl.SSLContext | None = None
        self._chain = b""
        _, put_in_force = self.read(settings)
        put_in_force()
        self.tls = self._certificate
        """The context that the server listens with. Each handshake switches from it to the newest certificate."""
        if self.tls:
            self.tls.sni_callback = self._use_newest_certificate

    @property
    def required(self) -> bool:
        """Whether requests need a token."""
        return bool(self._tokens)

    def read(self, settings: Settings) -> tuple[list[str], Callable[[], None]]:
        """Read and check the secrets' files. Return what has changed, and a function that puts them in force."""
        tokens = [(_digest(secret), token) for secret, token in read_tokens(settings).items()]
        certificate = read_certificate(settings.tls)
        chain = Path(settings.tls.certificate).read_bytes() if settings.tls.certificate else b""
        changed = [
            f"the secret of token {token.name}"
            for digest, token in tokens
            if any(token == old_token and digest != old_digest for old_digest, old_token in self._tokens)
        ]
        if chain != self._chain:
            changed.append("the certificate")

        def put_in_force() -> None:
            self._tokens, self._certificate, self._chain = tokens, certificate, chain

        return changed, put_in_force

    def holder_of(self, secret: bytes) -> TokenSettings | None:
        """Return the token that has this secret. Every digest is compared, so the time taken reveals nothing."""
        offered = _digest(secret)
        matches = [token for digest, token in self._tokens if hmac.compare_digest(digest, offered)]
        return matches[0] if matches else None

    def sign(self, secret: bytes, message: bytes) -> bytes:
        """Sign a message with a token's secret. The signature holds on every replica, until the token is revoked."""
        return hmac.digest(_digest(secret), message, "sha256")

    def signer_of(self, message: bytes, signature: bytes) -> TokenSettings | None:
        """Return the token that made this signature."""
        signatures = [(hmac.digest(digest, message, "sha256"), token) for digest, token in self._tokens]
        matches = [token for expected, token in signatures if hmac.compare_digest(expected, signature)]
        return matches[0] if matches else None

    def _use_newest_certificate(self, connection: ssl.SSLSocket | ssl.SSLObject, *_: object) -> None:
        assert self._certificate
        connection.context = self._certificate


def _digest(secret: bytes) -> bytes:
    return hashlib.sha256(secret).digest()
