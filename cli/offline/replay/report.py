"""Showing replays as tables in the terminal, and as a plot."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from mc3d.cli.offline.calibrate import ONE_SIDED_LABELS
from mc3d.cli.offline.replay.run import ReplayEvent, ReplayLearning, ReplayRun
from mc3d.cli.output.console import percent, print_table, say, with_interval
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import short_form

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
EVENT_MARKERS = {"alarm": ("X", 2), "warning": ("^", 1), "calibration": ("|", 0)}
"""The marker and the height at which each kind of event is plotted."""
OBSTACLES = {
    "too_few_labels": "The audits gave too few labels. Replay a longer log, or raise --per-day if it is set.",
    "all_ties": "Every label is a tie.",
    "one_sided": ONE_SIDED_LABELS,
    "constant_scores": "Too many experts give every pair the same score.",
}


def print_runs(runs: Sequence[ReplayRun]) -> None:
    """Print a table that compares the replays. A single replay is also shown period by period."""
    if len(runs) == 1:
        _print_periods(runs[0])
    rows = [
        [
            run.name,
            with_interval(run.risk, run.risk_lower, run.risk_upper),
            percent(run.acceptance),
            *map(str, (run.deferred_outright, run.labels, run.alarms, run.warnings)),
        ]
        for run in runs
    ]
    print_table(["settings", "risk (95%)", "accepted", "deferred outright", "labels", "alarms", "warnings"], rows)
    say(
        f"\n{runs[0].pairs} pairs, {short_form(Terms.of(runs[0].settings))}. Risk and acceptance leave out the "
        "pairs that were deferred outright, as in a cold start or a stale stream. Another --seed draws other audits."
    )
    for run in runs:
        if not run.calibrations:
            say(f"With {run.name}, the replay never calibrated. {OBSTACLES[run.obstacle or 'too_few_labels']}")
        if stale := run.pairs_in_state.get("stale"):
            say(f"With {run.name}, the stream was stale, and had no promise, for {stale} pairs.")
        if run.learning:
            say(f"With {run.name}, {_describe_learning(run.learning)}")
        for shortfall in run.shortfalls:
            say(f"With {run.name}: {shortfall}")


def plot_runs(runs: Sequence[ReplayRun], path: Path) -> None:
    """Plot each replay's risk, acceptance, labels and events over time, and save the picture."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 9), layout="constrained")
    risk, acceptance, labels, events = figure.subplots(4, sharex=True, height_ratios=[3, 3, 2, 1.5])
    for number, run in enumerate(runs):
        colour, edges = f"C{number}", [*(period.day for period in run.periods), run.days]
        risk.stairs(_by_period(run, "risk"), edges, baseline=None, color=colour, linewidth=1.8, label=run.name)
        if len(runs) == 1 and run.risk is not None:
            lower, upper = _by_period(run, "risk_lower"), _by_period(run, "risk_upper")
            # There is one more edge than there are periods, so the last value is repeated.
            risk.fill_between(
                edges, [*lower, lower[-1]], [*upper, upper[-1]], step="post", color=colour, alpha=0.15, linewidth=0
            )
        acceptance.stairs(_by_period(run, "acceptance"), edges, baseline=None, color=colour, linewidth=1.8)
        for head in run.learning.heads if run.learning else ():
            acceptance.axvline(head.day, color=colour, linestyle=":", linewidth=1)
            acceptance.set_title("A dotted line is a new head", fontsize="medium")
        labels.plot(edges, list(accumulate(_by_period(run, "labels"), initial=0)), color=colour)
        offset = 0.7 * ((number + 0.5) / len(runs) - 0.5)  # Keeps the replays' markers from overlapping.
        for kind, (marker, height) in EVENT_MARKERS.items():
            days = [event.day for event in run.events if event.kind == kind]
            events.plot(days, [height + offset] * len(days), marker, color=colour)
    risk.axhline(runs[0].settings.alpha, color="black", linestyle="--", linewidth=1, label="α")
    risk.legend(frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1))
    risk.set(ylabel="risk", ylim=(0, None))
    acceptance.set(ylabel="acceptance", ylim=(0, 1.02))
    labels.set(ylabel="labels spent", ylim=(0, None))
    events.set(
        xlabel="days",
        ylim=(-0.6, 2.6),
        yticks=[height for _, height in EVENT_MARKERS.values()],
        yticklabels=list(EVENT_MARKERS),
    )
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    figure.savefig(path, dpi=120)


def _describe_learning(learning: ReplayLearning) -> str:
    labelled = f"people also labelled {learning.deferred_labels} deferred pairs (review.deferred)."
    if not learning.heads:
        return f"{labelled} Expert {learning.expert} took up no head: it had too few labels, or did no better."
    first, last = learning.heads[0], learning.heads[-1]
    return (
        f"{labelled} Heads that {learning.expert} took up: {len(learning.heads)}, the first after pair {first.pair}. "
        f"The last was taught on {last.labels} labels."
    )


def _by_period(run: ReplayRun, figure_name: str) -> list[float]:
    """Return one figure for each period, with NaN where it has none, so that the plot shows a gap."""
    values = [getattr(period, figure_name) for period in run.periods]
    return [float("nan") if value is None else value for value in values]


def _print_periods(run: ReplayRun) -> None:
    rows = []
    for period in run.periods:
        events = [event for event in run.events if 0 < event.pair - period.first_pair <= period.pairs]
        rows.append(
            [
                str(period.first_pair + 1),
                f"{period.day:.1f}",
                percent(period.risk),
                percent(period.acceptance),
                str(period.labels),
                str(sum(event.kind == "calibration" for event in events)),
                _describe_alerts(events),
            ]
        )
    print_table(["from pair", "day", "risk", "accepted", "labels", "calibrations", ""], rows)
    say()


def _describe_alerts(events: Sequence[ReplayEvent]) -> str:
    """List the alarms, warnings and new heads among the events, as in "risk ALARM, score_shift warning ×2"."""
    words = {"deferred": "deferred", "cleared": "cleared", "alarm": "ALARM", "warning": "warning"}
    counts = Counter(f"{event.what} {words[event.kind]}" for event in events if event.kind in words)
    counts.update("new head" for event in events if event.takes_up_a_head)
    return ", ".join(f"{alert} ×{count}" if count > 1 else alert for alert, count in counts.items())
