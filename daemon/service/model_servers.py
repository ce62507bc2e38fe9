"""Keeping the panel in step with the models that its servers run."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import events
from mc3d.daemon.store.database import Transaction
from mc3d.judges.model_identity import ServedModel
from mc3d.judges.panel import Panel
from mc3d.judges.served import IfUnreachable, ServedExpert, bind_to_served_models

RETRY_SECONDS = 30.0


class StoreMemory:
    """The models seen on each server, kept as events, so that replicas and restarts give a model one fingerprint."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def last(self, address: str) -> ServedModel | None:
        """Return the model that was last seen on a server."""
        return dict(self._runtime.store.read(_recorded_models)).get(address)

    def recognise(self, address: str, model: ServedModel, tolerance: float) -> ServedModel:
        """Return the recorded model that this one matches, or else record it as new.

        It is one write, because replicas see a new model at once, and each gets a slightly different answer from it.
        """
        return self._runtime.store.write(partial(self._recognise, address, model, tolerance)).result()

    def _recognise(self, address: str, model: ServedModel, tolerance: float, transaction: Transaction) -> ServedModel:
        recorded = _recorded_models(transaction)
        match = model.with_known_answer([known for _, known in recorded], tolerance)
        if dict(recorded).get(address) != match:
            events.record(transaction, self._runtime.clock(), "server", {"address": address, **match.as_json()})
        return match


def _recorded_models(transaction: Transaction) -> list[tuple[str, ServedModel]]:
    """Return each recorded model with its server's address, oldest first."""
    details = [event.detail for event in events.in_order(transaction, ["server"])]
    return [(detail["address"], ServedModel.from_json(detail)) for detail in details]


class ModelServers:
    """The daemon's watch on its model servers."""

    def __init__(self, runtime: Runtime) -> None:
        self._memory = StoreMemory(runtime)
        self._next_try = defaultdict[str, float](lambda: -math.inf)

    def refresh_served_experts(
        self, panel: Panel, if_unreachable: IfUnreachable, experts: Sequence[ServedExpert] = ()
    ) -> Panel:
        """Return a new panel that matches the models which the servers now run.

        It checks only `experts`, if given. The caller must close both panels.
        """
        return panel.replacing(bind_to_served_models(experts or panel.served, self._memory, if_unreachable))

    def outdated_experts(self, panel: Panel) -> list[ServedExpert]:
        """Return the experts of one server that has changed its model, or none. It never waits for a server."""
        now = time.monotonic()
        changed = [expert.server for expert in panel.served if expert.watch()]
        due = next((server for server in changed if now >= self._next_try[server.address]), None)
        return [expert for expert in panel.served if expert.server is due]

    def retry_later(self, expert: ServedExpert) -> None:
        """Leave this expert's server out of `outdated_experts` for a while."""
        self._next_try[expert.server.address] = time.monotonic() + RETRY_SECONDS
