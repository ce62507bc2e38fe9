"""The daemon's records, as a person reads them."""

from rich.table import Table

from mc3d.cli.output.console import console, number, percent, print_table, say, with_interval
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import Calibration, short_form, why_all_deferred
from mc3d.daemon.records.events import Event
from mc3d.daemon.records.status import Status, StreamStatus


def describe_event(event: Event) -> str:
    detail = event.detail
    match event.kind:
        case "start" | "reload":
            return f"{event.kind}{'; changed ' * bool(detail.get('changed'))}{', '.join(detail.get('changed', []))}"
        case "calibration":
            terms = [f"{word} {detail[key]}" for key, word in (("restores", "to"), ("since", "since")) if key in detail]
            return f"calibration {detail['id']} ({' '.join([detail.get('trigger') or str(event.reason), *terms])})"
        case "server":
            return f"a server serves {detail['facts']['name']}"
        case "import":
            return f"import {detail['id']}: {sum(detail['sampled'].values())} pairs joined the sample"
        case "withdrawal":
            return f"import {detail['id']} withdrawn: {detail['removed']} pairs left the sample"
        case "erasure":
            return f"erased the text of {detail['pairs']} pairs"
        case "alarm":
            return f"{detail['cause']} alarm: {detail['value']:.2f} against {detail['threshold']:.2f}"
        case "mark_change":
            return "change marked" + (f", since {detail['since']}" if detail else "")
    return f"{event.kind.replace('_', ' ')} {' of '.join(detail.values())}".strip()


def author_of(event: Event) -> str:
    return f"{event.by} for {event.on_behalf_of}" if event.on_behalf_of else event.by


def print_calibration(calibration: Calibration) -> None:
    name = f"Calibration {calibration.id}" if calibration.id else "Calibration"
    say(
        f"{name} of stream {calibration.stream}: {short_form(Terms.of(calibration))} "
        f"on {calibration.n} labels, t = {number(calibration.t)}."
    )
    rows = [
        [
            expert,
            number(scale) + "*" * (expert in calibration.floored),
            number(calibration.thresholds[expert]),
        ]
        for expert, scale in calibration.lambda0.items()
    ]
    if calibration.weights:
        print_table(["expert", "weight of its logit"], [[name, number(w)] for name, w in calibration.weights.items()])
    else:
        print_table(["expert", "λ⁽⁰⁾", "threshold"], rows)
    if calibration.threshold_labels and calibration.t is not None:
        say(f"Of those labels, {calibration.threshold_labels} were used to set the threshold, t.")
    if calibration.tie_share:
        say(f"Of the pairs with a margin of exactly ±t, {percent(calibration.tie_share)} are accepted, by lot.")
    if calibration.floored and not calibration.weights:
        say("* It was zero, so a tenth of the expert's RMS score stands in.")
    if calibration.picked:
        say("It is marked as picked: choosing a calibration by its looks is not covered by the promise.")
    if calibration.t is None:
        say(why_all_deferred(calibration))


def print_status(status: Status) -> None:
    for problem in status.problems:
        say(f"UNHEALTHY: {problem}")
    if status.reload_error:
        say(f"The last reload failed, so older settings are in force: {status.reload_error}")
    for name, stream in status.streams.items():
        summary = stream.summary
        parts = {"Promise": [summary.promise], "Standing": summary.standing, "Next": summary.next_steps}
        grid = Table.grid(padding=(0, 2))
        for heading, lines in parts.items():
            grid.add_row(f"  {heading}", "\n".join(lines))
        say(f"Stream {name}: {stream.state}")
        console().print(grid, soft_wrap=False)
        _print_breakdowns(stream)
    if len(status.replicas) > 1:
        say()
        rows = [
            [
                f"{own.host} {own.id}",
                own.panel,
                "runs it" * own.leads,
                f"{own.seen_at:%H:%M:%S}" if row else "answering",
            ]
            for row, own in enumerate(status.replicas)
        ]
        print_table(["replica", "panel", "monitor", "last seen (UTC)"], rows)


def _print_breakdowns(stream: StreamStatus) -> None:
    records = stream.experts | {f"{name} (shadow)": own.record for name, own in stream.shadows.items() if own.record}
    if records:
        say()
        rows = [
            [name, percent(r.agreement), f"{100 * r.position_bias:+.1f} points", str(r.labels)]
            for name, r in records.items()
        ]
        print_table(["expert", "agrees with people", "bias for A", "labels"], rows)
    if stream.risk_by_model:
        say()
        rows = [
            [
                name,
                with_interval(own.estimate, own.lower, own.upper),
                with_interval(own.accepted_error, own.accepted_error_lower, own.accepted_error_upper),
                str(own.labels),
            ]
            for name, own in stream.risk_by_model.items()
        ]
        print_table(["pairs with a reply by", "risk", "wrong among accepted", "labels"], rows)
