import random

import pytest

import panels

pytestmark = pytest.mark.both_stores


def test_what_the_cache_has_followed_is_what_a_fresh_read_gives(start):
    api, draw, sent = start(audit={"rate": 0.7}, calibration={"window": 20}), random.Random(0), []
    for seed in range(30):
        sent += (pairs := panels.pairs(20, seed))
        api.judge(pairs)
        relabelled = [pair | {"label": draw.choice("AB")} for pair in draw.sample(sent, 10)]
        api.label(pairs[5:] + relabelled, reviewer=draw.choice("xyz"))
        api.check()
    followed = api.status()
    api.service.monitor._reader._caches.clear()
    api.service.monitor.refresh("default")
    assert api.status() == followed
