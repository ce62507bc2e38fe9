"""Keeping a model from judging its own replies."""

from collections.abc import Iterable, Sequence

from mc3d.judges.expert import Expert, ExpertResult, Failure, Pair, Stages, fingerprint_of


class RecusedExpert:
    """An expert that abstains on a pair with a reply by a model of one of these names."""

    def __init__(self, expert: Expert, own_names: Iterable[str]) -> None:
        self._stages = Stages.of(expert)
        self._own = {_bare(name) for name in own_names}
        self.name, self.device = expert.name, expert.device
        self.fingerprint = fingerprint_of({"expert": expert.fingerprint, "own_names": sorted(self._own)})

    def score(self, pairs: Sequence[Pair]) -> list[ExpertResult]:
        return self.finish([self.prepare(pair) for pair in pairs])

    def prepare(self, pair: Pair) -> object:
        return self._stages.prepare(pair) if self._own.isdisjoint(map(_bare, pair.writers)) else Failure.OWN_REPLY

    def finish(self, prepared: Sequence[object]) -> list[ExpertResult]:
        outcomes = iter(self._stages.finish([own for own in prepared if own is not Failure.OWN_REPLY]))
        return [Failure.OWN_REPLY if own is Failure.OWN_REPLY else next(outcomes) for own in prepared]


def _bare(name: str) -> str:
    """Data sets write google/gemma-3-12b-it as Gemma-3-12B-it, and a folder may be anywhere."""
    return name.strip().rstrip("/").rpartition("/")[2].casefold()
