"""Checking users' prompt templates."""

import logging
from string import Formatter

from mc3d.judges.expert import JudgeError
from mc3d.judges.specs import LocalSpec

log = logging.getLogger(__name__)

REQUIRED_FIELDS = {
    **dict.fromkeys(("preference", "verbalized", "rubric"), ("a", "b")),
    **dict.fromkeys(("logprob", "self_certainty", "deepconf", "consistency", "learned"), ("context",)),
    "classifier": ("reply",),
}
"""The placeholders that a user's prompt must contain, for each score that takes one."""


def check_prompt(spec: LocalSpec) -> None:
    """Raise `JudgeError` if the spec's prompt lacks a required placeholder or has an invalid one."""
    if spec.prompt is None:
        return
    required = REQUIRED_FIELDS[spec.score]
    allowed = sorted({*required, "context", "criterion", "reference"})
    advice = f"Use {', '.join('{' + name + '}' for name in allowed)}, and double any other brace."
    try:
        placeholders = [part[1:] for part in Formatter().parse(spec.prompt) if part[1] is not None]
    except ValueError:
        raise JudgeError(f"The prompt of expert {spec.name} has an unmatched brace. {advice}") from None
    for name, format_spec, conversion in placeholders:
        if name not in allowed or format_spec or conversion:
            raise JudgeError(
                f"The prompt of expert {spec.name} has an unknown or formatted placeholder, {{{name}}}. {advice}"
            )
    if missing := set(required) - {name for name, _, _ in placeholders}:
        raise JudgeError(f"The prompt of expert {spec.name} lacks {{{min(missing)}}}. Add that placeholder.")


def placeholders_of(template: str) -> set[str]:
    """Return the names of a valid template's placeholders."""
    return {name for _, name, _, _ in Formatter().parse(template) if name}


def warn_if_context_is_hidden(spec: LocalSpec) -> None:
    """Log a warning if the spec's prompt has no place for the conversation."""
    if spec.prompt and "context" not in placeholders_of(spec.prompt):
        log.warning(
            "The prompt of expert %s lacks {context}, so it judges replies without their conversation, and its "
            "scores count as shortened. Add that placeholder, unless the replies are all that it should see.",
            spec.name,
        )
