"""The `calibrate` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from mc3d.cli import promise_options
from mc3d.cli.file_options import reads_a_file
from mc3d.cli.offline.calibrate import calibrate_rows, choose_experts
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
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Calibrate on a file of scores and labels, with no daemon."""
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
    experts = list({name.casefold(): name for name in expert or choose_experts(rows, settings)}.values())
    calibration = calibrate_rows(rows, experts, Terms.of(stream_settings))
    if unlabelled := [row for row in rows if row.label is None]:
        note(
            f"Rows left out because they have no label: {len(unlabelled)}. The first is row {unlabelled[0].place.row}. "
            "The promise holds only if the rest are a random sample."
        )
    minimum = stream_settings.calibration.minimum
    if calibration.n < minimum:
        note(
            f"A daemon would wait for {minimum} labels (calibration.minimum), and this file has {calibration.n}. "
            "With fewer labels, the risk varies more from one calibration to the next."
        )
    if output:
        output.write_text(calibration.model_dump_json(indent=2) + "\n")
    if as_json:
        print_json(calibration)
        return
    print_calibration(calibration)
    if out:
        say(f"Saved. Next: `mc3d judge FILE --calibration {out}`.")
