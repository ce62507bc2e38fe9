"""A sheet for reviewers that does not say who wrote what, and its labels back beside the pairs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from mc3d.cli.files.fields import first_few
from mc3d.cli.files.pairs import FilePair
from mc3d.crc import Label
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.labels import NewLabel
from mc3d.judges.expert import Turn
from mc3d.judges.turns import transcript

SHOWN = ("id", "group", "context", "response_a", "response_b", "label")


def blind(rows: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The pairs that need a label, each context as a transcript."""
    return [
        {field: row[field] for field in SHOWN} | {"context": _readable(row["context"])}
        for row in rows
        if not row["label"]
    ]


def with_labels(rows: Sequence[FilePair], labels: Sequence[NewLabel]) -> list[dict[str, Any]]:
    """The rows that now have a label. The sheet's replaces a row's own."""
    votes: dict[str, set[Label]] = defaultdict(set)
    for label in labels:
        votes[label.id].add(label.label)
    if unknown := votes.keys() - {row.id for row in rows}:
        raise Problem(
            f"{rows[0].place.path} lacks {len(unknown)} of the labelled pairs: {_some(sorted(unknown))}. "
            "Pass the --pairs file that was built together with this sheet."
        )
    if disputed := [name for name, given in votes.items() if len(given) > 1]:
        # Without the hard pairs, a calibration would promise more than it keeps.
        raise Problem(f"The labels of {len(disputed)} pairs disagree: {_some(disputed)}. Settle on one for each.")
    return [
        {"id": row.id} | row.as_json() | {"label": settled} | ({"logits": dict(row.logits)} if row.logits else {})
        for row in rows
        if (settled := min(votes[row.id]) if row.id in votes else row.label)
    ]


def _readable(context: str | Sequence[Mapping[str, str]]) -> str:
    return context if isinstance(context, str) else transcript([Turn(**turn) for turn in context])


def _some(ids: Sequence[str]) -> str:
    return first_few(ids, 10)
