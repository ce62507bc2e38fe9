"""Choosing the contexts that the models reply to, from a file's rows."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from mc3d.daemon.records.canonical import CANONICAL
from mc3d.daemon.records.pairs import Pair
from mc3d.files.draws import seeded_draw
from mc3d.files.pairs import FilePair
from mc3d.judges.turns import as_turns

RowsByContext = dict[str, list[FilePair]]
"""The rows that hold each distinct context, keyed by a hash of the context."""


def distinct_contexts(rows: Sequence[FilePair], sample: int | None, seed: int) -> RowsByContext:
    """Group the rows by context, and return the contexts in random order: `sample` of them, or all.

    Rows have the same context if the models are shown the same text, and the judges the same reference.
    """
    by_prompt: dict[str, dict[str | None, list[FilePair]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if not any(turn.content.strip() for turn in as_turns(Pair(context=row.pair.context).for_experts().context)):
            raise row.place.problem("its context is blank, so there is nothing to reply to. Remove the row.")
        shown = row.pair.shown()
        by_prompt[_digest(Pair(context=shown.context).context_content())][shown.reference].append(row)
    # Pairs' ids follow these keys. A reference changes no reply, so it changes a key only to tell two contexts apart.
    contexts = {
        key if len(by_reference) == 1 else _digest(CANONICAL.encode([key, reference]).encode()): alike
        for key, by_reference in by_prompt.items()
        for reference, alike in by_reference.items()
    }
    shuffled_keys = sorted(contexts, key=lambda key: seeded_draw(seed, key))
    return {key: contexts[key] for key in shuffled_keys[:sample]}


def group_of(row: FilePair) -> str:
    """Return a row's group, or else a name that it shares with every row that has the same turns."""
    return row.pair.group or f"context-{_digest(row.pair.context_content())}"


def cut_at_random(row: FilePair, seed: int) -> FilePair:
    """Return the row with its context ending where the user stops speaking, at a place drawn at random.

    Only places after the last system turn count, which in MSC starts the newest session. A context that is one string
    stays whole, and so does one with a reference, which is about its last turn.
    """
    turns = row.pair.context
    if not isinstance(turns, list) or row.pair.reference:
        return row
    roles = [turn.role.casefold() for turn in turns]
    start = max((index for index, role in enumerate(roles) if role == "system"), default=0)
    neighbours = enumerate(pairwise([*roles[start:], "assistant"]), start + 1)
    ends = [end for end, two_roles in neighbours if two_roles == ("user", "assistant")]
    if not ends:
        return row
    end = ends[seeded_draw(seed, row.pair.context_content()) % len(ends)]
    return replace(row, pair=row.pair.model_copy(update={"context": turns[:end], "group": group_of(row)}))


def ends_with_assistant(row: FilePair) -> bool:
    """Return whether a row's context ends with the assistant's turn, which leaves a model nothing to answer."""
    return isinstance(row.pair.context, list) and row.pair.context[-1].role.casefold() == "assistant"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
