"""The daemon's HTTP API, as one method for each request. The commands and the public `Client` both use it."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from http import HTTPStatus
from typing import Any, Literal, Self, TypeVar
from urllib.parse import quote

from pydantic import BaseModel
from pydantic_core import to_json

from mc3d.client.batches import Advance, post_batches
from mc3d.client.errors import Refused
from mc3d.client.transport import Transport
from mc3d.daemon.records.calibrations import Calibration, Preview
from mc3d.daemon.records.comparisons import PairStanding
from mc3d.daemon.records.decisions import Decision
from mc3d.daemon.records.events import Event
from mc3d.daemon.records.evidence import Report, Verification
from mc3d.daemon.records.imports import ImportReceipt, ImportReport, ImportResult, ImportSummary, Withdrawal
from mc3d.daemon.records.labels import LabelReceipt, NewLabel, PendingAudit
from mc3d.daemon.records.leaderboard import Leaderboard
from mc3d.daemon.records.operations import DatedOrder, Erasure, ErasureOrder, Explanation, Reloaded, Signed, StreamOrder
from mc3d.daemon.records.outcomes import OutcomeErrors, OutcomePage, OutcomePageWithText
from mc3d.daemon.records.review import ExportOrder, PendingPairs, ReviewStatus
from mc3d.daemon.records.status import Limits, Status
from mc3d.files.pairs import FilePair, require_current_scores
from mc3d.files.scored_text import is_supplied, stale_experts

Record = TypeVar("Record", bound=BaseModel)

RECENT = 1000
"""How many events or calibrations are searched for those of an import whose answer was lost."""


class Api:
    """The requests that a daemon takes. A failed one raises a `Problem` that says what to do next.

    To add one, call `_get` or `_post`. Pass `repeatable=True` only if carrying it out twice does no harm.
    """

    def __init__(self, transport: Transport) -> None:
        self.url = transport.url
        self._transport = transport

    def branch(self) -> Self:
        """Return the same API on connections of its own, which can be closed apart."""
        return type(self)(self._transport.branch())

    def close(self) -> None:
        """Close the connections."""
        self._transport.close()

    def status(self) -> Status:
        """Return the status of the daemon and of each stream."""
        status = self._get("/v1/status", Status)
        self._limits = status.limits  # Spares a second request for them.
        return status

    def recalibrate(self, order: DatedOrder) -> Calibration:
        """Calibrate a stream now, and return the new calibration."""
        return self._post("/v1/calibrations", order, Calibration)

    def preview(self, order: DatedOrder) -> Preview:
        """Return what `recalibrate` would give, without changing anything."""
        return self._post("/v1/calibrations/preview", order, Preview, repeatable=True)

    def roll_back(self, calibration: int, signed: Signed) -> Calibration:
        """Put an earlier calibration back in force, and return the calibration that records this."""
        return self._post(f"/v1/calibrations/{calibration}/rollback", signed, Calibration)

    def steer(self, action: Literal["changes", "pause", "resume"], order: StreamOrder) -> Status:
        """Mark a change of traffic in a stream, pause it or resume it. Return the status afterwards."""
        return self._post(f"/v1/{action}", order, Status)

    def withdraw(self, import_id: int, signed: Signed) -> Withdrawal:
        """Withdraw an import, so that its labels stop counting."""
        return self._post(f"/v1/imports/{import_id}/withdraw", signed, Withdrawal)

    def erase(self, order: ErasureOrder) -> Erasure:
        """Permanently erase the text and metadata of pairs or conversations."""
        return self._post("/v1/erasures", order, Erasure)

    def reload(self, signed: Signed) -> Reloaded:
        """Make the daemon read its settings file again."""
        return self._post("/-/reload", signed, Reloaded)

    def history(self, stream: str | None = None, limit: int = 1000) -> list[Calibration]:
        """Return calibrations, newest first."""
        return self._get_list("calibrations", Calibration, stream=stream, limit=limit)

    def events(self, stream: str | None, limit: int) -> list[Event]:
        """Return events, newest first."""
        return self._get_list("events", Event, stream=stream, limit=limit)

    def audits(self, stream: str | None, limit: int) -> list[PendingAudit]:
        """Return the audits that wait for a label, oldest first."""
        return self._get_list("audits", PendingAudit, stream=stream, limit=limit)

    def imports(self) -> list[ImportSummary]:
        """Return imports, newest first."""
        return self._get_list("imports", ImportSummary)

    def explain(self, pair_id: str) -> Explanation:
        """Return the scores and thresholds behind a pair's decision."""
        escaped = quote(pair_id, safe="").replace(".", "%2E")  # An id of dots would be read as a step in the path.
        return self._get(f"/v1/explanations/{escaped}", Explanation)

    def verify(self, calibration: int) -> Verification:
        """Recompute a calibration from its labels, and return the comparison."""
        return self._get(f"/v1/calibrations/{calibration}/verification", Verification)

    def report(self, start: datetime | None, end: datetime | None, stream: str | None) -> Report:
        """Return the evidence for a period."""
        query = {"from": start and start.isoformat(), "to": end and end.isoformat(), "stream": stream}
        return self._get("/v1/report", Report, **query)

    def judge(self, rows: Sequence[FilePair], advance: Advance) -> list[Decision]:
        """Return a decision for each row. The daemon checks every row before it stores any."""
        pairs = [row.as_json() for row in rows]
        self._check(rows, pairs)
        responses = self._post_pairs("/v1/pairs/batch", rows, pairs, advance)
        return [Decision(**decision) for response in responses for decision in response["decisions"]]

    def import_pairs(self, rows: Sequence[FilePair], advance: Advance, signed: Signed, *, random: bool) -> ImportReport:
        """Import labelled rows, and return what became of them.

        The daemon checks every row before it stores any. It calibrates on them only if they are a `random` sample.
        """
        pairs = [row.as_json() | {"label": row.label} for row in rows]
        self._check(rows, pairs)
        # A repeat leaves an empty import behind, which is never finished and so never counts.
        import_id = self._transport.post("/v1/imports", to_json({"random": random}), repeatable=True)["id"]
        responses = self._post_pairs(f"/v1/imports/{import_id}/pairs", rows, pairs, advance)
        counts = {count: sum(response[count] for response in responses) for count in ImportReceipt.model_fields}
        return ImportReport.model_validate(counts | dict(self._finish_import(import_id, signed)))

    def label(self, labels: Sequence[NewLabel]) -> LabelReceipt:
        """Send labels, and return one receipt for all the batches."""
        items = [label.model_dump(mode="json", exclude_defaults=True) for label in labels]
        responses = post_batches(self._transport, self._limits, "/v1/labels", "labels", items, None)
        receipts = [LabelReceipt(**response) for response in responses]
        return LabelReceipt(
            stored=sum(receipt.stored for receipt in receipts),
            unchanged=sum(receipt.unchanged for receipt in receipts),
            unknown=[pair_id for receipt in receipts for pair_id in receipt.unknown],
            replaced=[pair_id for receipt in receipts for pair_id in receipt.replaced],
            outdated=[pair_id for receipt in receipts for pair_id in receipt.outdated],
            disputed=[pair_id for receipt in receipts for pair_id in receipt.disputed],
            notes_dropped=sum(receipt.notes_dropped for receipt in receipts),
        )

    def export(self, order: ExportOrder) -> PendingPairs:
        """Return pairs that wait for a label, to be labelled outside the review desk."""
        return self._post("/v1/review/exports", order, PendingPairs)

    def review(self) -> ReviewStatus:
        """Return each stream's review backlog, and how well its reviewers agree."""
        return self._get("/v1/review", ReviewStatus)

    def dimensions(self) -> set[str]:
        """Return the names of the extra questions that any stream's reviewers are asked."""
        return {name for review in self.review().streams.values() for name in review.dimensions}

    def outcome_pages(self, after: int, stream: str | None, *, with_text: bool) -> Iterator[OutcomePage]:
        """Yield the pages of final outcomes that follow the cursor `after`. There is at least one."""
        path = "/v1/outcomes/with-text" if with_text else "/v1/outcomes"
        more = True
        while more:
            page = self._get(path, OutcomePageWithText if with_text else OutcomePage, after=after, stream=stream)
            yield page
            after, more = page.cursor, page.more

    def outcome_errors(self, after: int, until: int, stream: str | None) -> OutcomeErrors:
        """Return the estimated errors among the panel's outcomes with text, from the cursor `after` to `until`."""
        return self._get("/v1/outcomes/with-text/errors", OutcomeErrors, after=after, until=until, stream=stream)

    def leaderboard(self, stream: str | None, since: datetime | None, last: int) -> Leaderboard:
        """Return the win rates of the models that wrote the replies, over the `last` pairs."""
        return self._get("/v1/leaderboard", Leaderboard, stream=stream, since=since and since.isoformat(), last=last)

    def queue_compared(self, rows: Sequence[FilePair]) -> None:
        """Have reviewers dealt these decided pairs in this order."""
        in_turn = [{"pair": row.as_json(), "turn": turn} for turn, row in enumerate(rows)]
        self._post_pairs("/v1/comparisons/turns", rows, in_turn, None)

    def release_compared(self, rows: Sequence[FilePair]) -> None:
        """Take these pairs out of their comparison."""
        self._post_pairs("/v1/comparisons/releases", rows, [{"id": row.id} for row in rows], None)

    def standings(self, rows: Sequence[FilePair]) -> list[PairStanding]:
        """Return each pair's final label from people, or why it has none."""
        responses = self._post_pairs("/v1/comparisons/standings", rows, [{"id": row.id} for row in rows], None)
        return [PairStanding(**standing) for response in responses for standing in response["pairs"]]

    def _get(self, path: str, response_type: type[Record], /, **query: object) -> Record:
        return response_type.model_validate(self._transport.get(path, query))

    def _get_list(self, name: str, item_type: type[Record], **query: object) -> list[Record]:
        return [item_type.model_validate(item) for item in self._transport.get(f"/v1/{name}", query)[name]]

    def _post(self, path: str, order: BaseModel, response_type: type[Record], *, repeatable: bool = False) -> Record:
        return response_type.model_validate(self._transport.post(path, to_json(order), repeatable=repeatable))

    @cached_property
    def _limits(self) -> Limits:
        return self.status().limits

    def _check(self, rows: Sequence[FilePair], pairs: list[dict[str, Any]]) -> None:
        """Check every pair, so that a bad row near the end is found before the first is stored."""
        if any(stale_experts(row.pair) for row in rows):
            require_current_scores(rows, _supplied_experts(self.status()))
        self._post_pairs("/v1/pairs/check", rows, pairs, None)

    def _post_pairs(
        self, path: str, rows: Sequence[FilePair], pairs: list[dict[str, Any]], advance: Advance | None
    ) -> list[Any]:
        """Post pairs in batches, and return the responses. A refusal of one pair names its row."""
        try:
            return list(post_batches(self._transport, self._limits, path, "pairs", pairs, advance))
        except Refused as refusal:
            if refusal.fault.row is None:
                raise
            raise rows[refusal.fault.row].problem(refusal.fault) from None

    def _finish_import(self, import_id: int, signed: Signed) -> ImportResult:
        """Finish an import. The daemon refuses a repeat, so a result whose answer was lost is read from its logs."""
        try:
            return self._post(f"/v1/imports/{import_id}/finish", signed, ImportResult, repeatable=True)
        except Refused as refusal:
            events = self.events(None, RECENT) if refusal.status == HTTPStatus.CONFLICT else []
            finish = next((each for each in events if each.kind == "import" and each.detail["id"] == import_id), None)
            if finish is None:
                raise
        sampled: dict[str, int] = finish.detail["sampled"]
        first_by_stream = {
            calibration.stream: calibration
            for calibration in self.history(limit=RECENT)
            if calibration.trigger == "import" and calibration.stream in sampled and calibration.created_at >= finish.at
        }
        return ImportResult(id=import_id, sampled=sum(sampled.values()), calibrations=list(first_by_stream.values()))


def _supplied_experts(status: Status) -> list[str]:
    """Return the daemon's experts that are known to take their scores from the rows that are sent."""
    return [name for name in status.experts if not status.runs_models or is_supplied(name, status.experts[name])]
