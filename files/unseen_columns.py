"""Telling the user of columns that look like part of the conversation, but that no judge or reviewer will see."""

import logging
import re
import shlex
from collections.abc import Collection, Iterator
from functools import lru_cache

from mc3d.daemon.records.pairs import BESIDE_CONTEXT
from mc3d.files.cells import structure_in
from mc3d.files.fields import KNOWN, METADATA_PREFIX, REPLIES, TEXT, Fields, bare_name, plain_name, printable
from mc3d.files.message_cells import is_conversation, is_request
from mc3d.files.python_wording import in_python_terms
from mc3d.files.source import Source
from mc3d.files.turns import is_part_of, texts_in

log = logging.getLogger(__name__)

LOOK_ALIKES = {
    "media": r"(image|video|audio)s?(url|path)?s?",
    "system": r"(original)?(sys|system|developer)(prompt|message|msg|instructions?)?|instructions",
    "tools": r"(original|available)?(tools|functions)",
    "reference": r".*(contexts|passages?|documents?|references?)|groundtruths?|expected(answer|output)|docs",
    "context": r".*(prompt|question|query|instruction|input|conversation|dialog|dialogue|history|context|transcript)s?"
    r"|.*(messages|turns)|(user|last|customer)?(message|utterance|request)|text|post|article|problem|chat|user",
}
"""The names that suggest a column is a piece of the conversation, by the field that it would fill."""
ENDINGS = r"(text|body|[ab12])?"
OFTEN_IDS = ("conversation", "dialog", "dialogue", "chat", "message", "request", "user", "document", "problem", "post")
ID = re.compile(r"[\w.:/@-]+", re.ASCII)


def look_alikes(fields: Fields) -> Iterator[tuple[str, str, object]]:
    """Yield each other column that looks like part of the conversation, the field that it would fill, and its value."""
    for column, cell in fields.items():
        if column in KNOWN or column.startswith(METADATA_PREFIX):
            continue
        value = structure_in(cell)
        if (field := _field_for(column, value)) and any(texts_in(value)):
            yield column, field, value


class UnseenColumns:
    """A check of one file's rows, once their conversations have been gathered."""

    def __init__(self, source: Source, names: Collection[str]) -> None:
        """`names` are the file's own column names."""
        self._source = source
        self._names = {plain_name(name): name for name in names}
        self._has_context_column = "context" in self._names and "context" not in source.columns
        self._advice: dict[str, str] = {}

    def check(self, fields: Fields) -> None:
        """Remember the row's unseen columns. Raise ValueError if a verdict without one of them would mean nothing.

        A row that `mc3d score` wrote is never refused, since a scored file must always open.
        """
        for column, field, value in look_alikes(fields):
            name, fault = self._name_in_file(column), None
            if field == "media":
                fault = f"`{name}` holds media, and judges and reviewers see only text."
                advice = f"Leave out such rows, or to judge them without it, pass --metadata {shlex.quote(name)}."
            elif field == "context" and not any(texts_in(fields.get("context"))) and not _is_in_replies(value, fields):
                fault = f"it would be judged with no context, but `{name}` looks like one."
                advice = _advice(name, self._map_as_context(name, fields))
            elif name in self._advice or _is_shown(value, fields):
                continue
            else:
                advice = _advice(name, self._map_beside_context(name, field, value, fields))
            if fault and not fields.get("fingerprints"):
                raise ValueError(f"{fault} {advice}")
            self._advice.setdefault(name, advice)

    def warn(self) -> None:
        """Log a warning for each unseen column."""
        for name, advice in self._advice.items():
            worded = in_python_terms(advice) if self._source.held else advice
            log.warning("%s: judges and reviewers will not see `%s`. %s", self._source, name, worded)

    def _name_in_file(self, column: str) -> str:
        """Return a column's name as the file has it, before --map displaced it."""
        name = plain_name(column)
        return printable(self._names.get(name) or self._names.get(name.removeprefix("original_"), column))

    def _map_as_context(self, name: str, fields: Fields) -> str:
        """Return the --map that makes a column the context, and keeps the file's `context` in sight."""
        if not self._has_context_column:
            return f"context={name}"
        field = "history" if isinstance(fields.get("context"), list) else "reference"
        return f"context={name},{field}={self._names['context']}"

    def _map_beside_context(self, name: str, field: str, value: object, fields: Fields) -> str:
        """Return the --map that shows a column as well as the context that the row has."""
        if field != "context":
            return f"{field}={name}"
        if plain_name(name) == "context" or not (isinstance(value, str) or is_conversation(value)):
            return f"reference={name}"
        if self._has_context_column and isinstance(value, str):
            return self._map_as_context(name, fields)
        return f"history={name}"


def _advice(name: str, assignments: str) -> str:
    return (
        f"To show it, pass --map {shlex.quote(assignments)}. "
        f"If it is only metadata, pass --metadata {shlex.quote(name)}."
    )


def _field_for(column: str, value: object) -> str | None:
    """Return the field that a column looks like, by its name or because it holds messages."""
    if bare_name(column) in OFTEN_IDS and isinstance(value, str) and ID.fullmatch(value):
        return None
    return _field_named_like(column) or ("context" if is_conversation(value) or is_request(value) else None)


@lru_cache(maxsize=4096)
def _field_named_like(column: str) -> str | None:
    name = bare_name(column)
    return next((field for field, names in LOOK_ALIKES.items() if re.fullmatch(f"({names}){ENDINGS}", name)), None)


def _is_in_replies(value: object, fields: Fields) -> bool:
    """Return whether both replies hold a text of this value, as two whole conversations hold their question."""
    return any(all(is_part_of(text, fields.get(name)) for name in REPLIES) for text in texts_in(value))


def _is_shown(value: object, fields: Fields) -> bool:
    """Return whether each text in a value is also in what judges and reviewers see."""
    shown = list(texts_in([fields.get(name) for name in (*BESIDE_CONTEXT, *TEXT)]))
    return all(is_part_of(text, shown) for text in texts_in(value))
