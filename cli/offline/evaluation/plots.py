"""The report's pictures, as SVG."""

import io
import math
from collections.abc import Sequence

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from mc3d.cli.offline.evaluation import curves
from mc3d.cli.offline.evaluation.curves import Curve
from mc3d.cli.offline.evaluation.study import Study
from mc3d.crc.calibration import earned_rule
from mc3d.crc.margins import Floats

STYLE = {
    "text.parse_math": False,
    "svg.hashsalt": "mc3d",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
}
MARKERS = "os^Dv<>P"
BINS = 41
PLOTS_ACROSS = 3


def draw(study: Study, recommended: str | None) -> dict[str, bytes]:
    shown = {
        name: method
        for table in ("results", "tie_breaking", "ensembles")
        for name, method in study.methods[table].items()
        if table == "results" or name == recommended
    }
    names = [name if own.guaranteed else f"{name} (no guarantee)" for name, own in shown.items()]
    methods = list(shown.values())
    focus = list(shown).index(recommended) if recommended else 0
    with style.context(STYLE):
        return {
            "alpha": _svg(_against_alpha(study, names, curves.against_alpha(study, methods))),
            "labels": _svg(_against_labels(study, names, curves.against_labels(study, methods), focus)),
            "scores": _svg(_scores(study)),
        }


def _against_alpha(study: Study, names: Sequence[str], found: Sequence[Curve]) -> Figure:
    figure, error = _acceptance_beside_error(study, names, found, "α")
    _lines(error, names, [(own.x, own.error) for own in found])
    error.plot([0, found[0].x[-1]], [0, found[0].x[-1]], color="black", linestyle=":", linewidth=1)
    error.set_title("The dotted line is α", fontsize="medium")
    error.set_ylim(bottom=0)
    return figure


def _against_labels(study: Study, names: Sequence[str], found: Sequence[Curve], focus: int) -> Figure:
    figure, error = _acceptance_beside_error(study, names, found, "labels")
    own = np.ma.masked_invalid(found[focus].error)
    low, high = np.transpose(
        [np.quantile(at.compressed(), [0.05, 0.95]) if at.count() else [math.nan] * 2 for at in own.T]
    )
    error.vlines(found[focus].x, low, high, color=f"C{focus}", alpha=0.35, linewidth=8)
    error.plot(found[focus].x, own.mean(axis=0), color=f"C{focus}", marker=MARKERS[focus], markersize=4)
    error.axhline(study.terms.alpha, color="black", linestyle=":", linewidth=1)
    error.set_title(f"{names[focus]}: nine splits in ten", fontsize="medium")
    error.set_ylim(bottom=0)
    # The last count is the whole half, and may crowd the one before it.
    ticks = [x for x in found[0].x if x == found[0].x[-1] or x < found[0].x[-1] / 1.4][::-1][
        :: 1 + len(found[0].x) // 8
    ]
    for axes in figure.axes:
        axes.set_xscale("log")
        axes.set_xticks(ticks, [f"{x:,}" for x in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
    return figure


def _acceptance_beside_error(
    study: Study, names: Sequence[str], found: Sequence[Curve], across: str
) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    acceptance, error = figure.subplots(1, 2)
    _lines(acceptance, names, [(own.x, own.acceptance) for own in found])
    acceptance.set(xlabel=across, ylabel="acceptance")
    error.set(xlabel=across, ylabel="wrong among accepted" if study.terms.among_accepted else "risk")
    for axes in (acceptance, error):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(acceptance.lines, names, loc="outside lower center", ncols=4)
    return figure, error


def _lines(axes: Axes, names: Sequence[str], lines: Sequence[tuple[Sequence[float], Floats]]) -> None:
    for number, (name, (x, by_split)) in enumerate(zip(names, lines, strict=True)):
        dashes = "--" if name.endswith("(no guarantee)") else "-"
        axes.plot(
            x,
            np.ma.masked_invalid(by_split).mean(axis=0),
            dashes,
            color=f"C{number}",
            marker=MARKERS[number],
            markersize=4,
        )


def _scores(study: Study) -> Figure:
    pairs, across = study.pairs, min(PLOTS_ACROSS, len(study.experts))
    down = math.ceil(len(study.experts) / across)
    figure = Figure(figsize=(10, 0.4 + 2.6 * down), layout="constrained")
    for column, (name, method) in enumerate(study.methods["experts"].items()):
        axes, scores = figure.add_subplot(down, across, column + 1), pairs.scores[:, column]
        t, heard = earned_rule((name,), pairs.of_experts([column]), method.terms).t, ~np.isnan(scores)
        edges = _edges(scores[heard])
        for side, label in ((1, "people chose A"), (-1, "people chose B")):
            own = np.clip(scores[heard & (pairs.side == side)], edges[0], edges[-1])
            axes.stairs(np.histogram(own, edges)[0], edges, fill=True, alpha=0.55, label=label)
        axes.axvspan(max(-t, edges[0]), min(t, edges[-1]), color="black", alpha=0.12, label="deferred")
        axes.set_title(f"{name}\n" + (f"threshold ±{t:.3g}" if math.isfinite(t) else "no threshold"), fontsize="medium")
        axes.set(xlabel="score", ylabel="pairs")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _edges(scores: Floats) -> Floats:
    """Symmetric about zero. Outliers go into the end bins, and whole numbers get a bin each."""
    reach = float(np.quantile(np.abs(scores), 0.995) or np.abs(scores).max()) if scores.any() else 1.0
    if reach <= BINS and (scores == np.round(scores)).all():
        return np.arange(-math.ceil(reach) - 0.5, math.ceil(reach) + 1)
    return np.linspace(-reach, reach, BINS + 1)


def _svg(figure: Figure) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    return picture.getvalue()
