"""How long erasing one pair takes on SQLite as the stored text grows, compared with writing that text to a file.

python benchmarks/erasure.py
"""

import os
import tempfile
from functools import partial
from pathlib import Path

import use_test_support  # noqa: F401

import harness
import panels
from timing import timed

TEXT, BATCH = "words of a conversation " * 170, 5000


def write_plainly(path: Path, size: int) -> None:
    """Write `size` bytes to a file, and sync it to disk."""
    with path.open("wb", buffering=0) as file:
        file.write(bytes(size))
        os.fsync(file.fileno())


def main(folder: Path) -> None:
    """Print the time of an erasure with 10,000 and with 100,000 pairs stored."""
    with harness.daemon(folder, text={"keep": "all"}, audit={"rate": 0}) as api:
        for stored in (10_000, 100_000):
            while api.count("texts") < stored - 1:
                last = api.judge([pair | {"context": pair["id"] + TEXT} for pair in panels.pairs(BATCH)])[-1]
            erasing = timed(partial(api.post, "/v1/erasures", {"ids": [last["id"]]}))
            size = stored * len(TEXT)
            plain = timed(partial(write_plainly, folder / "plain", size))
            print(f"{stored} pairs, {size / 1e6:.0f} MB: {erasing:.1f} s, {erasing / plain:.0f} times a plain write")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
