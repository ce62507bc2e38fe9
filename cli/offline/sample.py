"""A random part of a file, in whole conversations."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from mc3d.cli.files.pairs import FilePair


@dataclass(frozen=True)
class Sample:
    rows: list[FilePair]
    """In the file's order."""
    out_of: int
    whole_conversations: int
    cut: bool
    """Whether one more conversation is there in part, to make the number exact."""

    def __str__(self) -> str:
        if len(self.rows) == self.out_of:
            return f"The file has only {self.out_of} pairs, so the sample is all of it."
        whole = f"{self.whole_conversations} whole conversation{'s' * (self.whole_conversations != 1)}"
        held = f"{whole}{' and part of another' * self.cut}" if self.whole_conversations else "part of one conversation"
        return f"Sampled {len(self.rows)} of {self.out_of} pairs at random: {held}."


def sample_rows(rows: Sequence[FilePair], size: int, seed: int) -> Sample:
    """With one seed a larger sample holds every smaller one, whatever the order of the file."""
    conversations: dict[str | bytes, list[FilePair]] = defaultdict(list)
    for row in rows:
        conversations[row.conversation].append(row)
    chosen: set[str] = set()
    whole, cut = 0, False
    for conversation in sorted(conversations, key=lambda name: draw(seed, name)):
        if not (room := size - len(chosen)):
            break
        ids = sorted((row.id for row in conversations[conversation]), key=lambda name: draw(seed, name))
        chosen.update(ids[:room])
        cut = len(ids) > room
        whole += not cut
    return Sample([row for row in rows if row.id in chosen], len(rows), whole, cut)


def draw(seed: int, *names: object) -> int:
    """A random 63-bit number that depends on nothing but the seed and the names."""
    return int.from_bytes(hashlib.sha256(ascii((seed, *names)).encode()).digest()[:8]) >> 1
