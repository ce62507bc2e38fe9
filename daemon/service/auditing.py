"""The audit draw. It is made before scoring, so nothing that the panel says can sway it."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from mc3d.config.settings import StreamSettings
from mc3d.daemon.records.results import Calibration
from mc3d.daemon.records.stored import Arrival


class Auditor:
    """Counts cold-start audits as running totals, so that the monitor can set a limit without a lock."""

    def __init__(self) -> None:
        self.random: random.Random = random.SystemRandom()
        self._begun = Counter[str]()
        self._ended = Counter[str]()
        self._limit = Counter[str]()

    @contextmanager
    def drawing(
        self,
        arrivals: Sequence[Arrival],
        streams: Mapping[str, StreamSettings],
        calibrations: Mapping[str, Calibration | None],
    ) -> Iterator[None]:
        """Mark the audits among `arrivals`. Stay inside until they are stored or given up."""
        cold = Counter[str]()
        for arrival in arrivals:
            stream = arrival.pair.stream_name
            calibration = calibrations[stream]
            defers_all = calibration is None or math.isinf(calibration.rule.t)
            if defers_all and self._begun[stream] < self._limit[stream]:
                self._begun[stream] += 1
                cold[stream] += 1
                arrival.audit_probability, arrival.sample = 1.0, "cold_start"
            else:
                arrival.audit_probability = streams[stream].audit.rate
                arrival.sample = "audit" if arrival.draw < arrival.audit_probability else None
        try:
            yield
        finally:
            self._ended.update(cold)

    def mark(self, stream: str) -> int:
        """Take this before reading the store: every audit that it counts is there to be seen."""
        return self._ended[stream]

    def allow(self, stream: str, mark: int, vacancies: int) -> None:
        self._limit[stream] = mark + vacancies
