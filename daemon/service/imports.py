"""Importing labelled pairs. They count only once the import is finished, so half a file is never a sample."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from mc3d.daemon.records.errors import Conflict
from mc3d.daemon.records.imports import ImportReceipt, ImportResult, ImportSummary, Withdrawal
from mc3d.daemon.records.labels import NewLabel, resolve
from mc3d.daemon.records.operations import Signed
from mc3d.daemon.records.pairs import Arrival, LabelledPair, by_stream
from mc3d.daemon.service.admission import Admission, ClientGone, find_known, first_of_each
from mc3d.daemon.service.recalibration_monitor import Monitor
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.service.snapshot import Snapshot
from mc3d.daemon.store import events, imports, models, streams, texts
from mc3d.daemon.store import labels as label_store
from mc3d.daemon.store import pairs as pair_store
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.verdicts import ExpertResults, shortened_by
from mc3d.monitor.risk import chance_under

TOLERATED_EXCESS = 0.1
"""The share of a random import by which it may have too many deferred pairs, or too few."""
FALSE_REFUSAL_CHANCE = 1e-4


class Imports:
    """The life of an import: start, add pairs in batches, finish, and perhaps withdraw."""

    def __init__(self, runtime: Runtime, admission: Admission, monitor: Monitor) -> None:
        self._runtime = runtime
        self._admission = admission
        self._monitor = monitor

    def start(self, *, random: bool) -> int:
        """Open an import and return its id. Only a `random` sample of the traffic may calibrate."""
        return self._runtime.store.write(partial(imports.start, random=random, now=self._runtime.clock())).result()

    async def add(
        self, import_id: int, pairs: Sequence[LabelledPair], token: str | None, gone: ClientGone
    ) -> ImportReceipt:
        """Score and store a batch of an open import. A pair that this panel has scored before is not scored again."""
        runtime = self._runtime
        with runtime.hold_snapshot() as snapshot, runtime.scoring_for(token):
            fingerprints = snapshot.panel.fingerprints
            arrivals = await self._admission.arrivals(snapshot.settings, pairs, runtime.clock())
            with self._admission.places_in_queue(snapshot.settings, pairs):
                unscored = await asyncio.to_thread(
                    runtime.store.read, partial(_unscored, import_id, arrivals, list(fingerprints.values()))
                )
                results = await self._admission.score(snapshot, unscored, gone, background=True)
                scores = {arrival.id: row for arrival, row in zip(unscored, results, strict=True)}
                labels = [NewLabel(id=pair.id, label=pair.label) for pair in pairs]
                write = partial(self._write, snapshot, import_id, arrivals, scores, labels, token, runtime.clock())
                receipt, label_counts = await asyncio.wrap_future(runtime.store.write(write))
        runtime.metrics.count_labels(label_counts)
        runtime.check_queue.mark_changed(*{pair.stream_name for pair in pairs})
        return receipt.model_copy(update={"shortened": sum(bool(shortened_by(row)) for row in results)})

    def finish(self, import_id: int, signed: Signed) -> ImportResult:
        """Make an import's labels count, and recalibrate each stream that gained some."""

        def write(transaction: Transaction) -> dict[str, int]:
            snapshot, now = self._runtime.snapshot, self._runtime.clock()
            heads = [stream.roster.head.fingerprint for stream in snapshot.streams.values() if stream.roster.head]
            sampled = imports.finish(transaction, import_id, list(snapshot.panel.fingerprints.values()), heads, now)
            events.record(transaction, now, "import", {"id": import_id, "sampled": sampled}, signed=signed)
            return sampled

        self._runtime.store.read(partial(_refuse_if_picked, import_id))
        # Exclusive from before the commit, or a routine check could calibrate on the import first.
        with self._monitor.exclusive():
            sampled = self._runtime.store.write(write).result()
            calibrations = self._monitor.check_all(sampled, "import", signed)
        return ImportResult(id=import_id, sampled=sum(sampled.values()), calibrations=calibrations)

    def withdraw(self, import_id: int, signed: Signed) -> Withdrawal:
        """Stop an import's labels from counting, and retire for good every calibration that rests on them."""

        def write(transaction: Transaction) -> tuple[int, dict[int, str]]:
            now = self._runtime.clock()
            removed = imports.withdraw(transaction, import_id, now)
            retired = streams.retire_withdrawn(transaction)
            detail = {"id": import_id, "removed": removed, "retired": list(retired)}
            events.record(transaction, now, "withdrawal", detail, signed=signed)
            return removed, retired

        with self._monitor.exclusive():
            removed, retired = self._runtime.store.write(write).result()
            calibrations = self._monitor.check_all(retired.values(), "withdrawal", signed)
        return Withdrawal(removed=removed, retired=list(retired), calibrations=calibrations)

    def summaries(self) -> list[ImportSummary]:
        """Return every import, newest first."""
        return self._runtime.store.read(imports.summaries)

    def _write(
        self,
        snapshot: Snapshot,
        import_id: int,
        arrivals: Sequence[Arrival],
        scores: Mapping[str, ExpertResults],
        labels: Sequence[NewLabel],
        token: str | None,
        now: float,
        transaction: Transaction,
    ) -> tuple[ImportReceipt, Counter[str]]:
        """Write a batch. Return its receipt, and how many labels each stream gained."""
        is_random = imports.require_open(transaction, import_id)
        seqs = {pair_id: pair.seq for pair_id, pair in find_known(transaction, arrivals).items()}
        histories = label_store.histories(transaction, list(seqs.values()))
        unseen = [arrival for arrival in first_of_each(arrivals) if arrival.id not in seqs]
        seqs |= pair_store.add(transaction, unseen, "import")
        models.add_new(transaction, unseen)
        if snapshot.settings.text.keeps(needed=is_random or bool(snapshot.settings.learner)):
            pairs = {seqs[arrival.id]: arrival.pair for arrival in arrivals}
            texts.add(transaction, self._runtime.store.cipher, pairs, now)
        members = {
            seqs[arrival.id]: (arrival.draw, label.label) for arrival, label in zip(arrivals, labels, strict=True)
        }
        imports.add_members(transaction, import_id, members)
        for stream, batch in by_stream(arrival for arrival in arrivals if arrival.id in scores).items():
            roster, results = snapshot.streams[stream].roster, {seqs[each.id]: scores[each.id] for each in batch}
            pair_store.add_scores(transaction, {seq: roster.to_store(row) for seq, row in results.items()}, set())
            roster.keep_features(transaction, self._runtime.store.cipher, results)

        # Importing a file again must not undo a correction made since.
        new_labels, overruled = [], 0
        for label in labels:
            history = histories[seqs[label.id]]
            if all(row.label != label.label for row in history):
                new_labels.append(label)
            elif resolve(history)[0].label != label.label:
                overruled += 1
        _, label_counts = label_store.add(transaction, new_labels, now, token, imported=True)
        return ImportReceipt(added=len(unseen), known=len(arrivals) - len(unseen), overruled=overruled), label_counts


def _refuse_if_picked(import_id: int, transaction: Transaction) -> None:
    """Refuse an import that claims to be random, but whose pairs were plainly picked by their verdicts."""
    if not imports.require_open(transaction, import_id):
        return
    for stream, served in imports.as_served(transaction, import_id).items():
        share, usual = float(served.deferred.mean()), served.usual_share
        if abs(share - usual) * len(served.deferred) <= TOLERATED_EXCESS * served.imported:
            continue
        too_common, usual_rate = (served.deferred, usual) if share > usual else (~served.deferred, 1 - usual)
        if chance_under(usual_rate, too_common, served.groups) < FALSE_REFUSAL_CHANCE:
            raise Conflict(
                f"These pairs are not a random sample: stream {stream} deferred {share:.0%} of them, but {usual:.0%} "
                "of all its pairs in that time. Nothing was calibrated on them. "
                "Send labels of judged pairs with `mc3d label`, or import with --not-random."
            )


def _unscored(
    import_id: int, arrivals: Sequence[Arrival], fingerprints: Sequence[str], transaction: Transaction
) -> list[Arrival]:
    """Return the arrivals that lack a stored score from one of these experts. Refuse an import that is not open."""
    imports.require_open(transaction, import_id)
    known = find_known(transaction, arrivals)
    scores = pair_store.with_results(transaction, [pair.seq for pair in known.values()])
    scored = {
        pair_id for pair_id, pair in known.items() if all((pair.seq, expert) in scores for expert in fingerprints)
    }
    return [arrival for arrival in first_of_each(arrivals) if arrival.id not in scored]
