"""An expert whose model runs on a server, which may fail, hang, or take up another model at any time."""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Literal, Protocol

from mc3d.judges.expert import PROBE, Expert, ExpertResult, Failure, JudgeError, Pair
from mc3d.judges.model_identity import Memory, Sighting
from mc3d.judges.runner import Models
from mc3d.judges.specs import ServerSpec

log = logging.getLogger(__name__)

Absence = Literal["refuse", "if_known", "accept"]
"""What to do about a server that is down. `if_known` accepts one whose model is remembered."""


class ServerFault(JudgeError):
    """The message quotes nothing that the server said, in which it may repeat a prompt."""


class Unreachable(ServerFault):
    """It is down, hangs, or is not ready: no request would fare better."""


class Server(Protocol):
    @property
    def spec(self) -> ServerSpec: ...

    @property
    def address(self) -> str:
        """It changes with each setting that could lead to another model."""

    def look(self) -> Future[Sighting]:
        """Ask what it serves now."""

    def confirm(self, sighting: Sighting) -> bool:
        """Ask whether it still serves that."""

    def serves(self, sighting: Sighting | None) -> bool:
        """Whether it did when it was last asked, and has not failed since."""

    def successor(self, sighting: Sighting | None) -> Sighting | None:
        """The other model that it has served for the last few looks, if any."""

    def watch(self, sighting: Sighting | None) -> None:
        """Start a look if one is due, without waiting for it. They come often while it does not serve that."""

    def give_up(self, fault: ServerFault, seconds: float) -> None:
        """Count it as down, after a failure that took that long, until a look finds it well."""

    def models(self, sighting: Sighting | None, *, on_trial: bool) -> Models:
        """Only on trial does setting an expert up ask the server anything."""


class ServedExpert:
    """It stands for one model for good. With no sighting it stands for none, and abstains."""

    def __init__(self, build: Callable[[Models], Expert], server: Server, sighting: Sighting | None = None) -> None:
        self._build, self.server, self._sighting = build, server, sighting
        self._judge = build(server.models(sighting, on_trial=False))
        self.name, self.device, self.fingerprint = self._judge.name, self._judge.device, self._judge.fingerprint

    @property
    def available(self) -> bool:
        return self.server.serves(self._sighting)

    def watch(self) -> Sighting | None:
        """Call it every second or so. It never waits, and returns the model that has taken this one's place."""
        self.server.watch(self._sighting)
        return self.server.successor(self._sighting)

    def score(self, pairs: Sequence[Pair]) -> list[ExpertResult]:
        """No outcome leaves before the server has shown, after giving it, that it still serves the same model."""
        self.server.watch(self._sighting)
        if self._sighting and self.available:
            began = time.monotonic()
            try:
                outcomes = self._outcomes(pairs, self._sighting)
                if self.server.confirm(self._sighting):
                    return outcomes
            except ServerFault as fault:
                self.server.give_up(fault, time.monotonic() - began)
        return [Failure.ERROR] * len(pairs)

    def standing_for(self, sighting: Sighting | None) -> "ServedExpert":
        return ServedExpert(self._build, self.server, sighting)

    def try_out(self, sighting: Sighting) -> None:
        """A model that cannot give this score should fail now, not on users' pairs."""
        [outcome] = self._build(self.server.models(sighting, on_trial=True)).score([PROBE])
        if outcome is Failure.UNPARSABLE:
            log.warning("Expert %s gave an answer that cannot be parsed, and may abstain often.", self.name)
        elif outcome is Failure.NOT_FINITE:
            raise JudgeError(
                "Its answer to a sample pair lacks a log-probability that the score needs. Try another prompt, "
                "a larger `server.top_logprobs`, or another `server.kind`."
            )

    def _outcomes(self, pairs: Sequence[Pair], sighting: Sighting) -> list[ExpertResult]:
        outcomes: list[ExpertResult] = [Failure.ERROR] * len(pairs)
        try:
            outcomes = self._judge.score(pairs)
        except Unreachable:
            raise
        except ServerFault as fault:
            if not self.server.confirm(sighting):
                return outcomes
            # The server is well, so it was some pair, which must not cost the others their scores.
            outcomes = [self._alone(pair) for pair in pairs]
            if failed := outcomes.count(Failure.ERROR):
                log.error("Expert %s abstains on %d of %d pairs. %s", self.name, failed, len(pairs), fault)
        # A missing number is the pair's doing, and part of the rule, only while other pairs still get theirs.
        if Failure.NOT_FINITE in outcomes and self._alone(PROBE) in (Failure.NOT_FINITE, Failure.ERROR):
            log.error("Expert %s abstains: its server gives no usable number even for a sample pair.", self.name)
            return [Failure.ERROR if outcome is Failure.NOT_FINITE else outcome for outcome in outcomes]
        return outcomes

    def _alone(self, pair: Pair) -> ExpertResult:
        try:
            return self._judge.score([pair])[0]
        except Unreachable:
            raise
        except ServerFault:
            return Failure.ERROR


def meet_servers(experts: Sequence[ServedExpert], memory: Memory, absence: Absence) -> list[ServedExpert]:
    """The experts, each standing for what its server serves now or, where that is accepted, for what it last did."""
    looks = {server: server.look() for server in dict.fromkeys(expert.server for expert in experts)}
    found = {
        server: _meet([expert for expert in experts if expert.server is server], look, memory, absence)
        for server, look in looks.items()
    }
    return [expert.standing_for(found[expert.server]) for expert in experts]


def _meet(experts: list[ServedExpert], look: Future[Sighting], memory: Memory, absence: Absence) -> Sighting | None:
    expert, server = experts[0], experts[0].server
    try:
        sighting = look.result()
        for expert in experts:
            expert.try_out(sighting)
    except JudgeError as error:
        last, down = memory.last(server.address), isinstance(error, Unreachable)
        # What became of a server that once was right must not keep the other experts from starting.
        changed = last is not None and not server.serves(last)
        if not {"refuse": False, "if_known": down and last is not None, "accept": down or changed}[absence]:
            raise JudgeError(f"Expert {expert.name} cannot use the server at {server.spec.url}. {error}") from None
        server.give_up(ServerFault(error), 0)
        return last
    return memory.recognise(server.address, sighting, server.spec.tolerance or 0.0)
