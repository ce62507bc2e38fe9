"""The options that say what to promise. Each replaces the setting of its name."""

from typing import Annotated, Any

from typer import BadParameter, Option

from mc3d.config.settings import DEFAULT_STREAM, Settings, StreamSettings
from mc3d.crc import Guarantee, Strategy
from mc3d.crc.terms import Terms


def _share(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1:
        raise BadParameter("it must lie between 0 and 1.")
    return value


Alpha = Annotated[
    float | None, Option("--alpha", callback=_share, help="The risk to stay under; by default the settings', or 0.1.")
]
ChosenStrategy = Annotated[Strategy | None, Option("--strategy", help="By default the settings', or mc3.")]
ChosenGuarantee = Annotated[
    Guarantee | None, Option("--guarantee", help="What α bounds; by default the settings', or expected.")
]
Delta = Annotated[
    float | None,
    Option("--delta", callback=_share, help="For high_probability and accepted_error: the chance of missing α."),
]
DeferralCost = Annotated[
    float | None,
    Option("--deferral-cost", callback=_share, help="For cost_sensitive: a deferral's cost, if an error costs 1."),
]
TieBreak = Annotated[
    bool | None, Option("--tie-break/--no-tie-break", help="Accept, by lot, some pairs whose margin equals t.")
]


def stream_settings(settings: Settings | None, stream: str, **flags: Any) -> StreamSettings:
    """The stream's settings, with the flags that were given in their place."""
    base = settings.by_stream.get(stream, settings.by_stream[DEFAULT_STREAM]) if settings else StreamSettings()
    given = {name: value for name, value in flags.items() if value is not None}
    found = base.model_copy(update=given)
    if found.guarantee == "cost_sensitive" and found.deferral_cost is None:
        raise BadParameter("cost_sensitive needs --deferral-cost.", param_hint="--guarantee")
    for name in given.keys() & {"delta", "deferral_cost"}:
        if getattr(Terms.of(found), name) is None:
            flag = "--" + name.replace("_", "-")
            raise BadParameter(f"it has no meaning with the guarantee {found.guarantee}.", param_hint=flag)
    return found
