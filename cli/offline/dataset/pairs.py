"""Building a benchmark as the paper built PANEL: for each context, every pair of several models' replies."""

import gc
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mc3d.cli.offline.checkpoint import Checkpoint
from mc3d.cli.offline.dataset.contexts import RowsByContext, group_of
from mc3d.cli.offline.dataset.replies import GeneratedReply, GenerationSettings, generate_replies, model_name
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.pairs import BESIDE_CONTEXT
from mc3d.daemon.records.transcripts import shown_reply
from mc3d.files.draws import seeded_draw
from mc3d.files.fields import SCORED_TEXT
from mc3d.files.pairs import FilePair
from mc3d.judges.specs import ModelSpec

FIELDS_NOT_COPIED = {"fingerprints", SCORED_TEXT, "shortened", "reviewer", "response", "causes", "entities"}
"""The fields that describe an input row's replies, and so do not apply to the new ones."""


@dataclass(frozen=True)
class Benchmark:
    """The pairs that were built, with counts of what went wrong on the way."""

    rows: list[dict[str, Any]]
    contexts: int
    too_long_rows: list[int]
    """The numbers of the input rows whose context was left out, as too long for a model or unreadable to it."""
    faults: dict[str, dict[str, int]]
    """For each model, the number of replies that are empty, were cut off, or follow a shortened context."""

    @property
    def identical(self) -> int:
        """The number of pairs whose two replies are the same."""
        return sum(row["label"] == "tie" for row in self.rows)


def require_distinct_models(sources: Sequence[str]) -> None:
    """Raise unless there are at least two models, all with different names."""
    if len(sources) < 2:
        raise Problem("A pair needs two models. Give --model at least twice.")
    names = Counter(model_name(source) for source in sources)
    if repeated := [name for name, count in names.items() if count > 1]:
        raise Problem(
            f"Two of the models are named {repeated[0]}. Give each model once, and give their folders different names."
        )


def build_benchmark(
    contexts: RowsByContext,
    models: Sequence[ModelSpec],
    generation: GenerationSettings,
    checkpoint: Checkpoint,
    batch_tokens: int,
    *,
    keep_thoughts: bool,
) -> Benchmark:
    """Have each model reply to each context, and pair up the replies.

    A context that one model cannot take is left out for all, so that all are compared on the same contexts.
    No model sees a `reference`. Replies are written with their thoughts, and `keep_thoughts` says whether those count
    when two replies are compared.
    """
    usable = {key: rows[0].pair.for_experts().context for key, rows in contexts.items()}
    replies_by_model: dict[str, dict[str, GeneratedReply]] = {}
    for model in models:
        if replies_by_model:
            gc.collect()  # The previous model has reference cycles, and would stay in memory beside this one.
        replies = generate_replies(model, usable, generation, checkpoint, batch_tokens)
        replies_by_model[model_name(model.source)] = replies
        usable = {key: context for key, context in usable.items() if key in replies}
        if not usable:
            raise Problem(
                f"{model.source} can reply to no context: it cannot read the text, or has no room for the system "
                "prompt and last turn. Lower --max-new-tokens, or use another model."
            )
    pairs: list[dict[str, Any]] = []
    for key in usable:
        texts = {name: replies[key].text for name, replies in replies_by_model.items()}
        pairs.extend(_pairs_for_context(key, contexts[key], texts, generation.seed, keep_thoughts=keep_thoughts))
    return Benchmark(
        rows=sorted(pairs, key=lambda pair: seeded_draw(generation.seed, pair["id"])),
        contexts=len(usable),
        too_long_rows=sorted(rows[0].place.row for key, rows in contexts.items() if key not in usable),
        faults={
            name: _count_faults([replies[key] for key in usable], keep_thoughts=keep_thoughts)
            for name, replies in replies_by_model.items()
        },
    )


def columns_not_shown(rows: Sequence[FilePair]) -> list[str]:
    """Return the names of the user's own columns that hold something, which reach neither models nor reviewers."""
    extras = (item for row in rows for item in (row.pair.model_extra or {}).items())
    return list(
        dict.fromkeys(name for name, value in extras if value not in (None, "") and name not in FIELDS_NOT_COPIED)
    )


def _pairs_for_context(
    key: str, rows: Sequence[FilePair], replies: Mapping[str, str], seed: int, *, keep_thoughts: bool
) -> Iterator[dict[str, Any]]:
    """Yield a pair for every two models' replies to one context, with the sides drawn at random.

    An id is a hash of the text alone, so it tells a reviewer nothing about the models. Adding a model at the end of
    the list changes no id.
    """
    first_row, metadata, models = rows[0].as_json(), _shared_metadata(rows), list(replies)
    conversation = {field: first_row[field] for field in ("context", *BESIDE_CONTEXT) if field in first_row}
    shown = {model: shown_reply(reply, keep_thoughts=keep_thoughts) for model, reply in replies.items()}
    model_pairs = [(earlier, later) for index, later in enumerate(models) for earlier in models[:index]]
    id_counts = Counter[str]()
    for model_pair in model_pairs:
        a, b = sorted(model_pair)
        if seeded_draw(seed, key, a, b) % 2:
            a, b = b, a
        # The prefix stops a spreadsheet from taking the id for a number.
        pair_id = f"pair-{seeded_draw(0, key, replies[a], replies[b]):016x}"
        id_counts[pair_id] += 1
        yield {
            "id": pair_id if id_counts[pair_id] == 1 else f"{pair_id}-{id_counts[pair_id]}",
            "group": group_of(rows[0]),
            **conversation,
            "response_a": replies[a],
            "response_b": replies[b],
            "label": "tie" if shown[a] == shown[b] else None,
            "model_a": a,
            "model_b": b,
        } | metadata


def _shared_metadata(rows: Sequence[FilePair]) -> dict[str, Any]:
    """Return the stream and the user's extra fields, keeping only those on which all the rows agree."""
    first_row = rows[0].as_json()
    extra_fields = [field for field in rows[0].pair.model_extra or {} if field not in FIELDS_NOT_COPIED]
    shared = {field: first_row[field] for field in ("stream", *extra_fields) if field in first_row}
    for other_row in map(FilePair.as_json, rows[1:]):
        shared = {field: value for field, value in shared.items() if other_row.get(field) == value}
    return shared


def _count_faults(replies: Sequence[GeneratedReply], *, keep_thoughts: bool) -> dict[str, int]:
    return {
        "empty": sum(not shown_reply(reply.text, keep_thoughts=keep_thoughts) for reply in replies),
        "cut_off": sum(reply.cut_off for reply in replies),
        "context_shortened": sum(not reply.saw_whole_context for reply in replies),
    }
