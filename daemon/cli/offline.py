"""Commands that work on files alone."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from mc3d.config.settings import StreamSettings
from mc3d.crc import Strategy
from mc3d.daemon.assembly import load_voters
from mc3d.daemon.cli.options import Config, Experts, File, FileStream, Json, optional_settings, required_settings
from mc3d.daemon.files.exports import check_destination, replacing, write_lines, write_rows
from mc3d.daemon.files.fields import is_table
from mc3d.daemon.files.pairs import read_pairs, read_stream
from mc3d.daemon.offline import calibrating, scoring
from mc3d.daemon.offline.display import note, print_json, progress, say
from mc3d.daemon.offline.views import print_calibration


def score(
    file: File,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A .jsonl or .csv file; by default JSON Lines are printed.")
    ] = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Add the panel's scores to a file's pairs, with no daemon."""
    settings, rows = required_settings(config), read_pairs(file)
    scoring.require_needs(settings.voters, rows)
    if out:
        is_table(out)
        check_destination(out, file)
    with closing(load_voters(settings)) as panel, progress("Scoring", len(rows)) as advance:
        outcomes = scoring.score_rows(panel, rows, advance)
        scored = [scoring.scored_row(*found, panel.fingerprints) for found in zip(rows, outcomes, strict=True)]
    if out:
        write_rows(out, scored)
        note(f"Scored {len(rows)} pairs into {out}. Next: `mc3d calibrate {out} --out calibration.json`.")
    if as_json:
        print_json({"pairs": scored})
    elif not out:
        write_lines(sys.stdout, scored)
    if abstained := sum("abstentions" in row for row in scored):
        note(f"On {abstained} of them an expert abstained. Their `abstentions` say why.")


def calibrate(
    file: File,
    alpha: Annotated[float | None, Option(help="The risk to stay under; by default the settings', or 0.1.")] = None,
    strategy: Annotated[Strategy | None, Option(help="By default the settings', or mc3.")] = None,
    expert: Experts = None,
    stream: FileStream = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save it, for `mc3d judge --calibration`.")] = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Calibrate on a file of scores and labels, with no daemon."""
    if alpha is not None and not 0 < alpha < 1:
        raise BadParameter("it must lie between 0 and 1.", param_hint="--alpha")
    settings = optional_settings(config)
    rows = read_stream(file, stream)
    if out:
        check_destination(out, file)
    terms = settings.by_stream.get(rows[0].pair.stream_name, settings) if settings else StreamSettings()
    experts = expert or calibrating.choose_experts(rows, settings)
    calibration = calibrating.calibrate_rows(
        rows, experts, terms.alpha if alpha is None else alpha, strategy or terms.strategy
    )
    if unlabelled := sum(row.label is None for row in rows):
        note(
            f"Rows left out for want of a label: {unlabelled}. The promise holds only if the rest are a random sample."
        )
    if out:
        with replacing(out) as saved:
            saved.write(calibration.model_dump_json(indent=2) + "\n")
    if as_json:
        print_json(calibration)
        return
    print_calibration(calibration)
    if out:
        say(f"Saved. Next: `mc3d judge FILE --calibration {out}`.")
