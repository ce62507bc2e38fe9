"""Replays in a terminal, and as a picture."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from mc3d.cli.offline.replay.run import Run
from mc3d.cli.output.console import percent, print_table, say, with_interval
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import short_form

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
MARKS = {"alarm": ("X", 2), "warning": ("^", 1), "calibration": ("|", 0)}
OBSTACLES = {
    "too_few_labels": "the audits gave too few labels. Raise --audit-rate, or replay a longer log",
    "all_ties": "every label is a tie",
    "one_sided": "every label names the same side. Put the replies in random order",
    "constant_scores": "too many experts give every pair the same score",
}


def print_runs(runs: Sequence[Run]) -> None:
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
        "pairs that were deferred outright, as in a cold start. Another --seed draws other audits."
    )
    for run in runs:
        if not run.calibrations:
            say(f"With {run.name} it never calibrated: {OBSTACLES[run.obstacle or 'too_few_labels']}.")


def plot_runs(runs: Sequence[Run], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 9), layout="constrained")
    risk, acceptance, labels, events = figure.subplots(4, sharex=True, height_ratios=[3, 3, 2, 1.5])
    for number, run in enumerate(runs):
        colour, edges = f"C{number}", [*(period.day for period in run.periods), run.days]

        def column(name: str, run: Run = run) -> list[float]:
            return [float("nan") if (value := getattr(period, name)) is None else value for period in run.periods]

        risk.stairs(column("risk"), edges, baseline=None, color=colour, linewidth=1.8, label=run.name)
        if len(runs) == 1 and run.risk is not None:
            lower, upper = (column(name) + column(name)[-1:] for name in ("risk_lower", "risk_upper"))
            risk.fill_between(edges, lower, upper, step="post", color=colour, alpha=0.15, linewidth=0)
        acceptance.stairs(column("acceptance"), edges, baseline=None, color=colour, linewidth=1.8)
        labels.plot(edges, [sum(column("labels")[:count]) for count in range(len(edges))], color=colour)
        for kind, (marker, height) in MARKS.items():
            days = [event.day for event in run.events if event.kind == kind]
            events.plot(days, [height + 0.7 * ((number + 0.5) / len(runs) - 0.5)] * len(days), marker, color=colour)
    risk.axhline(runs[0].settings.alpha, color="black", linestyle="--", linewidth=1, label="α")
    risk.legend(frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1))
    risk.set(ylabel="risk", ylim=(0, None))
    acceptance.set(ylabel="acceptance", ylim=(0, 1.02))
    labels.set(ylabel="labels spent", ylim=(0, None))
    events.set(
        xlabel="days", ylim=(-0.6, 2.6), yticks=[height for _, height in MARKS.values()], yticklabels=list(MARKS)
    )
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    figure.savefig(path, dpi=120)


def _print_periods(run: Run) -> None:
    rows = []
    for period in run.periods:
        within = [event for event in run.events if 0 < event.pair - period.first_pair <= period.pairs]
        counts = Counter(
            f"{e.what} {'ALARM' if e.kind == 'alarm' else 'warning'}" for e in within if e.kind != "calibration"
        )
        rows.append(
            [
                str(period.first_pair + 1),
                f"{period.day:.1f}",
                percent(period.risk),
                percent(period.acceptance),
                str(period.labels),
                str(len(within) - counts.total()),
                ", ".join(what + f" ×{count}" * (count > 1) for what, count in counts.items()),
            ]
        )
    print_table(["from pair", "day", "risk", "accepted", "labels", "calibrations", ""], rows)
    say()
