"""What a pair's labels mean for its place in the queue and for its final outcome."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, select

from mc3d.crc import Verdict
from mc3d.daemon.records.labels import LabelRow, resolve, ruling_in, votes_in
from mc3d.daemon.store import outcomes, review_queue
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.outcomes import PENDING, OutcomeRow
from mc3d.daemon.store.review_queue import WAITING, NewTask, State
from mc3d.daemon.store.tables import decisions
from mc3d.daemon.store.tables import tasks as task_table


def settle(connection: Connection, histories: Mapping[int, Sequence[LabelRow]], now: float) -> None:
    """A pair that was only imported has neither."""
    own = (decisions.c.pair, decisions.c.stream, decisions.c.verdict, task_table.c.state, task_table.c.reviewers)
    query = select(*own).outerjoin_from(decisions, task_table, task_table.c.pair == decisions.c.pair)
    for chunk in in_chunks(list(histories)):
        before, changed, moved, disputes = outcomes.newest(connection, chunk), {}, {}, []
        for row in connection.execute(query.where(decisions.c.pair.in_(chunk))):
            history = histories[row.pair]
            state = "expired" if row.state == "expired" else _state(history, row.reviewers or 0)
            if row.state is None and state == "disputed":
                disputes.append(NewTask(row.pair, state, row.stream, True, False, True, now, 0))
            elif row.state and (state != row.state or state == "open"):
                moved[row.pair] = state
            if (final := _final(history, row.verdict, state)) != before.get(row.pair, PENDING):
                changed[row.pair] = final
        review_queue.add(connection, disputes)
        review_queue.hide_without_text(connection, [task.pair for task in disputes])
        review_queue.move(connection, moved, now)
        outcomes.add(connection, changed, now)


def _state(history: Sequence[LabelRow], reviewers: int) -> State:
    votes = votes_in(history)
    if ruling_in(history):
        return "done"
    if len(votes) < reviewers:
        return "open"
    return "disputed" if len({vote.label for vote in votes}) > 1 else "done"


def _final(history: Sequence[LabelRow], verdict: Verdict, state: State) -> OutcomeRow:
    if state == "disputed":
        return PENDING
    ruling = ruling_in(history)
    both_bad = ruling.both_bad if ruling else any(vote.both_bad for vote in votes_in(history))
    if history and state not in WAITING:
        counting, disputed = resolve(history)
        if not disputed:
            return OutcomeRow("person", counting.label, both_bad)
    final = outcomes.without_people(verdict, queued=state in WAITING)
    return final if final == PENDING else final._replace(both_bad=both_bad)
