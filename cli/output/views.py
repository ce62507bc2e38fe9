"""Describing the daemon's events, calibrations and status for people."""

from collections.abc import Callable

from rich.table import Table

from mc3d.cli.output.console import console, number, percent, print_table, say, with_interval
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import Calibration, short_form, why_all_deferred, why_below_alpha
from mc3d.daemon.records.events import Event
from mc3d.daemon.records.head_wording import describe_gain, describe_head_change, learner_sentences
from mc3d.daemon.records.status import RiskStatus, SegmentStatus, Status, StreamStatus
from mc3d.daemon.records.wording import clock_step

PANEL_RISK = "risk of the panel's verdicts"
"""The heading of a risk that counts the verdicts which were held back, as in a deferred segment."""


def describe_event(event: Event) -> str:
    """Return one line that says what happened in an event."""
    detail = event.detail
    match event.kind:
        case "start" | "reload":
            changed = ", ".join(detail["changed"])
            return f"{event.kind}; changed {changed}" if changed else event.kind
        case "calibration":
            cause = detail["trigger"]
            if "restores" in detail:
                cause += f" to {detail['restores']}"
            if "since" in detail:
                cause += f" since {detail['since']}"
            head = f", with head {detail['head']}" if "head" in detail else ""
            return f"calibration {detail['id']} ({cause}){head}"
        case "head":
            return describe_head_change(detail)
        case "server":
            return f"a server serves {detail['facts']['name']}"
        case "import":
            return f"import {detail['id']}: {sum(detail['sampled'].values())} pairs joined the sample"
        case "withdrawal":
            return f"import {detail['id']} withdrawn: {detail['removed']} pairs left the sample"
        case "erasure":
            return f"erased the text of {detail['pairs']} pairs"
        case "clock":
            return clock_step(detail)
        case "alarm":
            expert = f" in expert {detail['expert']}" if detail.get("expert") else ""
            return f"{detail['cause']} alarm{expert}: {detail['value']:.2f} against {detail['threshold']:.2f}"
        case "mark_change":
            return f"change marked, since {detail['since']}" if detail else "change marked"
        case "segment":
            return f"segment {detail['segment']} {'deferred' if detail['deferred'] else 'cleared'}"
    return f"{event.kind.replace('_', ' ')} {' of '.join(detail.values())}".strip()


def author_of(event: Event) -> str:
    """Return who caused an event, and on whose behalf if they named someone."""
    return f"{event.by} for {event.on_behalf_of}" if event.on_behalf_of else event.by


def print_calibration(calibration: Calibration) -> None:
    """Print a calibration's terms, its threshold or weight for each expert, and any caveats."""
    name = f"Calibration {calibration.id}" if calibration.id else "Calibration"
    say(
        f"{name} of stream {calibration.stream}: {short_form(Terms.of(calibration))} "
        f"on {calibration.n} labels, t = {number(calibration.t)}."
    )
    voteless = [expert for expert, scale in calibration.lambda0.items() if scale == 0]
    floored = [expert for expert in calibration.floored if expert not in voteless]
    if calibration.weights:
        rows = [[expert, number(weight)] for expert, weight in calibration.weights.items()]
        print_table(["expert", "weight of its logit"], rows)
    else:
        rows = []
        for expert, scale in calibration.lambda0.items():
            footnote = "*" if expert in floored else ""
            rows.append([expert, number(scale) + footnote, number(calibration.thresholds[expert])])
        print_table(["expert", "λ⁽⁰⁾", "threshold"], rows)
    if calibration.threshold_labels and calibration.t is not None:
        say(f"Of those labels, {calibration.threshold_labels} were used to set the threshold, t.")
    for sentence in learner_sentences(calibration):
        say(sentence)
    if calibration.head:
        say(describe_gain(calibration.head))
    if calibration.t is not None and (lowered := why_below_alpha(calibration)):
        say(f"More pairs are deferred than usual: {lowered}.")
    if calibration.tie_share:
        say(f"Of the pairs with a margin of exactly ±t, {percent(calibration.tie_share)} are accepted, at random.")
    if floored and not calibration.weights:
        say("* This λ⁽⁰⁾ was zero, so a tenth of the expert's RMS score is used instead.")
    for expert in voteless:
        say(f"Expert {expert} has a constant score on these labels, so it has no say in any verdict.")
    if calibration.picked:
        say("It is marked as picked: the promise does not cover a calibration chosen after seeing its results.")
    if calibration.t is None:
        say(why_all_deferred(calibration))


def describe_condition(name: str, stream: StreamStatus) -> str:
    """Return a line that names a stream and says what is wrong with it, or else gives its state."""
    state = "" if stream.state in stream.headline else f" (state: {stream.state})"
    return f"Stream {name}: {stream.headline}{state}"


def print_concerns(name: str, stream: StreamStatus, tell: Callable[[str], None] = say) -> None:
    """Print what is wrong with a stream and what to do about it. If all is well, print nothing."""
    if stream.concerns:
        tell(f"{describe_condition(name, stream)}.")
        advice = dict.fromkeys(concern.advice for concern in stream.concerns if concern.advice)
        for line in [*(concern.message for concern in stream.concerns), *advice]:
            tell(f"  {line}")


def print_condition(name: str, stream: StreamStatus) -> None:
    """Print how a stream stands after a command: what is wrong, if anything, and then its promise."""
    if not stream.concerns:
        say(f"{describe_condition(name, stream)}. {stream.summary.promise}")
        return
    print_concerns(name, stream)
    for promise in _promise_unless_said(stream):
        say(f"  {promise}")


def _promise_unless_said(stream: StreamStatus) -> list[str]:
    """Return the promise, unless there is none and a concern has already said why."""
    promise = stream.summary.promise
    return [] if any(concern.message == promise for concern in stream.concerns) else [promise]


def print_status(status: Status) -> None:
    """Print the daemon's problems, each stream with the gravest first, and the replicas if there are several."""
    for problem in status.problems:
        say(f"UNHEALTHY: {problem}")
    if status.reload_error:
        say(f"The last reload failed, so older settings are in force: {status.reload_error}")
    in_use = status.streams_in_use
    for index, (name, stream) in enumerate(in_use.items()):
        if index:
            say()
        _print_stream(name, stream)
    for name in status.streams.keys() - in_use.keys():
        say(f"\nStream {name} has had no pairs.")
    if len(status.replicas) > 1:
        say()
        rows = [
            [
                f"{replica.host} {replica.id}",
                replica.panel,
                "runs it" if replica.leads else "",
                f"{replica.seen_at:%H:%M:%S}" if index else "answering",
            ]
            for index, replica in enumerate(status.replicas)
        ]
        print_table(["replica", "panel", "monitor", "last seen (UTC)"], rows)


def _print_stream(name: str, stream: StreamStatus) -> None:
    grid = Table.grid(padding=(0, 2))
    for concern in stream.concerns:
        grid.add_row("  Caution" if concern.severity == "caution" else "  PROBLEM", concern.message)
    summary = stream.summary
    parts = {"Promise": _promise_unless_said(stream), "Now": summary.standing, "Next": summary.next_steps}
    for heading, lines in parts.items():
        if lines:
            grid.add_row(f"  {heading}", "\n".join(lines))
    say(describe_condition(name, stream))
    console().print(grid, soft_wrap=False)
    _print_parts(stream)
    _print_breakdowns(stream)


def _print_parts(stream: StreamStatus) -> None:
    """Print the tables of each segment's risk, and of the models and pairings that are above α."""
    if stream.segments:
        say()
        rows = [[name, *_risk_cells(part.risk), _segment_standing(part)] for name, part in stream.segments.items()]
        print_table(["segment", PANEL_RISK, "labels", ""], rows)
    if stream.flagged_models:
        say()
        rows = [[" against ".join(part.models), *_risk_cells(part.risk)] for part in stream.flagged_models]
        print_table(["above α", PANEL_RISK, "labels"], rows)


def _risk_cells(risk: RiskStatus | None) -> list[str]:
    return [with_interval(risk.estimate, risk.lower, risk.upper), str(risk.labels)] if risk else ["not measured", "0"]


def _segment_standing(segment: SegmentStatus) -> str:
    if segment.deferred_since:
        return f"deferred since {segment.deferred_since:%Y-%m-%d %H:%M} UTC"
    return "above α" if segment.above_alpha else ""


def _print_breakdowns(stream: StreamStatus) -> None:
    """Print the tables of each expert's record, and of the risk for each model that wrote replies."""
    shadows = {f"{name} (shadow)": shadow.record for name, shadow in stream.shadows.items() if shadow.record}
    records = stream.experts | shadows
    if records:
        say()
        rows = [
            [name, percent(record.agreement), f"{100 * record.position_bias:+.1f} points", str(record.labels)]
            for name, record in records.items()
        ]
        print_table(["expert", "agrees with people", "bias for A", "labels"], rows)
    if stream.risk_by_model:
        say()
        rows = [
            [
                name,
                with_interval(risk.estimate, risk.lower, risk.upper),
                with_interval(risk.accepted_error, risk.accepted_error_lower, risk.accepted_error_upper),
                str(risk.labels),
            ]
            for name, risk in stream.risk_by_model.items()
        ]
        print_table(["pairs with a reply by", "risk as served", "wrong among accepted", "labels"], rows)
