"""Every part of a conversation reaches the judges and the reviewers, or the sender is told that it did not."""

import json

import pytest
from transformers import AutoTokenizer

from mc3d.judges.runners.local import LocalRunner

import panels
from generated_conversations import generate, in_order
from harness import StandIn, eventually, query, text_pair, text_pairs
from reviewing import Reviewer

SMALL = {"calibration": {"window": 40, "minimum": 20}, "audit": {"rate": 0}}
CALL = {"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "book", "arguments": {"hour": 9}}}]}
OTHER_CALL = CALL | {"tool_calls": [{"function": {"name": "book", "arguments": {"hour": 21}}}]}
ASKED = {"role": "user", "content": "Book it."}


def long_pair(**fields):
    filler = [{"role": role, "content": "More talk. " * 20} for _ in range(3) for role in ("user", "assistant")]
    return text_pair(context=[*filler, ASKED], **fields)


@pytest.mark.parametrize("keep_thoughts", [False, True])
def test_every_piece_of_text_is_in_the_prompt_on_the_card_and_in_the_export(start, tiny, monkeypatch, keep_thoughts):
    prompts, real = [], LocalRunner.next_token_logits
    monkeypatch.setattr(
        LocalRunner, "next_token_logits", lambda self, seen, letters: prompts.extend(seen) or real(self, seen, letters)
    )
    api = start(experts=[{"name": "t5", "model": tiny("t5"), "max_tokens": 2000}], keep_thoughts=keep_thoughts)
    tokenizer, reviewer = AutoTokenizer.from_pretrained(tiny("t5")), Reviewer(api, "ann")
    for seed in range(60):
        made = generate(seed)
        [decision] = api.judge([made.pair | {"id": seed}])
        [exported] = api.post("/v1/review/exports", {})["pairs"]
        [card] = reviewer.cards()
        a, b = made.reply_words.values()
        prompt, context = tokenizer.decode(prompts[-1]), " ".join(turn["content"] for turn in card["context"])

        assert (decision["shortened"], decision["scores"]["t5"] is None) == ([], False)
        assert in_order([*made.context_words, *a, *b], prompt)
        assert in_order(made.reference_words, prompt)
        assert in_order(made.context_words, context)
        assert in_order(made.reference_words, card["reference"] or "")
        assert in_order(a, exported["response_a"])
        assert in_order(b, exported["response_b"])
        assert {card["left"], card["right"]} == {exported["response_a"], exported["response_b"]}
        assert not any(text.startswith("\n") for text in (card["left"], card["right"]))
        assert (exported["context"], exported["reference"]) == (card["context"], card["reference"])
        for text in (prompt, json.dumps(card, ensure_ascii=False)):
            assert [word in text for word in made.thought_words] == [keep_thoughts] * len(made.thought_words)


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"context": [ASKED, CALL]}, {"context": [ASKED, OTHER_CALL]}),
        ({"context": [ASKED, CALL | {"tool_calls": None}]}, {"context": [ASKED, CALL]}),
        ({"response_a": CALL}, {"response_a": OTHER_CALL}),
        ({}, {"system": "Answer in French."}),
        ({"reference": "At nine."}, {}),
    ],
)
def test_an_id_is_a_retry_only_with_the_same_calls_system_prompt_and_reference(start, first, second):
    api = start([StandIn()])
    first, second = text_pair(id="p", **first), text_pair(id="p", **second)
    assert api.http.post("/v1/pairs/batch", json={"pairs": [first, second]}).status_code == 409
    assert api.judge([first]) == api.judge([first | {"note": "again"}])
    assert api.http.post("/v1/pairs", json=second).status_code == 409


@pytest.mark.both_stores
def test_an_outcome_has_the_messages_with_their_calls_and_thoughts(start):
    api = start([StandIn()])
    reply = {"role": "assistant", "content": "Done.", "reasoning_content": "Easy."}
    api.judge([text_pair(CALL, reply, id="p", context=[ASKED], system="Be brief.", reference=["Nine."])])
    api.label([{"id": "p", "label": "A"}])
    [outcome] = api.http.get("/v1/outcomes/with-text").json()["outcomes"]
    call = CALL | {"tool_calls": [CALL["tool_calls"][0] | {"type": "function"}]}
    sent = {"context": [ASKED], "response_a": [call], "response_b": [reply], "system": "Be brief."}
    assert outcome.items() >= (sent | {"reference": ["Nine."], "tools": None}).items()


def test_half_an_emoji_is_read_and_a_picture_in_a_reference_is_refused(start):
    expert = StandIn()
    api = start([expert])
    body = json.dumps(text_pair("We won! \ud83c"))
    assert api.http.post("/v1/pairs", content=body, headers={"Content-Type": "application/json"}).status_code == 200
    assert expert.calls[-1] == ["We won! \ufffd"]
    answer = api.http.post("/v1/pairs", json=text_pair(reference=["Nine.", {"type": "image_url", "image_url": {}}]))
    [fault] = answer.json()["errors"]
    assert (answer.status_code, fault["field"], "'image_url'" in fault["message"]) == (422, "reference", True)


@pytest.mark.both_stores
def test_decisions_imports_and_a_metric_say_which_experts_saw_a_shortened_context(start, tiny):
    experts = [{"name": "short", "model": tiny("t5")}, {"name": "long", "model": tiny("t5"), "max_tokens": 8000}]
    api = start(experts=experts)
    decisions = api.judge([long_pair(id="cut"), text_pair()])
    assert [decision["shortened"] for decision in decisions] == [["short"], []]
    assert api.judge([long_pair(id="cut")]) == decisions[:1]
    assert api.http.get("/v1/pairs/cut").json()["shortened"] == ["short"]
    assert api.import_pairs([long_pair(id="imported", label="A"), *text_pairs(2)])["shortened"] == 1
    assert [api.metric("mc3d_expert_shortened_total", expert=name) for name in ("short", "long")] == [2, 0]


def test_the_log_says_once_that_a_field_like_a_piece_of_the_conversation_is_not_shown(start, caplog):
    api = start([StandIn()])
    api.judge([text_pair(instructions="Be brief.", history=[], topic="ferries") for _ in range(3)])
    assert [record.message for record in caplog.records if "do not see" in record.message] == [
        "A pair has the field `instructions`, which judges and reviewers do not see. Send a system prompt as `system`."
    ]


def test_a_scored_row_brings_its_shortened_experts_to_the_daemon(start):
    [pair] = panels.pairs(1)
    assert start().judge([pair | {"shortened": ["WIDE", "other"]}])[0]["shortened"] == ["wide"]


def test_keeping_thoughts_changes_the_panel_and_the_window_is_scored_again_with_them(start, tiny):
    api = start(experts=[{"name": "llama", "model": tiny("llama")}], **SMALL)
    pairs = [pair | {"response_a": f"<think>Hm.</think>{pair['response_a']}"} for pair in text_pairs(20)]
    [before] = api.import_pairs(pairs)["calibrations"]
    plain, thoughtful = api.judge([text_pair("No."), text_pair("<think>Hm.</think>No.")])
    assert plain["scores"] == pytest.approx(thoughtful["scores"], abs=1e-6)

    assert api.reload(keep_thoughts=True).status_code == 200
    after = eventually(lambda: api.status()["calibration"])
    assert (after["n"], after["fingerprints"] != before["fingerprints"]) == (20, True)
    again = api.judge([pair | {"id": f"again-{pair['id']}"} for pair in pairs])
    rescored = "select value from scores where expert = '{llama}' and pair <= 20 order by pair".format(
        **after["fingerprints"]
    )
    assert [decision["scores"]["llama"] for decision in again] == pytest.approx(
        [value for (value,) in query(api.store, rescored)], abs=1e-5
    )
    assert api.judge([text_pair("<think>Hm.</think>No.")])[0]["scores"] != pytest.approx(plain["scores"], abs=1e-6)
