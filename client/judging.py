"""Judging a caller's rows: reading them as pairs, and giving each row its decision."""

import logging
from collections.abc import Sequence
from typing import Any

from mc3d.client.api import Api
from mc3d.client.decision_columns import CHOSEN_SIDE, additions, columns_of
from mc3d.client.progress import progress_bar
from mc3d.client.tables import Reading, Rows, Table, source_of_table, table_of
from mc3d.files.layouts.chosen import CHOSEN
from mc3d.files.pairs import FilePair, read_pairs_and_repeats
from mc3d.files.readers import layout_of

log = logging.getLogger(__name__)


def judge_rows(api: Api, rows: Rows, stream: str | None, reading: Reading, progress: bool | None) -> Any:
    """Return a copy of the rows, of the same type, with the decisions' columns added."""
    table = table_of(rows)
    source = source_of_table(table, reading)
    if not table.rows:
        return table.extended(additions(table.names, [], columns_of([])))
    distinct, with_repeats = read_pairs_and_repeats(source, stream)
    pairs = _pair_of_each_row(table, with_repeats)
    with progress_bar("Judging", len(distinct), progress) as advance:
        decisions = {pair.id: decision for pair, decision in zip(distinct, api.judge(distinct, advance), strict=True)}
    columns = columns_of([decisions[pair.id] for pair in pairs])
    if source.held and layout_of(source, source.held.rows) is CHOSEN:
        columns[CHOSEN_SIDE] = [pair.label for pair in pairs]  # A coin picks the sides, so A alone would say nothing.
    added = additions(table.names, [fields for _, fields in table.rows], columns)
    for name, new_name in added.displaced.items():
        log.warning("%s has other values in `%s` than the decisions. They are kept as `%s`.", source, name, new_name)
    return table.extended(added)


def _pair_of_each_row(table: Table, pairs: Sequence[FilePair]) -> list[FilePair]:
    """Return one pair for each row. Label Studio's layout has merged the rows with the same id into the first."""
    by_place = {pair.place: pair for pair in pairs}
    by_id = {str(fields.get("id")).strip(): by_place[place] for place, fields in table.rows if place in by_place}
    return [by_place.get(place) or by_id[str(fields.get("id")).strip()] for place, fields in table.rows]
