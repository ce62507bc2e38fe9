"""Whose scores to evaluate, and making those that the file lacks."""

from collections.abc import Sequence
from pathlib import Path

from mc3d.cli.files.pairs import FilePair
from mc3d.cli.offline.calibrate import experts_in
from mc3d.cli.offline.score import score_file
from mc3d.cli.output.console import note
from mc3d.config.settings import Settings
from mc3d.daemon.records.errors import Problem

MOST_EXPERTS = 100


def experts_to_evaluate(
    rows: Sequence[FilePair], asked: Sequence[str], settings: Settings | None, *, named: bool
) -> list[str]:
    """Shadows count too. Settings that were not `named`, and share no expert with a scored file, are for other data."""
    scored = experts_in(rows)
    configured = {expert.name.casefold(): expert.name for expert in settings.experts} if settings else {}
    if unknown := [name for name in asked if name.casefold() not in scored | configured]:
        known = ", ".join((scored | configured).values()) or "none"
        raise Problem(f"--expert: neither the file nor the settings have {unknown[0]}. They have {known}.")
    if asked:
        chosen = {name.casefold(): (scored | configured)[name.casefold()] for name in asked}
    elif not (scored or configured):
        raise Problem(
            f"{rows[0].place.path} has no scores, and there are no settings to name judges. "
            "Pass --panel cpu for three small models, or --config."
        )
    else:
        has_text = rows[0].pair.response_a is not None
        chosen = configured if not scored or scored.keys() & configured.keys() or (named and has_text) else scored
    if len(chosen) > MOST_EXPERTS:
        raise Problem(f"That is {len(chosen)} experts, and at most {MOST_EXPERTS} can be compared. Pick with --expert.")
    return list(chosen.values())


def with_scores(
    rows: Sequence[FilePair], experts: Sequence[str], settings: Settings | None, checkpoint: Path | None
) -> Sequence[FilePair]:
    """A model runs only where some row lacks its score."""
    everywhere = set.intersection(*({name.casefold() for name in row.pair.supplied_results()} for row in rows))
    lacking = [
        expert.model_copy(update={"shadow": False})
        for expert in (settings.experts if settings else ())
        if expert.name in experts and expert.score != "supplied" and expert.name.casefold() not in everywhere
    ]
    if not (settings and lacking):
        return rows
    scored = score_file(rows, settings.model_copy(update={"experts": lacking}), checkpoint)
    for line in scored.notes():
        note(line)
    return scored.pairs
