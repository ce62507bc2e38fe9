"""Calibration on a scored file, and the checks on its experts and labels that other commands share."""

import time
from collections.abc import Sequence
from pathlib import Path

from mc3d.cli.offline.score_table import labelled_columns, require_logits
from mc3d.config.settings import Settings
from mc3d.crc.calibration import fit
from mc3d.crc.margins import Strategy
from mc3d.crc.obstacles import Obstacle, obstacle_in
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.service.status_summary import describe_obstacle
from mc3d.files.pairs import FilePair

ONE_SIDED_LABELS = (
    "Every label names the same side, so an expert that always picks that side would look perfect. "
    "Put the replies in random order."
)


def experts_in(rows: Sequence[FilePair]) -> dict[str, str]:
    """Return the experts that have results in the rows, as a map from case-folded name to name as first written."""
    names: dict[str, str] = {}
    for row in rows:
        for name in row.pair.supplied_results():
            names.setdefault(name.casefold(), name)
    return names


def choose_experts(rows: Sequence[FilePair], settings: Settings | None) -> list[str]:
    """Return the settings' voting experts if the file has scores from any of them, or else the file's experts.

    No file has a learned expert's scores, so a panel with one is also chosen for a file that has text or no scores.
    """
    in_file = experts_in(rows)
    if settings and settings.learner and (not in_file or rows[0].pair.response_a is not None):
        return [expert.name for expert in settings.voters]
    if not in_file:
        raise Problem(f"{rows[0].place.path} has no scores. Run `mc3d score` to add them.")
    panel = [expert.name for expert in settings.voters] if settings else []
    if any(name.casefold() in in_file for name in panel):
        return panel
    return list(in_file.values())


def named_experts(asked: Sequence[str], settings: Settings | None) -> list[str]:
    """Return each expert that `--expert` names once, spelled as in the settings if they have it."""
    configured = {expert.name.casefold(): expert.name for expert in settings.experts} if settings else {}
    return list({name.casefold(): configured.get(name.casefold(), name) for name in asked}.values())


def fingerprints_in(rows: Sequence[FilePair], experts: Sequence[str]) -> dict[str, str]:
    """Return each expert's fingerprint, where the file records one.

    Raises if an expert has two, since scores from different models or prompts cannot be calibrated as one expert's.
    """
    names = {name.casefold(): name for name in experts}
    fingerprints: dict[str, str] = {}
    for row in rows:
        for written_name, fingerprint in row.fingerprints.items():
            name = names.get(written_name.casefold())
            if not name:
                continue
            first_fingerprint = fingerprints.setdefault(name, str(fingerprint))
            if first_fingerprint != str(fingerprint):
                raise row.place.problem(
                    f"expert {name} scored it with a different model or prompt than earlier rows. "
                    "Score all the rows with the same settings."
                )
    return fingerprints


def require_one_expert_for_single(strategy: Strategy, experts: Sequence[str]) -> None:
    """Raise if the strategy is `single` and there are several experts."""
    if strategy == "single" and len(experts) > 1:
        raise Problem(f"The strategy single takes one expert. Pick one of {', '.join(experts)} with --expert.")


def calibrate_rows(rows: Sequence[FilePair], experts: Sequence[str], terms: Terms) -> Calibration:
    """Calibrate on the rows that are labelled A or B, or refuse them as a daemon with no `minimum` would."""
    require_one_expert_for_single(terms.strategy, experts)
    decisive = decisive_rows(rows)
    require_logits(decisive, experts, terms.strategy)
    pairs = labelled_columns(decisive, experts)
    if obstacle := obstacle_in(pairs, terms.strategy):
        raise refusal(obstacle, len(pairs))
    rule = fit(tuple(experts), pairs, terms)
    stream = rows[0].pair.stream_name
    return Calibration.of(rule, time.time(), fingerprints_in(rows, experts), stream=stream, trigger="file")


def decisive_rows(rows: Sequence[FilePair]) -> list[FilePair]:
    """Return the rows that are labelled A or B. Raises if there are none."""
    labelled = [row for row in rows if row.label]
    if not labelled:
        raise Problem(f"{rows[0].place.path} has no labels. Give the rows a `label` of A, B or tie.")
    decisive = [row for row in labelled if row.label != "tie"]
    if not decisive:
        raise refusal("all_ties", 0)
    return decisive


def refusal(obstacle: Obstacle, labels: int) -> Problem:
    """Return the error for a file whose labels have this obstacle, in the daemon's words."""
    return Problem(describe_obstacle(obstacle, labels, minimum=1))


def read_calibration(path: Path) -> Calibration:
    """Read a calibration that was saved as JSON."""
    try:
        calibration = Calibration.model_validate_json(path.read_text(encoding="utf-8-sig"))
        _ = calibration.rule  # Building the rule checks that the fields agree with each other.
    except ValueError:
        raise Problem(f"{path} is not a calibration. `mc3d calibrate --out` writes one.") from None
    return calibration
