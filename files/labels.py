"""Interpreting the labels that are written in a file."""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence

from mc3d.crc import Label
from mc3d.daemon.records.pairs import LABELS
from mc3d.files.fields import printable
from mc3d.files.numbers import NUMBER


def normal_spelling(written: object) -> str:
    """Return one spelling for a label in any letter case, and for 1, "1" and 1.0. No label gives ""."""
    if written is None or (isinstance(written, float) and math.isnan(written)):
        return ""
    text = unicodedata.normalize("NFKC", str(written)).strip().casefold().replace("−", "-")
    return f"{float(text.replace(',', '.')):.15g}" if NUMBER.fullmatch(text) else text


def parse_label(written: object) -> Label | None:
    """Return A, B or tie, or None for an empty value. Raise ValueError for anything else."""
    text = normal_spelling(written)
    if not text or text in LABELS:
        return LABELS.get(text)
    fault = f'"{printable(str(written).strip())}" is not a label.'
    if NUMBER.fullmatch(text):
        raise ValueError(
            f"{fault} Numbers are ambiguous: 0 is a tie in some files, and A in others. Say what they mean with "
            "--label-map, as in --label-map 1=A,2=B,0=tie (PandaLM) or --label-map 0=A,1=B,2=tie (Auto-J)."
        )
    raise ValueError(f"{fault} Use A, B or tie, or map it with --label-map.")


def majority(votes: Sequence[object]) -> object:
    """Return the commonest vote, or the first of several that are equally common. No votes give None.

    A split vote is not called a tie, because that would drop the hard pairs from calibration.
    """
    counts = Counter(filter(None, map(normal_spelling, votes)))
    return max(counts, key=counts.__getitem__, default=None)
