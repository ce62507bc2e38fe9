"""The `supplied` score, which the caller sends with the pair."""

from collections.abc import Sequence

from mc3d.judges.expert import ExpertResult, Failure, Pair, fingerprint_of
from mc3d.judges.specs import SuppliedSpec


class SuppliedExpert:
    """An expert that runs no model, and returns the result that the pair carries under its name."""

    device = None

    def __init__(self, spec: SuppliedSpec) -> None:
        self.name = spec.name
        self._key = spec.name.casefold()
        self.fingerprint = fingerprint_of({"score": "supplied", "name": self._key, "version": spec.version})

    def score(self, pairs: Sequence[Pair]) -> list[ExpertResult]:
        return [pair.supplied.get(self._key, Failure.ERROR) for pair in pairs]
