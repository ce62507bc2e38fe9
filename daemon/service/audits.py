"""Drawing audits among live pairs, at each stream's rate and within its budget."""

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
    """Unpredictable draws, fetched many at a time, since each system call gives up the interpreter lock."""

    def __init__(self) -> None:
        super().__init__()
        self._unused: Iterator[float] = iter(())

    def random(self) -> float:
        while (draw := next(self._unused, None)) is None:
            top_53_bits = np.frombuffer(self.randbytes(8 * 1024), np.uint64) // 2**11
            self._unused = iter((top_53_bits / 2**53).tolist())
        return draw


class Auditor:
    """The audit draw of every stream.

    In a cold start or a boost the monitor demands a number of extra audits. They are counted as running totals, so that
    requests can go on drawing while the monitor works out its next demand.
    """

    def __init__(self) -> None:
        self.random: random.Random = _SecretDraws()
        self._lock = threading.Lock()
        self._ledgers: dict[str, Ledger] = {}
        self._stored_ledgers: dict[str, ledgers.StoredLedger] = {}
        self._extras_drawn = Counter[str]()
        self._extras_finished = Counter[str]()
        self._extras_limit = defaultdict[str, Demand](Demand)

    def load_ledger(self, stream: str, now: float, transaction: Transaction, *, shared: bool) -> None:
        """Read a stream's counts of pairs and audits from the store, so that a restart does not renew its budget.

        A `shared` store is read at each call, to count what other replicas have spent. Any other is read once.
        """
        if stream in self._ledgers and not shared:
            return
        if known := self._stored_ledgers.get(stream):
            self._stored_ledgers[stream] = ledgers.follow(transaction, stream, known)
        else:
            self._stored_ledgers[stream] = ledgers.load(transaction, stream, now)
        with self._lock:
            self._ledgers[stream] = deepcopy(self._stored_ledgers[stream].counts)

    @contextmanager
    def draw(self, arrivals: Sequence[Arrival], settings: Mapping[str, StreamSettings]) -> Iterator[None]:
        """Mark the audits among `arrivals`. Stay inside the block until they are stored or given up."""
        extras = {stream: self._draw(stream, batch, settings[stream]) for stream, batch in by_stream(arrivals).items()}
        try:
            yield
        finally:
            self._extras_finished.update(extras)

    def extra_audits_finished(self, stream: str) -> int:
        """Return how many extra audits have been stored or given up. A later read of the store reflects them all."""
        return self._extras_finished[stream]

    def set_demand(self, stream: str, extra_audits_seen: int, demand: Demand) -> None:
        """Allow `demand.audits` extra audits beyond those that the monitor had seen when it worked that out."""
        self._extras_limit[stream] = demand._replace(audits=extra_audits_seen + demand.audits)

    def status(self, stream: str, settings: StreamSettings, now: float) -> tuple[float, AuditStatus]:
        """Return the stream's audit rate before any boost, and its audit status."""
        ledger, terms = self._ledgers[stream], audit_terms(settings)
        with self._lock:
            probability = ledger.next_probability(terms, self._unmet_demand(stream), now)
            status = AuditStatus(probability=probability, today=ledger.audits[day_of(now)], per_day=terms.per_day)
            return ledger.base_rate(terms, now), status

    def _unmet_demand(self, stream: str) -> Demand:
        limit = self._extras_limit[stream]
        return limit._replace(audits=limit.audits - self._extras_drawn[stream])

    def _draw(self, stream: str, arrivals: Sequence[Arrival], settings: StreamSettings) -> int:
        """Mark the audits among one stream's arrivals, and return how many of them meet the monitor's demand."""
        draws, now = np.array([arrival.draw for arrival in arrivals]), arrivals[0].arrived_at
        with self._lock:
            drawn = self._ledgers[stream].draw(audit_terms(settings), self._unmet_demand(stream), draws, now)
            self._extras_drawn[stream] += drawn.on_demand
        for arrival, probability, cold in zip(arrivals, drawn.probability.tolist(), drawn.cold.tolist(), strict=True):
            arrival.audit_probability = probability
            if arrival.draw < probability:
                arrival.sample, arrival.base_rate = ("cold_start", None) if cold else ("audit", drawn.base_rate)
        return drawn.on_demand


def enforce_budgets(
    transaction: Transaction, arrivals: Sequence[Arrival], settings: Mapping[str, StreamSettings]
) -> None:
    """Cancel the audits that would exceed a daily budget.

    A replica's ledger is a second behind the others' draws, so only the commit can give out a budget's last audits.
    """
    by_stream_and_day = defaultdict[tuple[str, int], list[Arrival]](list)
    for arrival in arrivals:
        by_stream_and_day[arrival.pair.stream_name, day_of(arrival.arrived_at)].append(arrival)
    for (stream, day), batch in by_stream_and_day.items():
        budget = settings[stream].audit.per_day
        if budget and any(arrival.sample for arrival in batch):
            spent, _ = samples.audits_since(transaction, stream, day * DAY)
            for arrival in batch:
                if spent >= budget:
                    arrival.audit_probability, arrival.sample, arrival.base_rate = 0.0, None, None
                elif arrival.sample:
                    spent += 1
