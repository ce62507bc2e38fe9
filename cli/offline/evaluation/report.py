"""An evaluation as sentences and tables, which both the terminal and the HTML page show."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mc3d.cli.offline.evaluation.advice import is_above_alpha
from mc3d.cli.offline.evaluation.learning import LEARNED, NO_HEAD
from mc3d.cli.offline.evaluation.results import Evaluation, LearningCurve, MeanFigures, MethodResult, Tables
from mc3d.cli.offline.evaluation.study import FEWEST_CONVERSATIONS
from mc3d.cli.offline.heads import SPARE_LABELS
from mc3d.cli.output.console import percent, print_table, say
from mc3d.config.loader import as_yaml
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import promise_of

COLUMNS = {
    "acceptance": "acceptance",
    "accuracy": "accuracy",
    "auc": "AUC",
    "risk": "risk",
    "accepted_error": "of accepted",
}
"""The heading of each figure's column."""
LEGEND = (
    "Figures are means over the test halves, ± a standard error. Acceptance is the share of pairs not deferred. "
    "Accuracy and AUC count every pair, deferred or not. Risk is the share of all pairs that are accepted and wrong. "
    "The last column has the same errors as a share of the accepted pairs."
)
FOOTNOTES = {
    "†": "† No guarantee, and the daemon cannot serve it.",
    "!": "! Its error is above α by more than two standard errors.",
}


class Table(NamedTuple):
    """A table as text, ready to show. One with no rows is shown as just its title."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def introduction(evaluation: Evaluation, terms: Terms) -> list[str]:
    """Return the opening sentences: which pairs were evaluated, and under what promise."""
    guarantee = f"{terms.guarantee}, with tie-breaking" if terms.tie_break else terms.guarantee
    lines = [
        f"{evaluation.pairs} pairs from {evaluation.conversations} conversations, in {evaluation.splits} random 1:1 "
        f"splits by conversation. Left out: {evaluation.ties} ties and {evaluation.unlabelled} rows with no label.",
        f"The promise to keep ({guarantee}): {promise_of(terms)}.",
    ]
    if evaluation.unlabelled:
        lines.append("These figures apply to the unlabelled rows only if the labelled ones are a random sample.")
    if evaluation.abstentions:
        abstentions = ", ".join(f"{name} on {count} pairs" for name, count in evaluation.abstentions.items())
        lines.append(f"No score from: {abstentions}.")
    if evaluation.shortened:
        shortened = ", ".join(f"{name} in {count} pairs" for name, count in evaluation.shortened.items())
        lines.append(f"Part of the context was left out for: {shortened}.")
    return lines


def main_tables(evaluation: Evaluation, terms: Terms) -> list[Table]:
    """Return the tables of experts, of strategies and of any learning, for all the pairs."""
    tables = list(_expert_and_strategy_tables(evaluation, terms, evaluation.top, ""))
    if evaluation.learning:
        tables.append(_learning_table(evaluation.learning, terms))
    return tables


def tables_by_field(evaluation: Evaluation, terms: Terms) -> Iterator[Table]:
    """Yield the tables for each `--by` field: those of each value alone, then one for a shared calibration."""
    for field, parts in evaluation.by.items():
        for value, part in parts.items():
            scope = f"{field} = {value} ({part.pairs} pairs)"
            if part.results:
                yield from _expert_and_strategy_tables(part, terms, evaluation.top, f", for {scope} calibrated alone")
            else:
                yield Table(f"Too few conversations to split, under {FEWEST_CONVERSATIONS}: {scope}", [], [], [])
        if recommended := evaluation.recommendation.result:
            yield Table(
                f"By {field}, when {recommended.name} is calibrated once on all values together",
                [field, *COLUMNS.values()],
                [[value, *_cells(part.shared)] for value, part in parts.items() if part.shared],
                ["The promise covers all the pairs together. To keep it for one value, use a separate stream for it."],
            )


def recommended_yaml(evaluation: Evaluation) -> str:
    """Return the recommended settings as YAML, or "" if there are none."""
    settings = evaluation.recommendation.settings
    return as_yaml(settings) if settings else ""


def print_evaluation(evaluation: Evaluation, terms: Terms) -> None:
    """Print the introduction, the tables and the recommendation."""
    say("\n".join([*introduction(evaluation, terms), LEGEND]))
    for table in (*main_tables(evaluation, terms), *tables_by_field(evaluation, terms)):
        say(f"\n{table.title}")
        if table.rows:
            print_table(table.header, table.rows)
        for line in table.notes:
            say(line)
    say("\n" + "\n".join(evaluation.recommendation.reasons))
    if settings := recommended_yaml(evaluation):
        print(f"\n# Recommended settings, for mc3d.yaml\n{settings}", end="")


def _expert_and_strategy_tables(tables: Tables, terms: Terms, top: int, title_suffix: str) -> Iterator[Table]:
    yield _table(f"Table 1. Each expert alone{title_suffix}", "expert", tables.experts, terms)
    strategies = [*tables.results, *tables.tie_breaking, *tables.ensembles]
    table = _table(f"Table 2. Strategies{title_suffix}", "strategy", strategies, terms)
    if len(tables.experts) > 1:
        chosen = (
            f"the most accurate expert for single, and the top {top} for the others" if top > 1 else "the best expert"
        )
        table.notes.append(f"Each split uses its calibration half to choose {chosen}.")
    if tables.results[0].taken_up is not None:
        table.notes.append(_describe_learned(*tables.results[:2]))
    yield table


def _describe_learned(learned: MethodResult, no_head: MethodResult) -> str:
    fallback = f"{no_head.strategy} with {', '.join(no_head.experts)}"
    if no_head.experts == learned.experts:
        fallback = f"the untaught score of {no_head.experts[0]}"
    return (
        f"{LEARNED} is the whole panel. Part of each calibration half teaches a head, and the rest sets its threshold. "
        f"The head was taken up in {percent(learned.taken_up)} of the splits. Without it the panel is {NO_HEAD}, "
        f"which is {fallback}."
    )


def _learning_table(curve: LearningCurve, terms: Terms) -> Table:
    error = "accepted_error" if terms.among_accepted else "risk"
    rows = [
        [
            str(point.labels),
            _cell(point.learned.acceptance, point.learned.acceptance_se),
            _cell(getattr(point.learned, error), getattr(point.learned, f"{error}_se")),
            percent(point.taken_up),
            _cell(point.no_head.acceptance, point.no_head.acceptance_se),
        ]
        for point in curve.points
    ]
    notes = [f"Means over {curve.splits} splits. The labels both teach and calibrate. The last row is the whole half."]
    if curve.points[0].labels < curve.minimum + SPARE_LABELS:
        notes.append(
            f"With under {curve.minimum + SPARE_LABELS} labels a daemon may have no head yet, because it keeps "
            f"{curve.minimum} for the threshold (calibration.minimum). Here they are halved."
        )
    header = ["labels", "acceptance", COLUMNS[error], "head taken up", f"acceptance of {NO_HEAD}"]
    return Table(f"Table 3. What {curve.expert} learns from more labels", header, rows, notes)


def _table(title: str, first_heading: str, results: Sequence[MethodResult], terms: Terms) -> Table:
    marks = [_footnote_marks(result, terms) for result in results]
    rows = [[f"{result.name} {mark}".strip(), *_cells(result)] for result, mark in zip(results, marks, strict=True)]
    notes = [footnote for mark, footnote in FOOTNOTES.items() if mark in "".join(marks)]
    return Table(title, [first_heading, *COLUMNS.values()], rows, notes)


def _footnote_marks(result: MethodResult, terms: Terms) -> str:
    marks = ""
    if not result.guaranteed:
        marks += "†"
    if is_above_alpha(result, terms):
        marks += "!"
    return marks


def _cells(figures: MeanFigures) -> list[str]:
    return [_cell(getattr(figures, name), getattr(figures, f"{name}_se")) for name in COLUMNS]


def _cell(mean: float | None, standard_error: float | None) -> str:
    """Format a figure as in ".753±.021", leaving out whatever is None."""
    return "±".join(f"{value:.3f}".removeprefix("0") for value in (mean, standard_error) if value is not None)
