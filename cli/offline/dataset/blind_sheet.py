"""A sheet for reviewers that hides which model wrote each reply, and the merging of its labels into the pairs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from mc3d.crc import Label
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.labels import NewLabel
from mc3d.daemon.records.pairs import Pair
from mc3d.files.fields import first_few
from mc3d.files.handouts import readable_context
from mc3d.files.pairs import FilePair


def blind_rows(rows: Sequence[Mapping[str, Any]], *, keep_thoughts: bool) -> list[dict[str, Any]]:
    """Return the sheet's rows: the pairs that need a label, as the text that judges read and without model names."""
    unlabelled = [
        (row, Pair.model_validate(row).shown(keep_thoughts=keep_thoughts)) for row in rows if not row["label"]
    ]
    has_references = any(shown.reference for _, shown in unlabelled)
    return [
        {
            "id": row["id"],
            "group": row["group"],
            "context": readable_context(shown.context),
            **({"reference": shown.reference} if has_references else {}),
            "response_a": shown.response_a,
            "response_b": shown.response_b,
            "label": None,
        }
        for row, shown in unlabelled
    ]


def merge_labels(rows: Sequence[FilePair], sheet_labels: Sequence[NewLabel]) -> list[dict[str, Any]]:
    """Add the sheet's labels to the rows, and return the rows that then have one.

    A label from the sheet replaces the row's label.
    """
    labels_by_id: dict[str, set[Label]] = defaultdict(set)
    for sheet_label in sheet_labels:
        labels_by_id[sheet_label.id].add(sheet_label.label)
    if unknown := labels_by_id.keys() - {row.id for row in rows}:
        raise Problem(
            f"{rows[0].place.path} lacks {len(unknown)} of the labelled pairs: {_list_ids(sorted(unknown))}. "
            "Pass the --pairs file that was built together with this sheet."
        )
    if disputed := [pair_id for pair_id, labels in labels_by_id.items() if len(labels) > 1]:
        # Dropping them would leave out the hard pairs, and a calibration on the rest would promise too much.
        raise Problem(f"The labels of {len(disputed)} pairs disagree: {_list_ids(disputed)}. Settle on one for each.")
    agreed = {pair_id: label for pair_id, [label] in labels_by_id.items()}
    return [_labelled_row(row, label) for row in rows if (label := agreed.get(row.id, row.label))]


def _labelled_row(row: FilePair, label: Label) -> dict[str, Any]:
    fields = {"id": row.id} | row.as_json() | {"label": label}
    if row.logits:
        fields["logits"] = dict(row.logits)
    return fields


def _list_ids(ids: Sequence[str]) -> str:
    return first_few(ids, 10)
