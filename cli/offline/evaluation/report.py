"""An evaluation as sentences and tables, for the terminal and the page alike."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import yaml

from mc3d.cli.offline.evaluation.advice import is_above_alpha
from mc3d.cli.offline.evaluation.results import Evaluation, Measured, Result, Tables
from mc3d.cli.offline.evaluation.study import FEWEST_CONVERSATIONS
from mc3d.cli.output.console import print_table, say
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import promise_of

COLUMNS = {
    "acceptance": "acceptance",
    "accuracy": "accuracy",
    "auc": "AUC",
    "risk": "risk",
    "accepted_error": "of accepted",
}
LEGEND = (
    "Means over the test halves, ± a standard error. Acceptance is the share of pairs not deferred. Accuracy and AUC "
    "take every pair, deferred or not. Risk is the share of all pairs that are accepted and wrong. "
    "The last column has the same errors as a share of the accepted pairs."
)


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def introduction(found: Evaluation, terms: Terms) -> list[str]:
    lines = [
        f"{found.pairs} pairs from {found.conversations} conversations, in {found.splits} random 1:1 splits by "
        f"conversation. Left out: {found.ties} ties and {found.unlabelled} rows with no label.",
        f"The promise to keep ({terms.guarantee}{', with tie-breaking' * terms.tie_break}): {promise_of(terms)}.",
    ]
    if found.unlabelled:
        lines.append("These figures speak for the unlabelled rows only if the labelled ones are a random sample.")
    if found.abstentions:
        lines.append(f"No score from: {', '.join(f'{name} on {n} pairs' for name, n in found.abstentions.items())}.")
    return lines


def main_tables(found: Evaluation, terms: Terms) -> list[Table]:
    return list(_both_tables(found, terms, found.top, ""))


def tables_by_field(found: Evaluation, terms: Terms) -> Iterator[Table]:
    for field, parts in found.by.items():
        for value, part in parts.items():
            where = f"{field} = {value} ({part.pairs} pairs)"
            if part.results:
                yield from _both_tables(part, terms, found.top, f", for {where} calibrated alone")
            else:
                yield Table(f"Too few conversations to split, under {FEWEST_CONVERSATIONS}: {where}", [], [], [])
        if chosen := found.recommendation.result:
            yield Table(
                f"By {field}, when {chosen.name} is calibrated once for all",
                [field, *COLUMNS.values()],
                [[value, *_cells(part.shared)] for value, part in parts.items() if part.shared],
                ["The promise is for the whole. A value that must keep it too needs a stream of its own."],
            )


def recommended_yaml(found: Evaluation) -> str:
    settings = found.recommendation.settings
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, default_flow_style=None) if settings else ""


def print_evaluation(found: Evaluation, terms: Terms) -> None:
    say("\n".join([*introduction(found, terms), LEGEND]))
    for table in (*main_tables(found, terms), *tables_by_field(found, terms)):
        say(f"\n{table.title}")
        if table.rows:
            print_table(table.header, table.rows)
        for line in table.notes:
            say(line)
    say("\n" + "\n".join(found.recommendation.reasons))
    if settings := recommended_yaml(found):
        print(f"\n# Recommended settings, for mc3d.yaml\n{settings}", end="")


def _both_tables(found: Tables, terms: Terms, top: int, scope: str) -> Iterator[Table]:
    yield _table(f"Table 1. Each expert alone{scope}", "expert", found.experts, terms)
    strategies = [*found.results, *found.tie_breaking, *found.ensembles]
    table = _table(f"Table 2. Strategies{scope}", "strategy", strategies, terms)
    if len(found.experts) > 1:
        chosen = (
            f"the most accurate expert for single, and the top {top} for the others" if top > 1 else "the best expert"
        )
        table.notes.append(f"Each calibration half chooses {chosen}.")
    yield table


def _table(title: str, subject: str, results: Sequence[Result], terms: Terms) -> Table:
    marks = ["†" * (not own.guaranteed) + "!" * is_above_alpha(own, terms) for own in results]
    meanings = {"†": "† No guarantee, and it cannot be served.", "!": "! Above α by more than two standard errors."}
    rows = [[f"{own.name} {mark}".strip(), *_cells(own)] for own, mark in zip(results, marks, strict=True)]
    notes = [meaning for mark, meaning in meanings.items() if mark in "".join(marks)]
    return Table(title, [subject, *COLUMNS.values()], rows, notes)


def _cells(own: Measured) -> list[str]:
    return [
        "±".join(
            f"{value:.3f}".removeprefix("0")
            for value in (getattr(own, name), getattr(own, f"{name}_se"))
            if value is not None
        )
        for name in COLUMNS
    ]
