"""The `calibrate` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from mc3d.cli import promise_options
from mc3d.cli.commands.score import CheckpointFolder, NoCheckpoint
from mc3d.cli.file_options import reads_a_file
from mc3d.cli.offline.calibrate import (
    calibrate_rows,
    choose_experts,
    decisive_rows,
    named_experts,
    require_one_expert_for_single,
)
from mc3d.cli.offline.checkpoint import DEFAULT_FOLDER
from mc3d.cli.offline.heads import calibrate_with_head, without_coefficients
from mc3d.cli.offline.panel_scores import add_missing_scores, learner_among
from mc3d.cli.options import Config, Experts, FileStream, Json
from mc3d.cli.out_options import Force, destination
from mc3d.cli.output.console import note, print_json, say
from mc3d.cli.output.views import print_calibration
from mc3d.config.loader import optional_settings
from mc3d.crc.terms import Terms
from mc3d.files.pairs import read_stream
from mc3d.files.source import Source


@reads_a_file
def calibrate(
    file: Source,
    alpha: promise_options.Alpha = None,
    strategy: promise_options.ChosenStrategy = None,
    guarantee: promise_options.ChosenGuarantee = None,
    delta: promise_options.Delta = None,
    deferral_cost: promise_options.DeferralCost = None,
    tie_break: promise_options.TieBreak = None,
    expert: Experts = None,
    stream: FileStream = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save it for `mc3d judge --calibration`.")] = None,
    force: Force = False,
    checkpoint: CheckpointFolder = DEFAULT_FOLDER,
    no_checkpoint: NoCheckpoint = False,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Calibrate on a file of scores and labels, with no daemon. A learned expert is taught on its text."""
    settings = optional_settings(config)
    rows = read_stream(file, stream)
    if output := out and destination(out, config, file.path, force=force):
        output.check()
    stream_settings = promise_options.stream_settings(
        settings,
        rows[0].pair.stream_name,
        alpha=alpha,
        strategy=strategy,
        guarantee=guarantee,
        delta=delta,
        deferral_cost=deferral_cost,
        tie_break=tie_break,
    )
    experts = named_experts(expert, settings) if expert else choose_experts(rows, settings)
    terms, minimum = Terms.of(stream_settings), stream_settings.calibration.minimum
    if learner_among(experts, settings):
        require_one_expert_for_single(terms.strategy, experts)
        scores = add_missing_scores(decisive_rows(rows), experts, settings, None if no_checkpoint else checkpoint)
        calibration, outcome = calibrate_with_head(scores, terms, minimum)
        note(outcome)
    else:
        calibration = calibrate_rows(rows, experts, terms)
    if unlabelled := [row for row in rows if row.label is None]:
        note(
            f"Rows left out because they have no label: {len(unlabelled)}. The first is row {unlabelled[0].place.row}. "
            "The promise holds only if the rest are a random sample."
        )
    if calibration.n < minimum:
        left = " left after teaching" if calibration.head else ""
        note(
            f"A daemon would wait for {minimum} labels (calibration.minimum), and this file has {calibration.n}"
            f"{left}. With fewer labels, the risk varies more from one calibration to the next."
        )
    if output:
        output.write_text(calibration.model_dump_json(indent=2) + "\n")
    if as_json:
        print_json(without_coefficients(calibration))
        return
    print_calibration(calibration)
    if out:
        say(f"Saved. Next: `mc3d judge FILE --calibration {out}`.")
