"""The gauges: the monitor's latest facts, so that a scrape never reads the store."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from mc3d.daemon.records.status import StreamFacts


class Reading(NamedTuple):
    """A value of None is absent from the scrape: what nothing has measured must not show as 0."""

    name: str
    help: str
    read: Callable[[StreamFacts], float | Mapping[str, float] | None]
    by_expert: bool = False


def _thresholds(facts: StreamFacts) -> dict[str, float] | None:
    if facts.calibration is None:
        return None
    return {name: math.inf if value is None else value for name, value in facts.calibration.thresholds.items()}


READINGS = (
    Reading(
        "mc3d_acceptance_ratio",
        "Share of the newest decisions, a window's worth, that were A or B.",
        lambda facts: facts.traffic.acceptance if facts.traffic else None,
    ),
    Reading(
        "mc3d_deferral_ratio",
        "Share of the same decisions that were deferred.",
        lambda facts: facts.traffic.deferral if facts.traffic else None,
    ),
    Reading(
        "mc3d_risk",
        "Wrong verdicts served, as a share of the newest labelled non-tie audits.",
        lambda facts: facts.risk.estimate if facts.risk else None,
    ),
    Reading(
        "mc3d_risk_lower",
        "Lower end of the risk's 95% interval. Alert when this passes the target.",
        lambda facts: facts.risk.lower if facts.risk else None,
    ),
    Reading(
        "mc3d_risk_upper",
        "Upper end of the risk's 95% interval.",
        lambda facts: facts.risk.upper if facts.risk else None,
    ),
    Reading("mc3d_risk_target", "The level alpha.", lambda facts: facts.alpha),
    Reading(
        "mc3d_risk_labels",
        "Labels that the risk rests on.",
        lambda facts: facts.risk.labels if facts.risk else 0,
    ),
    Reading(
        "mc3d_risk_oldest_timestamp_seconds",
        "When the oldest pair that the risk rests on arrived.",
        lambda facts: facts.risk.oldest_at.timestamp() if facts.risk else None,
    ),
    Reading(
        "mc3d_risk_newest_timestamp_seconds",
        "When the newest pair that the risk rests on arrived.",
        lambda facts: facts.risk.newest_at.timestamp() if facts.risk else None,
    ),
    Reading(
        "mc3d_accepted_error_ratio",
        "The risk's errors as a share of the accepted audits alone. Not promised.",
        lambda facts: facts.risk.accepted_error if facts.risk else None,
    ),
    Reading(
        "mc3d_expert_lambda0",
        "The expert's own threshold in the active calibration.",
        lambda facts: facts.calibration.lambda0 if facts.calibration else None,
        by_expert=True,
    ),
    Reading(
        "mc3d_expert_ratio",
        "The expert's own threshold on the rolling window, over the panel's geometric mean.",
        lambda facts: facts.drift.ratios if facts.drift else None,
        by_expert=True,
    ),
    Reading("mc3d_expert_threshold", "What the expert's score must pass.", _thresholds, by_expert=True),
    Reading(
        "mc3d_drift",
        "Largest absolute log change of an expert's ratio since the calibration.",
        lambda facts: facts.drift.value if facts.drift else None,
    ),
    Reading(
        "mc3d_drift_threshold",
        "The drift past which the stream recalibrates.",
        lambda facts: facts.drift.threshold if facts.drift else None,
    ),
    Reading(
        "mc3d_calibration_timestamp_seconds",
        "When the active calibration was made.",
        lambda facts: facts.calibration.created_at.timestamp() if facts.calibration else None,
    ),
    Reading("mc3d_labels_usable", "Labels in the calibration window.", lambda facts: facts.labels.usable),
    Reading(
        "mc3d_labels_pending", "Audits that wait for a label, and have not expired.", lambda facts: facts.labels.pending
    ),
)


class StreamGauges(Collector):
    def __init__(self) -> None:
        self.facts: Mapping[str, StreamFacts] = {}

    def collect(self) -> Iterator[GaugeMetricFamily]:
        streams = self.facts
        for reading in READINGS:
            labels = ["stream", "expert"] if reading.by_expert else ["stream"]
            family = GaugeMetricFamily(reading.name, reading.help, labels=labels)
            for stream, facts in streams.items():
                value = reading.read(facts)
                if isinstance(value, Mapping):
                    for expert, number in value.items():
                        family.add_metric([stream, expert], number)
                elif value is not None:
                    family.add_metric([stream], value)
            yield family
