"""Field names, rows and their places in a file, and helpers that quote them in messages."""

import re
import unicodedata
from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.pairs import Pair

NUMERIC = ("scores", "probabilities", "logits")
SCORED_TEXT = "scored_text"
"""The field that holds hashes of the text that each model scored."""
BY_EXPERT = (*NUMERIC, "abstentions", "fingerprints", SCORED_TEXT)
"""The fields that hold one value for each expert. A table has them in columns such as scores.NAME."""
REPLIES = ("response_a", "response_b")
TEXT = ("context", *REPLIES)
KNOWN = {*Pair.model_fields, *BY_EXPERT, "label", "reviewer"}
METADATA_PREFIX = "meta_"
"""The start of the name of a column that is only metadata, whatever the rest of its name suggests."""
MOST_NAMES_SHOWN = 12


@dataclass(frozen=True, slots=True)
class Place:
    """The file, sheet and row that something was read from."""

    path: Path
    row: int
    """The number that an editor or a spreadsheet shows. In a JSON list or a Parquet file, the position from 1."""
    sheet: str | None = None
    """The sheet's name, if the workbook has several."""

    @property
    def name(self) -> str:
        """What a message calls the row."""
        return f"row {self.row}"

    def problem(self, message: object) -> Problem:
        """Return an error whose message starts with this place."""
        sheet = f", sheet {self.sheet}" if self.sheet else ""
        return Problem(f"{self.path}{sheet}, {self.name}: {message}")


Fields = dict[str, Any]
Row = tuple[Place, Fields]


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """Return a name in lower case, with underscores for its spaces and hyphens."""
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFC", name).strip().lower())


@lru_cache(maxsize=4096)
def bare_name(name: str) -> str:
    """Return a name with nothing between its words, so that systemPrompt is the same as system_prompt."""
    return plain_name(name).replace("_", "")


@lru_cache(maxsize=4096)
def known_name(name: str) -> str | None:
    """Return the mc3d field that a column's name stands for, or None.

    `Response A` is response_a, and `Scores.Gemma` is scores.Gemma.
    """
    written, dot, expert = name.partition(".")
    field = plain_name(written)
    if dot:
        return f"{field}.{expert.strip()}" if field in BY_EXPERT else None
    return field if field in KNOWN else None


def lacks_replies(names: Set[str]) -> bool:
    """Return whether a file or a row has neither response_a nor response_b."""
    return names.isdisjoint(REPLIES)


def names_in(rows: Iterable[Row]) -> list[str]:
    """Return every field name in the rows, in order of first appearance."""
    return list(dict.fromkeys(name for _, fields in rows for name in fields))


def printable(text: str) -> str:
    """Shorten text for a message, and escape anything in it that a terminal would act on."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text[:40])


def first_few(names: Iterable[str], most: int) -> str:
    """Join the first `most` names with commas, and add an ellipsis if there are more."""
    first = list(islice(names, most + 1))
    if len(first) > most:
        return ", ".join(first[:most]) + ", …"
    return ", ".join(first)


def list_names(names: Iterable[str]) -> str:
    """Join the first few names for a message, each made `printable`."""
    return first_few(map(printable, names), MOST_NAMES_SHOWN)
