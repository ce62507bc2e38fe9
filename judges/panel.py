"""The experts together."""

import asyncio
from collections import Counter
from collections.abc import Collection, Sequence

from mc3d.judges.expert import Expert, ExpertResult, Pair, fingerprint_of, require_distinct
from mc3d.judges.served import ServedExpert
from mc3d.judges.worker import DeviceWorker


class Panel:
    def __init__(
        self, experts: Sequence[Expert], shadows: Collection[str] = (), *, beside: "Panel | None" = None
    ) -> None:
        """The experts named in `shadows` have no vote, and score only when they are asked by name.

        A device that has the same experts as in the panel `beside` it keeps its thread, which alone may run them.
        """
        self._experts = experts
        self.served = [expert for expert in experts if isinstance(expert, ServedExpert)]
        self.fingerprints = {expert.name: expert.fingerprint for expert in experts if expert.name not in shadows}
        self.shadows = {expert.name: expert.fingerprint for expert in experts if expert.name in shadows}
        self.names = tuple(self.fingerprints)
        self.fingerprint = fingerprint_of(self.fingerprints)
        self._immediate = [expert for expert in experts if expert.device is None]
        crews = {
            device: tuple(expert for expert in experts if expert.device == device)
            for device in {expert.device for expert in experts if expert.device is not None}
        }
        kept = beside._by_crew if beside else {}
        self._by_crew: dict[tuple[Expert, ...], DeviceWorker] = {
            crew: kept.get(crew) or DeviceWorker(device, crew) for device, crew in crews.items()
        }
        self._workers = list(self._by_crew.values())
        self._panels: Counter[DeviceWorker] = beside._panels if beside else Counter()
        """How many open panels have each worker."""
        self._panels.update(self._workers)

    def replacing(self, renewed: Sequence[Expert]) -> "Panel":
        """With these in the places of their namesakes. No model is loaded again, and both panels must be closed."""
        by_name = {expert.name: expert for expert in renewed}
        require_distinct(experts := [by_name.get(expert.name, expert) for expert in self._experts])
        return Panel(experts, self.shadows, beside=self)

    @property
    def alive(self) -> bool:
        """A restart would not mend a server, so its experts do not count."""
        down = {name for name, works in self.working.items() if not works} - {expert.name for expert in self.served}
        return not down and all(worker.alive for worker in self._workers)

    @property
    def working(self) -> dict[str, bool]:
        """Of the voters. No verdict waits for a shadow, so nobody should be woken for one."""
        down = {name for worker in self._workers for name in worker.out_of_order}
        down -= {expert.name for expert in self.served}  # A worker learns of a server's return only from a pair.
        down |= {expert.name for expert in self.served if not expert.available}
        return {name: name not in down for name in self.names}

    def by_cost(self) -> list[str]:
        """The voters that take time, cheapest first."""
        costs = {name: cost.per_pair for worker in self._workers for name, cost in worker.costs.items()}
        return sorted((name for name in self.names if name in costs), key=costs.__getitem__)

    def give_up_after(self, seconds: float) -> None:
        for worker in self._workers:
            worker.patience = seconds

    async def score(
        self, pairs: Sequence[Pair], names: Sequence[str] = (), *, background: bool = False
    ) -> list[dict[str, ExpertResult]]:
        """Each voter's outcome for each pair, or each named expert's. Cancelling drops the pairs still queued."""
        names = names or self.names
        rows: list[dict[str, ExpertResult]] = [{} for _ in pairs]
        for expert in self._immediate:
            for row, outcome in zip(rows, expert.score(pairs), strict=True):
                row[expert.name] = outcome
        queued = [
            asyncio.wrap_future(future)
            for worker in self._workers
            for future in worker.submit(pairs, names, background=background)
        ]
        for index, outcomes in enumerate(await asyncio.gather(*queued)):
            rows[index % len(rows)].update(outcomes)
        return [{name: row[name] for name in names} for row in rows]

    def close(self) -> None:
        self._panels.subtract(self._workers)
        for worker in self._workers:
            if self._panels[worker] <= 0:
                del self._panels[worker]
                worker.close()
