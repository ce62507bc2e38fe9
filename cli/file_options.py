"""The FILE argument and the options that say how to read it, shared by every command that reads pairs or labels."""

import inspect
from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from mc3d.crc import Label
from mc3d.daemon.records.pairs import LABELS
from mc3d.files.fields import known_name, plain_name
from mc3d.files.labels import normal_spelling
from mc3d.files.layouts import HISTORY, LAYOUTS, mappable_field
from mc3d.files.source import DecimalMark, LayoutName, Source

PANEL = "Reading FILE"


def reads_a_file(command: Callable[..., None]) -> Callable[..., None]:
    """Add FILE and the reading options to a command, whose first parameter receives them all as one `Source`.

    If that parameter is an option that defaults to None, as `demo --data` is, the option takes the place of FILE.
    """
    file, *reading_options = inspect.signature(_source).parameters.values()
    first, *command_options = inspect.signature(command).parameters.values()
    if first.default is None:
        file = first.replace(annotation=Annotated[Path | None, *first.annotation.__metadata__])
    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (file, *command_options, *reading_options)
    ]

    @wraps(command)
    def with_source(**arguments: Any) -> None:
        path = arguments.pop(file.name)
        reading_arguments = {option.name: arguments.pop(option.name) for option in reading_options}
        command(_source(path, **reading_arguments) if path else None, **arguments)

    # typer builds a command's options from these two.
    with_source.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_source.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_source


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
    metadata: Annotated[
        list[str] | None,
        Option(
            "--metadata",
            metavar="COLUMN",
            help="Keep a column from judges and reviewers, whatever its name suggests. May be repeated.",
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
            help=f"One of {', '.join(LAYOUTS)}; by default detected from the fields.",
            rich_help_panel=PANEL,
        ),
    ] = None,
    sheet: Annotated[
        str | None,
        Option("--sheet", metavar="NAME", help="The sheet to read, if several hold pairs.", rich_help_panel=PANEL),
    ] = None,
    sides_seed: Annotated[
        int,
        Option("--sides-seed", min=0, help="Seed for whether chosen or rejected is A.", rich_help_panel=PANEL),
    ] = 0,
    decimal_mark: Annotated[
        DecimalMark | None,
        Option("--decimal-mark", help="Settles whether 1,500 is 1.5 or 1500.", rich_help_panel=PANEL),
    ] = None,
    encoding: Annotated[
        str, Option("--encoding", metavar="NAME", help="A text file's encoding, such as cp1252.", rich_help_panel=PANEL)
    ] = "utf-8",
) -> Source:
    """Check the reading options, and gather them in a `Source`. These parameters declare them for every command."""
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise BadParameter("name an encoding, such as utf-8, utf-16 or cp1252.", param_hint="--encoding") from None
    columns = _columns(column_map or [])
    labels = _labels(label_map or [])
    return Source(file, columns, labels, layout, sheet, sides_seed, decimal_mark, encoding, metadata or ())


def _columns(arguments: list[str]) -> dict[str, str]:
    """Return the column for each field, from the arguments of --map."""
    columns: dict[str, str] = {}
    for assignment in _assignments(arguments, "--map", "context=prompt"):
        _refuse_reversed_map(assignment)
        name, _, column = map(str.strip, assignment.partition("="))  # A column's name may hold a = too.
        field = mappable_field(name)
        if not field:
            raise BadParameter(
                f"{name} is not a field of mc3d's, such as context, system, response_a, scores.NAME or label.",
                param_hint="--map",
            )
        if columns.setdefault(field, column) != column:
            raise BadParameter(f"{field} is given two columns. Keep one.", param_hint="--map")
    return columns


def _refuse_reversed_map(assignment: str) -> None:
    """Raise an error that shows the right order, if an assignment looks like COLUMN=FIELD."""
    left, _, right = map(str.strip, assignment.rpartition("="))
    first = assignment.partition("=")[0]
    if known_name(first) or plain_name(first) == HISTORY:
        return
    advice = f"write {right}={left}, with the field first: FIELD=COLUMN."
    if mappable_field(right) and not mappable_field(left):
        raise BadParameter(advice, param_hint="--map")
    if known_name(right):
        # Read as it stands, chosen=response_a would give every pair a label that the file may never have meant.
        raise BadParameter(f"{advice} To fill {left} from a column named {right}, rename it.", param_hint="--map")


def _labels(arguments: list[str]) -> dict[str, Label]:
    """Return the label for each value in the file, from the arguments of --label-map."""
    labels: dict[str, Label] = {}
    for assignment in _assignments(arguments, "--label-map", "1=A"):
        value, _, meaning = map(str.strip, assignment.rpartition("="))
        label = LABELS.get(meaning.lower())
        if not label:
            if value.lower() in LABELS:
                advice = f"write {meaning}={value}, with the label last: VALUE=LABEL."
            else:
                advice = f"in {value}={meaning}, the label must be A, B or tie."
            raise BadParameter(advice, param_hint="--label-map")
        if labels.setdefault(normal_spelling(value), label) != label:
            raise BadParameter(f"{value} is given two meanings. Keep one.", param_hint="--label-map")
    return labels


def _assignments(arguments: list[str], flag: str, example: str) -> Iterator[str]:
    """Yield each LEFT=RIGHT in the arguments of a flag.

    A name may hold a comma, so an argument is split at its commas only if every part has a = in it.
    """
    for argument in arguments:
        parts = argument.split(",")
        if not all("=" in part for part in parts):
            parts = [argument]
        for part in parts:
            left, _, right = part.rpartition("=")
            if not (left.strip() and right.strip()):
                raise BadParameter(f"write it as {example}.", param_hint=flag)
            yield part
