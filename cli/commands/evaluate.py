"""The `evaluate` command, which compares experts and strategies on a labelled file."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from mc3d.cli import promise_options
from mc3d.cli.commands.score import CheckpointFolder, NoCheckpoint, SampleSize
from mc3d.cli.file_options import reads_a_file
from mc3d.cli.offline.calibrate import decisive_rows, require_one_expert_for_single
from mc3d.cli.offline.checkpoint import DEFAULT_FOLDER
from mc3d.cli.offline.panel_scores import add_missing_scores
from mc3d.cli.offline.sample import sample_rows
from mc3d.cli.offline.score_table import require_logits
from mc3d.cli.options import Config, Experts, FileStream, Json
from mc3d.cli.out_options import Force, destination
from mc3d.cli.output.console import note, print_json
from mc3d.config.loader import ReadyPanel, optional_settings, ready_settings
from mc3d.crc.terms import Terms
from mc3d.files.pairs import read_pairs, read_stream
from mc3d.files.source import Source


@reads_a_file
def evaluate(
    file: Source,
    alpha: promise_options.Alpha = None,
    guarantee: promise_options.ChosenGuarantee = None,
    delta: promise_options.Delta = None,
    deferral_cost: promise_options.DeferralCost = None,
    tie_break: promise_options.TieBreak = None,
    top: Annotated[int, Option(min=1, metavar="K", help="How many of the most accurate experts make a panel.")] = 3,
    splits: Annotated[int, Option(min=1, max=10_000, help="How many random splits to average over.")] = 100,
    seed: Annotated[int, Option(min=0, help="Decides the splits and the sample.")] = 0,
    by: Annotated[
        list[str] | None, Option(metavar="FIELD", help="Also give the tables for each of its values. May be repeated.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write an HTML page with the tables and plots.")] = None,
    force: Force = False,
    panel: Annotated[ReadyPanel | None, Option(help="Score the text with a ready panel, in place of settings.")] = None,
    expert: Experts = None,
    sample: SampleSize = None,
    checkpoint: CheckpointFolder = DEFAULT_FOLDER,
    no_checkpoint: NoCheckpoint = False,
    stream: FileStream = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Compare experts and strategies on labelled pairs, and recommend settings. Text is scored first."""
    from mc3d.cli.offline.evaluation.experts import experts_to_evaluate
    from mc3d.cli.offline.evaluation.learning import LearningStudy
    from mc3d.cli.offline.evaluation.report import print_evaluation
    from mc3d.cli.offline.evaluation.run import require_usable_labels, run_evaluation
    from mc3d.cli.offline.evaluation.study import Study
    from mc3d.files.breakdown import masks_by_value

    if panel and config:
        raise BadParameter("it takes the place of --config and MC3D_CONFIG. Give only one.", param_hint="--panel")
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise BadParameter("its name must end in .html.", param_hint="--report")
    if page := report and destination(report, config, file.path, force=force):
        page.check()
    settings = ready_settings(panel) if panel else optional_settings(config)
    fields = by or []
    compares_streams = stream is None and "stream" in map(str.lower, fields)
    rows = read_pairs(file) if compares_streams else read_stream(file, stream)
    flags = {"guarantee": guarantee, "delta": delta, "deferral_cost": deferral_cost, "tie_break": tie_break}
    stream_settings = promise_options.stream_settings(settings, rows[0].pair.stream_name, alpha=alpha, **flags)
    terms = Terms.of(stream_settings)
    if sample:
        drawn = sample_rows(rows, sample, seed)
        note(drawn.describe())
        rows = drawn.rows
    decisive = decisive_rows(rows)
    require_usable_labels(decisive)
    masks_by_field = {field: masks_by_value(decisive, field) for field in fields}

    experts = experts_to_evaluate(decisive, expert or [], settings, explicit_settings=bool(panel or config))
    scored = add_missing_scores(decisive, experts, settings, None if no_checkpoint else checkpoint)
    scored.fingerprints()  # Raises if an expert's scores come from two models or prompts.
    if scored.reading or min(top, len(experts)) > 1:  # Logits are pooled only with a head, or in a panel of several.
        require_logits(scored.rows, scored.in_rows, "pooled")
    untaught, learning = scored.untaught, None
    if untaught.learner:
        require_one_expert_for_single(terms.strategy, experts)
        learning = LearningStudy(scored.featured(), untaught, terms, stream_settings.calibration.minimum, splits, seed)
    groups_are_named = all(isinstance(row.conversation, str) for row in decisive)
    study = Study(scored.columns(untaught.names), untaught.names, terms, top, splits, seed, groups_are_named, learning)
    evaluation = run_evaluation(study, rows, scored, masks_by_field, settings)
    if page:
        from mc3d.cli.offline.evaluation.page import render_page

        page.write_text(render_page(evaluation, study, file.path.name))
        note(f"Wrote {report}.")
    if as_json:
        print_json(evaluation)
    else:
        print_evaluation(evaluation, terms)
