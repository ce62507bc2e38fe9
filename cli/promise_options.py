"""The options that choose the promise. Each overrides the setting of the same name."""

from typing import Annotated, Any

from typer import BadParameter, Option

from mc3d.config.settings import DEFAULT_STREAM, Settings, StreamSettings
from mc3d.crc import Guarantee, Strategy
from mc3d.crc.terms import Terms


def _check_between_0_and_1(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1:
        raise BadParameter("it must lie between 0 and 1.")
    return value


Alpha = Annotated[
    float | None,
    Option(
        "--alpha", callback=_check_between_0_and_1, help="The risk to stay under. Default: from the settings, or 0.1."
    ),
]
ChosenStrategy = Annotated[Strategy | None, Option("--strategy", help="Default: from the settings, or mc3.")]
ChosenGuarantee = Annotated[
    Guarantee | None, Option("--guarantee", help="What α bounds. Default: from the settings, or expected.")
]
Delta = Annotated[
    float | None,
    Option(
        "--delta",
        callback=_check_between_0_and_1,
        help="For high_probability and accepted_error: the chance of exceeding α.",
    ),
]
DeferralCost = Annotated[
    float | None,
    Option(
        "--deferral-cost",
        callback=_check_between_0_and_1,
        help="For cost_sensitive: a deferral's cost, if an error costs 1.",
    ),
]
TieBreak = Annotated[
    bool | None,
    Option("--tie-break/--no-tie-break", help="Randomly accept some pairs whose margin equals the threshold."),
]


def stream_settings(settings: Settings | None, stream: str, **flags: Any) -> StreamSettings:
    """Return the stream's settings, overridden by each flag that is not None."""
    base = settings.by_stream.get(stream, settings.by_stream[DEFAULT_STREAM]) if settings else StreamSettings()
    overrides = {name: value for name, value in flags.items() if value is not None}
    merged = base.model_copy(update=overrides)
    if merged.guarantee == "cost_sensitive" and merged.deferral_cost is None:
        raise BadParameter("cost_sensitive needs --deferral-cost.", param_hint="--guarantee")
    for name in overrides.keys() & {"delta", "deferral_cost"}:
        if getattr(Terms.of(merged), name) is None:
            flag = "--" + name.replace("_", "-")
            raise BadParameter(f"it has no meaning with the guarantee {merged.guarantee}.", param_hint=flag)
    return merged
