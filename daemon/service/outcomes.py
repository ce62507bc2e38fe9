"""Reading pairs' final outcomes a page at a time, and estimating how many of them are wrong."""

from functools import partial
from typing import NamedTuple

from mc3d.daemon.records.errors import Conflict, Fault
from mc3d.daemon.records.labels import LabelRow, Side
from mc3d.daemon.records.outcomes import (
    FinalOutcome,
    OutcomeErrors,
    OutcomePage,
    OutcomePageWithText,
    OutcomeWithText,
    PanelErrors,
    ReviewerNote,
)
from mc3d.daemon.records.pairs import BESIDE_CONTEXT
from mc3d.daemon.records.text_room import TextRoom
from mc3d.daemon.service.period_risk import labelling_of
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import labels, outcome_log, texts
from mc3d.daemon.store.database import Transaction
from mc3d.monitor.period import weigh
from mc3d.monitor.wrong_verdicts import estimate_wrong

TEXT_FIELDS = {"model_a", "model_b", "context", "response_a", "response_b", *BESIDE_CONTEXT}


class _Page(NamedTuple):
    rows: list[tuple[int, FinalOutcome]]
    """The store's number for each pair, and its outcome."""
    cursor: int
    more: bool

    def cut_to(self, count: int) -> "_Page":
        """Return the page with at most `count` rows."""
        if len(self.rows) <= count:
            return self
        _, last_shown = self.rows[count - 1]
        return _Page(self.rows[:count], last_shown.cursor, more=True)


class Outcomes:
    """The log of final outcomes, as a pipeline follows it."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def page(self, after: int, stream: str | None, limit: int) -> OutcomePage:
        """Return the outcomes after a cursor, oldest first."""
        page = self._runtime.store.read(partial(self._read_page, after, stream, limit))
        return OutcomePage(outcomes=[outcome for _, outcome in page.rows], cursor=page.cursor, more=page.more)

    def page_with_text(self, after: int, stream: str | None, limit: int, room: TextRoom) -> OutcomePageWithText:
        """Return the same as `page`, with each pair's text, models and notes. It ends where the room is full."""

        def read(transaction: Transaction) -> OutcomePageWithText:
            page = self._read_page(after, stream, limit, transaction)
            cipher = self._runtime.store.cipher
            count, pairs = texts.leading_contents(transaction, cipher, [seq for seq, _ in page.rows], room)
            page, seqs = page.cut_to(count), list(pairs)
            fields = {seq: {name: getattr(pair, name) for name in TEXT_FIELDS} for seq, pair in pairs.items()}
            notes = {seq: by_label for seq, by_label in texts.notes(transaction, cipher, seqs).items() if by_label}
            for seq, history in labels.histories(transaction, list(notes)).items():
                fields[seq]["notes"] = [_note_of(row, notes[seq][row.id]) for row in history if row.id in notes[seq]]
            for seq, _ in page.rows:  # Without `notes`, pydantic would inspect its default's factory for each row.
                fields.setdefault(seq, {}).setdefault("notes", [])
            with_text = [OutcomeWithText.model_construct(**dict(outcome), **fields[seq]) for seq, outcome in page.rows]
            return OutcomePageWithText(outcomes=with_text, cursor=page.cursor, more=page.more)

        return self._runtime.store.read(read)

    def errors(self, after: int, until: int | None, stream: str | None) -> OutcomeErrors:
        """Estimate from the audits how many of the panel's outcomes between two cursors are wrong."""

        def read(transaction: Transaction) -> OutcomeErrors:
            span = outcome_log.Span(after, outcome_log.last_id(transaction) if until is None else until)
            streams = outcome_log.streams_in(transaction, span)
            if stream and stream not in streams:
                self._runtime.snapshot.stream_named(stream)  # Refuses a misspelt stream.
            now = self._runtime.clock()
            wanted = [name for name in streams if stream in (name, None)]
            return OutcomeErrors(streams={name: _panel_errors(transaction, name, span, now) for name in wanted})

        return self._runtime.store.read(read)

    def _read_page(self, after: int, stream: str | None, limit: int, transaction: Transaction) -> _Page:
        last_id = outcome_log.last_id(transaction)
        if after > last_id:
            message = "is past this store's last outcome. If the store was restored, start again from 0."
            raise Conflict(Fault(field="after", message=message))
        rows = outcome_log.after(transaction, after, stream, limit + 1)
        if stream and not rows:
            self._runtime.snapshot.stream_named(stream)  # Refuses a misspelt stream.
        return _Page(rows, last_id, more=False).cut_to(limit)


def _note_of(label: LabelRow, note: str) -> ReviewerNote:
    reply_2: Side | None = label.reply_1 and ("B" if label.reply_1 == "A" else "A")
    return ReviewerNote(reviewer=label.reviewer, note=note, label=label.label, reply_1=label.reply_1, reply_2=reply_2)


def _panel_errors(transaction: Transaction, stream: str, span: outcome_log.Span, now: float) -> PanelErrors:
    accepted, audits = outcome_log.accepted_with_promise(transaction, stream, span)
    wrong = estimate_wrong(accepted, weigh(audits, labelling_of(transaction, stream, now)))
    return PanelErrors(outcomes=int(accepted.in_set.sum()), **wrong._asdict())
