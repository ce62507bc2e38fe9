"""The options that commands share, and the functions that turn them into settings, clients and times."""

from contextlib import closing, suppress
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from pydantic import ValidationError
from typer import BadParameter, Option

from mc3d.config.loader import required_settings, settings_of_the_daemon, store_in_the_environment
from mc3d.config.owner import user_at_host
from mc3d.config.secrets import read_text_keys
from mc3d.config.section import SettingsError
from mc3d.config.values import LONGEST_DURATION, to_seconds
from mc3d.daemon.records.errors import Problem, first_fault
from mc3d.daemon.records.operations import Signed
from mc3d.daemon.records.times import checked_moment

if TYPE_CHECKING:
    from mc3d.client.api import Api

T = TypeVar("T")

Config = Annotated[
    Path | None,
    Option("--config", "-c", envvar="MC3D_CONFIG", help="The settings file; by default mc3d.yaml."),
]
Url = Annotated[str | None, Option("--url", envvar="MC3D_URL", help="The daemon's URL; by default from the settings.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
RowStream = Annotated[str | None, Option("--stream", help="The stream of the rows that name none.")]
FileStream = Annotated[str | None, Option("--stream", help="Use only this stream's rows.")]
Stream = Annotated[str | None, Option("--stream", help="Only this stream.")]
OneStream = Annotated[str | None, Option("--stream", help="The stream; by default `default`.")]
Experts = Annotated[list[str] | None, Option("--expert", help="Use only this expert. May be repeated.")]
Limit = Annotated[int, Option("--limit", min=1, max=10_000, help="How many to show.")]
Reason = Annotated[str | None, Option("--reason", help="Why, for the event log.")]
By = Annotated[str | None, Option("--by", help="Who, for the event log; by default user@host.")]


def optional_store(config: Path | None) -> str | None:
    """Return the store's URL from the environment or the settings, or None if there are no settings."""
    if store := store_in_the_environment():
        return store
    settings = settings_of_the_daemon(config)
    return settings.store if settings else None


def readable_text_keys(config: Path | None) -> list[bytes]:
    """Return the settings' keys for stored text, or none if they cannot be read. Not every use needs them."""
    with suppress(SettingsError):
        return read_text_keys(required_settings(config))
    return []


def required_store(config: Path | None) -> str:
    """Return the store's URL from the environment, or else from the settings."""
    return store_in_the_environment() or required_settings(config).store


def connect(url: str | None, config: Path | None, *, retry_for: float | None = None) -> "closing[Api]":
    """Return the daemon's API for a `with` block. It is at --url, or the settings' address, or the default address."""
    from mc3d.client.api import Api
    from mc3d.client.discovery import find_token, find_url
    from mc3d.client.transport import RETRY_SECONDS, Transport

    seconds = RETRY_SECONDS if retry_for is None else retry_for
    return closing(Api(Transport(url or find_url(config), find_token(), seconds)))


def select_stream(streams: dict[str, T], stream: str | None) -> dict[str, T]:
    """Return only the entry that --stream names, or every entry if it was not given."""
    if not stream:
        return streams
    if stream not in streams:
        raise Problem(f"There is no stream {stream}. The daemon has {', '.join(streams)}.")
    return {stream: streams[stream]}


def signed(by: str | None, reason: str | None) -> Signed:
    """Return --by and --reason as the daemon records them. `by` defaults to user@host."""
    try:
        return Signed(by=by or user_at_host(), reason=reason)
    except ValidationError as error:
        raise Problem(f"--{first_fault(error)}") from None


def parse_duration(text: str, flag: str) -> float:
    """Return the seconds in a duration such as 30m. An error names `flag`."""
    with suppress(ValueError):
        seconds = to_seconds("0s" if text == "0" else text)
        if isinstance(seconds, float) and seconds <= LONGEST_DURATION:
            return seconds
    raise BadParameter("it must be a duration, such as 30m, 12h or 2d.", param_hint=flag)


def parse_time(text: str | None, flag: str, *, whole_day: bool = False) -> datetime | None:
    """Parse a date, a time (UTC unless it has a zone), or a duration that says how long ago.

    A date stands for the start of that day, or with `whole_day` for its end.
    """
    if text is None:
        return None
    with suppress(ValueError):
        midnight = checked_moment(datetime.combine(date.fromisoformat(text), time()))
        return midnight + timedelta(days=1) if whole_day else midnight
    with suppress(ValueError):
        return checked_moment(datetime.fromisoformat(text))
    with suppress(BadParameter):
        return datetime.now(UTC) - timedelta(seconds=parse_duration(text, flag))
    raise BadParameter("it must be 2026-01-31, '2026-01-31 14:05' in UTC, or how long ago, as in 3d.", param_hint=flag)
