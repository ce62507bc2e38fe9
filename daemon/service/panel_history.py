"""Since when today's experts have been the store's, from the record of starts and reloads."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mc3d.config.settings import Settings
from mc3d.daemon.records.events import Event
from mc3d.judges.panel import Panel


@dataclass(frozen=True)
class PanelHistory:
    panel_since: float = 0.0
    supplied_since: Mapping[str, float] = field(default_factory=dict)
    """For each supplied expert, the time from which a score under its name is not another version's."""


def panel_history_from(settings: Settings, panel: Panel, setups: Sequence[Event], now: float) -> PanelHistory:
    """`setups` are those before this one, which begins `now`."""
    ends = [*(event.at.timestamp() for event in setups[1:]), now]
    panel_since, fingerprints = -math.inf, panel.fingerprints | panel.shadows
    supplied = {expert.name: -math.inf for expert in settings.experts if expert.score == "supplied"}
    for event, end in zip(setups, ends, strict=False):
        if event.detail["experts"] != panel.fingerprints:
            panel_since = end
        then = {
            name.casefold(): own for name, own in (event.detail["experts"] | event.detail.get("shadows", {})).items()
        }
        supplied |= {name: end for name in supplied if then.get(name.casefold()) not in (None, fingerprints[name])}
    return PanelHistory(panel_since, supplied)
