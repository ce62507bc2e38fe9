"""Deciding a file's pairs with a saved calibration."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing

from mc3d.cli.offline.calibrate import experts_in, fingerprints_in
from mc3d.cli.offline.heads import voters_of
from mc3d.cli.offline.panel_scores import learner_among
from mc3d.cli.offline.readings import require_text
from mc3d.cli.offline.score import require_expert_inputs, score_rows
from mc3d.cli.offline.score_table import require_logits, results_in, stale_in
from mc3d.config.settings import Settings
from mc3d.daemon import verdicts
from mc3d.daemon.assembly import load_panel
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.decisions import Decision
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.heads import as_voters_see
from mc3d.daemon.verdicts import ExpertResults
from mc3d.files.pairs import FilePair


def judge_rows(
    rows: Sequence[FilePair],
    calibration: Calibration,
    settings: Settings | None,
    advance: Callable[[int], None],
) -> list[Decision]:
    """Decide each row with the calibration.

    The file's scores are used if possible. The experts in the settings score the rows instead if the file lacks an
    expert's scores, has scores for other text, or lacks a fingerprint that the calibration has and that the settings
    can supply. A learned expert always reads the text.
    """
    for row in rows:
        if row.pair.stream not in (None, calibration.stream):
            raise row.place.problem(f"it is not in stream {calibration.stream}, which the calibration was made for.")
    voters, learner = voters_of(calibration), _learner_of(calibration, settings)
    if learner:
        require_text(rows, learner)
    experts, in_file = [name for name in voters.names if name != learner], experts_in(rows)
    fingerprints = fingerprints_in(rows, experts)
    _require_same_experts(calibration, fingerprints)
    unscored = [name for name in experts if name.casefold() not in in_file]
    without_fingerprint = (calibration.fingerprints.keys() & experts) - fingerprints.keys()
    configured = {expert.name for expert in settings.experts} if settings else set()
    replaces_stale = configured.issuperset(experts) and not stale_in(rows).isdisjoint(map(str.casefold, experts))
    if settings and (unscored or replaces_stale or without_fingerprint & configured):
        results = _score_with_configured_experts(rows, voters.names, calibration, settings, advance)
    elif unscored:
        raise Problem(f"{rows[0].place.path} has no scores from {unscored[0]}. Pass --config to have it scored.")
    else:
        require_logits(rows, experts, calibration.strategy)
        results = results_in(rows, experts)
        if settings and learner:
            read = _score_with_configured_experts(rows, [learner], calibration, settings, advance)
            results = [{**of_others, **of_learner} for of_others, of_learner in zip(results, read, strict=True)]
    results = [as_voters_see(row, voters) for row in results]
    no_audits = [False] * len(rows)
    return verdicts.decide(calibration, calibration.stream, [row.id for row in rows], results, no_audits)


def _learner_of(calibration: Calibration, settings: Settings | None) -> str | None:
    """Return the learned expert that has a say in the calibration. Raises if the settings do not agree about it."""
    experts, head = calibration.rule.experts, calibration.head
    learner = learner_among(experts, settings)
    if head and head.expert != learner:
        raise Problem(
            f"The calibration has a head for expert {head.expert}. "
            "Pass --config with the settings in which that expert has `score: learned`."
        )
    if learner and not head and len(experts) > 1:
        raise Problem(f"The calibration has no head for the learned expert {learner}. Run `mc3d calibrate` again.")
    return learner


def _score_with_configured_experts(
    rows: Sequence[FilePair],
    names: Sequence[str],
    calibration: Calibration,
    settings: Settings,
    advance: Callable[[int], None],
) -> list[ExpertResults]:
    configured = {expert.name: expert.model_copy(update={"shadow": False}) for expert in settings.experts}
    for name in names:
        if name not in configured:
            raise Problem(f"The calibration needs expert {name}, which neither the file nor the settings have.")
        if configured[name].score != "supplied" and name not in calibration.fingerprints:
            raise Problem(
                f"The calibration does not record which model expert {name} used. "
                "Calibrate on a file that `mc3d score` wrote."
            )
    experts = [configured[name] for name in names]
    require_expert_inputs(experts, rows)
    with closing(load_panel(settings.model_copy(update={"experts": experts}), ask_servers=True)) as panel:
        _require_same_experts(calibration, panel.fingerprints)
        return list(score_rows(panel, rows, advance, keep_thoughts=settings.keep_thoughts))


def _require_same_experts(calibration: Calibration, fingerprints: Mapping[str, str]) -> None:
    for name, fingerprint in fingerprints.items():
        if calibration.fingerprints.get(name, fingerprint) != fingerprint:
            raise Problem(
                f"Expert {name} is not the one that was calibrated: its model, prompt or precision differs. "
                "Score the labelled file again, and calibrate on that."
            )
