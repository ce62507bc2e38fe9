"""Calibrating on a scored file."""

import time
from collections.abc import Sequence
from pathlib import Path

from mc3d.cli.files.pairs import FilePair
from mc3d.cli.offline.score_table import columns_of, require_logits
from mc3d.config.settings import Settings
from mc3d.crc.calibration import fit
from mc3d.crc.margins import Strategy
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.errors import Problem


def experts_in(rows: Sequence[FilePair]) -> dict[str, str]:
    """The experts with scores in the file: each name as first written, by its case-folded form."""
    names: dict[str, str] = {}
    for row in rows:
        for name in row.pair.supplied_results():
            names.setdefault(name.casefold(), name)
    return names


def choose_experts(rows: Sequence[FilePair], settings: Settings | None) -> list[str]:
    """The settings' panel if the file has scores from it; else all that the file has."""
    scored = experts_in(rows)
    if not scored:
        raise Problem(f"{rows[0].place.path} has no scores. `mc3d score` adds them.")
    panel = [expert.name for expert in settings.voters] if settings else []
    return panel if any(name.casefold() in scored for name in panel) else list(scored.values())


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


def calibrate_rows(rows: Sequence[FilePair], experts: Sequence[str], terms: Terms) -> Calibration:
    """Rows with no label are left out."""
    require_suited(terms.strategy, experts)
    decisive = decisive_rows(rows)
    require_logits(decisive, experts, terms.strategy)
    rule = fit(tuple(experts), columns_of(decisive, experts), terms)
    stream = rows[0].pair.stream_name
    return Calibration.of(rule, time.time(), fingerprints_in(rows, experts), stream=stream, trigger="file")


def decisive_rows(rows: Sequence[FilePair]) -> list[FilePair]:
    """Those labelled A or B."""
    if not (labelled := [row for row in rows if row.label]):
        raise Problem(f"{rows[0].place.path} has no labels. Give the rows a `label` of A, B or tie.")
    if not (decisive := [row for row in labelled if row.label != "tie"]):
        raise Problem("There is no A or B label to calibrate on. Ties take no part.")
    return decisive


def read_calibration(path: Path) -> Calibration:
    try:
        calibration = Calibration.model_validate_json(path.read_text(encoding="utf-8-sig"))
        _ = calibration.rule
    except ValueError:
        raise Problem(f"{path} is not a calibration. `mc3d calibrate --out` writes one.") from None
    return calibration
