"""What is known of one server: whether it is up, and which model it serves."""

import logging
import math
import threading
import time
from concurrent.futures import Future

from mc3d.judges.expert import fingerprint_of
from mc3d.judges.model_identity import Sighting
from mc3d.judges.runner import Models
from mc3d.judges.runners.servers.api import Api
from mc3d.judges.runners.servers.connection import Connection
from mc3d.judges.runners.servers.llamacpp import LlamaCppApi
from mc3d.judges.runners.servers.openai import OpenAiApi
from mc3d.judges.runners.servers.runner import ServerRunner
from mc3d.judges.runners.servers.vllm import VllmApi
from mc3d.judges.runners.servers.vocabulary import Vocabulary
from mc3d.judges.served import ServerFault
from mc3d.judges.specs import ModelSpec, ServerSpec

log = logging.getLogger(__name__)

APIS: dict[str, type[Api]] = {"openai": OpenAiApi, "vllm": VllmApi, "llamacpp": LlamaCppApi}

IDLE_LOOK_SECONDS = 15.0
EAGER_LOOK_SECONDS = 0.5
STEADY_LOOKS = 3
"""One odd answer, or a roll-out that is half done, should not change the panel."""


class WatchedServer:
    """Any thread may use it. While it is down it is sent no pair, and one look at a time."""

    def __init__(self, spec: ServerSpec, model: ModelSpec) -> None:
        self.spec = spec
        vocabulary = Vocabulary(model)
        self._connection = Connection(spec)
        self._connection.read_key()
        self._api = APIS[spec.kind](spec, self._connection, vocabulary)
        self._terms = {"kind": spec.kind, "tokenizer": vocabulary.digest, "version": spec.version}
        asked = {"url": spec.url, "name": spec.model, "top": spec.top_logprobs, "by_answer": bool(spec.tolerance)}
        self.address = fingerprint_of(self._terms | asked)
        self._lock = threading.Lock()
        self._seen: tuple[Sighting, ...] = ()
        """The last few looks, oldest first, since its last fault."""
        self._fault: str | None = None
        self._heard_at = self._rests_until = -math.inf
        self._watching: Future[None] | None = None

    def look(self) -> Future[Sighting]:
        return self._connection.start(self._look())

    def confirm(self, sighting: Sighting) -> bool:
        if not (seen := self._connection.start(self._ask(thorough=False)).result()).is_like(sighting, self._tolerance):
            return self.look().result().is_like(sighting, self._tolerance)
        self._note(seen)
        return True

    def serves(self, sighting: Sighting | None) -> bool:
        seen = self._seen
        return bool(sighting and seen and seen[-1].is_like(sighting, self._tolerance))

    def successor(self, sighting: Sighting | None) -> Sighting | None:
        seen, tolerance = self._seen, self._tolerance
        if len(seen) < STEADY_LOOKS or (sighting and any(own.is_like(sighting, tolerance) for own in seen)):
            return None
        return seen[-1] if all(own.is_like(seen[-1], tolerance) for own in seen) else None

    def watch(self, sighting: Sighting | None) -> None:
        with self._lock:
            wait = IDLE_LOOK_SECONDS if self.serves(sighting) else EAGER_LOOK_SECONDS
            due = time.monotonic() >= max(self._heard_at + wait, self._rests_until)
            if due and (self._watching is None or self._watching.done()):
                self._watching = self._connection.start(self._look_unasked())

    def give_up(self, fault: ServerFault, seconds: float) -> None:
        """It rests for as long as it took to fail, so that one that is overloaded can catch up."""
        with self._lock:
            self._seen, self._heard_at = (), time.monotonic()
            self._rests_until = self._heard_at + min(seconds, self.spec.timeout)
            before, self._fault = self._fault, str(fault)
        if before != str(fault):
            log.error("The experts on the server at %s abstain. %s", self.spec.url, fault)

    def models(self, sighting: Sighting | None, *, on_trial: bool) -> Models:
        return ServerRunner(self._api, self.address, sighting, on_trial=on_trial)

    @property
    def _tolerance(self) -> float:
        return self.spec.tolerance or 0.0

    async def _look_unasked(self) -> None:
        try:
            await self._look()
        except ServerFault as fault:
            self.give_up(fault, 0)

    async def _look(self) -> Sighting:
        self._note(sighting := await self._ask(thorough=True))
        return sighting

    async def _ask(self, *, thorough: bool) -> Sighting:
        self._connection.read_key()
        facts, context = await self._api.card()
        if thorough and not await self._api.shares_vocabulary(facts["name"]):
            source = self._api.vocabulary.source
            raise ServerFault(f"Its model has another tokenizer than {source}. Set `model` to the one that it runs.")
        answer, reach = await self._api.fixed_answer(facts["name"], afresh=thorough)
        if len(answer) < 2:
            raise ServerFault("It gives no log-probabilities that can be used.")
        return Sighting({**facts, **self._terms, "reach": reach}, context, answer if self.spec.tolerance else {})

    def _note(self, sighting: Sighting) -> None:
        with self._lock:
            before, was_down = self._seen, self._fault is not None
            self._seen, self._fault, self._heard_at = (*before, sighting)[-STEADY_LOOKS:], None, time.monotonic()
        if was_down:
            log.info("The server at %s answers again.", self.spec.url)
        elif before and not sighting.is_like(before[-1], self._tolerance):
            distance = sighting.distance(before[-1])
            how = f"answers {distance:.2f} away from before" if self._tolerance < distance < math.inf else "has changed"
            log.warning("The model on the server at %s %s.", self.spec.url, how)
