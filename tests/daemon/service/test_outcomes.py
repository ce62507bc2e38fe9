"""Every pair ends, and a cursor misses no ending."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import harness
import panels
from reviewing import WORSE, Reviewer, feed, record_of, review_of, spoken, story_of, unsure

pytestmark = pytest.mark.both_stores

DAY = 86_400


def newest(api):
    return {outcome["id"]: (outcome["source"], outcome["verdict"]) for outcome in feed(api, limit=10_000)["outcomes"]}


@pytest.mark.parametrize(("share", "least", "most"), [("all", 1, 1), (0.3, 0.2, 0.4), ("none", 0, 0)])
def test_each_pair_ends_with_the_panel_a_person_or_unresolved(start, share, least, most):
    api = start(review={"deferred": share}, audit={"rate": 0.1})
    api.import_pairs(panels.pairs(200))
    decisions = api.judge(pairs := spoken(200, 1) + unsure(300))
    deferred = [decision for decision in decisions if decision["verdict"] == "defer" and not decision["audit"]]
    backlog, ended = review_of(api)["backlog"], newest(api)
    assert least <= backlog["deferred"] / len(deferred) <= most
    assert backlog["audits"] == sum(decision["audit"] for decision in decisions) > 0
    assert [source for source, _ in ended.values()].count("unresolved") == len(deferred) - backlog["deferred"]

    api.label(pairs[::7])
    api.check(later=15 * DAY)
    api.service.review_queue.expire_overdue()
    expected = {
        decision["id"]: ("unresolved", None) if decision["verdict"] == "defer" else ("panel", decision["verdict"])
        for decision in decisions
    }
    assert newest(api) == expected | {pair["id"]: ("person", pair["label"]) for pair in pairs[::7]}
    assert review_of(api)["backlog"]["oldest_at"] is None


def test_what_expires_half_reviewed_keeps_its_label_and_what_is_disputed_has_none(start):
    api = start(review={"reviewers": 2, "expire_after": "3d"}, audit={"rate": 0})
    api.import_pairs(panels.pairs(200))
    half, split, late = unsure(3)
    api.judge([half, split, late])
    api.label([half, split], reviewer="ann")
    api.check(later=2 * DAY)
    api.label([split | {"label": "tie"}], reviewer="bo")
    for day, ending in ((4, []), (6, [("unresolved", None)])):
        api.check(later=day * DAY)
        api.service.review_queue.expire_overdue()
        assert (story_of(api, half), story_of(api, split)) == ([("person", half["label"])], ending)
    api.label([late], reviewer="ann")
    assert story_of(api, late) == [("unresolved", None), ("person", late["label"])]


def test_a_person_overrules_the_panel_until_the_label_is_disputed_or_withdrawn(start):
    api = start(audit={"rate": 0}, text={"keep": "all"})
    api.import_pairs(panels.pairs(200))
    disputed, imported = spoken(2, scores=dict.fromkeys(panels.EXPERTS, 9.0), label="B")
    api.judge([disputed, imported])
    api.label([disputed], reviewer="ann")
    api.label([disputed | {"label": "tie"}], reviewer="bo")
    api.import_pairs([imported], random=False)
    api.post("/v1/imports/2/withdraw")
    assert story_of(api, disputed) == [("panel", "A"), ("person", "B"), ("pending", None)]
    assert story_of(api, imported) == [("panel", "A"), ("person", "B"), ("panel", "A")]
    ruling = Reviewer(api, "cy", disputes=True)
    ruling.undo(ruling.label_next(WORSE))
    assert (review_of(api)["backlog"]["disputes"], record_of(api, disputed)["outcome"]["source"]) == (1, "pending")
    api.check(later=15 * DAY)
    api.service.review_queue.expire_overdue()
    assert story_of(api, disputed)[-1] == ("panel", "A")


def test_a_pair_that_was_imported_ends_once_it_is_judged(start):
    api = start()
    api.import_pairs(pairs := unsure(1))
    assert record_of(api, pairs[0])["outcome"] is None
    api.judge(pairs)
    assert (story_of(api, pairs[0]), Reviewer(api, "ann").cards()) == ([("person", pairs[0]["label"])], [])


def test_a_cursor_pages_by_stream_and_one_from_the_future_is_refused(start):
    api = start(streams={"other": {}})
    pairs = [pair for both in zip(spoken(3), spoken(3, stream="other"), strict=True) for pair in both]
    api.judge(pairs)
    api.label(pairs)
    first = feed(api, stream="default", limit=2)
    rest = feed(api, first["cursor"], stream="default", limit=2)
    assert [row["id"] for row in first["outcomes"] + rest["outcomes"]] == [row["id"] for row in pairs[::2]]
    assert (first["more"], rest["more"], rest["cursor"]) == (True, False, 6)
    assert [api.http.get(f"/v1/outcomes?{parameter}").status_code for parameter in ("after=7", "stream=typo")] == [
        409,
        422,
    ]


def test_a_cursor_misses_nothing_while_two_replicas_write(tmp_path, postgres_url):
    with (
        harness.daemon(tmp_path / "one", store=postgres_url) as one,
        harness.daemon(tmp_path / "two", store=postgres_url) as two,
        ThreadPoolExecutor(6) as pool,
    ):

        def send(api, pairs):
            api.judge(pairs)
            api.label(pairs)
            return pairs

        # Long and short transactions, so that they would overtake each other if they could.
        sending = [pool.submit(send, (one, two)[n % 2], spoken(200 if n % 5 == 0 else 1)) for n in range(60)]
        seen, cursor, finished = [], 0, False
        while not finished:
            finished = all(sender.done() for sender in sending)
            page = feed(two, cursor, limit=10_000)
            seen, cursor = seen + [outcome["id"] for outcome in page["outcomes"]], page["cursor"]
        assert sorted(seen) == sorted(pair["id"] for sender in sending for pair in sender.result())
