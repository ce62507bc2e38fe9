"""A benchmark as the paper built PANEL: for each context, every pair of several models' replies."""

import gc
import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mc3d.cli.files.pairs import FilePair
from mc3d.cli.offline.checkpoint import Checkpoint
from mc3d.cli.offline.dataset.replies import Reply, Writing, model_name, replies_of
from mc3d.cli.offline.sample import draw
from mc3d.cli.offline.scored_rows import SCORED_TEXT
from mc3d.daemon.records.errors import Problem
from mc3d.judges.specs import ModelSpec
from mc3d.judges.turns import as_turns

OF_OTHER_REPLIES = {"fingerprints", SCORED_TEXT, "reviewer", "response", "causes", "entities"}

Contexts = dict[str, list[FilePair]]
"""The rows that hold each distinct context, by a hash of it."""


@dataclass(frozen=True)
class Benchmark:
    rows: list[dict[str, Any]]
    contexts: int
    too_long: list[int]
    """The rows whose context was left out."""
    faults: dict[str, dict[str, int]]
    """For each model, how many of its replies are empty, were cut off, or follow a shortened context."""

    @property
    def identical(self) -> int:
        return sum(row["label"] == "tie" for row in self.rows)


def distinct_contexts(rows: Sequence[FilePair], sample: int | None, seed: int) -> Contexts:
    contexts: Contexts = defaultdict(list)
    for row in rows:
        if not any(turn.content.strip() for turn in as_turns(row.pair.for_experts().context)):
            raise row.place.problem("its context is blank, so there is nothing to reply to.")
        contexts[hashlib.sha256(row.pair.context_content()).hexdigest()[:24]].append(row)
    return {key: contexts[key] for key in sorted(contexts, key=lambda key: draw(seed, key))[:sample]}


def require_rivals(sources: Sequence[str]) -> None:
    if len(sources) < 2:
        raise Problem("A pair needs two models. Give --model at least twice.")
    names = Counter(model_name(source) for source in sources)
    if twice := [name for name, count in names.items() if count > 1]:
        raise Problem(f"Two of the models are named {twice[0]}. Give each once, and folders different names.")


def build(
    contexts: Contexts, models: Sequence[ModelSpec], writing: Writing, checkpoint: Checkpoint, batch_tokens: int
) -> Benchmark:
    """A context that one model cannot take is left out for all, so that every model is compared on the same."""
    open_contexts = {key: rows[0].pair.for_experts().context for key, rows in contexts.items()}
    replies: dict[str, dict[str, Reply]] = {}
    for model in models:
        if replies:
            gc.collect()  # The last model holds cycles, and would stay in memory beside this one.
        replies[model_name(model.source)] = own = replies_of(model, open_contexts, writing, checkpoint, batch_tokens)
        open_contexts = {key: context for key, context in open_contexts.items() if key in own}
        if not open_contexts:
            raise Problem(f"The last turn of every context is too long for {model.source}. Use another model.")
    rows = [
        row
        for key in open_contexts
        for row in _pairs(key, contexts[key], {name: own[key].text for name, own in replies.items()}, writing.seed)
    ]
    return Benchmark(
        rows=sorted(rows, key=lambda row: draw(writing.seed, row["id"])),
        contexts=len(open_contexts),
        too_long=sorted(rows[0].place.row for key, rows in contexts.items() if key not in open_contexts),
        faults={name: _faults([own[key] for key in open_contexts]) for name, own in replies.items()},
    )


def _pairs(key: str, rows: Sequence[FilePair], replies: Mapping[str, str], seed: int) -> Iterator[dict[str, Any]]:
    """An id is a hash of the text alone, so it tells a reviewer nothing more. A further model changes none."""
    first, names, seen = rows[0].as_json(), list(replies), Counter[str]()
    metadata = [field for field in rows[0].pair.model_extra or {} if field not in OF_OTHER_REPLIES]
    shared = {field: first[field] for field in ("stream", *metadata) if field in first}
    for other in map(FilePair.as_json, rows[1:]):
        shared = {field: value for field, value in shared.items() if other.get(field) == value}
    for rivals in ((earlier, later) for place, later in enumerate(names) for earlier in names[:place]):
        a, b = sorted(rivals, reverse=bool(draw(seed, key, *sorted(rivals)) % 2))
        # With letters in front, no spreadsheet takes it for a number.
        name = f"pair-{draw(0, key, replies[a], replies[b]):016x}"
        seen[name] += 1
        yield {
            "id": name if seen[name] == 1 else f"{name}-{seen[name]}",
            "group": first.get("group") or f"context-{key}",
            "context": first["context"],
            "response_a": replies[a],
            "response_b": replies[b],
            "label": "tie" if replies[a] == replies[b] else None,
            "model_a": a,
            "model_b": b,
        } | shared


def _faults(replies: Sequence[Reply]) -> dict[str, int]:
    return {
        "empty": sum(not reply.text for reply in replies),
        "cut_off": sum(reply.cut for reply in replies),
        "context_shortened": sum(not reply.saw_all for reply in replies),
    }
