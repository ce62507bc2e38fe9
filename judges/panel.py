"""The experts together."""

import asyncio
from collections.abc import Sequence

from mc3d.judges.expert import Expert, Outcome, Pair, fingerprint_of
from mc3d.judges.worker import DeviceWorker


class Panel:
    def __init__(self, experts: Sequence[Expert]) -> None:
        self.names = tuple(expert.name for expert in experts)
        self.fingerprints = {expert.name: expert.fingerprint for expert in experts}
        self.fingerprint = fingerprint_of(self.fingerprints)
        self._immediate = [expert for expert in experts if expert.device is None]
        self._workers = [
            DeviceWorker(device, [expert for expert in experts if expert.device == device])
            for device in {expert.device for expert in experts if expert.device is not None}
        ]

    @property
    def alive(self) -> bool:
        return all(worker.alive and not worker.broken for worker in self._workers)

    async def score(self, pairs: Sequence[Pair], *, background: bool = False) -> list[dict[str, Outcome]]:
        """Every expert's outcome for each pair. Cancelling this drops the pairs that are still queued."""
        rows: list[dict[str, Outcome]] = [{} for _ in pairs]
        for expert in self._immediate:
            for row, outcome in zip(rows, expert.score(pairs), strict=True):
                row[expert.name] = outcome
        queued = [
            asyncio.wrap_future(future)
            for worker in self._workers
            for future in worker.submit(pairs, background=background)
        ]
        for index, outcomes in enumerate(await asyncio.gather(*queued)):
            rows[index % len(rows)].update(outcomes)
        return [{name: row[name] for name in self.names} for row in rows]

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
