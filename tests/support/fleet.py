"""Made-up replicas, scraped once a minute, so that `promtool test rules` can check hours of history in a moment."""

import itertools
import json
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import get_args

from mc3d.daemon.records.status import ConcernKind
from mc3d.monitor.state import StateName

DEPLOY = Path(__file__).parents[2] / "deploy"
RULES = DEPLOY / "prometheus/rules.yaml"
DAY = 86400
INSTALLATION = {"namespace": "clinic", "job": "mc3d"}
CRISIS = {"segment": "topic=crisis"}


def switch(minute, before, after):
    """Return a function of the minute that changes from `before` to `after` at `minute`."""
    return lambda now: before if now < minute else after


def between(start, end, during, otherwise):
    """Return a function of the minute that is `during` from `start` until just before `end`."""
    return lambda now: during if start <= now < end else otherwise


def ago(seconds):
    """Return a function of the minute that gives the timestamp of this many seconds earlier."""
    return lambda now: 60 * now - seconds


# Each series by a short name: its metric, its labels, and its value when all is well.
# A counter's value is its increase per minute.
FROM_THE_STORE = {
    "risk": ("mc3d_risk", {}, 0.11),
    "lower": ("mc3d_risk_lower", {}, 0.085),
    "upper": ("mc3d_risk_upper", {}, 0.14),
    "alpha": ("mc3d_risk_target", {}, 0.1),
    "newest": ("mc3d_risk_newest_timestamp_seconds", {}, ago(3600)),
    "deferral": ("mc3d_deferral_ratio", {}, 0.25),
    "pending": ("mc3d_labels_pending", {}, 40),
    "oldest": ("mc3d_labels_oldest_pending_timestamp_seconds", {}, ago(3600)),
    "audit": ("mc3d_audit_probability", {}, 0.05),
    "calibrated_at": ("mc3d_calibration_timestamp_seconds", {}, 1),
    "checked": ("mc3d_monitor_success_timestamp_seconds", {}, ago(10)),
    **{kind: ("mc3d_warning", {"kind": kind}, 0) for kind in ("silent", "constant", "score_shift")},
    "in_force": ("mc3d_promise_in_force", {}, 1),
    **{kind: ("mc3d_concern", {"kind": kind}, 0) for kind in get_args(ConcernKind)},
    "put_off": ("mc3d_labels_put_off", {}, 0),
    "crisis_risk": ("mc3d_segment_risk", CRISIS, 0.12),
    "crisis_lower": ("mc3d_segment_risk_lower", CRISIS, 0.06),
    "crisis_upper": ("mc3d_segment_risk_upper", CRISIS, 0.2),
    "crisis_labels": ("mc3d_segment_risk_labels", CRISIS, 100),
    "crisis_above": ("mc3d_segment_above_alpha", CRISIS, 0),
    "crisis_deferred": ("mc3d_segment_deferred", CRISIS, 0),
}
PER_REPLICA = {
    "confident": ("mc3d_decisions_total", {"reason": "confident", "verdict": "A"}, 15),
    "uncertain": ("mc3d_decisions_total", {"reason": "uncertain", "verdict": "defer"}, 5),
    **{
        why: ("mc3d_decisions_total", {"reason": why, "verdict": "defer"}, 0)
        for why in ("uncalibrated", "paused", "recovering", "stale", "segment")
    },
    **{
        why: ("mc3d_expert_failures_total", {"expert": "wide", "reason": why}, 0)
        for why in ("error", "too_long", "unreadable")
    },
    "rejections": ("mc3d_queue_rejections_total", {}, 0),
    "monitor_failures": ("mc3d_monitor_failures_total", {}, 0),
    "recalibration_failures": ("mc3d_recalibration_failures_total", {}, 0),
    "depth": ("mc3d_queue_depth", {}, 10),
    "reload_failed": ("mc3d_settings_reload_failed", {}, 0),
}
ONCE_LOADED = {
    "expert_up": ("mc3d_expert_up", {"expert": "wide"}, 1),
    "capacity": ("mc3d_queue_capacity", {}, 1000),
    "store_failures": ("mc3d_store_failures_total", {}, 0),
    "store_damaged": ("mc3d_store_damaged", {}, 0),
}
SERIES = FROM_THE_STORE | PER_REPLICA | ONCE_LOADED
TRAITS = {"up": 1, "loaded": True, "leads": True, "panel": "aaaaaa0000", "state": "calibrated", "stream": "default"}
UNMEASURED = dict.fromkeys(("risk", "lower", "upper", "newest"))


def replica(instance="one", *, labels=None, marks_stale=True, **changes):
    """Return a function that gives a healthy replica's series over some minutes, with these changes.

    A change is a value or a function of the minute. None makes a series absent, and `up=None` removes the target.
    Without `marks_stale`, a series that ends lingers, as it does when Prometheus itself was restarted.
    """
    settings = TRAITS | {name: value for name, (_, _, value) in SERIES.items()}
    assert changes.keys() <= settings.keys()
    settings |= changes

    def scrape(minute, installation):
        now = {name: value(minute) if callable(value) else value for name, value in settings.items()}
        target = installation | {"instance": instance} | (labels or {})
        yield selector("up", target), now["up"]
        if not now["up"]:
            return
        stream, exported = target | {"stream": now["stream"]}, PER_REPLICA
        if now["loaded"]:
            exported = exported | ONCE_LOADED
            yield selector("mc3d_leader", stream | {"panel": now["panel"]}), int(now["leads"])
            if now["leads"]:
                exported = exported | FROM_THE_STORE
                for state in get_args(StateName):
                    yield selector("mc3d_state", stream | {"state": state}), int(state == now["state"])
        for name, (metric, more, _) in exported.items():
            yield selector(metric, stream | more), now[name]

    def history(minutes, **installation):
        by_series = defaultdict(lambda: [None] * (minutes + 1))
        for minute in range(minutes + 1):
            for series, value in scrape(minute, INSTALLATION | installation):
                if "_total{" in series:
                    value += by_series[series][minute - 1] or 0
                by_series[series][minute] = value
        return {series: _notation(values, marks_stale) for series, values in by_series.items()}

    return history


def handover(minute, **changes):
    """Return two replicas, whose leader leaves at `minute`. The other takes over three minutes later."""
    return [
        replica("one", up=switch(minute, 1, None), **changes),
        replica("two", leads=switch(minute + 3, False, True), **changes),
    ]


def selector(metric, labels):
    """Return the PromQL selector of a metric with these labels."""
    return metric + "{" + ", ".join(f'{name}="{value}"' for name, value in labels.items()) + "}"


def check(promtool, replicas, minutes, *, expressions=(), alerts=(), rules=()):
    """Assert that promtool's tests pass on the replicas' series.

    `expressions` are (minute, PromQL, {series: value}), and `alerts` are alert tests in promtool's format.
    """
    series = {name: values for history in replicas for name, values in history(minutes).items()}
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "alert_rule_test": list(alerts),
        "promql_expr_test": [
            {
                "eval_time": f"{minute}m",
                "expr": expression,
                "exp_samples": [{"labels": labels, "value": value} for labels, value in samples.items()],
            }
            for minute, expression, samples in expressions
        ],
    }
    # JSON is YAML too, and far quicker to write.
    Path("test.yaml").write_text(json.dumps({"rule_files": list(map(str, rules)), "tests": [test]}))
    result = subprocess.run([promtool, "test", "rules", "test.yaml"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def _notation(values, marks_stale):
    """Return a series in promtool's notation, in which `_` is a missing sample."""
    samples = []
    for before, value in itertools.pairwise([None, *values]):
        if value is not None:
            samples.append(str(value))
        elif marks_stale and before is not None:
            samples.append("stale")
        else:
            samples.append("_")
    return " ".join(samples)
