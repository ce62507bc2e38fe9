"""Experts that decline to score, in the daemon."""

import pytest

from harness import eventually, query, text_pair, text_pairs

pytestmark = pytest.mark.both_stores

SMALL = {"calibration": {"window": 40, "minimum": 20}, "audit": {"rate": 0}}


def test_an_expert_abstains_on_its_own_replies_and_on_no_others(start, tiny):
    recused = {"name": "own", "model": tiny("llama"), "self_judge": False, "aliases": ["house-model"]}
    api = start(experts=[recused, {"name": "any", "model": tiny("llama")}])
    writers = [{"model_a": "meta/LLaMA"}, {"model_a": "x", "model_b": "house-model"}, {"model_b": "llama-2"}, {}]
    scores = [decision["scores"] for decision in api.judge([text_pair(**named) for named in writers])]
    assert [row["own"] is None for row in scores] == [True, True, False, False]
    assert abs(scores[2]["own"] - scores[0]["any"]) < 1e-4
    assert api.metric("mc3d_expert_failures_total", expert="own", reason="own_reply") == 2


def test_rescoring_abstains_where_live_scoring_would(start, tiny):
    expert = {"name": "llama", "model": tiny("llama")}
    pairs = [pair | {"model_b": "other" if n % 4 else "llama"} for n, pair in enumerate(text_pairs(40))]
    start(experts=[expert], **SMALL).import_pairs(pairs)
    api = start(experts=[expert | {"self_judge": False}], **SMALL)
    calibration = eventually(lambda: api.status()["calibration"])
    abstained = query(api.store, "select id from pairs join scores on pair = seq where failure = 'own_reply'")
    assert ({pair_id for (pair_id,) in abstained}, calibration["n"]) == ({pair["id"] for pair in pairs[::4]}, 40)


def test_an_unparsable_answer_is_counted_and_calibrated_as_an_abstention(start, tiny):
    mute = {"name": "mute", "model": tiny("llama"), "score": "verbalized", "max_new_tokens": 1}
    api = start(experts=[mute, {"name": "llama", "model": tiny("llama"), "copies": 2}], skip_experts=False, **SMALL)
    [calibration] = api.import_pairs(text_pairs(20))["calibrations"]
    [decision] = api.judge([text_pair()])
    assert (calibration["n"], [*decision["scores"]], decision["scores"]["mute"]) == (
        20,
        ["mute", "llama-1", "llama-2"],
        None,
    )
    assert api.metric("mc3d_expert_failures_total", expert="mute", reason="unparsable") == 21
