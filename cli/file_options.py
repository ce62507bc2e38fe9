"""FILE, and the options that say how to read it, for every command that reads one."""

import inspect
import re
from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from mc3d.cli.files.fields import known_name, plain_name
from mc3d.cli.files.labels import normal_spelling
from mc3d.cli.files.layouts import LAYOUTS, MAPPABLE
from mc3d.cli.files.source import DecimalMark, LayoutName, Source
from mc3d.crc import Label
from mc3d.daemon.records.pairs import LABELS

PANEL = "Reading FILE"


def reads_a_file(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command FILE and the reading options. Its own first parameter receives them, as a `Source`.

    Where that parameter is itself an optional option, the option stands in for FILE.
    """
    file, *options = inspect.signature(_source).parameters.values()
    first, *own = inspect.signature(command).parameters.values()
    if first.default is None:
        file = first.replace(annotation=Annotated[Path | None, *first.annotation.__metadata__])
    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (file, *own, *options)]

    @wraps(command)
    def reading(**given: Any) -> None:
        path, how = given.pop(file.name), {option.name: given.pop(option.name) for option in options}
        command(path and _source(path, **how), **given)

    reading.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    reading.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return reading


def _source(
    file: Annotated[Path, Argument(metavar="FILE", help="JSON Lines, JSON, CSV, TSV, xlsx or Parquet.")],
    column_map: Annotated[
        list[str] | None,
        Option(
            "--map",
            metavar="FIELD=COLUMN",
            help="Take a field from a column of another name, as in context=prompt. May be repeated.",
            rich_help_panel=PANEL,
        ),
    ] = None,
    label_map: Annotated[
        list[str] | None,
        Option(
            "--label-map",
            metavar="VALUE=LABEL",
            help="What the file's labels mean, as in 1=A,2=B,0=tie. May be repeated.",
            rich_help_panel=PANEL,
        ),
    ] = None,
    layout: Annotated[
        LayoutName | None,
        Option(
            "--layout",
            metavar="NAME",
            help=f"One of {', '.join(LAYOUTS)}; by default the one that its fields show.",
            rich_help_panel=PANEL,
        ),
    ] = None,
    sheet: Annotated[
        str | None,
        Option("--sheet", metavar="NAME", help="Which sheet, where several hold pairs.", rich_help_panel=PANEL),
    ] = None,
    sides_seed: Annotated[
        int,
        Option("--sides-seed", min=0, help="Decides which of chosen and rejected is A.", rich_help_panel=PANEL),
    ] = 0,
    decimal_mark: Annotated[
        DecimalMark | None,
        Option("--decimal-mark", help="Settles whether 1,500 is 1.5 or 1500.", rich_help_panel=PANEL),
    ] = None,
    encoding: Annotated[
        str, Option("--encoding", metavar="NAME", help="Of a text file, such as cp1252.", rich_help_panel=PANEL)
    ] = "utf-8",
) -> Source:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise BadParameter("it must be such as utf-8, utf-16 or cp1252.", param_hint="--encoding") from None
    columns, labels = _columns(column_map or []), _labels(label_map or [])
    return Source(file, columns, labels, layout, sheet, sides_seed, decimal_mark, encoding)


def _columns(given: list[str]) -> dict[str, str]:
    """COLUMN=FIELD is understood too, where the column is not named as a field is."""
    columns: dict[str, str] = {}
    for left, right in _assignments(given, "--map", "context=prompt"):
        name, column = (left, right) if _field(left) and (known_name(left) or not known_name(right)) else (right, left)
        if not (field := _field(name)):
            raise BadParameter(
                f"neither {left} nor {right} is a field of mc3d's, such as context, response_a, scores.NAME or label.",
                param_hint="--map",
            )
        if columns.setdefault(field, column) != column:
            raise BadParameter(f"{field} is given two columns.", param_hint="--map")
    return columns


def _field(name: str) -> str | None:
    return plain_name(name) if plain_name(name) in MAPPABLE else known_name(name)


def _labels(given: list[str]) -> dict[str, Label]:
    labels: dict[str, Label] = {}
    for left, right in _assignments(given, "--label-map", "1=A"):
        value, meaning = (left, right) if right.lower() in LABELS else (right, left)
        if not (label := LABELS.get(meaning.lower())):
            raise BadParameter(f"in {left}={right}, the label must be A, B or tie.", param_hint="--label-map")
        if labels.setdefault(normal_spelling(value), label) != label:
            raise BadParameter(f"{value} is given two meanings.", param_hint="--label-map")
    return labels


def _assignments(given: list[str], flag: str, example: str) -> Iterator[tuple[str, str]]:
    """A comma separates two assignments only where each side of it has one, since a name may hold a comma."""
    for text in given:
        parts = text.split(",")
        for part in parts if all("=" in part for part in parts) else [text]:
            if not (found := re.fullmatch(r"\s*(\S.*?)\s*=\s*([^=\s][^=]*?)\s*", part, re.DOTALL)):
                raise BadParameter(f"write it as {example}.", param_hint=flag)
            yield found[1], found[2]
