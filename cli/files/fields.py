"""Field names as people type them, and rows as files hold them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.pairs import Pair

NUMERIC = ("scores", "probabilities", "logits")
BY_EXPERT = (*NUMERIC, "abstentions", "fingerprints")
REPLIES = ("response_a", "response_b")
TEXT = ("context", *REPLIES)
KNOWN = {*Pair.model_fields, *BY_EXPERT, "label", "reviewer"}
MOST_NAMES_SHOWN = 12


@dataclass(frozen=True, slots=True)
class Place:
    path: Path
    row: int
    """As an editor or a spreadsheet numbers it. In a JSON list or a Parquet file, counted from 1."""
    sheet: str | None = None
    """Where the workbook has several."""

    def problem(self, message: object) -> Problem:
        sheet = f", sheet {self.sheet}" if self.sheet else ""
        return Problem(f"{self.path}{sheet}, row {self.row}: {message}")


Fields = dict[str, Any]
Row = tuple[Place, Fields]


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFC", name).strip().lower())


@lru_cache(maxsize=4096)
def known_name(name: str) -> str | None:
    """`Response A` is response_a, and `Scores.Gemma` is scores.Gemma. None for any other field."""
    written, dot, expert = name.partition(".")
    field = plain_name(written)
    if dot:
        return f"{field}.{expert.strip()}" if field in BY_EXPERT else None
    return field if field in KNOWN else None


def names_in(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(name for _, fields in rows for name in fields))


def shown(text: str) -> str:
    """For a message: short, and with nothing that a terminal would act on."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text[:40])


def first_few(names: Iterable[str], most: int) -> str:
    first = list(islice(names, most + 1))
    return ", ".join(first[:most]) + ", …" * (len(first) > most)


def listed(names: Iterable[str]) -> str:
    return first_few(map(shown, names), MOST_NAMES_SHOWN)
