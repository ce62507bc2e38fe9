"""The audit draw for live pairs: each stream's ledger, and what the monitor has asked for."""

import random
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy

import numpy as np

from mc3d.config.settings import StreamSettings
from mc3d.daemon.policies import audit_terms
from mc3d.daemon.records.pairs import Arrival, by_stream
from mc3d.daemon.records.status import AuditStatus
from mc3d.daemon.store import ledgers, samples
from mc3d.daemon.store.database import Transaction
from mc3d.monitor.audits import DAY, Demand, Ledger, day_of


class _SecretDraws(random.SystemRandom):
    """Fetched many at a time, since each call to the system gives up the interpreter lock."""

    def __init__(self) -> None:
        super().__init__()
        self._unused: Iterator[float] = iter(())

    def random(self) -> float:
        while (draw := next(self._unused, None)) is None:
            self._unused = iter((np.frombuffer(self.randbytes(8 * 1024), np.uint64) // 2**11 / 2**53).tolist())
        return draw


class Auditor:
    """Counts the audits drawn on demand as running totals, so that a check need not stop the requests."""

    def __init__(self) -> None:
        self.random: random.Random = _SecretDraws()
        self._lock = threading.Lock()
        self._ledgers: dict[str, Ledger] = {}
        self._stored: dict[str, ledgers.StoredLedger] = {}
        self._begun = Counter[str]()
        self._ended = Counter[str]()
        self._limit = defaultdict[str, Demand](Demand)

    def open_ledger(self, stream: str, now: float, transaction: Transaction, *, shared: bool) -> None:
        """From the store, so that a restart does not renew a budget. In a `shared` one, also what others have spent."""
        if stream in self._ledgers and not shared:
            return
        if known := self._stored.get(stream):
            self._stored[stream] = ledgers.follow(transaction, stream, known)
        else:
            self._stored[stream] = ledgers.load(transaction, stream, now)
        with self._lock:
            self._ledgers[stream] = deepcopy(self._stored[stream].counts)

    @contextmanager
    def drawing(self, arrivals: Sequence[Arrival], streams: Mapping[str, StreamSettings]) -> Iterator[None]:
        """Mark the audits among `arrivals`. Stay inside until they are stored or given up."""
        on_demand = {stream: self._draw(stream, own, streams[stream]) for stream, own in by_stream(arrivals).items()}
        try:
            yield
        finally:
            self._ended.update(on_demand)

    def mark(self, stream: str) -> int:
        """Take this before reading the store: every audit that it counts is there to be seen."""
        return self._ended[stream]

    def allow(self, stream: str, mark: int, demand: Demand) -> None:
        self._limit[stream] = demand._replace(audits=mark + demand.audits)

    def standing(self, stream: str, own: StreamSettings, now: float) -> tuple[float, AuditStatus]:
        """Also returns the base rate."""
        ledger, terms = self._ledgers[stream], audit_terms(own)
        with self._lock:
            chance = ledger.next_probability(terms, self._demand(stream), now)
            status = AuditStatus(probability=chance, today=ledger.audits[day_of(now)], per_day=terms.per_day)
            return ledger.base_rate(terms, now), status

    def _demand(self, stream: str) -> Demand:
        limit = self._limit[stream]
        return limit._replace(audits=limit.audits - self._begun[stream])

    def _draw(self, stream: str, arrivals: Sequence[Arrival], own: StreamSettings) -> int:
        draws = np.array([arrival.draw for arrival in arrivals])
        with self._lock:
            drawn = self._ledgers[stream].draw(audit_terms(own), self._demand(stream), draws, arrivals[0].arrived_at)
            self._begun[stream] += drawn.on_demand
        for arrival, probability, cold in zip(arrivals, drawn.probability.tolist(), drawn.cold.tolist(), strict=True):
            arrival.audit_probability = probability
            if arrival.draw < probability:
                arrival.sample, arrival.base_rate = ("cold_start", None) if cold else ("audit", drawn.base_rate)
        return drawn.on_demand


def hold_to_budgets(
    transaction: Transaction, arrivals: Sequence[Arrival], streams: Mapping[str, StreamSettings]
) -> None:
    """A ledger trails other replicas' draws by a second, so a budget's last audits are given out at the commit."""
    by_budget = defaultdict[tuple[str, int], list[Arrival]](list)
    for arrival in arrivals:
        by_budget[arrival.pair.stream_name, day_of(arrival.arrived_at)].append(arrival)
    for (stream, day), own in by_budget.items():
        if (budget := streams[stream].audit.per_day) and any(arrival.sample for arrival in own):
            spent, _ = samples.audits_since(transaction, stream, day * DAY)
            for arrival in own:
                if spent >= budget:
                    arrival.audit_probability, arrival.sample, arrival.base_rate = 0.0, None, None
                spent += arrival.sample is not None
