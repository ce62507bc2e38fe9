"""The options that commands share, and what they stand for."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mc3d.config.loading import load_settings
from mc3d.config.settings import DEFAULT_LISTEN, Settings
from mc3d.config.values import parse_address

if TYPE_CHECKING:
    from mc3d.daemon.client import Client

DEFAULT_CONFIG = Path("mc3d.yaml")

File = Annotated[Path, Argument(metavar="FILE", help="JSON Lines or CSV.")]
Config = Annotated[
    Path | None,
    Option("--config", "-c", envvar="MC3D_CONFIG", help="The settings file; by default mc3d.yaml."),
]
Url = Annotated[
    str | None, Option("--url", envvar="MC3D_URL", help="The daemon; by default where the settings listen.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
RowStream = Annotated[str | None, Option("--stream", help="The stream of the rows that name none.")]


def required_settings(config: Path | None) -> Settings:
    return load_settings(config or DEFAULT_CONFIG)


def optional_settings(config: Path | None) -> Settings | None:
    return required_settings(config) if config or DEFAULT_CONFIG.exists() else None


def connect(url: str | None, config: Path | None) -> "closing[Client]":
    from mc3d.daemon.client import Client

    if not url:
        settings = optional_settings(config)
        url = parse_address(settings.listen if settings else DEFAULT_LISTEN).url
    return closing(Client(url))
