"""One device's thread. It gathers pairs from concurrent requests, so that they share batches."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, NamedTuple

from mc3d.judges.cost import Cost
from mc3d.judges.expert import PROBE, Expert, ExpertResult, Failure, Pair, Staged

log = logging.getLogger(__name__)

WATCH_SECONDS = 0.2
ROUND_PAIRS = 32
"""How many pairs the experts take at a time: also how long a live pair waits behind background work."""


class Task(NamedTuple):
    pair: Pair
    experts: Sequence[Expert]
    future: Future[dict[str, ExpertResult]]
    prepared: dict[str, Future[Any]]
    """By expert: the pair's tokens, which another thread makes while the model is busy."""


class DeviceWorker:
    def __init__(self, device: str, experts: Sequence[Expert]) -> None:
        self._experts = experts
        self._live: deque[Task] = deque()
        self._background: deque[Task] = deque()
        self._changed = threading.Condition()
        self._closing = False
        self.alive = True
        self.patience = math.inf
        """After this many seconds in one call an expert has hung. All on the device abstain until it returns."""
        self._hung = False
        self._round: list[Task] = []
        self._call: tuple[str, float] | None = None
        self._broken: set[str] = set()
        """The experts that now fail on any pair, as after a CUDA error, and not only on some."""
        self.costs = {expert.name: Cost() for expert in experts}
        self._staged = {expert.name: expert for expert in experts if isinstance(expert, Staged)}
        self._tokeniser = ThreadPoolExecutor(1, f"tokenise-{device}")
        self._thread = threading.Thread(target=self._serve, name=f"judge-{device}", daemon=True)
        self._thread.start()
        self._watcher = threading.Thread(target=self._watch, name=f"watch-{device}", daemon=True)
        self._watcher.start()

    @property
    def out_of_order(self) -> set[str]:
        return self._broken if self.alive and not self._hung else {expert.name for expert in self._experts}

    def submit(
        self, pairs: Sequence[Pair], names: Collection[str], *, background: bool
    ) -> list[Future[dict[str, ExpertResult]]]:
        """A future per pair, if any of those experts is on this device. One that is cancelled in time is skipped."""
        experts = [expert for expert in self._experts if expert.name in names]
        tasks = [Task(pair, experts, Future(), {}) for pair in pairs if experts]
        with self._changed:
            if self.alive and not self._hung:
                (self._background if background else self._live).extend(tasks)
                self._prepare_next()
                self._changed.notify()
            else:
                self._fail(tasks)
        return [task.future for task in tasks]

    def close(self) -> None:
        """Finish what is queued, then stop. A hung expert is left behind."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._watcher.join()

    def _serve(self) -> None:
        try:
            while tasks := self._next_round():
                shares = [(expert, [task for task in tasks if expert in task.experts]) for expert in self._experts]
                columns = {expert.name: self._score(expert, own) for expert, own in shares if own}
                broken = {
                    expert.name for expert, own in shares if own and self._is_broken(expert, columns[expert.name])
                }
                with self._changed:
                    self._broken = self._broken - columns.keys() | broken
                    if self._hung:
                        log.warning("The expert that hung has returned.")
                    else:
                        rest = {name: iter(column) for name, column in columns.items()}
                        for task in tasks:
                            task.future.set_result({expert.name: next(rest[expert.name]) for expert in task.experts})
                    self._hung, self._call, self._round = False, None, []
        except BaseException:
            log.exception("A model worker has died. Its experts abstain until the daemon is restarted.")
        finally:
            with self._changed:
                self.alive = False
                self._fail_all()
            self._tokeniser.shutdown(wait=False, cancel_futures=True)

    def _watch(self) -> None:
        """A thread cannot be stopped, but nobody has to wait for it."""
        while self._thread.is_alive() and not (self._hung and self._closing):
            self._thread.join(WATCH_SECONDS)
            with self._changed:
                if (call := self._call) and not self._hung and time.monotonic() - call[1] > self.patience:
                    log.error("Expert %s has hung. The experts on its device abstain until it returns.", call[0])
                    self._hung = True
                    self._fail_all()

    def _next_round(self) -> list[Task]:
        """Empty only when it is time to stop."""
        tasks: list[Task] = []
        with self._changed:
            while not tasks:
                self._changed.wait_for(lambda: self._live or self._background or self._closing)
                if not (queue := self._live or self._background):
                    break
                while queue and len(tasks) < ROUND_PAIRS:
                    task = queue.popleft()
                    if task.future.set_running_or_notify_cancel():
                        tasks.append(task)
            self._round = tasks
            self._prepare(tasks)
            self._prepare_next()
        return tasks

    def _prepare_next(self) -> None:
        """One round ahead and no more: a long queue's tokens would fill the memory, and hold up live pairs."""
        self._prepare(list(islice(chain(self._live, self._background), ROUND_PAIRS)))

    def _prepare(self, tasks: Sequence[Task]) -> None:
        for name, expert in self._staged.items():
            for task in tasks:
                if expert in task.experts and name not in task.prepared:
                    task.prepared[name] = self._tokeniser.submit(expert.prepare, task.pair)

    def _fail_all(self) -> None:
        self._fail([*self._round, *self._live, *self._background])
        self._live.clear()
        self._background.clear()

    def _fail(self, tasks: list[Task]) -> None:
        for _, experts, future, _ in tasks:
            if not future.done() and (future.running() or future.set_running_or_notify_cancel()):
                future.set_result({expert.name: Failure.ERROR for expert in experts})

    def _is_broken(self, expert: Expert, outcomes: list[ExpertResult]) -> bool:
        probe = Task(PROBE, [expert], Future(), {})
        return set(outcomes) == {Failure.ERROR} and self._score(expert, [probe]) == [Failure.ERROR]

    def _score(self, expert: Expert, tasks: list[Task]) -> list[ExpertResult]:
        self._call = expert.name, (began := time.monotonic())
        try:
            if expert.name in tasks[0].prepared:
                outcomes = self._staged[expert.name].finish([task.prepared[expert.name].result() for task in tasks])
            else:
                outcomes = expert.score([task.pair for task in tasks])
        except Exception:
            if len(tasks) == 1:
                log.exception("Expert %s failed on a pair, and abstains.", expert.name)
                return [Failure.ERROR]
        else:
            self.costs[expert.name].record(time.monotonic() - began, len(tasks))
            return outcomes
        # One pair that breaks the model must not cost the others their scores.
        return [outcome for task in tasks for outcome in self._score(expert, [task])]
