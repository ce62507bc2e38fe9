"""What a person sees in a terminal. Results go to standard output; progress and notes to standard error."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

LOG_EVERY_SECONDS = 30
WIDEST_IN_A_PIPE = 200


def console(*, stderr: bool = False) -> Console:
    """Users' ids and names are never read as markup. Prose wraps between words, but stays on one line in a pipe."""
    output = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    output.soft_wrap = not output.is_terminal
    return output


def say(text: str = "") -> None:
    console().print(text)


def note(text: str) -> None:
    console(stderr=True).print(text)


def print_json(result: object) -> None:
    print(json.dumps(to_jsonable_python(result), indent=2, ensure_ascii=False))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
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
    return absent if value is None else f"{value:.4g}"


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def with_interval(share: float | None, lower: float | None, upper: float | None) -> str:
    return "" if share is None else f"{percent(share)} ({percent(lower)} to {percent(upper)})"


@contextmanager
def progress(doing: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar with the time left, from the first call on. Into a log it writes a line now and then."""
    errors = console(stderr=True)
    columns = (
        TextColumn(doing),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
    )
    bar = Progress(*columns, console=errors, transient=True, speed_estimate_period=600, redirect_stdout=False)
    task = bar.add_task(doing, total=total, start=False)
    logged = time.monotonic()

    def advance(done: int) -> None:
        nonlocal logged
        bar.start_task(task)
        bar.advance(task, done)
        if errors.is_terminal:
            bar.start()
        elif time.monotonic() - logged > LOG_EVERY_SECONDS and (left := bar.tasks[0].time_remaining):
            logged = time.monotonic()
            errors.print(f"{doing}: {bar.tasks[0].completed:.0f} of {total}, about {left:.0f} s left")

    try:
        yield advance
    finally:
        if errors.is_terminal:
            bar.stop()
