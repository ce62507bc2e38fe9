"""The options that commands share, and what they stand for."""

import getpass
import os
import socket
from contextlib import closing, suppress
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import ValidationError
from typer import BadParameter, Option

from mc3d.config.loader import load_settings, store_in_the_environment
from mc3d.config.secrets import SHORTEST_TOKEN, read_secret
from mc3d.config.section import SettingsError
from mc3d.config.security import SecretSource
from mc3d.config.settings import DEFAULT_LISTEN, Settings
from mc3d.config.values import LONGEST_DURATION, to_seconds
from mc3d.daemon.records.errors import Problem, first_fault
from mc3d.daemon.records.operations import Signed
from mc3d.daemon.records.times import checked_moment

if TYPE_CHECKING:
    from mc3d.client.client import Client

DEFAULT_CONFIG = Path("mc3d.yaml")

Config = Annotated[
    Path | None,
    Option("--config", "-c", envvar="MC3D_CONFIG", help="The settings file; by default mc3d.yaml."),
]
Url = Annotated[
    str | None, Option("--url", envvar="MC3D_URL", help="The daemon; by default where the settings listen.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
RowStream = Annotated[str | None, Option("--stream", help="The stream of the rows that name none.")]
FileStream = Annotated[str | None, Option("--stream", help="Use only this stream's rows.")]
Stream = Annotated[str | None, Option("--stream", help="Only this stream.")]
OneStream = Annotated[str | None, Option("--stream", help="The stream; by default `default`.")]
Experts = Annotated[list[str] | None, Option("--expert", help="Use only this expert. May be repeated.")]
Limit = Annotated[int, Option("--limit", min=1, max=10_000, help="How many to show.")]
Reason = Annotated[str | None, Option("--reason", help="Why, for the record.")]
By = Annotated[str | None, Option("--by", help="Who, for the record; by default user@host.")]


def required_settings(config: Path | None) -> Settings:
    return load_settings(config or DEFAULT_CONFIG)


def optional_settings(config: Path | None) -> Settings | None:
    return required_settings(config) if config or DEFAULT_CONFIG.exists() else None


def settings_of_the_daemon(config: Path | None) -> Settings | None:
    try:
        return optional_settings(config)
    except SettingsError as error:
        raise Problem(f"{error}\nA daemon that is running keeps its old settings, and --url reaches it.") from None


def optional_store(config: Path | None) -> str | None:
    return store_in_the_environment() or (settings.store if (settings := settings_of_the_daemon(config)) else None)


def required_store(config: Path | None) -> str:
    return store_in_the_environment() or required_settings(config).store


def connect(url: str | None, config: Path | None) -> "closing[Client]":
    from mc3d.client.client import Client

    if not url:
        settings = settings_of_the_daemon(config)
        url = settings.url if settings else f"http://{DEFAULT_LISTEN}"
    return closing(Client(url, _token()))


def _token() -> str | None:
    """Never a flag, which other users could read in the list of processes."""
    if os.environ.get("MC3D_TOKEN"):
        return read_secret(SecretSource(env="MC3D_TOKEN"), "MC3D_TOKEN", SHORTEST_TOKEN).decode()
    if file := os.environ.get("MC3D_TOKEN_FILE"):
        return read_secret(SecretSource(file=file), "MC3D_TOKEN_FILE", SHORTEST_TOKEN).decode()
    return None


def signed(by: str | None, reason: str | None) -> Signed:
    with suppress(KeyError, OSError):  # A container's user may have no name.
        by = by or f"{getpass.getuser()}@{socket.gethostname()}"
    try:
        return Signed(by=by or "operator", reason=reason)
    except ValidationError as error:
        raise Problem(f"--{first_fault(error)}") from None


def parse_duration(text: str, flag: str) -> float:
    with suppress(ValueError):
        if isinstance(seconds := to_seconds("0s" if text == "0" else text), float) and seconds <= LONGEST_DURATION:
            return seconds
    raise BadParameter("it must be a duration, such as 30m, 12h or 2d.", param_hint=flag)


def parse_time(text: str | None, flag: str, *, whole_day: bool = False) -> datetime | None:
    """A date, a time (UTC unless it has a zone), or how long ago. With `whole_day` a date stands for its end."""
    if text is None:
        return None
    with suppress(ValueError):
        return checked_moment(datetime.combine(date.fromisoformat(text), time())) + timedelta(days=whole_day)
    with suppress(ValueError):
        return checked_moment(datetime.fromisoformat(text))
    with suppress(BadParameter):
        return datetime.now(UTC) - timedelta(seconds=parse_duration(text, flag))
    raise BadParameter("it must be 2026-01-31, '2026-01-31 14:05' in UTC, or how long ago, as in 3d.", param_hint=flag)
