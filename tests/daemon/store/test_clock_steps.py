"""Which steps back undo a leap, and how long expiry waits after one."""

from functools import partial

import pytest

from mc3d.daemon.store import clock_steps, events, tables
from mc3d.daemon.store.database import Store

import panels

pytestmark = pytest.mark.both_stores

HOUR, DAY = 3600, 86_400


@pytest.mark.parametrize(
    ("days_with_events", "landing", "undoes"),
    [
        ([1000, 1400, 1401], 1001, True),
        ([1000], 1001, True),
        ([1400, 1401], 1001, False),  # Nothing shows that the clock was ever right.
        (range(1000, 1402, 3), 1001, False),  # A quiet weekend is no leap.
        ([900, 1002, 1401], 1001, False),  # Nor is a stop that was long ago.
        ([1000, 1390, 1401], 1001, False),  # Eleven days of work do not fit in one.
    ],
)
def test_only_a_step_that_lands_in_the_gap_of_a_leap_undoes_it(store_url, days_with_events, landing, undoes):
    store = Store(store_url)
    try:
        for day in days_with_events:
            store.write(partial(events.record, now=day * DAY, kind="pause", detail={})).result()
        seconds = (1401 - landing) * DAY
        correction = store.read(partial(clock_steps.correction_for, now=1401 * DAY, seconds=seconds))
    finally:
        store.close()
    assert correction == ((seconds, 1000 * DAY) if undoes else None)


def test_what_a_leap_made_old_expires_once_the_leap_has_stood_for_three_days(start):
    api = start()
    api.judge(panels.pairs(3))
    leap = partial(events.record, now=api.runtime.clock() + 400 * DAY, kind="clock", detail={"moved": 400 * DAY})
    api.runtime.store.write(leap).result()
    left = []
    for days in (402.9, 403.1):
        api.check(later=days * DAY)
        api.service.review_queue.expire_overdue()
        api.service.retention.sweep()
        left.append((api.status()["backlog"]["audits"], api.count("texts")))
    assert left == [(3, 3), (0, 0)]


def test_a_leap_does_not_keep_later_text_for_longer(start):
    store, now = start().runtime.store, 1000 * DAY
    store.write(partial(events.record, now=now - 2 * HOUR, kind="clock", detail={"moved": 10 * DAY})).result()
    assert store.read(partial(clock_steps.expiry_time, now=now, age=HOUR)) == now - HOUR


def test_every_column_of_numbers_is_known_to_be_a_time_or_not():
    numbers = {
        column.name
        for table in tables.metadata.tables.values()
        for column in table.columns
        if isinstance(column.type, tables.Double) and column.type is not tables.Time
    }
    assert numbers == {"alpha", "audit_probability", "base_rate", "draw", "given_up", "logit", "margin", "value"}
