"""What users came for: each pair's final outcome, and each model's win rate."""

from datetime import datetime
from functools import partial

from mc3d.crc.win_rates import label_weights, win_rates
from mc3d.daemon.records.errors import Conflict, Fault
from mc3d.daemon.records.leaderboard import Interval, Leaderboard, ModelRecord
from mc3d.daemon.records.outcomes import FinalOutcome, OutcomePage, OutcomePageWithText, OutcomeWithText, ReviewerNote
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import labels, texts
from mc3d.daemon.store import leaderboard as matches
from mc3d.daemon.store import outcomes as finals
from mc3d.daemon.store.database import Transaction

MOST_MODELS = 100
TEXT = {"model_a", "model_b", "context", "response_a", "response_b"}


class Outcomes:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def outcomes(self, after: int, stream: str | None, limit: int) -> OutcomePage:
        found, cursor, more = self._runtime.store.read(partial(self._page, after, stream, limit))
        return OutcomePage(outcomes=[own for _, own in found], cursor=cursor, more=more)

    def outcomes_with_text(self, after: int, stream: str | None, limit: int) -> OutcomePageWithText:
        def read(transaction: Transaction) -> OutcomePageWithText:
            found, cursor, more = self._page(after, stream, limit, transaction)
            seqs, cipher = list({seq for seq, _ in found}), self._runtime.store.cipher
            kept = {seq: pair.model_dump(include=TEXT) for seq, _, pair in texts.contents(transaction, cipher, seqs)}
            notes = {seq: own for seq, own in texts.notes(transaction, cipher, seqs).items() if own}
            for seq, history in labels.histories(transaction, list(notes)).items():
                noted = [entry for entry in history if entry.id in notes[seq]]
                kept[seq]["notes"] = [ReviewerNote(reviewer=own.reviewer, note=notes[seq][own.id]) for own in noted]
            outcomes = [OutcomeWithText(**dict(own), **kept.get(seq, {})) for seq, own in found]
            return OutcomePageWithText(outcomes=outcomes, cursor=cursor, more=more)

        return self._runtime.store.read(read)

    def leaderboard(self, stream: str | None, since: datetime | None, last: int) -> Leaderboard:
        name, start = self._runtime.snapshot.stream_named(stream), since.timestamp() if since else 0
        played = self._runtime.store.read(partial(matches.newest, stream=name, since=start, limit=last))
        covered, weights = label_weights(played.matches)
        models = [
            ModelRecord(
                model=played.names[number],
                pairs=own.pairs,
                labels=own.labels,
                win_rate=Interval(**own.win_rate._asdict()) if own.win_rate else None,
                audits_alone=Interval(**own.audits_alone._asdict()) if own.audits_alone else None,
                panel_alone=own.panel_alone,
            )
            for number, own in win_rates(played.matches, covered, weights, MOST_MODELS).items()
        ]
        return Leaderboard(
            stream=name,
            since=utc_datetime(played.since) if played.since else None,
            pairs=int(covered.sum()),
            labels=int((weights > 0).sum()),
            left_out=int((~covered).sum()),
            models=sorted(models, key=lambda own: (-own.win_rate.estimate if own.win_rate else 1, own.model)),
        )

    def _page(
        self, after: int, stream: str | None, limit: int, transaction: Transaction
    ) -> tuple[list[tuple[int, FinalOutcome]], int, bool]:
        """Also returns the next cursor, and whether there is more."""
        if after > (last := finals.last_id(transaction)):
            message = "is past this store's last outcome. If the store was restored, start again from 0."
            raise Conflict(Fault(field="after", message=message))
        found = finals.after(transaction, after, stream, limit + 1)
        if stream and not found:
            self._runtime.snapshot.stream_named(stream)
        more = len(found) > limit
        return found[:limit], found[limit - 1][1].cursor if more else last, more
