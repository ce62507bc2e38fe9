"""A new panel's scores on stored pairs count only if a whole random import brought them."""

import pytest

import panels
from harness import SETTINGS

pytestmark = pytest.mark.both_stores

NEW_PANEL = [*SETTINGS["experts"][:2], SETTINGS["experts"][2] | {"version": "2"}]


def import_whole(api, pairs):
    api.import_pairs(pairs)


def audit(api, pairs):
    api.judge(pairs)
    api.label(pairs)


def import_picked(api, pairs):
    api.import_pairs(pairs, random=False)


def import_unfinished(api, pairs):
    path = f"/v1/imports/{api.post('/v1/imports', {'random': True})['id']}"
    api.post(f"{path}/pairs", {"pairs": pairs})
    return path


def judge(api, pairs):
    api.judge(pairs)


def usable(api):
    return api.status()["labels"]["usable"]


@pytest.mark.parametrize("store", [import_whole, audit])
@pytest.mark.parametrize("rescore", [import_picked, import_unfinished, judge])
def test_rescoring_picked_pairs_gives_the_new_panel_no_labels_and_costs_the_old_none(start, store, rescore):
    pairs = panels.pairs(300)
    store(start(), pairs)
    api = start(experts=NEW_PANEL)
    rescore(api, [pair for pair in pairs if pair["label"] == "A"])
    assert (usable(api), api.check()) == (0, None)
    assert usable(start()) == 300
    assert start(experts=NEW_PANEL).import_pairs(pairs)["calibrations"][0]["n"] == 300


@pytest.mark.parametrize("store", [import_picked, import_unfinished])
def test_a_random_import_does_not_vouch_for_the_old_panels_picked_scores(start, store):
    pairs = panels.pairs(300)
    store(start(), pairs[:150])
    start(experts=NEW_PANEL).import_pairs(pairs)
    assert usable(start()) == 0


def test_an_import_that_spans_a_change_of_panel_cannot_finish_until_it_is_whole(start):
    pairs = panels.pairs(300)
    path = import_unfinished(start(), pairs[:150])
    api = start(experts=NEW_PANEL)
    api.post(f"{path}/pairs", {"pairs": pairs[150:]})
    answer = api.http.post(f"{path}/finish")
    assert (answer.status_code, usable(api)) == (409, 0)
    assert "panel has changed" in answer.json()["detail"]
    api.post(f"{path}/pairs", {"pairs": pairs[:150]})
    assert api.post(f"{path}/finish")["calibrations"][0]["n"] == 300
