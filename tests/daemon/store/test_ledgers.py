import time
from functools import partial

import pytest

from mc3d.daemon.store import ledgers
from mc3d.monitor.audits import DAY, day_of

import panels

pytestmark = pytest.mark.both_stores


def test_a_ledger_that_follows_the_store_counts_as_a_fresh_read_does(start):
    api = start(audit={"rate": 0.2}, streams={"other": {}})
    store, noon = api.runtime.store, (day_of(time.time()) + 1.5) * DAY
    api.import_pairs(panels.pairs(100))
    followed = store.read(partial(ledgers.load, now=time.time()))
    api.runtime.clock = lambda: noon  # A change boosts audits for a day only.
    api.post("/v1/changes")
    for now in (noon, noon + 60, noon + DAY):
        api.runtime.clock = lambda now=now: now
        api.service.monitor.check("default")
        api.judge(panels.pairs(60) + panels.pairs(7, stream="other"))
        api.import_pairs(panels.pairs(3))
        followed = store.read(partial(ledgers.follow, known=followed))
        fresh, today = store.read(partial(ledgers.load, now=now)), day_of(now)
        assert set(followed.by_stream) == set(fresh.by_stream) == {"default", "other"}
        for stream, ledger in followed.by_stream.items():
            read = fresh.by_stream[stream]
            assert ledger.pairs == read.pairs
            assert (ledger.audits[today], ledger.extras[today]) == (read.audits[today], read.extras[today])
    counts = followed.by_stream["default"]
    assert sorted((+counts.pairs).values()) == [60, 120]
    assert counts.audits.total() > counts.extras.total() > 0
