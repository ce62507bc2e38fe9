"""The --force option, and the function that turns an option such as --out into a `Destination`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from mc3d.cli.options import optional_store
from mc3d.config import owner
from mc3d.config.loader import DEFAULT_CONFIG, optional_settings
from mc3d.config.section import SettingsError
from mc3d.config.values import sqlite_path
from mc3d.daemon.records.errors import Problem
from mc3d.files.destinations import Destination, Rule, keep_labels

Force = Annotated[bool, Option("--force", help="Replace the output file even if labels in it would be lost.")]

STORE_SUFFIXES = ("", "-wal", "-shm", ".lock")
SECRET_SETTINGS = ("file", "certificate", "key")


def destination(
    path: Path, config: Path | None, *inputs: Path | None, force: bool, rule: Rule = keep_labels
) -> Destination:
    """Return the destination for a path. It never replaces an input, the settings, the store or a secret."""
    protected = dict.fromkeys(filter(None, inputs), "the input file") | dict(_files_in_use(config))
    return Destination(path, None if force else rule, protected)


def _files_in_use(config: Path | None) -> Iterator[tuple[Path, str]]:
    """Yield each file that the daemon or its clients depend on, with what to call it."""
    yield config or DEFAULT_CONFIG, "the settings file"
    yield owner.token_file(), "your token file"
    if token_file := os.environ.get("MC3D_TOKEN_FILE"):
        yield Path(token_file), "your token file"
    with suppress(Problem, SettingsError, OSError):  # With --url, a command works whatever the settings hold.
        if (store := optional_store(config)) and (path := sqlite_path(store)):
            yield from ((Path(f"{path.resolve()}{suffix}"), "a file of the store") for suffix in STORE_SUFFIXES)
        if settings := optional_settings(config):
            yield from ((path, "a secret that the settings name") for path in _secret_files(settings.model_dump()))


def _secret_files(settings: object) -> Iterator[Path]:
    """Yield the files of tokens, keys and certificates, at any depth of the dumped settings."""
    if isinstance(settings, list):
        for item in settings:
            yield from _secret_files(item)
    elif isinstance(settings, dict):
        yield from (Path(settings[name]) for name in SECRET_SETTINGS if isinstance(settings.get(name), str))
        yield from _secret_files(list(settings.values()))
