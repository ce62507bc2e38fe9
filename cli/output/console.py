"""Printing to the terminal. Results go to standard output; progress and notes go to standard error."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

T = TypeVar("T")

LOG_EVERY_SECONDS = 30
WIDEST_IN_A_PIPE = 200


def console(*, stderr: bool = False) -> Console:
    """Return a console that never reads users' ids and names as markup.

    Prose wraps between words in a terminal, and stays on one line in a pipe.
    """
    output = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    output.soft_wrap = not output.is_terminal
    return output


def say(text: str = "") -> None:
    """Print a line of the result to standard output."""
    console().print(text)


def note(text: str) -> None:
    """Print a remark or an error to standard error."""
    console(stderr=True).print(text)


def print_json(result: object) -> None:
    """Print a result, which may hold pydantic models, as indented JSON."""
    print(json.dumps(to_jsonable_python(result), indent=2, ensure_ascii=False))


def print_result(result: T, print_for_people: Callable[[T], None], *, as_json: bool) -> None:
    """Print a result as JSON if `as_json`, and otherwise with `print_for_people`."""
    if as_json:
        print_json(result)
    else:
        print_for_people(result)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a table to standard output. A long cell wraps, and is never cut."""
    table = Table(*header, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*row)
    for column in table.columns:
        column.overflow = "fold"
    output = console()
    if not output.is_terminal:
        output.width = WIDEST_IN_A_PIPE
    output.print(table, soft_wrap=False)


def number(value: float | None, absent: str = "∞") -> str:
    """Format a number to four significant digits. None gives `absent`."""
    return absent if value is None else f"{value:.4g}"


def percent(share: float | None) -> str:
    """Format a share as a percentage, such as 12.5%. None gives empty text."""
    return "" if share is None else f"{share:.1%}"


def with_interval(share: float | None, lower: float | None, upper: float | None) -> str:
    """Format a share and its confidence interval, as in 5.0% (3.1% to 7.8%). No share gives empty text."""
    return "" if share is None else f"{percent(share)} ({percent(lower)} to {percent(upper)})"


@contextmanager
def progress(doing: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a progress bar, which appears at its first call.

    If standard error is not a terminal, a line is printed every `LOG_EVERY_SECONDS` instead.
    """
    stderr = console(stderr=True)
    columns = (
        TextColumn(doing),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
    )
    bar = Progress(*columns, console=stderr, transient=True, speed_estimate_period=600, redirect_stdout=False)
    task = bar.add_task(doing, total=total, start=False)
    last_logged = time.monotonic()

    def advance(done: int) -> None:
        nonlocal last_logged
        bar.start_task(task)
        bar.advance(task, done)
        if stderr.is_terminal:
            bar.start()
        elif time.monotonic() - last_logged > LOG_EVERY_SECONDS and (left := bar.tasks[0].time_remaining):
            last_logged = time.monotonic()
            stderr.print(f"{doing}: {bar.tasks[0].completed:.0f} of {total}, about {left:.0f} s left")

    try:
        yield advance
    finally:
        if stderr.is_terminal:
            bar.stop()
