"""The progress bar of the Python client."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from mc3d.client.batches import FIRST_BATCH, Advance


@contextmanager
def progress_bar(doing: str, total: int, wanted: bool | None) -> Iterator[Advance]:
    """Yield a function that advances a bar on standard error.

    If `wanted` is None, the bar appears only in a terminal or a notebook, and only for more than one batch.
    """
    if wanted is None:
        wanted = total > FIRST_BATCH and _is_watched()
    if not wanted:
        yield lambda _: None
        return
    # Unlike the commands' bar, tqdm's needs no widgets in a notebook, and several can run at once.
    from tqdm import tqdm  # type: ignore[import-untyped]

    with tqdm(desc=doing, total=total, unit="pair") as bar:
        yield bar.update


def _is_watched() -> bool:
    """Return whether standard error is a terminal or a notebook's cell."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())
