"""The `mc3d db` commands, which maintain the store and need no daemon."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from mc3d.cli.options import Config, Json, readable_text_keys, required_store
from mc3d.cli.out_options import destination
from mc3d.cli.output.console import note, print_json, say
from mc3d.config.values import SQLITE_PREFIX, checked_store, without_password
from mc3d.daemon.records.errors import Problem
from mc3d.files.destinations import keep_any_file

app = Typer(no_args_is_help=True, help="Upgrade, back up, restore or move the store.")


@app.command()
def upgrade(config: Config = None, as_json: Json = False) -> None:
    """Create the store's tables, or bring them up to this version's format."""
    from mc3d.daemon.store import maintenance

    store = required_store(config)
    before, after = maintenance.upgrade(store)
    if as_json:
        print_json({"before": before, "after": after})
    elif before == after:
        say(f"{without_password(store)} was already in format {after}.")
    elif before:
        say(f"{without_password(store)} went from format {before} to format {after}.")
    else:
        say(f"{without_password(store)} is set up in format {after}.")


@app.command()
def backup(
    file: Annotated[Path, Argument(metavar="FILE")],
    force: Annotated[bool, Option("--force", help="Replace a backup that exists.")] = False,
    config: Config = None,
) -> None:
    """Write a snapshot of the store to a SQLite file, unless it is damaged. The daemon may keep running."""
    from mc3d.daemon.store import maintenance

    store = required_store(config)
    output = destination(file, config, force=force, rule=keep_any_file)
    output.check()
    with output.drafting() as draft:
        unchecked = maintenance.back_up(store, draft, readable_text_keys(config))
    if unchecked:
        note(f"The text of {unchecked} pairs is encrypted. To check it for damage, run this with its `text.keys`.")
    say(f"Wrote {file}. It holds the pairs' stored text, and `mc3d erase` does not erase from backups.")


@app.command()
def copy(
    source: Annotated[str, Argument(metavar="SOURCE", help="A SQLite file, such as a backup, or a store's URL.")],
    target: Annotated[
        str | None, Argument(metavar="[TARGET]", help="A file or URL; by default the settings' store.")
    ] = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Copy a store or a backup into an empty store. Stop the daemon first."""
    from mc3d.daemon.store import maintenance

    target_url = _url(target, "TARGET") if target else required_store(config)
    counts = maintenance.copy(_url(source, "SOURCE"), target_url)
    if as_json:
        print_json({"rows": counts})
    else:
        main_counts = ", ".join(f"{table}: {counts[table]}" for table in ("pairs", "labels", "calibrations"))
        say(f"Copied everything to {without_password(target_url)} ({main_counts}).")
        say("If this restored a backup, repeat any later `mc3d erase`, and read the outcomes again from cursor 0.")


def _url(location: str, argument: str) -> str:
    """Return a store's URL from a URL or a SQLite file's path. An error names the argument."""
    try:
        return checked_store(location if "://" in location else f"{SQLITE_PREFIX}{location}")
    except ValueError as error:
        raise Problem(f"{argument} {error}.") from None
