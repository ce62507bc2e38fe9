"""The time and memory of `mc3d score` with the `cpu` panel, compared with each model alone and all loaded at once.

python benchmarks/scoring.py PAIRS.jsonl [N]
"""

import argparse
import multiprocessing
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

from mc3d.cli.offline.sample import sample_rows
from mc3d.cli.offline.score import score_file, score_rows
from mc3d.config.loader import load_settings
from mc3d.daemon.assembly import load_panel
from mc3d.files.pairs import read_pairs

from timing import timed

PANEL = Path(__file__).parents[1] / "config" / "panels" / "cpu.yaml"


def measure(rows, settings, checkpoint: Path | None, together: bool) -> tuple[float, float]:
    """Score the rows, and return the seconds that it took and the process's peak memory in GiB."""

    def work() -> None:
        if together:
            with closing(load_panel(settings)) as panel:
                list(score_rows(panel, rows, lambda _: None, keep_thoughts=False))
        else:
            score_file(rows, settings, checkpoint)

    return timed(work), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def main(file: Path, size: int, checkpoint: Path) -> None:
    """Measure each way of scoring in a fresh process, and print its figures relative to the first."""
    rows, panel = sample_rows(read_pairs(file), size, seed=0).rows, load_settings(PANEL)
    runs = {
        "all at once": (panel, None, True),
        "one at a time": (panel, checkpoint, False),
        "again, from the checkpoint": (panel, checkpoint, False),
    }
    for model in dict.fromkeys(expert.model for expert in panel.experts):
        experts = [expert for expert in panel.experts if expert.model == model]
        runs[f"{model} alone"] = (panel.model_copy(update={"experts": experts}), None, False)
    first = None
    for name, run in runs.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            seconds, peak = fresh.submit(measure, rows, *run).result()
        first = first or (seconds, peak)
        print(f"{name}: {seconds:.0f} s ({seconds / first[0]:.2f}), at most {peak:.2f} GiB ({peak / first[1]:.2f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="Pairs with their text.")
    parser.add_argument("size", type=int, nargs="?", default=32, help="How many of them to score.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(options.file, options.size, Path(scratch))
