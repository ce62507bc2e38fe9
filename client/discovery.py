"""Finding the daemon's URL, and the token to send it."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from mc3d.config import owner
from mc3d.config.loader import settings_of_the_daemon
from mc3d.config.secrets import SHORTEST_TOKEN, read_secret
from mc3d.config.section import SettingsError
from mc3d.config.security import SecretSource
from mc3d.config.settings import DEFAULT_LISTEN
from mc3d.config.values import Address
from mc3d.daemon.records.errors import Problem


class Target(NamedTuple):
    """Where to send a request, and with what token."""

    url: str
    token: str | None


def find_url(config: Path | None = None) -> str:
    """Return MC3D_URL, or the address in the settings, or else the default address.

    The settings are in `config`, in the file that MC3D_CONFIG names, or in mc3d.yaml.
    """
    if url := os.environ.get("MC3D_URL"):
        return url
    if not config and (named := os.environ.get("MC3D_CONFIG")):
        config = Path(named)
    try:
        settings = settings_of_the_daemon(config)
    except SettingsError as error:
        raise Problem(str(error)) from None
    return settings.url if settings else f"http://{DEFAULT_LISTEN}"


def find_token() -> str | None:
    """Return the token from MC3D_TOKEN or MC3D_TOKEN_FILE, if either is set.

    Commands have no flag for it, because other users could read that in the list of processes.
    """
    if os.environ.get("MC3D_TOKEN"):
        return _read_token(SecretSource(env="MC3D_TOKEN"), "MC3D_TOKEN")
    if file := os.environ.get("MC3D_TOKEN_FILE"):
        return _read_token(SecretSource(file=file), "MC3D_TOKEN_FILE")
    return None


def as_owner(url: str) -> Target:
    """Return the URL with the owner's token if this user runs the daemon there now, and otherwise with none."""
    with suppress(ValueError):  # The request says what is wrong with the URL.
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
        hosts = ["127.0.0.1", "::1"] if parts.hostname == "localhost" else [parts.hostname or ""]
        if address := next(filter(owner.takes_token, (Address(host, port) for host in hosts)), None):
            if parts.scheme == "http":  # Someone else may listen on the other address of localhost.
                url = parts._replace(netloc=str(address)).geturl()
            return Target(url, _read_token(SecretSource(file=str(owner.token_file())), "The owner's token"))
    return Target(url, None)


def _read_token(source: SecretSource, name: str) -> str:
    try:
        return read_secret(source, name, SHORTEST_TOKEN).decode()
    except SettingsError as error:
        raise Problem(str(error)) from None
