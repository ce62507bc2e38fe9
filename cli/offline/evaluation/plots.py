"""The plots of the evaluation's HTML page, as SVG."""

import io
import math
from collections.abc import Sequence

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from mc3d.cli.offline.evaluation.curves import Curve, against_alpha, against_labels
from mc3d.cli.offline.evaluation.learning import LEARNED, NO_HEAD
from mc3d.cli.offline.evaluation.results import LearningCurve
from mc3d.cli.offline.evaluation.study import Study
from mc3d.crc.calibration import fit
from mc3d.crc.margins import Floats
from mc3d.crc.terms import Terms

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


def draw_plots(study: Study, *, with_recommended: bool) -> dict[str, bytes]:
    """Return the three plots by name. The curves show the plain strategies, and perhaps the recommended method."""
    shown = dict(study.methods["results"])
    if with_recommended:
        shown["recommended"] = study.recommended
    names = [name if method.guaranteed else f"{name} (no guarantee)" for name, method in shown.items()]
    methods = list(shown.values())
    focus = len(shown) - 1 if with_recommended else 0
    with style.context(STYLE):
        return {
            "alpha": _svg(_plot_against_alpha(study, names, against_alpha(study, methods))),
            "labels": _svg(_plot_against_labels(study, names, against_labels(study, methods), focus)),
            "scores": _svg(_plot_scores(study)),
        }


def draw_learning(learning: LearningCurve, terms: Terms) -> bytes:
    """Return the plot of acceptance and error against the number of labels, with a head and without."""
    names, counts = [LEARNED, NO_HEAD], [point.labels for point in learning.points]
    curves = []
    for means in ([point.learned for point in learning.points], [point.no_head for point in learning.points]):
        errors = [each.accepted_error if terms.among_accepted else each.risk for each in means]
        curves.append(Curve(counts, np.array([[each.acceptance for each in means]], float), np.array([errors], float)))
    with style.context(STYLE):
        figure, error = _acceptance_beside_error(terms, names, curves, "labels")
        _plot_means(error, names, [(curve.x, curve.error) for curve in curves])
        error.axhline(terms.alpha, color="black", linestyle=":", linewidth=1)
        error.set_title("The dotted line is α", fontsize="medium")
        error.set_ylim(0, 1.2 * error.get_ylim()[1])
        _use_label_axis(figure, counts)
        return _svg(figure)


def _plot_against_alpha(study: Study, names: Sequence[str], curves: Sequence[Curve]) -> Figure:
    figure, error = _acceptance_beside_error(study.terms, names, curves, "α")
    _plot_means(error, names, [(curve.x, curve.error) for curve in curves])
    error.plot([0, curves[0].x[-1]], [0, curves[0].x[-1]], color="black", linestyle=":", linewidth=1)
    error.set_title("The dotted line is α", fontsize="medium")
    error.set_ylim(bottom=0)
    return figure


def _plot_against_labels(study: Study, names: Sequence[str], curves: Sequence[Curve], focus: int) -> Figure:
    """Plot every curve's acceptance, and the spread of the error for the curve whose index is `focus`."""
    figure, error = _acceptance_beside_error(study.terms, names, curves, "labels")
    low, high = np.transpose([_middle_90_percent(at_one_x) for at_one_x in curves[focus].error.T])
    mean = np.ma.masked_invalid(curves[focus].error).mean(axis=0)
    error.vlines(curves[focus].x, low, high, color=f"C{focus}", alpha=0.35, linewidth=8)
    error.plot(curves[focus].x, mean, color=f"C{focus}", marker=MARKERS[focus], markersize=4)
    error.axhline(study.terms.alpha, color="black", linestyle=":", linewidth=1)
    error.set_title(f"{names[focus]}: nine splits in ten", fontsize="medium")
    error.set_ylim(bottom=0)
    _use_label_axis(figure, curves[0].x)
    return figure


def _use_label_axis(figure: Figure, counts: Sequence[float]) -> None:
    ticks = _label_count_ticks(counts)
    for axes in figure.axes:
        axes.set_xscale("log")
        axes.set_xticks(ticks, [f"{x:,}" for x in ticks])
        axes.xaxis.set_minor_locator(NullLocator())


def _middle_90_percent(values: Floats) -> Floats:
    """Return the 5th and 95th percentiles of the finite values, or NaNs if there are none."""
    finite = values[np.isfinite(values)]
    return np.quantile(finite, [0.05, 0.95]) if len(finite) else np.full(2, math.nan)


def _label_count_ticks(counts: Sequence[float]) -> list[float]:
    """Choose the counts to mark on the axis, starting from the largest, so that their text does not overlap."""
    largest = counts[-1]  # This is the whole calibration half, which may be close to the count before it.
    spaced = [count for count in reversed(counts) if count == largest or count < largest / 1.4]
    step = 1 + len(counts) // 8
    return spaced[::step]


def _acceptance_beside_error(
    terms: Terms, names: Sequence[str], curves: Sequence[Curve], x_label: str
) -> tuple[Figure, Axes]:
    """Return a figure with acceptance plotted on the left, and the empty axes for the error on its right."""
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    acceptance, error = figure.subplots(1, 2)
    _plot_means(acceptance, names, [(curve.x, curve.acceptance) for curve in curves])
    acceptance.set(xlabel=x_label, ylabel="acceptance")
    error.set(xlabel=x_label, ylabel="wrong among accepted" if terms.among_accepted else "risk")
    for axes in (acceptance, error):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(acceptance.lines, names, loc="outside lower center", ncols=4)
    return figure, error


def _plot_means(axes: Axes, names: Sequence[str], lines: Sequence[tuple[Sequence[float], Floats]]) -> None:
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


def _plot_scores(study: Study) -> Figure:
    pairs, across = study.pairs, min(PLOTS_ACROSS, len(study.experts))
    down = math.ceil(len(study.experts) / across)
    figure = Figure(figsize=(10, 0.4 + 2.6 * down), layout="constrained")
    for column, (name, method) in enumerate(study.methods["experts"].items()):
        axes, scores = figure.add_subplot(down, across, column + 1), pairs.scores[:, column]
        t = fit((name,), pairs.of_experts([column]), method.terms).t
        has_score = ~np.isnan(scores)
        edges = _bin_edges(scores[has_score])
        for side, label in ((1, "people chose A"), (-1, "people chose B")):
            # Outliers are counted in the end bins.
            clipped = np.clip(scores[has_score & (pairs.side == side)], edges[0], edges[-1])
            axes.stairs(np.histogram(clipped, edges)[0], edges, fill=True, alpha=0.55, label=label)
        axes.axvspan(max(-t, edges[0]), min(t, edges[-1]), color="black", alpha=0.12, label="deferred")
        threshold = f"threshold ±{t:.3g}" if math.isfinite(t) else "no threshold"
        axes.set_title(f"{name}\n{threshold}", fontsize="medium")
        axes.set(xlabel="score", ylabel="pairs")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _bin_edges(scores: Floats) -> Floats:
    """Return bin edges that are symmetric about zero and leave out outliers. Small whole numbers get a bin each."""
    reach = 1.0
    if scores.any():
        reach = float(np.quantile(np.abs(scores), 0.995) or np.abs(scores).max())
    if reach <= BINS and (scores == np.round(scores)).all():
        return np.arange(-math.ceil(reach) - 0.5, math.ceil(reach) + 1)
    return np.linspace(-reach, reach, BINS + 1)


def _svg(figure: Figure) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    return picture.getvalue()
