"""The `replay` command."""

from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import ValidationError
from typer import BadParameter, Option

from mc3d.cli import promise_options
from mc3d.cli.commands.score import CheckpointFolder, NoCheckpoint
from mc3d.cli.file_options import reads_a_file
from mc3d.cli.offline.calibrate import choose_experts, named_experts, require_one_expert_for_single
from mc3d.cli.offline.checkpoint import DEFAULT_FOLDER
from mc3d.cli.offline.panel_scores import PanelScores, add_missing_scores, learner_among
from mc3d.cli.offline.score_table import require_logits
from mc3d.cli.options import Config, Experts, FileStream, Json, parse_duration
from mc3d.cli.out_options import Force, destination
from mc3d.cli.output.console import note, print_json, progress
from mc3d.config.loader import optional_settings
from mc3d.config.settings import DEFAULT_STREAM, Settings, StreamSettings
from mc3d.daemon.records.errors import Problem, first_fault
from mc3d.files.pairs import read_stream
from mc3d.files.source import Source

MOST_RUNS = 24


@reads_a_file
def replay(
    file: Source,
    alpha: Annotated[float | None, Option(help="Default: from the settings, or 0.1.")] = None,
    strategy: promise_options.ChosenStrategy = None,
    guarantee: promise_options.ChosenGuarantee = None,
    delta: promise_options.Delta = None,
    deferral_cost: promise_options.DeferralCost = None,
    tie_break: promise_options.TieBreak = None,
    window: Annotated[list[int] | None, Option(min=1, help="Repeat it to compare windows.")] = None,
    audit_rate: Annotated[list[float] | None, Option(min=0, max=1, help="Repeat it to compare rates.")] = None,
    per_day: Annotated[
        list[int] | None, Option(min=1, help="A daily audit budget. Repeat it to compare budgets.")
    ] = None,
    label_delay: Annotated[str, Option(metavar="DURATION", help="How long people take to label an audit.")] = "0s",
    accepted_labelled: Annotated[
        float,
        Option(min=0, max=1, help="The share of accepted audits that people label. They label all deferred ones."),
    ] = 1.0,
    pairs_per_day: Annotated[int, Option(min=1, help="The pace at which the rows arrive.")] = 1000,
    time_field: Annotated[
        str | None, Option(metavar="NAME", help="Take each pair's time from this field, in place of an even pace.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="Decides which pairs are audited.")] = 0,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Plot the replay over time, as .png, .svg or .pdf.")
    ] = None,
    force: Force = False,
    expert: Experts = None,
    stream: FileStream = None,
    checkpoint: CheckpointFolder = DEFAULT_FOLDER,
    no_checkpoint: NoCheckpoint = False,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Run a labelled, scored log through the daemon's policy, to pick a window and an audit rate."""
    from mc3d.cli.offline.replay.logs import in_order_of_arrival, log_of
    from mc3d.cli.offline.replay.report import PLOT_SUFFIXES, plot_runs, print_runs
    from mc3d.cli.offline.replay.run import run_replay
    from mc3d.monitor.learning_replay import Learning
    from mc3d.monitor.replay import Reviewers

    reviewers = Reviewers(delay=parse_duration(label_delay, "--label-delay"), accepted_share=accepted_labelled)
    if plot and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise BadParameter("its name must end in .png, .svg or .pdf.", param_hint="--plot")
    if picture := plot and destination(plot, config, file.path, force=force):
        picture.check()
    settings, rows = optional_settings(config), read_stream(file, stream)
    stream_name = rows[0].pair.stream_name
    base = promise_options.stream_settings(
        settings,
        stream_name,
        strategy=strategy,
        guarantee=guarantee,
        delta=delta,
        deferral_cost=deferral_cost,
        tie_break=tie_break,
    )
    audit_choices = [{"rate": rate, "per_day": None} for rate in audit_rate or ()]
    audit_choices += [{"rate": 1.0, "per_day": budget} for budget in per_day or ()]
    choices = list(product(window or [base.calibration.window], audit_choices or [{}]))
    if len(choices) > MOST_RUNS:
        raise Problem(f"These options make {len(choices)} replays. Compare at most {MOST_RUNS} at a time.")
    trials = [_trial_settings(base, alpha, size, audit) for size, audit in choices]
    experts = named_experts(expert, settings) if expert else choose_experts(rows, settings)
    learner = learner_among(experts, settings)
    require_one_expert_for_single(base.strategy, experts)
    scores, learning = PanelScores(in_order_of_arrival(rows, time_field), tuple(experts)), None
    if settings and learner:
        scores = add_missing_scores(scores.rows, experts, settings, None if no_checkpoint else checkpoint)
        learning = Learning(learner=learner, features=scores.featured().features, deferred_share=base.review.deferred)
    require_logits(scores.rows, scores.in_rows, "weighted" if learner else base.strategy)
    log = log_of(scores.rows, experts, time_field, pairs_per_day, base.segments, scores.columns(experts))
    if settings and not audit_choices:
        _note_shared_budget(settings, stream_name)
    with progress("Replaying", len(trials) * len(log)) as advance:
        runs = [run_replay(log, experts, trial, reviewers, seed, advance, learning) for trial in trials]
    if as_json:
        print_json(dict(runs[0]) | {"alternatives": runs[1:]})
    else:
        print_runs(runs)
    if picture:
        with picture.drafting() as draft:
            plot_runs(runs, draft)
        note(f"Wrote {plot}.")


def _note_shared_budget(settings: Settings, stream: str) -> None:
    if len(settings.on_same_budget(stream if stream in settings.by_stream else DEFAULT_STREAM)) > 1:
        note(
            "The replay gives this stream all of audit.per_day, which it shares with other streams. "
            "If those have traffic, pass its share as --per-day."
        )


def _trial_settings(base: StreamSettings, alpha: float | None, window: int, audit: dict[str, Any]) -> StreamSettings:
    """Return the settings for one replay: `base`, with this α, window and audit rate or budget."""
    fields = base.model_dump()
    fields["alpha"] = base.alpha if alpha is None else alpha
    fields["audit"] |= audit
    fields["calibration"] |= {"window": window, "minimum": min(base.calibration.minimum, window)}
    try:
        return StreamSettings.model_validate(fields)
    except ValidationError as error:
        raise Problem(str(first_fault(error))) from None
