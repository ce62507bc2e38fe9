"""Choosing the experts to evaluate, and computing the scores that the file lacks."""

from collections.abc import Sequence
from pathlib import Path

from mc3d.cli.offline.calibrate import experts_in
from mc3d.cli.offline.score import score_file
from mc3d.cli.offline.score_table import stale_in
from mc3d.cli.output.console import note
from mc3d.config.settings import Settings
from mc3d.config.values import checked_expert_name
from mc3d.daemon.records.errors import Problem
from mc3d.files.fields import printable
from mc3d.files.pairs import FilePair, require_current_scores

MOST_EXPERTS = 100


def experts_to_evaluate(
    rows: Sequence[FilePair], asked: Sequence[str], settings: Settings | None, *, explicit_settings: bool
) -> list[str]:
    """Return the experts that `--expert` asked for, or else those of the settings (shadows too) or of the file.

    The file's experts are used if it has scores but none from the settings' experts, since such settings are probably
    for other data. The exception is a file with text, when the user named the settings explicitly.
    """
    in_file = experts_in(rows)
    configured = {expert.name.casefold(): expert.name for expert in settings.experts} if settings else {}
    available = in_file | configured
    if unknown := [name for name in asked if name.casefold() not in available]:
        known = ", ".join(available.values()) or "none"
        raise Problem(f"--expert: neither the file nor the settings have {unknown[0]}. They have {known}.")
    if asked:
        chosen = {name.casefold(): available[name.casefold()] for name in asked}
    elif not available:
        raise Problem(
            f"{rows[0].place.path} has no scores, and no settings name experts to score it. "
            "Pass --panel cpu for three small models, or --config."
        )
    else:
        has_text = rows[0].pair.response_a is not None
        shares_an_expert = bool(in_file.keys() & configured.keys())
        use_settings = not in_file or shares_an_expert or (explicit_settings and has_text)
        chosen = configured if use_settings else in_file
    if len(chosen) > MOST_EXPERTS:
        raise Problem(f"That is {len(chosen)} experts, and at most {MOST_EXPERTS} can be compared. Pick with --expert.")
    for name in chosen.values():
        try:
            checked_expert_name(name)
        except ValueError as error:
            raise Problem(f'Settings cannot name the expert "{printable(name)}": a name {error}. Rename it.') from None
    return list(chosen.values())


def add_missing_scores(
    rows: Sequence[FilePair], experts: Sequence[str], settings: Settings | None, checkpoint: Path | None
) -> Sequence[FilePair]:
    """Return the rows with the experts' scores, running a model only if some row lacks its result for that text."""
    if not settings:
        return rows
    in_every_row = set.intersection(*({name.casefold() for name in row.pair.supplied_results()} for row in rows))
    up_to_date = in_every_row - stale_in(rows)
    to_run = [
        expert.model_copy(update={"shadow": False})
        for expert in settings.experts
        if expert.name in experts and expert.score != "supplied" and expert.name.casefold() not in up_to_date
    ]
    if not to_run:
        return rows
    # Scoring would remove the others' stale results, and the user would only hear that they are missing.
    running = {expert.name for expert in to_run}
    require_current_scores(rows, [name for name in experts if name not in running])
    scored = score_file(rows, settings.model_copy(update={"experts": to_run}), checkpoint)
    for line in scored.notes():
        note(line)
    return scored.pairs
