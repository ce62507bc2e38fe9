"""Looking things up for an operator. Nothing here changes the store."""

from functools import partial

import numpy as np

from mc3d.crc import Verdict, margins
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.errors import Conflict, NotFound
from mc3d.daemon.records.events import Event
from mc3d.daemon.records.labels import PendingAudit, resolve
from mc3d.daemon.records.operations import Explanation, Vote
from mc3d.daemon.records.status import DriftStatus
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.service.monitor import Monitor
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import calibrations, decisions, events, labels, pairs
from mc3d.daemon.store import drift_history as readings
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.verdicts import tie_draws


class History:
    def __init__(self, runtime: Runtime, monitor: Monitor) -> None:
        self._runtime = runtime
        self._monitor = monitor

    def history(self, stream: str | None, limit: int, before: int | None) -> list[Calibration]:
        found = self._runtime.store.read(partial(calibrations.history, stream=stream, limit=limit, before=before))
        if stream and not found and not before:
            self._runtime.snapshot.stream_named(stream)
        return found

    def events(self, stream: str | None, limit: int, before: int | None) -> list[Event]:
        found = self._runtime.store.read(partial(events.newest, stream=stream, limit=limit, before=before))
        if stream and not before and all(event.stream is None for event in found):
            self._runtime.snapshot.stream_named(stream)
        return found

    def pending_audits(self, stream: str | None, limit: int) -> list[PendingAudit]:
        """Oldest first. One that a reviewer skips stays here until it is labelled or expires."""
        waiting = []
        with self._monitor.lock:
            snapshot = self._runtime.snapshot
            for name in [snapshot.stream_named(stream)] if stream else snapshot.settings.by_stream:
                self._monitor.publish(seen := self._monitor.observer.look(snapshot, name))
                oldest = seen.window.pending.take(slice(limit))
                seqs = seen.rows.pair[seen.rows.at(oldest.position)].tolist()
                waiting += [(at, seq, name) for at, seq in zip(oldest.arrived_at.tolist(), seqs, strict=True)]
        waiting = sorted(waiting)[:limit]
        ids = self._runtime.store.read(partial(pairs.ids_of, seqs=[seq for _, seq, _ in waiting]))
        return [PendingAudit(id=ids[seq], stream=name, arrived_at=utc_datetime(at)) for at, seq, name in waiting]

    def drift_history(self, stream: str) -> list[tuple[float, DriftStatus]]:
        return self._runtime.store.read(partial(readings.in_order, stream=stream))

    def explain(self, pair_id: str) -> Explanation:
        return self._runtime.store.read(partial(_explain, pair_id))


def _explain(pair_id: str, transaction: Transaction) -> Explanation:
    if (pair := pairs.find(transaction, [pair_id]).get(pair_id)) is None:
        raise NotFound("No pair has that id.")
    if (decision := decisions.find(transaction, [pair.seq]).get(pair_id)) is None:
        raise Conflict("That pair was only imported, so there is no decision to explain.")
    made = calibrations.get(transaction, decision.calibration_id) if decision.calibration_id else None
    failures, history = pairs.failures(transaction, pair.seq), labels.histories(transaction, [pair.seq])[pair.seq]
    logits = pairs.logits(transaction, [pair.seq])
    contributions = {
        name: weight * logit
        for name, weight in (made.weights.items() if made else ())
        if made
        and decision.scores[name] is not None
        and (logit := logits.get((pair.seq, made.fingerprints[name]))) is not None
    }
    return Explanation(
        decision=decision,
        calibration=made,
        panel_verdict=decisions.panel_verdict(transaction, pair.seq),
        votes=[
            Vote(
                expert=name,
                score=score,
                # An outage that has been rescored since has left no other trace.
                failure=failures.get(made.fingerprints[name], "error")
                if made and score is None and name not in decision.skipped
                else None,
                contribution=contributions.get(name),
                threshold=made.thresholds[name] if made else None,
                vote=_vote(made, pair_id, name, score),
            )
            for name, score in decision.scores.items()
        ],
        label=resolve(history)[0].label if history else None,
    )


def _vote(made: Calibration | None, pair_id: str, expert: str, score: float | None) -> Verdict | None:
    """With the arithmetic that decided: a score that equals its threshold must round the same way."""
    if made is None or made.strategy == "average" or made.weights:
        return None
    unit = made.lambda0[expert] if made.strategy == "mc3" else 1.0
    own, [draw] = np.array(score / unit if score is not None and unit else 0.0), tie_draws([pair_id])
    vote: Verdict = margins.verdicts(margins.sides_taken(own, made.rule.t, made.tie_share, draw))
    return vote
