"""JSON Lines and JSON files. People use either extension for both, so the content decides how one is read."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.json_text import json_text, parse_json
from mc3d.files.fields import Place, Row
from mc3d.files.formats.flat import IsKnownColumn, Records
from mc3d.files.formats.limits import DEEPEST_JSON, check_rows
from mc3d.files.formats.text import create, lines_of, read_text, suffix_of
from mc3d.files.source import Source

LIST = re.compile(r"\s*\[")
ROW_ON_EACH_LINE = re.compile(r"\s*(\{[^\r\n]*\}[ \t]*[\r\n]\s*\{|\[[^\r\n]*\][ \t]*[\r\n]\s*\[)")
START_OF_ROWS = re.compile(r'\s*(\{\s*"|\[\s*[\[{"])')


def holds_json(source: Source) -> bool:
    """Return whether a text file begins as rows of JSON do."""
    return bool(START_OF_ROWS.match(read_text(source)))


def read(source: Source, is_known: IsKnownColumn) -> Iterator[Row]:
    """Yield the rows of a JSON document, or of JSON Lines. A row that is a list has the fields 0, 1 and so on."""
    path, text = source.path, read_text(source)
    items = _items(path, text, is_known) if _is_one_document(path, text) else _lines(path, text)
    for number, row in items:
        fields = {str(position): value for position, value in enumerate(row)} if isinstance(row, list) else row
        if not isinstance(fields, dict):
            raise Place(path, number).problem('not a JSON object. Each row must be one, as in {"id": ...}, or a list.')
        yield Place(path, number), fields


def write(path: Path, rows: Records) -> None:
    """Write rows as one list to a .json, and as JSON Lines to any other file."""
    with create(path) as file:
        if suffix_of(path) == ".json":
            file.write("[\n" + ",\n".join(json_text(row) for row in rows) + "\n]\n")
        else:
            write_lines(file, rows)


def write_lines(file: IO[str], rows: Records) -> None:
    """Write rows to an open file as JSON Lines."""
    file.writelines(json_text(row) + "\n" for row in rows)


def _is_one_document(path: Path, text: str) -> bool:
    if ROW_ON_EACH_LINE.match(text):
        return False
    return bool(LIST.match(text)) or (suffix_of(path) == ".json" and bool(text.strip()))


def _lines(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    check_rows(path, max(map(text.count, "\r\n")))
    for number, line in enumerate(lines_of(text), 1):
        if line.strip():
            try:
                yield number, parse_json(line.rstrip("\r\n"))
            except ValueError as error:
                cause = _cause(error).replace("at line 1 column", "at column")
                fault = f"not JSON ({cause}). JSON Lines has one whole object on each line."
                raise Place(path, number).problem(fault) from None


def _items(path: Path, text: str, is_known: IsKnownColumn) -> Iterator[tuple[int, Any]]:
    try:
        document = parse_json(text)
    except ValueError as error:
        raise Problem(f"{path} is not JSON ({_cause(error)}). It must be one list, or one object a line.") from None
    items = _rows_in(document, is_known) if isinstance(document, dict) else document
    items = items if isinstance(items, list) else [items]
    check_rows(path, len(items))
    return enumerate(items, 1)


def _rows_in(document: dict[str, Any], is_known: IsKnownColumn) -> list[Any]:
    """Return the rows in a JSON object.

    It may hold a list under one key, hold columns by row number as pandas writes them, or be a single row.
    """
    lists = [value for value in document.values() if isinstance(value, list)]
    if len(lists) == 1 and not any(map(is_known, document)):
        return lists[0]
    if all(isinstance(column, dict) and all(map(str.isdecimal, column)) for column in document.values()):
        rows: dict[str, dict[str, Any]] = {}
        for name, column in document.items():
            for number, value in column.items():
                rows.setdefault(number, {})[name] = value
        return list(rows.values())
    return [document]


def _cause(error: ValueError) -> str:
    return str(error).replace("recursion limit exceeded", f"nested more than {DEEPEST_JSON} deep")
