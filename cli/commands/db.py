"""Commands for the store. They need no daemon."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from mc3d.cli.files.exports import check_destination
from mc3d.cli.options import Config, Json, required_store
from mc3d.cli.output.console import print_json, say
from mc3d.config.values import SQLITE_PREFIX, checked_store, sqlite_path, without_password
from mc3d.daemon.records.errors import Problem

app = Typer(no_args_is_help=True, help="Upgrade, back up, restore or move the store.")


@app.command()
def upgrade(config: Config = None, as_json: Json = False) -> None:
    """Create the store's tables, or bring them up to this version's format."""
    from mc3d.daemon.store import maintenance

    before, after = maintenance.upgrade(store := required_store(config))
    if as_json:
        print_json({"before": before, "after": after})
    else:
        done = "was already in" if before == after else f"went from format {before} to" if before else "is set up in"
        say(f"{without_password(store)} {done} format {after}.")


@app.command()
def backup(
    file: Annotated[Path, Argument(metavar="FILE")],
    force: Annotated[bool, Option("--force", help="Replace a backup that exists.")] = False,
    config: Config = None,
) -> None:
    """Write one moment of the store to a SQLite file, while the daemon goes on."""
    from mc3d.daemon.store import maintenance

    store = required_store(config)
    check_destination(file, sqlite_path(store))
    if Path(f"{file}-wal").exists():
        raise Problem(f"{file} is a store that is open, or was not closed. Name another file.")
    if file.exists() and not force:
        raise Problem(f"{file} exists. Pass --force to replace it.")
    maintenance.back_up(store, file)
    say(f"Wrote {file}. It holds the stored text, which `mc3d erase` cannot reach there.")


@app.command()
def copy(
    source: Annotated[str, Argument(metavar="SOURCE", help="A SQLite file, such as a backup, or a store's URL.")],
    target: Annotated[
        str | None, Argument(metavar="[TARGET]", help="The same; by default the settings' store.")
    ] = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Copy a store or a backup into an empty store, by default the settings'. Stop its daemon first."""
    from mc3d.daemon.store import maintenance

    into = _url(target, "TARGET") if target else required_store(config)
    counts = maintenance.copy(_url(source, "SOURCE"), into)
    if as_json:
        print_json({"rows": counts})
    else:
        some = ", ".join(f"{table}: {counts[table]}" for table in ("pairs", "labels", "calibrations"))
        say(f"Copied everything to {without_password(into)} ({some}).")


def _url(given: str, name: str) -> str:
    try:
        return checked_store(given if "://" in given else f"{SQLITE_PREFIX}{given}")
    except ValueError as error:
        raise Problem(f"{name} {error}.") from None
