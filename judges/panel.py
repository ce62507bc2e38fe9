"""The panel, which sends pairs to its experts and collects their results."""

import asyncio
from collections import Counter
from collections.abc import Collection, Sequence

from mc3d.judges.expert import Expert, ExpertResult, Pair, fingerprint_of, require_distinct
from mc3d.judges.served import ServedExpert, Server
from mc3d.judges.worker import DeviceWorker


class Panel:
    """A set of experts, with a worker thread for each device that they run on."""

    def __init__(
        self, experts: Sequence[Expert], shadows: Collection[str] = (), *, previous: "Panel | None" = None
    ) -> None:
        """Start a worker for each device.

        The experts named in `shadows` do not vote, and score only when they are asked for by name. A device that has
        the same experts as in the `previous` panel keeps its worker, because only one thread may run them.
        Panels that share a server must be linked through `previous` too, or closing one closes it for both.
        """
        self._experts = experts
        self.served = [expert for expert in experts if isinstance(expert, ServedExpert)]
        self.fingerprints = {expert.name: expert.fingerprint for expert in experts if expert.name not in shadows}
        """The fingerprint of each voting expert, by name."""
        self.shadows = {expert.name: expert.fingerprint for expert in experts if expert.name in shadows}
        """The fingerprint of each shadow, by name."""
        self.names = tuple(self.fingerprints)
        """The names of the voting experts."""
        self.fingerprint = fingerprint_of(self.fingerprints)
        self._immediate = [expert for expert in experts if expert.device is None]
        reusable = previous._worker_by_experts if previous else {}
        self._worker_by_experts: dict[tuple[Expert, ...], DeviceWorker] = {}
        for device in {expert.device for expert in experts if expert.device is not None}:
            on_device = tuple(expert for expert in experts if expert.device == device)
            self._worker_by_experts[on_device] = reusable.get(on_device) or DeviceWorker(device, on_device)
        self._workers = list(self._worker_by_experts.values())
        # Workers come first, because they need the servers to finish what is queued.
        self._to_close: list[DeviceWorker | Server] = [*self._workers, *{expert.server for expert in self.served}]
        self._open_panels: Counter[DeviceWorker | Server] = previous._open_panels if previous else Counter()
        """How many open panels use each worker and server. Panels that share them share this counter."""
        self._open_panels.update(self._to_close)

    def replacing(self, replacements: Sequence[Expert]) -> "Panel":
        """Return a new panel in which each of these experts replaces the one of the same name.

        No model is loaded again. The caller must close both panels.
        """
        by_name = {expert.name: expert for expert in replacements}
        experts = [by_name.get(expert.name, expert) for expert in self._experts]
        require_distinct(experts)
        return Panel(experts, self.shadows, previous=self)

    @property
    def alive(self) -> bool:
        """Whether every worker is running and every local voting expert works.

        Experts on servers do not count, because restarting the daemon would not repair a server.
        """
        down = {name for name, works in self.working.items() if not works} - {expert.name for expert in self.served}
        return not down and all(worker.alive for worker in self._workers)

    @property
    def working(self) -> dict[str, bool]:
        """Whether each voting expert can score, by name.

        Shadows are left out: no verdict waits for one, so its failure should raise no alert.
        """
        down = {name for worker in self._workers for name in worker.failing_experts}
        # A worker learns that a server is back only when it scores a pair, so ask the served experts themselves.
        down -= {expert.name for expert in self.served}
        down |= {expert.name for expert in self.served if not expert.available}
        return {name: name not in down for name in self.names}

    def by_cost(self) -> list[str]:
        """Return the names of the voting experts that run a model, fastest first."""
        costs = {name: cost.per_pair for worker in self._workers for name, cost in worker.costs.items()}
        return sorted((name for name in self.names if name in costs), key=costs.__getitem__)

    def set_expert_timeout(self, seconds: float) -> None:
        """Set how long one call to an expert may take before the expert counts as hung."""
        for worker in self._workers:
            worker.timeout = seconds

    async def score(
        self, pairs: Sequence[Pair], names: Sequence[str] = (), *, background: bool = False
    ) -> list[dict[str, ExpertResult]]:
        """Return, for each pair, the results of the named experts, or by default of all voting experts.

        Background pairs wait for live ones. Cancelling the call drops the pairs that are still queued.
        """
        names = names or self.names
        rows: list[dict[str, ExpertResult]] = [{} for _ in pairs]
        for expert in self._immediate:
            for row, result in zip(rows, expert.score(pairs), strict=True):
                row[expert.name] = result
        queued = [
            asyncio.wrap_future(future)
            for worker in self._workers
            for future in worker.submit(pairs, names, background=background)
        ]
        # Each worker that takes part gave one future for each pair, in the pairs' order.
        for index, results in enumerate(await asyncio.gather(*queued)):
            rows[index % len(rows)].update(results)
        return [{name: row[name] for name in names} for row in rows]

    def close(self) -> None:
        """Finish what is queued, and close the workers and servers that no other open panel uses."""
        self._open_panels.subtract(self._to_close)
        for part in self._to_close:
            if self._open_panels[part] <= 0:
                del self._open_panels[part]
                part.close()
