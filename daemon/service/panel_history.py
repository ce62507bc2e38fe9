"""How long the current experts have been in use, worked out from the stored starts and reloads."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mc3d.config.settings import Settings
from mc3d.daemon.records.events import Event
from mc3d.judges.panel import Panel


@dataclass(frozen=True)
class PanelHistory:
    """The times from which stored scores are the current experts'."""

    panel_since: float = 0.0
    """When the last different panel went out of use."""
    supplied_since: Mapping[str, float] = field(default_factory=dict)
    """For each supplied expert, when its last other version went out of use. Older pairs carry that version's score."""


def panel_history_from(settings: Settings, panel: Panel, setups: Sequence[Event], now: float) -> PanelHistory:
    """Return the history of a panel that comes into use `now`. `setups` are the earlier starts and reloads."""
    setup_ends = [*(setup.at.timestamp() for setup in setups[1:]), now]
    fingerprints = panel.fingerprints | panel.shadows
    panel_since = -math.inf
    supplied_since = {expert.name: -math.inf for expert in settings.experts if expert.score == "supplied"}
    for setup, ended_at in zip(setups, setup_ends, strict=False):
        if setup.detail["experts"] != panel.fingerprints:
            panel_since = ended_at
        experts_then = setup.detail["experts"] | setup.detail["shadows"]
        fingerprints_then = {name.casefold(): fingerprint for name, fingerprint in experts_then.items()}
        for name in supplied_since:
            if fingerprints_then.get(name.casefold()) not in (None, fingerprints[name]):
                supplied_since[name] = ended_at
    return PanelHistory(panel_since, supplied_since)
