"""Reading conversations that need no replies, for `build-pairs` and `train-causal`."""

from pathlib import Path

from mc3d.files.fields import Fields, list_names
from mc3d.files.pairs import FilePair, identify_pairs, without_repeats
from mc3d.files.readers import read_rows
from mc3d.files.source import Source, source_of


def read_contexts(file: Source | Path) -> list[FilePair]:
    """Return the file's rows, which need a context but no replies. Their other fields are read as usual."""
    rows = read_rows(source_of(file), needs="contexts")
    for place, fields in rows:
        if not fields.get("context"):
            raise place.problem(_missing_context(fields))
    return without_repeats(identify_pairs(rows, None, contexts_suffice=True))


def _missing_context(fields: Fields) -> str:
    if "context" in fields:
        return "its `context` is empty, so there is nothing to reply to. Remove the row."
    if fields and all(map(str.isdecimal, fields)):
        return (
            "it is a list. If one item is the context, name its position from 0, as in --map context=0. "
            'If each item is a turn, write the row as {"context": [...]}.'
        )
    return f"it has no `context`, but {list_names(fields)}. Name one with --map context=COLUMN."
