"""Drawing audits among live pairs, at each stream's rate and within its budget."""

import random
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from mc3d.config.settings import Settings
from mc3d.daemon.policies import audit_terms
from mc3d.daemon.records.pairs import Arrival, by_stream
from mc3d.daemon.records.status import AuditStatus, BudgetStatus
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.store import ledgers
from mc3d.daemon.store.database import Transaction
from mc3d.monitor.audits import Demand, Ledger, day_of
from mc3d.monitor.budgets import Claim
from mc3d.monitor.conversations import Conversations
from mc3d.monitor.forecast import audit_supply, first_calibration
from mc3d.monitor.policy import Policy
from mc3d.monitor.window import Window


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
        self._ledgers = defaultdict[str, Ledger](Ledger)
        self._stored_ledgers: ledgers.StoredLedgers | None = None
        self._conversations: dict[str, Conversations] = {}
        self._extras_drawn = Counter[str]()
        self._extras_finished = Counter[str]()
        self._extras_limit = defaultdict[str, Demand](Demand)

    def load_ledgers(self, now: float, transaction: Transaction, *, shared: bool) -> None:
        """Read every stream's counts of pairs and audits from the store, so that a restart does not renew a budget.

        A `shared` store is read at each call, to count what other replicas have spent. Any other is read once.
        """
        known = self._stored_ledgers
        if known and not shared:
            return
        self._stored_ledgers = ledgers.follow(transaction, known) if known else ledgers.load(transaction, now)
        with self._lock:
            for stream, stored in self._stored_ledgers.by_stream.items():
                self._ledgers[stream].raise_to(stored)  # The store lacks the draws that are not yet committed.

    @contextmanager
    def draw(self, arrivals: Sequence[Arrival], settings: Settings) -> Iterator[None]:
        """Mark the audits among `arrivals`. Stay inside the block until they are stored or given up."""
        batches, extras = by_stream(arrivals), {}
        while batches:
            stream = next(iter(batches))
            extras[stream] = self._draw(stream, batches.pop(stream), settings, still_to_draw=batches)
        try:
            yield
        finally:
            self._extras_finished.update(extras)

    def extra_audits_finished(self, stream: str) -> int:
        """Return how many extra audits have been stored or given up. A later read of the store reflects them all."""
        return self._extras_finished[stream]

    def set_demand(self, stream: str, extra_audits_seen: int, demand: Demand) -> None:
        """Allow `demand.audits` extra audits beyond those that the monitor had seen when it worked that out."""
        with self._lock:
            self._extras_limit[stream] = demand._replace(audits=extra_audits_seen + demand.audits)
            if not demand.one_per_conversation:
                self._conversations.pop(stream, None)

    def status(
        self, stream: str, settings: Settings, window: Window, policy: Policy, now: float
    ) -> tuple[float, AuditStatus]:
        """Return the stream's audit rate before any boost, and its audit status."""
        terms = audit_terms(settings.by_stream[stream])
        with self._lock:
            ledger, demand, stride = self._ledgers[stream], self._unmet_demand(stream), self._stride(stream)
            own, others = ledger.claim(terms, demand, now), self._other_claims(stream, settings, now, {})
            rates = ledger.rates(terms, demand, now, others, stride)
            supply = audit_supply(ledger, rates, now) if demand.cold else None
        budget = None
        if terms.per_day is not None:
            budget = BudgetStatus(
                spent=sum(claim.spent for claim in (own, *others)),
                left=int(rates.allowance.left),
                share=own.share(rates.allowance.largest_share),
                shared_with=[name for name in settings.on_same_budget(stream) if name != stream],
            )
        at, basis = first_calibration(policy, window, supply, now) if supply else (None, None)
        return rates.base, AuditStatus(
            probability=rates.next_probability,
            today=own.spent,
            per_day=terms.per_day,
            budget=budget,
            one_in=stride,
            first_calibration_at=None if at is None else utc_datetime(at),
            first_calibration_basis=basis,
        )

    def _unmet_demand(self, stream: str) -> Demand:
        limit = self._extras_limit[stream]
        return limit._replace(audits=limit.audits - self._extras_drawn[stream])

    def _stride(self, stream: str) -> int:
        return self._conversations[stream].stride if stream in self._conversations else 1

    def _other_claims(
        self, stream: str, settings: Settings, now: float, still_to_draw: Mapping[str, Sequence[Arrival]]
    ) -> list[Claim]:
        """Return the claims of the other streams on this stream's budget."""
        claims = []
        for other in settings.on_same_budget(stream, self._ledgers):
            if other not in settings.by_stream:
                claims.append(Claim(wanted=0, spent=self._ledgers[other].audits[day_of(now)]))
            elif other != stream:
                terms, arriving = audit_terms(settings.by_stream[other]), len(still_to_draw.get(other, ()))
                claims.append(self._ledgers[other].claim(terms, self._extras_limit[other], now, arriving))
        return claims

    def _draw(
        self,
        stream: str,
        arrivals: Sequence[Arrival],
        settings: Settings,
        still_to_draw: Mapping[str, Sequence[Arrival]],
    ) -> int:
        """Mark the audits among one stream's arrivals, and return how many of them meet the monitor's demand.

        `still_to_draw` holds the rest of the request, so that its first stream does not take the others' shares.
        """
        draws, now = np.array([arrival.draw for arrival in arrivals]), arrivals[0].arrived_at
        terms = audit_terms(settings.by_stream[stream])
        with self._lock:
            ledger, demand = self._ledgers[stream], self._unmet_demand(stream)
            if demand.one_per_conversation:
                conversations = self._conversations.setdefault(stream, Conversations(now))
                groups = [arrival.group for arrival in arrivals]
                draws = conversations.spread(groups, draws, now, ledger.expected_pairs(now), demand.audits_each)
                for arrival, draw in zip(arrivals, draws.tolist(), strict=True):
                    arrival.draw = draw
            others = self._other_claims(stream, settings, now, still_to_draw)
            drawn = ledger.draw(terms, demand, draws, now, others, self._stride(stream))
            self._extras_drawn[stream] += drawn.on_demand
        for arrival, probability, cold in zip(arrivals, drawn.probability.tolist(), drawn.cold.tolist(), strict=True):
            arrival.audit_probability = probability
            if arrival.draw < probability:
                arrival.sample, arrival.base_rate = ("cold_start", None) if cold else ("audit", drawn.base_rate)
        return drawn.on_demand


def enforce_budgets(transaction: Transaction, arrivals: Sequence[Arrival], settings: Settings) -> None:
    """Cancel the audits that would exceed a daily budget.

    A replica's ledger is a second behind the others' draws, so only the commit can give out a budget's last audits.
    """
    by_budget_and_day = defaultdict[tuple[str, int], list[Arrival]](list)
    for stream, batch in by_stream(arrivals).items():
        if sharing := settings.on_same_budget(stream):
            for arrival in batch:
                by_budget_and_day[sharing[0], day_of(arrival.arrived_at)].append(arrival)
    for (stream, day), batch in by_budget_and_day.items():
        budget = settings.by_stream[stream].audit.per_day
        if budget and any(arrival.sample for arrival in batch):
            spent = ledgers.audits_on(transaction, settings.on_same_budget(stream, ledgers.streams(transaction)), day)
            for arrival in batch:
                if spent >= budget:
                    arrival.audit_probability, arrival.sample, arrival.base_rate = 0.0, None, None
                elif arrival.sample:
                    spent += 1
