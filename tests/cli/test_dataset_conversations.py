import json
from pathlib import Path

import pytest

from mc3d.cli.offline.dataset import pairs
from mc3d.cli.offline.dataset.replies import GeneratedReply
from mc3d.files.pairs import read_pairs

from harness import write_lines

CALL = {"id": "c1", "type": "function", "function": {"name": "tides", "arguments": {"port": "Hale"}}}
WITH_CALL = [
    {"role": "user", "content": "When is high tide?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "14:05"},
]
WHOLE = {"system": "Be brief.", "tools": [{"name": "tides"}], "reference": ["Just after two."], "context": WITH_CALL}


def chat(*texts):
    return [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]


def written(path="pairs.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


@pytest.fixture
def build(mc3d, monkeypatch):
    """Return a function that runs build-pairs with two models whose replies are fixed."""

    def command(rows, *options, replies=("one", "two")):
        def generate_replies(model, contexts, *_):
            return dict.fromkeys(contexts, GeneratedReply(replies["ab".index(model.source)], False, True))

        monkeypatch.setattr(pairs, "generate_replies", generate_replies)
        fixed = ("--model", "a", "--model", "b", "--out", "pairs.jsonl", "--force")
        return mc3d("build-pairs", write_lines("contexts.jsonl", rows), *fixed, *options)

    return command


def test_a_model_is_shown_the_whole_conversation_but_not_the_reference(mc3d, tiny, monkeypatch):
    from mc3d.judges.runners.local import LocalRunner

    prompts, real = [], LocalRunner.generate

    def generate(self, draws, decoding):
        prompts.extend(self._tokenizer.decode(draw.prompt) for draw in draws)
        return real(self, draws, decoding)

    monkeypatch.setattr(LocalRunner, "generate", generate)
    models = ("--model", tiny("llama"), "--model", tiny("gpt2"), "--max-new-tokens", 2)
    mc3d("build-pairs", write_lines("c.jsonl", [WHOLE]), *models, "--out", "pairs.jsonl")
    assert len(prompts) == 2
    for prompt in prompts:
        assert all(text in prompt for text in ("Be brief.", "[Tools]", "high tide", "Hale", "14:05"))
        assert "after two" not in prompt


@pytest.mark.parametrize("sheet", ["sheet.csv", "sheet.xlsx", "sheet.jsonl"])
def test_the_pairs_keep_the_whole_conversation_and_the_sheet_shows_it(mc3d, build, sheet):
    build([WHOLE], "--blind", sheet)
    [pair], [shown] = written(), read_pairs(Path(sheet))
    assert [pair[name] for name in ("system", "tools", "reference")] == list(WHOLE.values())[:3]
    assert pair["context"][1]["tool_calls"] == [CALL]
    assert shown.pair.reference == "Just after two."
    assert shown.pair.context.split("\n") == [
        'System: [Tools] [{"name": "tides"}]',
        "System: Be brief.",
        "User: When is high tide?",
        'Assistant: [Tool call] tides({"port": "Hale"})',
        "Tool: [Result of tides] 14:05",
    ]
    labels = write_lines("labels.jsonl", [shown.as_json() | {"label": "A"}])
    mc3d("unblind", labels, "--pairs", "pairs.jsonl", "--out", "labelled.jsonl")
    assert written("labelled.jsonl") == [pair | {"label": "A"}]


def test_contexts_that_differ_only_beside_their_text_are_different_contexts_of_one_group(build):
    other_call = json.loads(json.dumps(WITH_CALL).replace("Hale", "Ness"))
    changes = [{}, {}, {"system": "Be kind."}, {"tools": None}, {"reference": "At noon."}, {"context": other_call}]
    build([WHOLE | change for change in changes])
    rows = written()
    assert (len(rows), len({row["id"] for row in rows}), len({row["group"] for row in rows})) == (5, 5, 1)


def test_ids_and_groups_are_those_that_sheets_already_hold(build):
    build([{"context": "Why?"}, {"context": chat("Hi.", "Hello."), "reference": "So."}])
    assert sorted((row["id"], row["group"]) for row in written()) == [
        ("pair-4df1583553758820", "context-499f097cf704535e38399728"),
        ("pair-76f32dc8c44d944e", "context-ae9f15f23d4b2e55083bd224"),
    ]


def test_thoughts_stay_in_the_pairs_and_off_the_sheet_unless_they_are_asked_for(build):
    replies = ("<think>Hm.</think>\nYes.", "<think>Well, if")
    report = build([{"context": "Is it?"}], "--blind", "sheet.jsonl", "--json", replies=replies)

    def texts(path):
        return {row[side] for row in written(path) for side in ("response_a", "response_b")}

    assert (texts("pairs.jsonl"), texts("sheet.jsonl")) == (set(replies), {"Yes.", ""})
    assert [faults["empty"] for faults in report["models"].values()] == [0, 1]

    alike = ("<think>Hm.</think>Yes.", "Yes.")
    assert build([{"context": "Is it?"}], "--json", replies=alike)["identical"] == 1
    build([{"context": "Is it?"}], "--blind", "sheet.jsonl", "--keep-thoughts", replies=alike)
    assert texts("sheet.jsonl") == set(alike)


def test_the_user_is_told_what_the_models_do_not_see(build):
    dialog = [{"speaker": "seeker", "content": "I am lost."}, {"speaker": "supporter", "content": "Goodbye."}]
    rows = [{"dialog": dialog, "situation": "Fog.", "emotion_type": "fear"}, {"context": chat("Hi.", "Hello.")}]
    notes = " ".join(build(rows).err.split())
    assert "no model or reviewer sees them: emotion_type." in notes
    assert "go on after the user's last turn: 1." in notes
    assert "end with the assistant's turn: 1." in notes
    assert "Goodbye" not in Path("pairs.jsonl").read_text()
    assert build([{"context": "Why?", "system": "Be brief."}]).err == ""


def test_a_random_cut_ends_a_turn_of_the_users_in_the_newest_session_and_keeps_the_group(build):
    earlier = [*chat("Old.", "Older."), {"role": "system", "content": "Later."}]
    newest = [{"role": "user", "content": "Wait."}, *chat("One?", "Yes.", "Two?", "No.", "Three?", "Bye.")]
    rows = [{"context": [{"role": "user", "content": f"Chat {n}."}, *earlier, *newest]} for n in range(60)]
    build(rows)
    groups = {row["group"] for row in written()}
    build(rows, "--cut")
    cut = written()
    assert {row["context"][-1]["content"] for row in cut} == {"One?", "Two?", "Three?"}
    assert {row["group"] for row in cut} == groups
    build(rows[::-1], "--cut")
    assert written() == cut
    build([row | {"reference": "Four."} for row in rows], "--cut")
    assert {row["context"][-1]["content"] for row in written()} == {"Bye."}
