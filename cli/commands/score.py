"""The `score` command, and the options that other commands share with it."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from mc3d.cli.file_options import reads_a_file
from mc3d.cli.offline.checkpoint import DEFAULT_FOLDER
from mc3d.cli.offline.sample import sample_rows
from mc3d.cli.offline.score import score_file
from mc3d.cli.options import Config, Json
from mc3d.cli.out_options import Force, destination
from mc3d.cli.output.console import note, print_json
from mc3d.config.loader import required_settings
from mc3d.config.settings import Settings
from mc3d.daemon.records.errors import Problem
from mc3d.files.formats.json_files import write_lines
from mc3d.files.pairs import read_pairs
from mc3d.files.source import Source

SampleSize = Annotated[
    int | None, Option("--sample", metavar="N", min=1, help="Use only N pairs, drawn at random by conversation.")
]
CheckpointFolder = Annotated[
    Path, Option("--checkpoint", metavar="FOLDER", help="Where models' results are saved for later runs to reuse.")
]
NoCheckpoint = Annotated[bool, Option("--no-checkpoint", help="Neither use nor keep a checkpoint.")]


@reads_a_file
def score(
    file: Source,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The file to write; by default JSON Lines are printed.")
    ] = None,
    force: Force = False,
    sample: SampleSize = None,
    seed: Annotated[int, Option(min=0, help="Decides which pairs --sample draws.")] = 0,
    checkpoint: CheckpointFolder = DEFAULT_FOLDER,
    no_checkpoint: NoCheckpoint = False,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Add the panel's scores to a file's pairs, one model at a time. Run it again to resume."""
    settings, rows = _without_learner(required_settings(config)), read_pairs(file)
    if sample:
        drawn = sample_rows(rows, sample, seed)
        note(drawn.describe())
        rows = drawn.rows
    if output := out and destination(out, config, file.path, force=force):
        output.check_table([row.as_json() | {"id": row.id, "label": row.written_label} for row in rows])
    scored = score_file(rows, settings, None if no_checkpoint else checkpoint)
    for line in scored.notes():
        note(line)
    if output:
        output.write_rows(scored.rows)
        note(f"Scored {len(rows)} pairs into {out}. Next: `mc3d evaluate {out}`, or `mc3d calibrate {out}`.")
    if as_json:
        print_json({"pairs": scored.rows, "abstentions": scored.abstentions, "shortened": scored.shortened})
    elif not out:
        write_lines(sys.stdout, scored.rows)


def _without_learner(settings: Settings) -> Settings:
    """Return the settings less their learned expert, and say why it is left out."""
    if not settings.learner:
        return settings
    why = (
        "its features are as private as the text, and are never saved. "
        "`mc3d evaluate`, `calibrate`, `replay` and `judge` read them from the text."
    )
    others = [expert for expert in settings.voters if expert.name != settings.learner]
    if not others:
        raise Problem(f"There is nothing to score. The only expert, {settings.learner}, is learned: {why}")
    note(f"The learned expert {settings.learner} is left out: {why}")
    return settings.model_copy(update={"experts": others})
