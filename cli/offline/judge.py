"""Deciding a file's pairs by a saved calibration."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing

from mc3d.cli.files.pairs import FilePair
from mc3d.cli.offline import calibrate, score, score_table
from mc3d.config.settings import Settings
from mc3d.daemon import verdicts
from mc3d.daemon.assembly import load_panel
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.decisions import Decision
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.verdicts import ExpertResults


def judge_rows(
    rows: Sequence[FilePair],
    calibration: Calibration,
    settings: Settings | None,
    advance: Callable[[int], None],
) -> list[Decision]:
    """By the file's own scores, unless it lacks some or only the settings can say whose they are."""
    for row in rows:
        if row.pair.stream not in (None, calibration.stream):
            raise row.place.problem(f"its stream is not {calibration.stream}, for which the calibration was made.")
    experts, scored = calibration.rule.experts, calibrate.experts_in(rows)
    fingerprints = calibrate.fingerprints_in(rows, experts)
    _require_same_experts(calibration, fingerprints)
    unscored = [name for name in experts if name.casefold() not in scored]
    unvouched = calibration.fingerprints.keys() - fingerprints.keys()
    if settings and (unscored or unvouched & {expert.name for expert in settings.experts}):
        outcomes = _score(rows, calibration, settings, advance)
    elif unscored:
        raise Problem(f"{rows[0].place.path} has no scores from {unscored[0]}. Pass --config to have it scored.")
    else:
        score_table.require_logits(rows, experts, calibration.strategy)
        outcomes = score_table.outcomes_in(rows, experts)
    return verdicts.decide(calibration, calibration.stream, [row.id for row in rows], outcomes, [False] * len(rows))


def _score(
    rows: Sequence[FilePair], calibration: Calibration, settings: Settings, advance: Callable[[int], None]
) -> list[ExpertResults]:
    configured = {expert.name: expert.model_copy(update={"shadow": False}) for expert in settings.experts}
    for name in calibration.rule.experts:
        if name not in configured:
            raise Problem(f"The calibration needs expert {name}, which neither the file nor the settings have.")
        if configured[name].score != "supplied" and name not in calibration.fingerprints:
            raise Problem(
                f"The calibration does not say which model {name} was. Calibrate on a file from `mc3d score`."
            )
    experts = [configured[name] for name in calibration.rule.experts]
    score.require_needs(experts, rows)
    with closing(load_panel(settings.model_copy(update={"experts": experts}), meet=True)) as panel:
        _require_same_experts(calibration, panel.fingerprints)
        return list(score.score_rows(panel, rows, advance))


def _require_same_experts(calibration: Calibration, fingerprints: Mapping[str, str]) -> None:
    for name, fingerprint in fingerprints.items():
        if calibration.fingerprints.get(name, fingerprint) != fingerprint:
            raise Problem(
                f"Expert {name} is not the one that was calibrated: its model, prompt or precision differs. "
                "Score the labelled file again, and calibrate on that."
            )
