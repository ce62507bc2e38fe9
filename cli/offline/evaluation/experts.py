"""Choosing the experts to evaluate."""

from collections.abc import Sequence

from mc3d.cli.offline.calibrate import experts_in
from mc3d.config.settings import Settings
from mc3d.config.values import checked_expert_name
from mc3d.daemon.records.errors import Problem
from mc3d.files.fields import printable
from mc3d.files.pairs import FilePair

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
