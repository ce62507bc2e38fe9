"""The entry point of `mc3d`: it registers the commands, and turns their errors into messages."""

import io
import logging
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from mc3d.cli.commands import (
    calibrate,
    compare,
    dataset,
    db,
    evaluate,
    evidence,
    operations,
    outcomes,
    pairs,
    replay,
    review,
    score,
    setup,
    status,
    train,
)
from mc3d.cli.output.console import note
from mc3d.cli.stop_signals import stopping_cleanly
from mc3d.config.section import SettingsError
from mc3d.daemon.records.errors import Problem, Refusal
from mc3d.daemon.telemetry.logs import configure_logging
from mc3d.judges.expert import JudgeError

FAMILIES = {
    "Set up and run": (setup.demo, setup.init, setup.check_config, setup.pull, setup.serve),
    "With a daemon": (
        status.status,
        pairs.import_pairs,
        pairs.judge,
        pairs.audits,
        pairs.label,
        status.explain,
        status.history,
        status.imports,
        status.events,
    ),
    "Review and results": (review.review, review.export, outcomes.outcomes, outcomes.leaderboard, compare.compare),
    "Steering a daemon": (
        operations.mark_change,
        operations.recalibrate,
        operations.rollback,
        operations.pause,
        operations.resume,
        operations.withdraw,
        operations.erase,
        operations.reload,
    ),
    "Evidence": (evidence.report, evidence.verify),
    "With files alone": (score.score, evaluate.evaluate, calibrate.calibrate, replay.replay),
    "Making judges and benchmarks": (dataset.build_pairs, dataset.unblind, train.train_causal),
}
"""The commands, under the headings that `mc3d --help` shows."""

app = typer.Typer(name="mc3d", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"mc3d {version('mc3d')}")
        raise typer.Exit


@app.callback()
def main(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Judge which of two replies is better, defer when unsure, and keep the error under α."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    configure_logging(logging.WARNING)


for family, commands in FAMILIES.items():
    for command in commands:
        name = "import" if command is pairs.import_pairs else None  # A function cannot be named `import`.
        app.command(name, rich_help_panel=family)(command)
app.add_typer(db.app, name="db", rich_help_panel="Set up and run")


def run() -> None:
    """Run the command line. An expected error is printed without a traceback, and exits with status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with stopping_cleanly():
            app()
    except (Problem, Refusal, SettingsError, JudgeError) as error:
        note(str(error))
        sys.exit(1)
    except OSError as error:
        note(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
        sys.exit(1)
