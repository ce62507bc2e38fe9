"""Calibrating on a scored file."""

import time
from collections.abc import Sequence
from pathlib import Path

from mc3d.config.settings import Settings
from mc3d.crc import Strategy, calibrate
from mc3d.daemon.files.pairs import FilePair
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.results import Calibration
from mc3d.daemon.records.verdicts import Outcomes, value_of


def experts_in(rows: Sequence[FilePair]) -> dict[str, str]:
    """The experts with scores in the file: each name as first written, by its case-folded form."""
    names: dict[str, str] = {}
    for row in rows:
        for name in row.pair.outcomes_as_named():
            names.setdefault(name.casefold(), name)
    return names


def choose_experts(rows: Sequence[FilePair], settings: Settings | None) -> list[str]:
    """The settings' panel if the file has scores from it; else all that the file has."""
    scored = experts_in(rows)
    if not scored:
        raise Problem(f"{rows[0].place.path} has no scores. `mc3d score` adds them.")
    panel = [expert.name for expert in settings.voters] if settings else []
    return panel if any(name.casefold() in scored for name in panel) else list(scored.values())


def outcomes_in(rows: Sequence[FilePair], experts: Sequence[str]) -> list[Outcomes]:
    found: list[Outcomes] = []
    for row in rows:
        supplied = row.pair.for_experts().supplied
        if missing := [name for name in experts if name.casefold() not in supplied]:
            raise row.place.problem(f"it has no scores.{missing[0]} or probabilities.{missing[0]}.")
        found.append({name: supplied[name.casefold()] for name in experts})
    return found


def fingerprints_in(rows: Sequence[FilePair], experts: Sequence[str]) -> dict[str, str]:
    """Who made the scores, where the file says so. Scores from two makers are not one expert's."""
    names = {name.casefold(): name for name in experts}
    found: dict[str, str] = {}
    for row in rows:
        for written, fingerprint in row.fingerprints.items():
            if (name := names.get(written.casefold())) and found.setdefault(name, str(fingerprint)) != str(fingerprint):
                raise row.place.problem(
                    f"{name} had another model or prompt here than in earlier rows. Score them alike."
                )
    return found


def require_suited(strategy: Strategy, experts: Sequence[str]) -> None:
    if strategy == "single" and len(experts) > 1:
        raise Problem(f"The strategy single takes one expert. Pick one of {', '.join(experts)} with --expert.")


def calibrate_rows(rows: Sequence[FilePair], experts: Sequence[str], alpha: float, strategy: Strategy) -> Calibration:
    """Rows with no label are left out."""
    labelled = [(row, label) for row in rows if (label := row.label)]
    if not labelled:
        raise Problem(f"{rows[0].place.path} has no labels. Give the rows a `label` of A, B or tie.")
    require_suited(strategy, experts)
    outcomes = outcomes_in([row for row, _ in labelled], experts)
    scores = {name: [value_of(row[name]) for row in outcomes] for name in experts}
    try:
        rule = calibrate(scores, [label for _, label in labelled], alpha=alpha, strategy=strategy)
    except ValueError as error:
        raise Problem(str(error)) from None
    stream = rows[0].pair.stream_name
    return Calibration.of(rule, time.time(), fingerprints_in(rows, experts), stream=stream, trigger="file")


def read_calibration(path: Path) -> Calibration:
    try:
        calibration = Calibration.model_validate_json(path.read_text(encoding="utf-8-sig"))
        _ = calibration.rule
    except ValueError:
        raise Problem(f"{path} is not a calibration. `mc3d calibrate --out` writes one.") from None
    return calibration
