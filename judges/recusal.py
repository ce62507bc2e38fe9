"""Keeping a model from judging its own replies."""

from collections.abc import Iterable, Sequence

from mc3d.judges.expert import Expert, ExpertResult, Failure, Pair, Stages, fingerprint_of


class RecusedExpert:
    """A wrapper that makes an expert abstain on any pair with a reply written by one of `model_names`."""

    def __init__(self, expert: Expert, model_names: Iterable[str]) -> None:
        self._stages = Stages.of(expert)
        self._model_names = {_bare_name(name) for name in model_names}
        self.name, self.device = expert.name, expert.device
        self.fingerprint = fingerprint_of({"expert": expert.fingerprint, "own_names": sorted(self._model_names)})

    def score(self, pairs: Sequence[Pair]) -> list[ExpertResult]:
        return self.finish([self.prepare(pair) for pair in pairs])

    def prepare(self, pair: Pair) -> object:
        if self._model_names.isdisjoint(map(_bare_name, pair.writers)):
            return self._stages.prepare(pair)
        return Failure.OWN_REPLY

    def finish(self, prepared: Sequence[object]) -> list[ExpertResult]:
        results = iter(self._stages.finish([item for item in prepared if item is not Failure.OWN_REPLY]))
        return [Failure.OWN_REPLY if item is Failure.OWN_REPLY else next(results) for item in prepared]


def _bare_name(name: str) -> str:
    """Return a model's name without its path or letter case.

    Data sets write google/gemma-3-12b-it as Gemma-3-12B-it, and a model's folder may be anywhere.
    """
    return name.strip().rstrip("/").rpartition("/")[2].casefold()
