"""SmolLM2's scores on a real llama-server compared with transformers, and how well mc3d tells served models apart.

python benchmarks/servers.py [PAIRS]

It needs llama-server and llama-quantize on the PATH.
"""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import use_test_support  # noqa: F401

from mc3d.cli.offline.demo.traffic import built_in_rounds
from mc3d.judges.loader import load_experts
from mc3d.judges.specs import LocalSpec, ModelSpec, ServedSpec, ServerSpec

import llama_cpp
from timing import timed

MODEL, BASE = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-135M"
JUDGE = LocalSpec(name="smol", model=ModelSpec(source=MODEL, device="cpu"), swap=True)
EXACT = ("--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off")


def quantised(source: Path, kind: str) -> Path:
    """Quantise a GGUF file, and return the new file's path."""
    path = source.with_name(f"{kind}.gguf")
    subprocess.run(["llama-quantize", source, path, kind], check=True, capture_output=True)
    return path


def main(size: int, folder: Path) -> None:
    """Serve each variant of the model, and print how far it is from the local model and from the first variant."""
    pairs = [row.pair.for_experts() for row in built_in_rounds()[0][:size]]
    local = load_experts([JUDGE], 2048)[0].score(pairs)
    unquantised = llama_cpp.write_gguf(MODEL, folder / "f32.gguf", pre_tokenizer="smollm")
    runs = {
        "float32, cache in float32": (unquantised, EXACT),
        "float32": (unquantised, ()),
        "Q8_0": (quantised(unquantised, "Q8_0"), ()),
        "Q4_0": (quantised(unquantised, "Q4_0"), ()),
        "the base model": (llama_cpp.write_gguf(BASE, folder / "base.gguf", pre_tokenizer="smollm"), ()),
    }
    print(f"{len(pairs)} pairs. The logits' standard deviation is {np.std([score.logit for score in local]):.3f}.")
    first = None
    for name, (file, flags) in runs.items():
        with llama_cpp.server(file, *flags) as (url, _):
            spec = ServedSpec(judge=JUDGE, server=ServerSpec(url=url, kind="llamacpp", connections=4))
            [expert] = load_experts([spec], 2048)
            served, looks, seconds, checks = [], [expert.server.look().result()], [], []
            for pair in pairs:
                seconds.append(timed(lambda: served.extend(expert.score([pair]))))  # noqa: B023
                checks.append(timed(lambda: expert.server.confirm(looks[0])))  # noqa: B023
                looks.append(expert.server.look().result())
        first = first or looks[0]
        gaps = np.abs(
            [
                (score.value - reference.value, score.logit - reference.logit)
                for score, reference in zip(served, local, strict=True)
            ]
        )
        renamed = replace(first, answer=looks[0].answer)
        print(
            f"{name}: scores differ by up to {gaps[:, 0].max():.1e} and logits by {gaps[:, 1].max():.1e}; "
            f"the fixed answer moves by up to {max(map(looks[0].distance, looks)):.3f}, "
            f"and is {first.distance(renamed):.3f} from the first row's; "
            f"the check is {median(checks) / median(seconds):.0%} of a lone pair's time"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        main(int(sys.argv[1]) if sys.argv[1:] else 16, Path(scratch))
