"""The speed of one `preference` expert with `swap`, compared with two transformers loops.

python benchmarks/judging/run.py [--model NAME ...] [--rounds N]

It uses a GPU if there is one. Of mc3d's dependencies, it needs only torch, transformers and NumPy.
"""

import argparse
import multiprocessing
import statistics
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np
import torch
from transformers import AutoTokenizer

from contenders import SHAPES, SMOLLM2, Mc3d, Run, Setup, Transformers
from workloads import Writer

HEADER = ("", "pairs a second", "ratio", "p50", "p95", "peak memory", "of matmul rate", "largest difference")


@cache
def contender(kind, setup):
    """Return this process's contender, and load it on first use."""
    return kind(setup)


def call(kind, setup, name, *arguments):
    """Call a method of this process's contender."""
    return getattr(contender(kind, setup), name)(*arguments)


def measure(setup: Setup, rounds: int) -> None:
    """Time every method on both workloads, and print a table for each workload."""
    writer = Writer(AutoTokenizer.from_pretrained(setup.tokenizer))
    scale, sizes = (8, (4, 16, 32, 96)) if torch.cuda.is_available() else (1, (2, 4, 12))
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as baseline_process, ProcessPoolExecutor(1, spawn) as mc3d_process:

        def run(kind, *arguments, name="run"):
            process = mc3d_process if kind is Mc3d else baseline_process
            return process.submit(call, kind, setup, name, *arguments).result()

        rate, warm_up = run(Transformers, name="matmul_rate"), writer.conversations(scale, 4)
        run(Mc3d, "together", warm_up)
        run(Transformers, "batched", warm_up[:2], 2)
        size = min(sizes, key=lambda size: run(Transformers, "batched", warm_up, size).seconds)
        methods = {
            "one prompt at a time": (Transformers, "one_at_a_time"),
            f"sorted batches of {size}": (Transformers, "batched", size),
            "mc3d, pairs sent together": (Mc3d, "together"),
            "mc3d, a pair at a time": (Mc3d, "in_turn"),
        }
        print(f"{setup.model}: the matmul rate is {rate / 1e9:,.0f} GFLOPS.")
        for title, shape in {"PANEL's shape": (scale, 4), "lone pairs": (6 * scale, 2)}.items():
            runs = {name: [] for name in methods}
            for _ in range(rounds):  # The methods take turns, so that a slow spell falls on them all.
                pairs = writer.conversations(*shape)
                for name, (kind, method, *rest) in methods.items():
                    runs[name].append(run(kind, method, pairs, *rest))
            show(title, runs, rate)


def show(title: str, by_method: dict[str, list[Run]], rate: float) -> None:
    """Print one workload's table. The first two methods are the baselines, and the first gives the reference logits."""
    speed = {name: statistics.median(len(run.logits) / run.seconds for run in runs) for name, runs in by_method.items()}
    fastest_baseline = max(list(speed.values())[:2])
    reference = [run.logits for run in next(iter(by_method.values()))]
    print(f"\n| {title}{' | '.join(HEADER)} |\n" + "| --- " * len(HEADER) + "|")
    for name, runs in by_method.items():
        cells = (
            f"{speed[name]:.2f}",
            f"{speed[name] / fastest_baseline:.2f}×",
            *(f"{seconds:.2f} s" for seconds in np.percentile([run.latencies for run in runs], [50, 95])),
            f"{max(run.peak_bytes for run in runs) / 2**30:.2f} GiB",
            f"{statistics.median(run.operations / run.seconds for run in runs) / rate:.0%}",
            f"{np.abs(np.subtract([run.logits for run in runs], reference)).max():.0e}",
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--model",
        nargs="+",
        default=[SMOLLM2],
        help=f"Models on the hub, or shapes with random weights: {', '.join(SHAPES)}.",
    )
    parser.add_argument("--tokenizer", default=SMOLLM2, help="The tokenizer for models with random weights.")
    parser.add_argument(
        "--layers", type=int, help="Give models with random weights this many layers, for a small device."
    )
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    for model in options.model:
        tokenizer = options.tokenizer if model in SHAPES else model
        measure(Setup(model, tokenizer, options.dtype, options.layers), options.rounds)
