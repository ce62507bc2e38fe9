"""Bringing labelled pairs in. They count only when the import is finished, so half a file is never a sample."""

import asyncio
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from mc3d.daemon.records.pairs import LabelledPair, NewLabel
from mc3d.daemon.records.results import ImportReceipt, ImportResult
from mc3d.daemon.records.stored import Arrival, ScoresByFingerprint
from mc3d.daemon.service.admission import Admission, ClientGone, by_fingerprint, find_known, first_of_each
from mc3d.daemon.service.calibrating import Monitor
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import events, imports
from mc3d.daemon.store import labels as label_store
from mc3d.daemon.store import pairs as pair_store
from mc3d.daemon.store.database import Transaction


class Importing:
    def __init__(self, runtime: Runtime, admission: Admission, monitor: Monitor) -> None:
        self._runtime = runtime
        self._admission = admission
        self._monitor = monitor

    def start(self, *, random: bool) -> int:
        return self._runtime.store.write(partial(imports.start, random=random, now=time.time())).result()

    async def add(self, import_id: int, pairs: Sequence[LabelledPair], gone: ClientGone) -> ImportReceipt:
        """A pair that is stored already is scored only if this panel has not scored it."""
        runtime, snapshot = self._runtime, self._runtime.snapshot
        fingerprints = snapshot.panel.fingerprints
        arrivals = self._admission.arrivals(snapshot.settings, pairs, time.time())
        with self._admission.queued(snapshot.settings, pairs):
            unscored = await asyncio.to_thread(
                runtime.store.read, partial(_unscored, import_id, arrivals, list(fingerprints.values()))
            )
            outcomes = await self._admission.score(snapshot, unscored, gone, background=True)
            scores = {
                arrival.id: by_fingerprint(row, fingerprints) for arrival, row in zip(unscored, outcomes, strict=True)
            }
            labels = [NewLabel(id=pair.id, label=pair.label) for pair in pairs]
            commit = partial(_commit, import_id, arrivals, scores, labels)
            receipt, labelled = await asyncio.wrap_future(runtime.store.write(commit))
        runtime.metrics.count_labels(labelled)
        runtime.changed.update({pair.stream_name for pair in pairs})
        return receipt

    def finish(self, import_id: int) -> ImportResult:
        experts = list(self._runtime.snapshot.panel.fingerprints.values())

        def commit(transaction: Transaction) -> dict[str, int]:
            sampled = imports.finish(transaction, import_id, experts, time.time())
            events.record(transaction, time.time(), "operator", "import", {"id": import_id, "sampled": sampled})
            return sampled

        # Held from before the commit, or a routine check could calibrate on the import first.
        with self._monitor.lock:
            sampled = self._runtime.store.write(commit).result()
            made = [
                self._monitor.check(stream, "import" if stream in sampled else None)
                for stream in self._runtime.snapshot.settings.by_stream
            ]
        return ImportResult(sampled=sum(sampled.values()), calibrations=[new for new in made if new])


def _unscored(
    import_id: int, arrivals: Sequence[Arrival], fingerprints: Sequence[str], transaction: Transaction
) -> list[Arrival]:
    imports.require_open(transaction, import_id)
    known = find_known(transaction, arrivals)
    scored = pair_store.fully_scored(transaction, [pair.seq for pair in known.values()], fingerprints)
    return [new for new in first_of_each(arrivals) if new.id not in known or known[new.id].seq not in scored]


def _commit(
    import_id: int,
    arrivals: Sequence[Arrival],
    scores: Mapping[str, ScoresByFingerprint],
    labels: Sequence[NewLabel],
    transaction: Transaction,
) -> tuple[ImportReceipt, Counter[str]]:
    """Also returns how many labels each stream gained."""
    imports.require_open(transaction, import_id)
    seqs = {pair_id: pair.seq for pair_id, pair in find_known(transaction, arrivals).items()}
    past = label_store.histories(transaction, list(seqs.values()))
    unseen = [arrival for arrival in first_of_each(arrivals) if arrival.id not in seqs]
    seqs |= pair_store.add(transaction, unseen, "import")
    imports.add_members(transaction, import_id, {seqs[arrival.id]: arrival.draw for arrival in arrivals})
    pair_store.add_scores(transaction, {seqs[pair_id]: row for pair_id, row in scores.items()}, audits=set())

    # Importing a file again must not undo a correction made since.
    new, overruled = [], 0
    for label in labels:
        history = past[seqs[label.id]]
        if all(entry.label != label.label for entry in history):
            new.append(label)
        elif label_store.resolve(history)[0].label != label.label:
            overruled += 1
    _, labelled = label_store.add(transaction, new, time.time())
    return ImportReceipt(added=len(unseen), known=len(arrivals) - len(unseen), overruled=overruled), labelled
