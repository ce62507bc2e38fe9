"""The dashboard's PromQL. Counters are summed over replicas, and a stream's gauges come from its leader.

In this module a panel is a panel of experts, as in the metrics' `panel` label, and not a Grafana panel.
"""

from typing import NamedTuple

SILENT_AFTER = 900
"""The seconds without a check after which a leader's gauges are hidden. It matches the alert Mc3dMonitorStopped."""
OLD_AFTER = 4 * 86400
"""The age in seconds at which the newest labelled audit counts as old. It matches the alert Mc3dLabelsStarved."""


class Word(NamedTuple):
    """A coloured text that is shown in place of a number."""

    text: str
    colour: str


def of_installation(metric: str, *matchers: str) -> str:
    """Select a metric's series for the chosen job and namespace."""
    return metric + "{" + ", ".join(['job="$job"', 'namespace="$namespace"', *matchers]) + "}"


def of_stream(metric: str, *matchers: str) -> str:
    """Select a metric's series for the chosen job, namespace and stream."""
    return of_installation(metric, 'stream="$stream"', *matchers)


def rate(selector: str, by: str = "") -> str:
    """Return a counter's rate a second, summed over the replicas, since each counts only its own work."""
    return f"sum by ({by}) (rate({selector}[$__rate_interval]))"


def age(metric: str) -> str:
    """Return the seconds since the time that a timestamp metric holds."""
    return f"time() - {of_stream(metric)}"


def _shorten_fingerprint(vector: str) -> str:
    return f'label_replace({vector}, "panel", "$1", "panel", "(.{{1,6}}).*")'


_REPLICAS = of_stream("mc3d_leader")
SINCE_CHECK = age("mc3d_monitor_success_timestamp_seconds")
PANELS = _shorten_fingerprint(f"group by (panel) ({_REPLICAS})")

# Each panel's leader. Replicas are scraped at different moments, so two can seem to lead one panel: the later scrape
# wins. After Prometheus restarts, a replica can have series for both its old panel and its new one: neither counts.
ANY_LEADER = _shorten_fingerprint(
    f"group by (instance, panel) (topk by (panel) (1, timestamp({_REPLICAS}) and {_REPLICAS} == 1)"
    f" unless on (instance) count by (instance) ({_REPLICAS}) > 1)"
)
# Each panel's leader, if it has finished a check recently.
LEADER = f"({ANY_LEADER} and on (instance) {SINCE_CHECK} < {SILENT_AFTER})"


def per_panel(vector: str, *by: str, leader: str = LEADER) -> str:
    """Keep only the values of each panel's leader, so that an estimate and its interval come from one scrape."""
    return f"max by ({', '.join(['panel', *by])}) (({vector}) * on (instance) group_left (panel) {leader})"


def gauge(metric: str, *by: str) -> str:
    """Return the chosen stream's gauge, as each panel's leader reports it."""
    return per_panel(of_stream(metric), *by)


def shared(vector: str, *by: str) -> str:
    """Return the leaders' largest value, for a figure that all panels share and a rolling update must not double."""
    return f"max by ({', '.join(by)}) (({vector}) and on (instance) {LEADER})"


def first_that_holds(cases: dict[Word, str]) -> tuple[str, dict[int, Word]]:
    """Return a query for the number of the first case that holds on each panel's leader, and each number's word.

    Cases are numbered from 1. A panel with no working leader gets 0, "Not monitored".
    """
    return f"{per_panel(_numbered(cases))} or {PANELS} * 0", dict(enumerate([Word("Not monitored", "red"), *cases]))


def _numbered(cases: dict[Word, str], *by: str) -> str:
    """Return a query for the number of the first case that holds, for each replica and each value of the labels."""
    otherwise = f" or on ({', '.join(['instance', *by])}) "
    return otherwise.join(f"({case}) * 0 + {number}" for number, case in enumerate(cases.values(), 1))


def _in_state(state: str) -> str:
    return of_stream("mc3d_state", f'state="{state}"')


def _has_concern(kind: str) -> str:
    return of_stream("mc3d_concern", f'kind="{kind}"') + " == 1"


TARGET = per_panel(
    f"({of_stream('mc3d_guarantee')} == 1) * on (instance) group_left () {of_stream('mc3d_risk_target')}", "guarantee"
)

_ALPHA, _UPPER = of_stream("mc3d_risk_target"), of_stream("mc3d_risk_upper")
PROMISE, PROMISE_WORDS = first_that_holds(
    {
        Word("Risk above α", "red"): f"{of_stream('mc3d_risk_lower')} > {_ALPHA}",
        Word("Segment above α", "red"): _has_concern("segment_above_alpha"),
        Word("No promise", "red"): _has_concern("no_promise"),
        Word("All deferred", "orange"): _has_concern("defers_all"),
        Word("Warning", "orange"): _has_concern("warning"),
        Word("Not in force", "orange"): f"{_ALPHA} unless {of_stream('mc3d_promise_in_force')} == 1",
        Word("Segment deferred", "yellow"): _has_concern("segment_deferred"),
        Word("Models above α", "yellow"): _has_concern("flagged_models"),
        Word("Labels held up", "yellow"): _has_concern("labels_held_up"),
        Word("Audits expired", "yellow"): _has_concern("audits_expired"),
        Word("No audits", "yellow"): _has_concern("no_audits"),
        Word("Not measured", "text"): f"{_ALPHA} unless {_UPPER}",
        Word("Audits are old", "yellow"): f"{age('mc3d_risk_newest_timestamp_seconds')} > {OLD_AFTER}",
        Word("Too few audits", "yellow"): f"{_UPPER} > 2 * {_ALPHA}",
        Word("Consistent with α", "green"): f"{_UPPER} > {_ALPHA}",
        Word("Under α", "green"): f"{_UPPER} <= {_ALPHA}",
    }
)

# No state is green, because a calibrated stream can be far above α.
STATES = {
    "calibrated": "blue",
    "climbing": "light-blue",
    "recovering": "orange",
    "stale": "yellow",
    "paused": "purple",
    "rescoring": "light-purple",
    "uncalibrated": "super-light-purple",
}
STATE, STATE_WORDS = first_that_holds(
    {Word(state, colour): f"{_in_state(state)} == 1" for state, colour in STATES.items()}
)

_SEGMENT_CASES = {
    Word("Deferred", "orange"): f"{of_stream('mc3d_segment_deferred')} == 1",
    Word("Above α", "red"): f"{of_stream('mc3d_segment_above_alpha')} == 1",
    Word("Not measured", "text"): f"{of_stream('mc3d_segment_risk_labels')} == 0",
    Word("Not flagged", "blue"): of_stream("mc3d_segment_risk_labels"),
}
SEGMENT_STANDING = per_panel(_numbered(_SEGMENT_CASES, "segment"), "segment")
SEGMENT_WORDS = dict(enumerate(_SEGMENT_CASES, 1))

# Grafana takes the value as the marker's time, in milliseconds. That time comes from the store, so a restart or a new
# leader neither adds a marker nor loses one, as it would with a counter.
RECALIBRATIONS = "1000 * " + per_panel(of_stream("mc3d_calibration_timestamp_seconds"), leader=ANY_LEADER)
