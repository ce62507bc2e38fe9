"""Changing a stream's head. The head changes with its calibration, in one commit."""

import logging
import math
from functools import partial

import numpy as np

from mc3d.crc.heads import Featured
from mc3d.crc.lessons import Proposal
from mc3d.crc.terms import Terms
from mc3d.daemon.records.heads import HeadRecord
from mc3d.daemon.service.recalibration_monitor import Monitor
from mc3d.daemon.service.roster import Roster
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.service.stream_view import StreamView
from mc3d.daemon.store import events, heads
from mc3d.daemon.store import pairs as pair_store
from mc3d.daemon.store.database import Transaction
from mc3d.judges.expert import ExpertResult, Failure, Score

log = logging.getLogger(__name__)

EVENT_FIELDS = {"id", "labels", "acceptance", "acceptance_without"}


class HeadChanges:
    """The commits by which a stream takes up a head, or goes back to the panel without one."""

    def __init__(self, runtime: Runtime, monitor: Monitor) -> None:
        self._runtime, self._monitor = runtime, monitor

    def take_up(self, view: StreamView, proposal: Proposal, rest: Featured) -> bool:
        """Store a head, and calibrate it on the `rest` of the sample. Return whether those labels were enough."""
        store = self._runtime.store
        usable = rest.take(np.isin(rest.key, view.pair_seqs(view.window.for_a_new_head(proposal.conversations).usable)))
        if len(usable) < view.policy.minimum:
            return False
        record = HeadRecord.of(proposal, usable, Terms.of(view.settings), view.snapshot.panel.fingerprints, view.at)
        roster = store.write(partial(_store_head, view, proposal, rest, record)).result()
        if self._switch(view, roster):
            return True
        assert roster.head
        assert roster.head.id
        store.write(partial(heads.remove, head_id=roster.head.id)).result()
        return False

    def drop(self, view: StreamView) -> bool:
        """Go back to the panel without a head, and return whether its labels were enough."""
        return self._switch(view, Roster.untaught(view.snapshot.settings, view.snapshot.panel))

    def _switch(self, before: StreamView, roster: Roster) -> bool:
        """Calibrate under a roster and put it in force, unless an operator or a reload has come in between."""
        with self._monitor.exclusive():
            if self._runtime.snapshot.panel is not roster.panel:
                return False
            with self._monitor.editing(before.stream, roster) as editor:
                view = editor.view
                state, actions = view.policy.recalibrate(view.window, view.stored.state, "learning", view.at)
                picked_meanwhile = view.stored.state.picked and not before.stored.state.picked
                if not actions or picked_meanwhile:
                    return False
                detail = roster.head.model_dump(include=EVENT_FIELDS) if roster.head else {"id": None}
                record = partial(events.record, now=view.at, kind="head", detail=detail, stream=view.stream)
                editor.apply(state, actions, along_with=record)
        log.info("Stream %s: %s.", view.stream, f"head {roster.head.id}" if roster.head else "no head")
        return True


def _store_head(
    view: StreamView, proposal: Proposal, rest: Featured, record: HeadRecord, transaction: Transaction
) -> Roster:
    """Store a head with its scores of the pairs that may calibrate it, and return the roster that it would make."""
    head, panel, sample = proposal.voters.head, view.snapshot.panel, view.window.sample
    assert head
    stored = heads.StoredHead(
        coefficients=head.coefficients.astype("<f8").tobytes(),
        weights=dict(zip(panel.names, head.weights, strict=True)),
        lessons=proposal.keys.tolist(),
        given_up_pairs=view.pair_seqs(sample.take(np.isin(sample.group, proposal.conversations))),
        given_up=proposal.given_up,
    )
    record = record.model_copy(update={"id": heads.add(transaction, view.stream, stored)})
    scores = head.scores(rest.features)
    results: dict[int, ExpertResult] = {
        seq: Score.of(score)
        for seq, score in zip(rest.key.tolist(), scores.tolist(), strict=True)
        if not math.isnan(score)
    }
    # An abstention is part of the rule. A pair whose features are merely gone is left to the rescorer.
    for seq in rest.key[np.isnan(scores)].tolist():
        if failure := pair_store.failures(transaction, seq).get(panel.fingerprints[record.expert]):
            results[seq] = Failure(failure)
    pair_store.add_scores(
        transaction, {seq: {record.fingerprint: each} for seq, each in results.items()}, results.keys()
    )
    return Roster.of(transaction, view.snapshot.settings, panel, record)
