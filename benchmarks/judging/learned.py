"""The speed of a `learned` expert, against `preference` with `swap` on the same model.

python benchmarks/judging/learned.py [MODEL]
"""

import statistics
import sys
import time

from transformers import AutoTokenizer

from mc3d.judges.loader import load_experts
from mc3d.judges.specs import LocalSpec, ModelSpec

from workloads import PANEL, REPLIES, Writer

ROUNDS, CONVERSATIONS = 3, 6
BATCH_TOKENS = 2048

if __name__ == "__main__":
    model = ModelSpec(source=sys.argv[1] if sys.argv[1:] else "HuggingFaceTB/SmolLM2-135M-Instruct")
    specs = [LocalSpec(name="learned", model=model, score="learned"), LocalSpec(name="swap", model=model, swap=True)]
    experts = load_experts(specs, BATCH_TOKENS)
    ratios = []
    for pairs in Writer(AutoTokenizer.from_pretrained(model.source)).rounds(ROUNDS, CONVERSATIONS, REPLIES[PANEL]):
        seconds = []
        for expert in experts:
            began = time.perf_counter()
            expert.score(pairs)  # Their prompts open differently, so neither gains from the other's cached prefixes.
            seconds.append(time.perf_counter() - began)
        ratios.append(seconds[1] / seconds[0])
    print(f"{PANEL}: {statistics.median(ratios):.2f}× the pairs a second ({min(ratios):.2f} to {max(ratios):.2f})")
