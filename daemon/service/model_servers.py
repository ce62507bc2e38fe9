"""Keeping the panel in step with what its servers serve."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from mc3d.daemon.service.rescorer import Backlog, Rescorer
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import events
from mc3d.daemon.store.database import Transaction
from mc3d.judges.model_identity import Sighting
from mc3d.judges.panel import Panel
from mc3d.judges.served import Absence, ServedExpert, meet_servers

RETRY_SECONDS = 30.0


class StoreMemory:
    """In the events, so that replicas and restarts give one model one fingerprint."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def last(self, address: str) -> Sighting | None:
        return dict(self._runtime.store.read(_recorded)).get(address)

    def recognise(self, address: str, sighting: Sighting, tolerance: float) -> Sighting:
        """In one write, since replicas meet a new model at the same moment, and each gets another answer from it."""
        return self._runtime.store.write(partial(self._recognise, address, sighting, tolerance)).result()

    def _recognise(self, address: str, sighting: Sighting, tolerance: float, transaction: Transaction) -> Sighting:
        recorded = _recorded(transaction)
        found = sighting.among([own for _, own in recorded], tolerance)
        if dict(recorded).get(address) != found:
            events.record(transaction, self._runtime.clock(), "server", {"address": address, **found.as_json()})
        return found


def _recorded(transaction: Transaction) -> list[tuple[str, Sighting]]:
    return [(own.detail["address"], Sighting.from_json(own.detail)) for own in events.in_order(transaction, ["server"])]


class ModelServers:
    def __init__(self, runtime: Runtime) -> None:
        self._memory = StoreMemory(runtime)
        self._next_try = defaultdict[str, float](lambda: -math.inf)

    def met(self, panel: Panel, absence: Absence, experts: Sequence[ServedExpert] = ()) -> Panel:
        """A panel to be closed beside that one, in which these, or all on servers, stand for what is served now."""
        return panel.replacing(meet_servers(experts or panel.served, self._memory, absence))

    def outdated(self, panel: Panel) -> list[ServedExpert]:
        """The experts of one server that has taken up another model. It never waits for a server."""
        now, changed = time.monotonic(), [expert.server for expert in panel.served if expert.watch()]
        server = next((own for own in changed if now >= self._next_try[own.address]), None)
        return [expert for expert in panel.served if expert.server is server]

    def put_off(self, expert: ServedExpert) -> None:
        self._next_try[expert.server.address] = time.monotonic() + RETRY_SECONDS


class PatientRescorer(Rescorer):
    """It leaves alone what needs a server that is down. Tried now, those pairs would count as lost for minutes."""

    def offer(self, stream: str, backlog: Backlog) -> None:
        panel = backlog.panel
        absent = {expert.name for expert in panel.served if not expert.available}
        needs = backlog.missing & [name in absent for name in (*panel.names, *panel.shadows)]
        voters, missing = len(panel.names), backlog.missing & ~needs
        missing[needs[:, :voters].any(axis=1), :voters] = False  # A pair is rescored by all its voters at once.
        super().offer(stream, backlog._replace(missing=missing))
