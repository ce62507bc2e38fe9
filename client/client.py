"""Talking to a running daemon."""

import json
import ssl
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from http import HTTPStatus
from typing import Any, Literal, Protocol, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel

from mc3d.crc import Label
from mc3d.daemon.records.calibrations import Calibration, Preview
from mc3d.daemon.records.decisions import Decision
from mc3d.daemon.records.errors import ErrorBody, Fault, Problem
from mc3d.daemon.records.events import Event
from mc3d.daemon.records.evidence import Report, Verification
from mc3d.daemon.records.imports import ImportReceipt, ImportResult, ImportSummary, Withdrawal
from mc3d.daemon.records.labels import LabelReceipt, NewLabel, PendingAudit
from mc3d.daemon.records.leaderboard import Leaderboard
from mc3d.daemon.records.operations import DatedOrder, Erasure, ErasureOrder, Explanation, Reloaded, Signed, StreamOrder
from mc3d.daemon.records.outcomes import OutcomePage, OutcomePageWithText
from mc3d.daemon.records.review import ExportOrder, PendingPairs, ReviewStatus
from mc3d.daemon.records.status import Limits, Status

Answer = TypeVar("Answer", bound=BaseModel)

Advance = Callable[[int], None]
"""Told how many more items are done; first with 0, as the work begins."""

FIRST_BATCH = 8
BATCH_SECONDS = 2.0
"""Batches grow until they take about this long, which keeps a progress bar moving."""

ENVELOPE_BYTES = 32


class PairRow(Protocol):
    """A pair to send, which knows where it came from, so that a refusal can name its row."""

    @property
    def label(self) -> Label | None: ...

    def as_json(self) -> dict[str, Any]: ...

    def problem(self, message: object) -> Problem: ...


class Refused(Problem):
    def __init__(self, body: ErrorBody) -> None:
        super().__init__(body.detail)
        self.fault = body.errors[0] if body.errors else Fault(message=body.detail)


class Client:
    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = url if "://" in url else f"http://{url}"
        # No proxy from the environment: it would see users' text.
        self._http = httpx.Client(
            timeout=httpx.Timeout(None, connect=5),
            trust_env=False,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            verify=ssl.create_default_context(),
        )

    def close(self) -> None:
        self._http.close()

    def status(self) -> Status:
        status = Status.model_validate(self._call("GET", "/v1/status"))
        self._limits = status.limits  # Spares a second request for them.
        return status

    def recalibrate(self, order: DatedOrder) -> Calibration:
        return self._order("/v1/calibrations", order, Calibration)

    def preview(self, order: DatedOrder) -> Preview:
        return self._order("/v1/calibrations/preview", order, Preview)

    def roll_back(self, calibration: int, signed: Signed) -> Calibration:
        return self._order(f"/v1/calibrations/{calibration}/rollback", signed, Calibration)

    def steer(self, action: Literal["changes", "pause", "resume"], order: StreamOrder) -> Status:
        return self._order(f"/v1/{action}", order, Status)

    def withdraw(self, import_id: int, signed: Signed) -> Withdrawal:
        return self._order(f"/v1/imports/{import_id}/withdraw", signed, Withdrawal)

    def erase(self, order: ErasureOrder) -> Erasure:
        return self._order("/v1/erasures", order, Erasure)

    def reload(self, signed: Signed) -> Reloaded:
        return self._order("/-/reload", signed, Reloaded)

    def history(self, stream: str | None = None, limit: int = 1000) -> list[Calibration]:
        return self._list("calibrations", Calibration, stream=stream, limit=limit)

    def events(self, stream: str | None, limit: int) -> list[Event]:
        return self._list("events", Event, stream=stream, limit=limit)

    def audits(self, stream: str | None, limit: int) -> list[PendingAudit]:
        return self._list("audits", PendingAudit, stream=stream, limit=limit)

    def imports(self) -> list[ImportSummary]:
        return self._list("imports", ImportSummary)

    def explain(self, pair_id: str) -> Explanation:
        escaped = quote(pair_id, safe="").replace(".", "%2E")  # An id of dots would be read as a step in the path.
        return Explanation.model_validate(self._call("GET", f"/v1/explanations/{escaped}"))

    def verify(self, calibration: int) -> Verification:
        return Verification.model_validate(self._call("GET", f"/v1/calibrations/{calibration}/verification"))

    def report(self, start: datetime | None, end: datetime | None, stream: str | None) -> Report:
        query = {"from": start and start.isoformat(), "to": end and end.isoformat(), "stream": stream}
        return Report.model_validate(self._call("GET", "/v1/report", params=_given(query)))

    def judge(self, rows: Sequence[PairRow], advance: Advance) -> list[Decision]:
        pairs = [row.as_json() for row in rows]
        self._check(rows, pairs)
        answers = self._post_pairs("/v1/pairs/batch", rows, pairs, advance)
        return [Decision(**decision) for answer in answers for decision in answer["decisions"]]

    def import_pairs(
        self, rows: Sequence[PairRow], advance: Advance, signed: Signed, *, random: bool
    ) -> tuple[ImportReceipt, ImportResult]:
        pairs = [row.as_json() | {"label": row.label} for row in rows]
        self._check(rows, pairs)
        path = f"/v1/imports/{self._call('POST', '/v1/imports', json={'random': random})['id']}"
        answers = self._post_pairs(f"{path}/pairs", rows, pairs, advance)
        receipt = ImportReceipt(
            **{count: sum(answer[count] for answer in answers) for count in ImportReceipt.model_fields}
        )
        return receipt, self._order(f"{path}/finish", signed, ImportResult)

    def label(self, labels: Sequence[NewLabel]) -> LabelReceipt:
        items = [label.model_dump(exclude_defaults=True) for label in labels]
        answers = self._post_batches("/v1/labels", "labels", items, lambda _: None, self._limits.batch_pairs)
        receipts = [LabelReceipt(**answer) for answer in answers]
        return LabelReceipt(
            stored=sum(receipt.stored for receipt in receipts),
            unchanged=sum(receipt.unchanged for receipt in receipts),
            unknown=[pair_id for receipt in receipts for pair_id in receipt.unknown],
            replaced=[pair_id for receipt in receipts for pair_id in receipt.replaced],
            disputed=[pair_id for receipt in receipts for pair_id in receipt.disputed],
            notes_dropped=sum(receipt.notes_dropped for receipt in receipts),
        )

    def pending(self, order: ExportOrder) -> PendingPairs:
        return self._order("/v1/review/exports", order, PendingPairs)

    def review(self) -> ReviewStatus:
        return ReviewStatus.model_validate(self._call("GET", "/v1/review"))

    def outcomes(self, after: int, stream: str | None, *, with_text: bool) -> OutcomePage:
        """One page."""
        path, kind = ("/v1/outcomes/with-text", OutcomePageWithText) if with_text else ("/v1/outcomes", OutcomePage)
        return kind.model_validate(self._call("GET", path, params=_given({"after": after, "stream": stream})))

    def leaderboard(self, stream: str | None, since: datetime | None, last: int) -> Leaderboard:
        query = {"stream": stream, "since": since and since.isoformat(), "last": last}
        return Leaderboard.model_validate(self._call("GET", "/v1/leaderboard", params=_given(query)))

    def _order(self, path: str, order: BaseModel, answer: type[Answer]) -> Answer:
        return answer.model_validate(self._call("POST", path, json=order.model_dump(mode="json")))

    def _list(self, name: str, item: type[Answer], **query: object) -> list[Answer]:
        return [item.model_validate(found) for found in self._call("GET", f"/v1/{name}", params=_given(query))[name]]

    @cached_property
    def _limits(self) -> Limits:
        return self.status().limits

    def _check(self, rows: Sequence[PairRow], pairs: list[dict[str, Any]]) -> None:
        """A bad row near the end must be found before the first is stored."""
        self._post_pairs("/v1/pairs/check", rows, pairs, lambda _: None, self._limits.batch_pairs)

    def _post_pairs(
        self,
        path: str,
        rows: Sequence[PairRow],
        pairs: list[dict[str, Any]],
        advance: Advance,
        size: int = FIRST_BATCH,
    ) -> list[Any]:
        try:
            return list(self._post_batches(path, "pairs", pairs, advance, size))
        except Refused as refusal:
            if refusal.fault.row is None:
                raise
            raise rows[refusal.fault.row].problem(refusal.fault) from None

    def _post_batches(
        self, path: str, field: str, items: Sequence[object], advance: Advance, size: int
    ) -> Iterator[Any]:
        """The answer to each batch. A refusal's row is counted from the first of all the items."""
        start = 0
        advance(0)
        while start < len(items):
            batch = self._within_limits(items[start : start + min(size, self._limits.batch_pairs)])
            began = time.monotonic()
            try:
                body = b'{"%s":[%s]}' % (field.encode(), b",".join(batch))
                yield self._call("POST", path, content=body, headers={"Content-Type": "application/json"})
            except Refused as refusal:
                if refusal.fault.row is not None or len(batch) == 1:
                    refusal.fault.row = start + (refusal.fault.row or 0)
                raise
            advance(len(batch))
            start += len(batch)
            size = 2 * len(batch) if time.monotonic() - began < BATCH_SECONDS else len(batch)

    def _within_limits(self, items: Sequence[object]) -> list[bytes]:
        """As many of the items as fit one body, and at least one."""
        batch: list[bytes] = []
        room = self._limits.body_bytes - ENVELOPE_BYTES
        for item in items:
            encoded = json.dumps(item, ensure_ascii=False).encode()
            room -= len(encoded) + 1
            if room < 0 and batch:
                break
            batch.append(encoded)
        return batch

    def _call(self, method: str, path: str, **options: Any) -> Any:
        try:
            while True:
                answer = self._http.request(method, self.url.rstrip("/") + path, **options)
                if answer.status_code != HTTPStatus.TOO_MANY_REQUESTS:
                    break
                time.sleep(float(answer.headers.get("Retry-After", 1)))
            if answer.is_success:
                return answer.json() if answer.content else None
            if answer.status_code == HTTPStatus.UNAUTHORIZED:
                known = "does not know that token" if "authorization" in self._http.headers else "needs a token"
                raise Problem(f"The daemon at {self.url} {known}. Set MC3D_TOKEN, or MC3D_TOKEN_FILE.")
            raise Refused(ErrorBody.model_validate_json(answer.content))
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if "WRONG_VERSION_NUMBER" in str(error):
                raise Problem(f"The daemon at {self.url} has no `tls`, so its URL starts with http.") from None
            if "SSL" in str(error):
                raise Problem(
                    f"No secure connection to {self.url}: {error}. The URL must name a host in the daemon's "
                    "certificate, and SSL_CERT_FILE can name the authority that signed it. Check that file's path."
                ) from None
            raise Problem(f"No daemon answers at {self.url}. Start one with `mc3d serve`, or pass --url.") from None
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise Problem(f"{self.url} is not a URL such as http://127.0.0.1:8750.") from None
        except httpx.TransportError:
            hint = " If the daemon has `tls`, its URL starts with https." * self.url.startswith("http:")
            raise Problem(
                f"The connection to {self.url} broke. Run the command again: nothing is stored twice.{hint}"
            ) from None
        except ValueError:
            raise Problem(f"{self.url} answered {answer.status_code}, and not as mc3d does. See its log.") from None


def _given(query: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in query.items() if value}
