"""The public client. Its methods take and return what a Python caller has, and leave the requests to `Api`."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack, overload

from pydantic import ValidationError

from mc3d.client.api import Api
from mc3d.client.comparing import Gate
from mc3d.client.comparison import Comparison
from mc3d.client.discovery import find_token, find_url
from mc3d.client.judging import judge_rows
from mc3d.client.labelling import send_labels
from mc3d.client.lineup import Lineup
from mc3d.client.progress import progress_bar
from mc3d.client.tables import Reading, Rows, source_of_table, table_of
from mc3d.client.transport import RETRY_SECONDS, Transport
from mc3d.config.owner import user_at_host
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.errors import Problem, first_fault
from mc3d.daemon.records.imports import ImportReport
from mc3d.daemon.records.labels import LabelReceipt
from mc3d.daemon.records.operations import DatedOrder, Signed
from mc3d.daemon.records.outcomes import FinalOutcome, OutcomeWithText
from mc3d.daemon.records.status import Status
from mc3d.files.pairs import read_pairs, require_labels
from mc3d.files.python_wording import in_python_terms
from mc3d.files.runs import join_runs

if TYPE_CHECKING:
    import pandas as pd


class Client:
    """A client for a running daemon. Threads may share one.

    Without `url` and `token`, it finds them as the `mc3d` command does. It retries a request for `retry_for` seconds
    while the daemon is busy or restarting. By default it shows `progress` in a terminal or a notebook.

    Rows are a pandas DataFrame, a dict or an iterable of dicts, with the columns of a file. `Reading` lists the
    keyword arguments for reading them. A failure raises a `Problem` that says what to do next.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        retry_for: float = RETRY_SECONDS,
        progress: bool | None = None,
    ) -> None:
        with _errors_for_python():
            self._api = Api(Transport(url or find_url(), token.strip() if token else find_token(), retry_for))
        self._progress = progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    @property
    def url(self) -> str:
        """The daemon's URL."""
        return self._api.url

    def close(self) -> None:
        """Close the connections."""
        self._api.close()

    @overload
    def judge(
        self, rows: "pd.DataFrame", *, stream: str | None = None, **reading: Unpack[Reading]
    ) -> "pd.DataFrame": ...
    @overload
    def judge(
        self, rows: Mapping[str, Any], *, stream: str | None = None, **reading: Unpack[Reading]
    ) -> dict[str, Any]: ...
    @overload
    def judge(
        self, rows: Iterable[Mapping[str, Any]], *, stream: str | None = None, **reading: Unpack[Reading]
    ) -> list[dict[str, Any]]: ...
    def judge(self, rows: Rows, *, stream: str | None = None, **reading: Unpack[Reading]) -> Any:
        """Decide each pair, and return a copy of the rows with `verdict` and the decision's other columns added.

        Every row is checked before any is stored, and a pair that was judged before gets the same decision.
        `stream` is for the rows that name none. Labels are not sent.
        """
        with _errors_for_python():
            return judge_rows(self._api, rows, stream, reading, self._progress)

    @overload
    async def judge_async(
        self, rows: "pd.DataFrame", *, stream: str | None = None, **reading: Unpack[Reading]
    ) -> "pd.DataFrame": ...
    @overload
    async def judge_async(
        self, rows: Mapping[str, Any], *, stream: str | None = None, **reading: Unpack[Reading]
    ) -> dict[str, Any]: ...
    @overload
    async def judge_async(
        self, rows: Iterable[Mapping[str, Any]], *, stream: str | None = None, **reading: Unpack[Reading]
    ) -> list[dict[str, Any]]: ...
    async def judge_async(self, rows: Rows, *, stream: str | None = None, **reading: Unpack[Reading]) -> Any:
        """Do what `judge` does, on a worker thread. Cancelling it ends the request in progress, and sends no more."""
        from anyio import to_thread

        # Closing the branch is what stops the thread, and leaves other calls alone.
        with _errors_for_python(), closing(self._api.branch()) as api:
            work = partial(judge_rows, api, rows, stream, reading, self._progress)
            return await to_thread.run_sync(work, abandon_on_cancel=True)

    def label(
        self, rows: Rows, *, reviewer: str | None = None, stream: str | None = None, **reading: Unpack[Reading]
    ) -> LabelReceipt:
        """Send people's labels for pairs that have been judged. A row with no `label` is skipped.

        `reviewer` is for the rows that name none. Rows with no id need the `stream` that they were judged with.
        """
        with _errors_for_python():
            return send_labels(self._api, rows, stream, reviewer, reading)

    def import_pairs(
        self,
        rows: Rows,
        *,
        random: bool = True,
        stream: str | None = None,
        reason: str | None = None,
        by: str | None = None,
        **reading: Unpack[Reading],
    ) -> ImportReport:
        """Import labelled pairs, and calibrate on them. They must be a random sample of the traffic.

        With `random=False` they are stored, but never calibrated on. `reason` and `by` go to the event log.
        """
        with _errors_for_python():
            signed = Signed(by=by or user_at_host(), reason=reason)
            pairs = read_pairs(source_of_table(table_of(rows), reading), stream)
            require_labels(pairs)
            with progress_bar("Importing", len(pairs), self._progress) as advance:
                return self._api.import_pairs(pairs, advance, signed, random=random)

    def compare(
        self,
        rows: Rows,
        candidate_rows: "Rows | None" = None,
        *,
        baseline: str | None = None,
        candidate: str | None = None,
        tolerance: float = 0,
        by: str | None = None,
        offline: bool = False,
        stop: bool = False,
        stream: str | None = None,
        **reading: Unpack[Reading],
    ) -> Comparison:
        """Test by people's labels whether the candidate beats the baseline, as `mc3d compare` does.

        Pass pairs that name their models, or the baseline's replies and the candidate's. Unless every pair has a label
        or `offline` is set, the daemon judges them and deals them to reviewers, until there is a decision or `stop`.
        """
        with _errors_for_python():
            source = source_of_table(table_of(rows), reading)
            # A frame's column of models may hold numbers.
            baseline, candidate = (None if name is None else str(name) for name in (baseline, candidate))
            if candidate_rows is not None:
                second = source_of_table(table_of(candidate_rows), reading)
                lineup = Lineup(*join_runs(source, second, baseline, candidate, stream))
            elif baseline and candidate:
                lineup = Lineup(read_pairs(source, stream), baseline, candidate)
            else:
                raise Problem("Name both `baseline` and `candidate`, or pass the replies of two runs.")
            gate = Gate(lineup, tolerance, by)
            if offline or not lineup.lacks_labels:
                return gate.answer(gate.from_rows())
            with progress_bar("Judging", len(lineup.whole), self._progress) as advance:
                return gate.answer(gate.from_daemon(self._api, advance, stop=stop))

    def status(self) -> Status:
        """Return the status of the daemon and of each stream."""
        with _errors_for_python():
            return self._api.status()

    def recalibrate(
        self,
        *,
        stream: str | None = None,
        since: datetime | None = None,
        reason: str | None = None,
        by: str | None = None,
    ) -> Calibration:
        """Calibrate a stream now, and return the new calibration. If the answer is lost, raise `Unconfirmed`.

        With `since`, the stream uses only labels of pairs since that time, from now on. A time with no zone is UTC.
        """
        with _errors_for_python():
            order = DatedOrder(stream=stream, since=since, reason=reason, by=by or user_at_host())
            self._api.status()  # Unlike the order, this can be repeated until a daemon that is starting is ready.
            return self._api.recalibrate(order)

    @overload
    def outcomes(
        self, *, after: int = 0, stream: str | None = None, text: Literal[True]
    ) -> Iterator[OutcomeWithText]: ...
    @overload
    def outcomes(self, *, after: int = 0, stream: str | None = None, text: bool = False) -> Iterator[FinalOutcome]: ...
    def outcomes(self, *, after: int = 0, stream: str | None = None, text: bool = False) -> Iterator[FinalOutcome]:
        """Yield the final outcomes so far, oldest first. A later one replaces an earlier one with its id.

        To go on from an outcome, pass its `cursor` as `after`. With `text`, each has its pair's text, models and notes.
        """
        with _errors_for_python():
            for page in self._api.outcome_pages(after, stream, with_text=text):
                yield from page.outcomes


@contextmanager
def _errors_for_python() -> Iterator[None]:
    """Have errors name keyword arguments instead of command-line options, and turn a bad argument into a `Problem`."""
    try:
        yield
    except Problem as problem:
        problem.args = (in_python_terms(str(problem)),)
        raise
    except ValidationError as error:
        raise Problem(str(first_fault(error))) from None
