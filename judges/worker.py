"""One device's thread. It gathers pairs from concurrent requests, so that they share batches."""

import logging
import threading
from collections import deque
from collections.abc import Collection, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from mc3d.judges.expert import PROBE, Expert, Failure, Outcome, Pair

log = logging.getLogger(__name__)

ROUND_PAIRS = 32
"""How many pairs the experts take at a time: also how long a live pair waits behind background work."""


class Task(NamedTuple):
    pair: Pair
    experts: Sequence[Expert]
    future: Future[dict[str, Outcome]]


class DeviceWorker:
    def __init__(self, device: str, experts: Sequence[Expert]) -> None:
        self._experts = experts
        self._live: deque[Task] = deque()
        self._background: deque[Task] = deque()
        self._changed = threading.Condition()
        self._closing = False
        self.alive = True
        self.broken: set[str] = set()
        """The experts that now fail on any pair, as after a CUDA error, and not only on some."""
        self._thread = threading.Thread(target=self._serve, name=f"judge-{device}", daemon=True)
        self._thread.start()

    def submit(
        self, pairs: Sequence[Pair], names: Collection[str], *, background: bool
    ) -> list[Future[dict[str, Outcome]]]:
        """A future per pair, if any of those experts is on this device. One that is cancelled in time is skipped."""
        experts = [expert for expert in self._experts if expert.name in names]
        tasks = [Task(pair, experts, Future()) for pair in pairs if experts]
        with self._changed:
            if self.alive:
                (self._background if background else self._live).extend(tasks)
                self._changed.notify()
            else:
                self._fail(tasks)
        return [task.future for task in tasks]

    def close(self) -> None:
        """Finish what is queued, then stop."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join()

    def _serve(self) -> None:
        tasks: list[Task] = []
        try:
            while tasks := self._next_round():
                pairs, experts = [task.pair for task in tasks], tasks[0].experts
                columns = {expert.name: _score(expert, pairs) for expert in experts}
                broken = {expert.name for expert in experts if _is_broken(expert, columns[expert.name])}
                self.broken = self.broken - columns.keys() | broken
                for row, task in enumerate(tasks):
                    task.future.set_result({name: column[row] for name, column in columns.items()})
        except BaseException:
            log.exception("A model worker has died. Its experts abstain until the daemon is restarted.")
        finally:
            with self._changed:
                self.alive = False
                self._fail([*tasks, *self._live, *self._background])

    def _next_round(self) -> list[Task]:
        """Pairs for the same experts. Empty only when it is time to stop."""
        tasks: list[Task] = []
        with self._changed:
            while not tasks:
                self._changed.wait_for(lambda: self._live or self._background or self._closing)
                if not (queue := self._live or self._background):
                    break
                while queue and len(tasks) < ROUND_PAIRS and (not tasks or queue[0].experts == tasks[0].experts):
                    task = queue.popleft()
                    if task.future.set_running_or_notify_cancel():
                        tasks.append(task)
        return tasks

    def _fail(self, tasks: list[Task]) -> None:
        for _, experts, future in tasks:
            if not future.done() and (future.running() or future.set_running_or_notify_cancel()):
                future.set_result({expert.name: Failure.ERROR for expert in experts})


def _is_broken(expert: Expert, outcomes: list[Outcome]) -> bool:
    return set(outcomes) == {Failure.ERROR} and _score(expert, [PROBE]) == [Failure.ERROR]


def _score(expert: Expert, pairs: list[Pair]) -> list[Outcome]:
    try:
        return expert.score(pairs)
    except Exception:
        if len(pairs) == 1:
            log.exception("Expert %s failed on a pair, and abstains.", expert.name)
            return [Failure.ERROR]
    # One pair that breaks the model must not cost the others their scores.
    return [outcome for pair in pairs for outcome in _score(expert, [pair])]
