"""Bringing labelled pairs in. They count only when the import is finished, so half a file is never a sample."""

import asyncio
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import partial

from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.imports import ImportReceipt, ImportResult, ImportSummary, Withdrawal
from mc3d.daemon.records.labels import NewLabel, resolve
from mc3d.daemon.records.operations import Signed
from mc3d.daemon.records.pairs import Arrival, LabelledPair, ScoresByFingerprint
from mc3d.daemon.service.admission import Admission, ClientGone, by_fingerprint, find_known, first_of_each
from mc3d.daemon.service.monitor import Monitor
from mc3d.daemon.service.runtime import Runtime, Snapshot
from mc3d.daemon.store import events, imports, models, streams, texts
from mc3d.daemon.store import labels as label_store
from mc3d.daemon.store import pairs as pair_store
from mc3d.daemon.store.database import Transaction
from mc3d.monitor.actions import Trigger


class Imports:
    def __init__(self, runtime: Runtime, admission: Admission, monitor: Monitor) -> None:
        self._runtime = runtime
        self._admission = admission
        self._monitor = monitor

    def start(self, *, random: bool) -> int:
        return self._runtime.store.write(partial(imports.start, random=random, now=self._runtime.clock())).result()

    async def add(
        self, import_id: int, pairs: Sequence[LabelledPair], token: str | None, gone: ClientGone
    ) -> ImportReceipt:
        """A pair that is stored already is scored only if this panel has not scored it."""
        runtime = self._runtime
        with runtime.holding() as snapshot:
            fingerprints = snapshot.panel.fingerprints
            arrivals = self._admission.arrivals(snapshot.settings, pairs, runtime.clock())
            with self._admission.queued(snapshot.settings, pairs):
                unscored = await asyncio.to_thread(
                    runtime.store.read, partial(_unscored, import_id, arrivals, list(fingerprints.values()))
                )
                outcomes = await self._admission.score(snapshot, unscored, gone, background=True)
                scores = {
                    new.id: by_fingerprint(row, fingerprints) for new, row in zip(unscored, outcomes, strict=True)
                }
                labels = [NewLabel(id=pair.id, label=pair.label) for pair in pairs]
                commit = partial(self._commit, snapshot, import_id, arrivals, scores, labels, token, runtime.clock())
                receipt, labelled = await asyncio.wrap_future(runtime.store.write(commit))
        runtime.metrics.count_labels(labelled)
        runtime.changed.update({pair.stream_name for pair in pairs})
        return receipt

    def finish(self, import_id: int, signed: Signed) -> ImportResult:
        def commit(transaction: Transaction) -> dict[str, int]:
            experts, now = list(self._runtime.snapshot.panel.fingerprints.values()), self._runtime.clock()
            sampled = imports.finish(transaction, import_id, experts, now)
            events.record(transaction, now, "import", {"id": import_id, "sampled": sampled}, signed=signed)
            return sampled

        # Held from before the commit, or a routine check could calibrate on the import first.
        with self._monitor.lock:
            sampled = self._runtime.store.write(commit).result()
            made = self._check_every_stream(sampled, "import", signed)
        return ImportResult(id=import_id, sampled=sum(sampled.values()), calibrations=made)

    def withdraw(self, import_id: int, signed: Signed) -> Withdrawal:
        """No calibration that rests on it serves again."""

        def commit(transaction: Transaction) -> tuple[int, dict[int, str]]:
            now = self._runtime.clock()
            removed, retired = imports.withdraw(transaction, import_id, now), streams.retire_withdrawn(transaction)
            detail = {"id": import_id, "removed": removed, "retired": list(retired)}
            events.record(transaction, now, "withdrawal", detail, signed=signed)
            return removed, retired

        with self._monitor.lock:
            removed, retired = self._runtime.store.write(commit).result()
            made = self._check_every_stream(retired.values(), "withdrawal", signed)
        return Withdrawal(removed=removed, retired=list(retired), calibrations=made)

    def summaries(self) -> list[ImportSummary]:
        return self._runtime.store.read(imports.summaries)

    def _check_every_stream(self, forced: Collection[str], trigger: Trigger, signed: Signed) -> list[Calibration]:
        names = self._runtime.snapshot.settings.by_stream
        self._runtime.due.update(names)  # Should one check fail, the others still follow.
        made = [self._monitor.check(name, trigger if name in forced else None, signed) for name in names]
        self._runtime.due.difference_update(names)
        return [new for new in made if new]

    def _commit(
        self,
        snapshot: Snapshot,
        import_id: int,
        arrivals: Sequence[Arrival],
        scores: Mapping[str, ScoresByFingerprint],
        labels: Sequence[NewLabel],
        token: str | None,
        now: float,
        transaction: Transaction,
    ) -> tuple[ImportReceipt, Counter[str]]:
        """Also returns how many labels each stream gained."""
        random = imports.require_open(transaction, import_id)
        seqs = {pair_id: pair.seq for pair_id, pair in find_known(transaction, arrivals).items()}
        past = label_store.histories(transaction, list(seqs.values()))
        unseen = [arrival for arrival in first_of_each(arrivals) if arrival.id not in seqs]
        seqs |= pair_store.add(transaction, unseen, "import")
        models.note(transaction, unseen)
        if snapshot.settings.text.keeps(needed=random):
            texts.add(transaction, self._runtime.store.cipher, {seqs[new.id]: new.pair for new in arrivals}, now)
        members = {
            seqs[arrival.id]: (arrival.draw, label.label) for arrival, label in zip(arrivals, labels, strict=True)
        }
        imports.add_members(transaction, import_id, members)
        pair_store.add_scores(transaction, {seqs[pair_id]: row for pair_id, row in scores.items()}, audits=set())

        # Importing a file again must not undo a correction made since.
        fresh, overruled = [], 0
        for label in labels:
            history = past[seqs[label.id]]
            if all(entry.label != label.label for entry in history):
                fresh.append(label)
            elif resolve(history)[0].label != label.label:
                overruled += 1
        _, labelled = label_store.add(transaction, fresh, now, token, imported=True)
        return ImportReceipt(added=len(unseen), known=len(arrivals) - len(unseen), overruled=overruled), labelled


def _unscored(
    import_id: int, arrivals: Sequence[Arrival], fingerprints: Sequence[str], transaction: Transaction
) -> list[Arrival]:
    imports.require_open(transaction, import_id)
    known = find_known(transaction, arrivals)
    standing = pair_store.valid_scores(transaction, [pair.seq for pair in known.values()])
    scored = {pair_id for pair_id, pair in known.items() if all((pair.seq, own) in standing for own in fingerprints)}
    return [new for new in first_of_each(arrivals) if new.id not in scored]
