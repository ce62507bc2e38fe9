"""Telling which model a server serves, though it cannot be asked for a hash of the weights.

What it says of itself is not enough, since other weights may stand under the same name. So it also answers a fixed
question. That answer is noisy and cannot be hashed: the first that was seen of a model is kept, and stands for it.
"""

import json
import logging
import math
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol, Self

from mc3d.judges.expert import fingerprint_of

log = logging.getLogger(__name__)

COMPARED_TOKENS = 10


@dataclass(frozen=True)
class Sighting:
    facts: Mapping[str, str]
    """What the server says of its model, which it calls `name`, and the settings that bear on every score."""
    context: int | None
    """The most tokens that it takes, if it says. They bear on a score only through an expert's length limit."""
    answer: Mapping[int, float]
    """Some tokens' log-probabilities after the fixed question. Empty where the settings trust the facts alone."""

    @property
    def name(self) -> str:
        return self.facts["name"]

    @property
    def digest(self) -> str:
        return fingerprint_of({"facts": dict(self.facts), "answer": sorted(self.answer.items())})

    def distance(self, other: "Sighting") -> float:
        """The root mean square difference in the log-probabilities of either's likeliest tokens."""
        if self.facts != other.facts or bool(self.answer) != bool(other.answer):
            return math.inf
        gaps = [*_gaps(self.answer, other.answer), *_gaps(other.answer, self.answer)]
        return math.sqrt(fmean(gap**2 for gap in gaps)) if gaps else 0.0

    def is_like(self, other: "Sighting", tolerance: float) -> bool:
        return self.context == other.context and self.distance(other) <= tolerance

    def among(self, known: Iterable["Sighting"], tolerance: float) -> Self:
        """With the answer that stands for its model, if that is known."""
        nearest = min(known, key=self.distance, default=self)
        return replace(self, answer=nearest.answer) if self.distance(nearest) <= tolerance else self

    def as_json(self) -> dict[str, Any]:
        return {"facts": dict(self.facts), "context": self.context, "answer": sorted(self.answer.items())}

    @classmethod
    def from_json(cls, kept: Mapping[str, Any]) -> Self:
        return cls(dict(kept["facts"]), kept["context"], {int(token): float(own) for token, own in kept["answer"]})


def _gaps(ours: Mapping[int, float], theirs: Mapping[int, float]) -> list[float]:
    """A token that the other answer lacks is at best as likely as the last that it has."""
    last = min(theirs.values(), default=0.0)
    likeliest = sorted(ours, key=ours.__getitem__)[-COMPARED_TOKENS:]
    return [ours[token] - theirs.get(token, min(last, ours[token])) for token in likeliest]


class Memory(Protocol):
    """Of the models that servers were seen to serve. An address is a server as the settings name it."""

    def last(self, address: str) -> Sighting | None: ...

    def recognise(self, address: str, sighting: Sighting, tolerance: float) -> Sighting:
        """What stands for that model from now on."""


class FileMemory:
    """For commands with no store. Where it is lost, a known model passes for a new one, and never the reverse."""

    def __init__(self) -> None:
        self._path = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "mc3d", "servers.jsonl")

    def last(self, address: str) -> Sighting | None:
        """Such a command has nothing to do while a server is down."""
        return None

    def recognise(self, address: str, sighting: Sighting, tolerance: float) -> Sighting:
        known = self._read()
        found = sighting.among(known, tolerance)
        if found.answer and found not in known:
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("a", encoding="utf-8") as file:
                    file.write(f"\n{json.dumps(found.as_json())}")  # The break ends what a killed run left unfinished.
            except OSError as error:
                log.warning("%s: %s. The next run may take %s for a new model.", self._path, error.strerror, found.name)
        return found

    def _read(self) -> list[Sighting]:
        known = []
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError, LookupError, TypeError):
                    known.append(Sighting.from_json(json.loads(line)))
        return known
