"""Why a stream is in its state, in plain words, and what will get it out."""

from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import labels_needed, why_all_deferred
from mc3d.daemon.records.status import ChangeStatus, StreamMeasures
from mc3d.monitor.state import Cause, WarningKind

CAUSES: dict[Cause, str] = {
    "risk": "the audits showed too many errors",
    "drift": "the experts' ratios drifted",
    "operator": "an operator marked a change",
    "since": "an operator chose where the labels start",
    "stale": "the labels had grown too old to speak for today's traffic",
}
WARNINGS: dict[WarningKind, str] = {
    "score_shift": "the scores of expert {} differ from its scores on the labelled pairs",
    "acceptance_shift": "the share of pairs accepted differs from that on the labelled pairs",
    "silent": "expert {} has stopped giving scores",
    "constant": "expert {} gives every pair the same score",
    "new_model": "model {} has not been seen before",
}


def why_no_promise(stream: StreamMeasures) -> str | None:
    """Return why the stream gives no verdict that carries the promise, or None if its calibration may give some."""
    calibration = stream.calibration
    if stream.state == "paused":
        after = "" if stream.unpaused_state == "calibrated" else f" Once resumed it is {stream.unpaused_state}."
        return f"Paused by an operator: every pair is deferred. Audits and recalibration go on.{after}"
    if calibration is None:
        return _why_uncalibrated(stream)
    if stream.state == "recovering" and stream.change:
        return f"Recovering: {CAUSES[stream.change.cause]}. {_until_recovered(stream, stream.change)}"
    if stream.state == "stale":
        return f"Stale: too few labels are of recent pairs. {_until_fresh(stream)}"
    if calibration.t is None:
        return why_all_deferred(calibration)
    return None


def _until_recovered(stream: StreamMeasures, change: ChangeStatus) -> str:
    so_far = f"There are {change.labels_after} so far."
    # After an alarm, a stream on `ramp` goes on deciding.
    if stream.in_doubt == "ramp" and stream.withholds:
        return (
            f"Every pair is deferred until newer pairs have {labels_needed(Terms.of(stream))}, the fewest that α "
            f"allows (in_doubt: ramp). {so_far} The stream then calibrates on newer labels alone, with its promise, "
            "and accepts more pairs as more labels come."
        )
    return (
        f"{_meanwhile(stream)} until the stream can recalibrate on {stream.labels.minimum} labels of newer pairs "
        f"(in_doubt: {stream.in_doubt}). {so_far}"
    )


def _until_fresh(stream: StreamMeasures) -> str:
    wait = f"{_meanwhile(stream)} until recent pairs have {stream.labels.minimum} labels (in_doubt: {stream.in_doubt})."
    wait += f" They have {stream.labels.recent} so far."
    return f"{wait} The stream then calibrates on those alone." if stream.in_doubt == "ramp" else wait


def _meanwhile(stream: StreamMeasures) -> str:
    calibration = stream.calibration
    if stream.withholds or not calibration or calibration.t is None:
        return "Every pair is deferred"
    return f"Calibration {calibration.id} decides, with no promise,"


def _why_uncalibrated(stream: StreamMeasures) -> str:
    labels = stream.labels
    if labels.rescoring:
        return f"Rescoring stored labels for this panel: {labels.rescoring} to go. Every pair is deferred until then."
    if stream.obstacle is None and stream.other_promise:
        return (
            "Not calibrated for this α, guarantee and strategy, so every pair is deferred. "
            "If the next check does not end that, the replica that runs the monitor has other settings: reload it too."
        )
    if stream.obstacle is None:
        return f"Not calibrated yet: the next check will do it, on {labels.usable} usable labels."
    if stream.obstacle == "too_few_labels":
        return f"Not calibrated: {labels.usable} of {labels.minimum} usable labels. Every pair is deferred until then."
    return "Not calibrated: no threshold can be set on these labels. Every pair is deferred until one can."
