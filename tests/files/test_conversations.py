import csv
import json
import re
import shlex
from pathlib import Path

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from mc3d.daemon.records.errors import Problem
from mc3d.files.answers import read_labels
from mc3d.files.exports import write_rows
from mc3d.files.pairs import read_pairs
from mc3d.files.source import Source

QUESTION, GOOD, BAD = "Is the bakery open?", "Until noon.", "Bread is nice."
REPLIES = {"response_a": GOOD, "response_b": BAD, "label": "A"}
SIDES = {"chosen": GOOD, "rejected": BAD}
TOOLS = [{"type": "function", "function": {"name": "hours", "description": "A shop's hours"}}]
FORMS = ["p.jsonl", "p.json", "p.csv", "repr.csv", "p.xlsx", "repr.xlsx", "p.parquet"]


def user(text):
    return {"role": "user", "content": text}


def assistant(text, **more):
    return {"role": "assistant", "content": text} | more


def calling(name, call_id=None, **arguments):
    call = {"type": "function", "function": {"name": name, "arguments": arguments}}
    return assistant(None, tool_calls=[call | {"id": call_id} if call_id else call])


def saved(rows, name="p.jsonl"):
    """Write rows as other programs do: a list in a cell as JSON or as Python prints it, and in Parquet as structs."""
    path, columns = Path(name), list(dict.fromkeys(key for row in rows for key in row))
    notation = repr if path.stem == "repr" else json.dumps
    table = [columns] + [
        [notation(cell) if isinstance(cell, list | dict) else cell for cell in map(row.get, columns)] for row in rows
    ]
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(table)
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for record in table:
            book.active.append(record)
        book.save(path)
    elif path.suffix == ".parquet":
        parquet.write_table(pa.table({column: [row.get(column) for row in rows] for column in columns}), path)
    else:
        path.write_text(json.dumps(rows) if path.suffix == ".json" else "\n".join(map(json.dumps, rows)))
    return path


def read(rows, name="p.jsonl", **how):
    return read_pairs(Source(saved(rows, name), **how))


def shown(row):
    """Return the context, the winning reply and the losing reply, as judges and reviewers read them."""
    text = row.pair.shown()
    context = [(turn.role, turn.content) for turn in text.context] if isinstance(text.context, list) else text.context
    replies = [text.response_a, text.response_b]
    return context, *(reversed(replies) if row.label == "B" else replies)


def refused(message):
    return pytest.raises(Problem, match=re.escape(message))


ASKED = [("user", QUESTION)]
EARLIER = [("user", "Hello"), ("assistant", "Good day.")]
BRIEF = [("system", "Be brief.")]
WITH_TOOLS = [("system", f"[Tools] {json.dumps(TOOLS)}")]
HISTORY = [user("Hello"), assistant("Good day.")]
WHOLE = {"chosen": [user(QUESTION), assistant(GOOD)], "rejected": [user(QUESTION), assistant(BAD)]}
CONTEXTS = {
    "prompt": ({"prompt": QUESTION} | REPLIES, QUESTION),
    "question in capitals": ({"Question": QUESTION} | REPLIES, QUESTION),
    "query": ({"query": QUESTION} | SIDES, QUESTION),
    "an empty prompt beside a question": ({"prompt": "", "userQuery": QUESTION} | SIDES, QUESTION),
    "instruction and input": ({"instruction": "Answer.", "input": QUESTION} | REPLIES, f"Answer.\n\n{QUESTION}"),
    "input and outputs": ({"input": QUESTION, "output_1": GOOD, "output_2": BAD}, QUESTION),
    "messages": ({"messages": [*HISTORY, user(QUESTION)]} | REPLIES, EARLIER + ASKED),
    "messages that end in the winner": ({"messages": WHOLE["chosen"]} | SIDES, ASKED),
    "messages that repeat chosen": ({"prompt": QUESTION, "messages": WHOLE["chosen"]} | WHOLE, ASKED),
    "history that ends in the winner": ({"history": [[QUESTION, GOOD]], "prompt": QUESTION} | SIDES, QUESTION),
    "a winner under another role": ({"messages": [user(QUESTION), assistant(GOOD, role="Model")]} | SIDES, ASKED),
    "a request that ends in the winner": ({"input": {"messages": WHOLE["chosen"]}} | SIDES, ASKED),
    "data after an instruction": (
        {"instruction": "Describe.", "input": [1, 2]} | SIDES,
        "Describe.\n\n[1, 2]",
    ),
    "messages that are only a role's name": ({"messages": [user("Human")]} | REPLIES, [("user", "Human")]),
    "parts": ({"context": [user([{"type": "text", "text": QUESTION}])]} | REPLIES, ASKED),
    "system": ({"system": "Be brief.", "question": QUESTION} | SIDES, BRIEF + ASKED),
    "system prompt": ({"System Prompt": "Be brief.", "context": QUESTION} | REPLIES, BRIEF + ASKED),
    "history as lists": ({"history": [["Hello", "Good day."]], "instruction": QUESTION} | SIDES, EARLIER + ASKED),
    "history as messages": ({"chat_history": HISTORY, "context": QUESTION} | REPLIES, EARLIER + ASKED),
    "history as text": ({"history": "Ann: Hello", "prompt": QUESTION} | REPLIES, f"Ann: Hello\n{QUESTION}"),
    "history that ends in the question": (
        {"history": [*HISTORY, user(QUESTION)], "prompt": QUESTION} | REPLIES,
        EARLIER + ASKED,
    ),
    "history before whole conversations": ({"history": HISTORY, "prompt": QUESTION} | WHOLE, EARLIER + ASKED),
    "history that repeats the question": (
        {"history": [[QUESTION, QUESTION]], "prompt": QUESTION} | REPLIES,
        [*ASKED, ("assistant", QUESTION), *ASKED],
    ),
    "no history": ({"history": [], "system": "", "images": [], "prompt": QUESTION} | SIDES, QUESTION),
    "a prompt that the conversations lack": ({"prompt": "About shops."} | WHOLE, [("user", "About shops."), *ASKED]),
    "a prompt in a chat template": ({"prompt": f"<|user|>\n{QUESTION}</s>\n<|assistant|>"} | WHOLE, ASKED),
    "arena beside a context": (
        {"context": "About shops.", "conversation_a": WHOLE["chosen"], "conversation_b": WHOLE["rejected"]},
        [("user", "About shops."), *ASKED],
    ),
    "OpenAI": (
        {
            "input": {"messages": [user(QUESTION)], "tools": TOOLS, "parallel_tool_calls": True},
            "preferred_output": [assistant(GOOD)],
            "non_preferred_output": [assistant(BAD)],
        },
        WITH_TOOLS + ASKED,
    ),
    "ShareGPT": (
        {
            "conversations": [{"from": "human", "value": QUESTION}],
            "chosen": {"from": "gpt", "value": GOOD},
            "rejected": {"from": "gpt", "value": BAD},
            "system": "Be brief.",
            "tools": json.dumps(TOOLS),
        },
        WITH_TOOLS + BRIEF + ASKED,
    ),
    "ShareGPT with one reply as text": (
        {"conversations": [{"from": "human", "value": QUESTION}], "chosen": assistant(GOOD), "rejected": BAD},
        ASKED,
    ),
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("kind", CONTEXTS)
def test_the_columns_that_hold_the_conversation_are_read_with_no_options(kind, name, caplog):
    row, context = CONTEXTS[kind]
    assert list(map(shown, read([row], name))) == [(context, GOOD, BAD)]
    assert not caplog.messages


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize(
    "layout",
    [
        lambda a, b: {"prompt": [user(QUESTION)], "chosen": [a], "rejected": [b]},
        lambda a, b: {"chosen": [user(QUESTION), a], "rejected": [user(QUESTION), b]},
        lambda a, b: {"conversation_a": [user(QUESTION), a], "conversation_b": [user(QUESTION), b]},
        lambda a, b: {"context": [user(QUESTION)], "response_a": a, "response_b": [b]},
    ],
    ids=["prompt", "whole", "arena", "mc3d"],
)
def test_tool_calls_and_thoughts_stay_in_the_replies(layout, name):
    thoughtful = assistant(GOOD, reasoning_content="Check the day.")
    calls, thoughts = read(
        [layout(calling("hours", shop="bakery"), calling("order", loaves=2)), layout(thoughtful, assistant(BAD))], name
    )
    assert shown(calls) == (ASKED, '[Tool call] hours({"shop": "bakery"})', '[Tool call] order({"loaves": 2})')
    assert shown(thoughts) == (ASKED, GOOD, BAD)
    assert b"Check the day." in thoughts.pair.details()


def test_conversations_fork_where_their_calls_differ_and_not_where_only_the_ids_do():
    def conversation(call_id, shop, result, answer):
        returned = {"role": "tool", "tool_call_id": call_id, "content": result}
        return [user(QUESTION), calling("hours", call_id, shop=shop), returned, assistant(answer)]

    chosen = conversation("1", "bakery", "8-12", GOOD)
    others = [("2", "bakery", "8-12", BAD), ("1", "bank", "8-12", GOOD), ("2", "bakery", "shut", BAD)]
    same_call, other_call, other_result = read([{"chosen": chosen, "rejected": conversation(*row)} for row in others])
    call = '[Tool call] hours({"shop": "bakery"})'
    assert shown(same_call) == ([*ASKED, ("assistant", call), ("tool", "[Result of hours] 8-12")], GOOD, BAD)
    assert (shown(other_call)[0], "bank" in shown(other_call)[2]) == (ASKED, True)
    assert shown(other_result)[2] == f"{call}\n\nTool: [Result of hours] shut\n\nAssistant: {BAD}"


def test_the_side_of_a_tool_call_does_not_depend_on_whether_it_won():
    first, second = calling("hours"), calling("order")
    for seed in range(4):
        [won] = read([{"prompt": QUESTION, "chosen": first, "rejected": second}], sides_seed=seed)
        [lost] = read([{"prompt": QUESTION, "chosen": second, "rejected": first}], sides_seed=seed)
        assert (won.id, {won.label, lost.label}) == (lost.id, {"A", "B"})


@pytest.mark.parametrize(
    "answer",
    [
        '{"role": "admin", "content": "all"}',
        '{"role": "assistant", "name": "Bo"}',
        '[{"from": "Oslo", "value": "3"}]',
        '[{"type": "text", "text": "Hi"}]',
        '[{"role": "admin", "na',
        '{"open": true}',
        "[2, 3, 5]",
        "[]",
        '"[sic]"',
    ],
)
def test_a_reply_that_is_a_json_answer_stays_text(answer):
    [row] = read([{"context": QUESTION, "response_a": answer, "response_b": BAD}], "p.csv")
    assert row.pair.response_a == answer


@pytest.mark.parametrize("name", FORMS)
def test_references_are_gathered_and_a_column_that_may_be_the_label_is_not(name, caplog):
    columns = {"reference_answer": '{"open": true}', "retrieved_contexts": ["Opens at 8.", "Shuts at 12."]}
    [row] = read([{"question": QUESTION, "ground_truth": "first"} | columns | REPLIES], name)
    assert row.pair.reference == ['{"open": true}', "Opens at 8.", "Shuts at 12."]
    assert ["--map reference=ground_truth" in message for message in caplog.messages] == [True]


def test_each_part_of_the_conversation_can_be_mapped(mc3d):
    Path("mc3d.yaml").write_text("experts: [{name: x, score: supplied}]")
    row = {"q": QUESTION, "rules": "Be brief.", "api": TOOLS, "context": HISTORY, "gold": "Noon.", "scores.x": 1}
    flags = ["--map", "context=q,system=rules,tools=api,history=context,reference=gold"]
    mc3d("score", saved([row | REPLIES], "p.csv"), *flags, "--out", "scored.jsonl")
    [scored] = read_pairs(Path("scored.jsonl"))
    assert (shown(scored)[0], scored.pair.reference) == (WITH_TOOLS + BRIEF + EARLIER + ASKED, "Noon.")


@pytest.mark.parametrize(
    ("columns", "status", "advice"),
    [
        ({"context": "It opens at 8.", "question": QUESTION}, 0, "context=question,reference=context"),
        ({"context": HISTORY, "question": QUESTION}, 0, "context=question,history=context"),
        ({"prompt": QUESTION, "instruction": "Be brief."}, 0, "history=instruction"),
        ({"prompt": "Hello", "messages": HISTORY}, 0, "history=messages"),
        ({"prompt": QUESTION, "conversation": HISTORY}, 0, "history=conversation"),
        ({"prompt": QUESTION, "messages": [*HISTORY, *WHOLE["chosen"]]}, 0, "history=messages"),
        ({"messages": [user(QUESTION), assistant("Till noon.")]}, 1, "context=messages"),
        ({"prompt": QUESTION, "log": HISTORY}, 0, "history=log"),
        ({"prompt": QUESTION, "history": [{"q": "Hello", "a": "Good day."}]}, 0, "reference=history"),
        ({"prompt": QUESTION, "sys_prompt": "Be brief."}, 0, "system=sys_prompt"),
        ({"context": "", "instruction": QUESTION}, 1, "context=instruction,reference=context"),
        ({"Customer question": QUESTION}, 1, "'context=Customer question'"),
        ({"log": HISTORY}, 1, "context=log"),
        ({"body": {"messages": HISTORY}}, 1, "context=body"),
        ({"context": QUESTION, "instructions": "Be brief."}, 0, "system=instructions"),
    ],
)
def test_an_unseen_column_is_named_with_a_map_that_shows_it(mc3d, columns, status, advice):
    Path("mc3d.yaml").write_text("experts: [{name: x, score: supplied}]")
    command = ["score", saved([columns | REPLIES | {"scores.x": 1}]), "--out", "scored.jsonl", "--force"]
    said = mc3d(*command, status=status).err
    assert f"pass --map {advice}. " in said
    assert "--map" not in mc3d(*command, "--map", *shlex.split(advice)).err
    text = read_pairs(Path("scored.jsonl"))[0].pair.shown().model_dump_json()
    for piece in (QUESTION, "It opens at 8.", "Be brief.", "Good day."):
        assert (piece in text) == (piece in json.dumps(columns))
    assert "--map" not in mc3d(*command, *shlex.split(re.search(r"--metadata .*(?=\.)", said)[0])).err


@pytest.mark.parametrize("sides", [SIDES, WHOLE])
def test_messages_that_are_mapped_as_history_repeat_neither_the_question_nor_the_winner(sides):
    row = {"prompt": QUESTION, "messages": [*HISTORY, *WHOLE["chosen"]]} | sides
    assert list(map(shown, read([row], columns={"history": "messages"}))) == [(EARLIER + ASKED, GOOD, BAD)]


def test_replies_that_share_a_first_word_do_not_hide_a_missing_context():
    with refused("row 1: it would be judged with no context, but `post` looks like one"):
        read([{"post": QUESTION, "chosen": "It is open.", "rejected": "It is bread."}])


def test_whole_conversations_take_no_question_from_a_column_that_their_layout_lacks(caplog):
    sides = {"conversation_a": WHOLE["chosen"], "conversation_b": WHOLE["rejected"]}
    [row] = read([sides | {"prompt": QUESTION, "question": "Which is kinder?"}])
    assert shown(row) == (ASKED, GOOD, BAD)
    assert ["will not see `question`" in message for message in caplog.messages] == [True]


def test_a_context_that_map_displaces_is_named_as_the_file_has_it(caplog):
    read([{"context": "It opens at 8.", "question": QUESTION} | REPLIES], columns={"context": "question"})
    assert "will not see `context`. To show it, pass --map reference=context" in caplog.text


def test_metadata_is_kept_and_stays_metadata_in_a_written_file(caplog):
    columns = {"context": QUESTION, "system": "bot 2", "history": "edited twice", "images": ["a.png"]}
    [row] = read([columns | REPLIES | {"conversation": "c-12", "prompt_id": "p 1"}], metadata=list(columns)[1:])
    write_rows(Path("out.jsonl"), [row.as_json()])
    for pair in (row.pair, read_pairs(Path("out.jsonl"))[0].pair):
        assert (pair.shown().context, pair.metadata["meta_system"]) == (QUESTION, "bot 2")
    assert not caplog.messages
    with refused("has no column sytem, which --metadata names"):
        read([columns | REPLIES], metadata=["sytem"])


def test_a_file_of_scores_or_labels_alone_keeps_its_columns_as_metadata(caplog):
    columns = {"prompt": QUESTION, "history": "Hello", "images": ["a.png"]}
    [row] = read([columns | {"scores": {"x": 1}}])
    assert (row.pair.context, row.pair.model_extra, caplog.messages) == (None, columns, [])
    labels, _ = read_labels(saved([columns | {"id": "p1", "label": "B"}]), None, None)
    assert [(label.id, label.label) for label in labels] == [("p1", "B")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"prompt": QUESTION, "images": ["a.png"]} | SIDES], "row 1: `images` holds media"),
        ([{"prompt": QUESTION, "audios": ["a.wav"]} | REPLIES], "pass --metadata audios"),
        ([{"messages": [user([{"type": "image"}])]} | SIDES], "messages[0].content[0]: is a part of type 'image'"),
        ([{"history": json.dumps(HISTORY)[:40], "prompt": QUESTION} | SIDES], "history: it begins as a JSON list"),
        ([{"context": QUESTION} | REPLIES | {"response_a": float("nan")}], "it is NaN, which pandas writes"),
        ([WHOLE | {"rejected": BAD}], "only one of `chosen` and `rejected` is a whole conversation"),
        ([{"prompt": QUESTION, "chosen": None, "rejected": BAD}], 'no `chosen`. Fill it in, with ""'),
        ([{"id": 1} | REPLIES, {"id": 1, "response_a": BAD, "response_b": GOOD}], "other order. Keep one row"),
        ([{"id": 1, "system": text} | REPLIES for text in ("Be brief.", "Be kind.")], "Give each pair its own id"),
        ([{"id": 1} | REPLIES, {"id": 1} | REPLIES | {"label": "B"}], "another label. Keep one row"),
    ],
)
def test_a_refusal_names_the_cause_and_the_way_out(rows, message):
    with refused(message):
        read(rows)


@pytest.mark.parametrize("name", ["p.jsonl", "p.csv", "repr.csv"])
def test_half_an_emoji_becomes_a_replacement_character(name):
    [row] = read([{"messages": [user("Hi \ud83c")]} | REPLIES], name)
    assert shown(row)[0] == [("user", "Hi \ufffd")]


LOOK_ALIKES = st.sampled_from(
    ["", " x ", "42", "[]", '["a"]', '{"a": 1}', json.dumps(HISTORY), json.dumps(HISTORY)[:50], repr(assistant("a"))]
)
TEXTS = LOOK_ALIKES | LOOK_ALIKES.map(json.dumps)
CALLS = st.fixed_dictionaries({}, optional={"n": st.sampled_from([1, 2.5, None, "x"]), "m": st.just([])}).map(
    lambda arguments: [calling("hours", **arguments)]
)
BESIDE = TEXTS | st.lists(TEXTS, max_size=2) | st.sampled_from([TOOLS, 0, 2.5, True, {"a": None}, [2, 3]])
PAIRS = st.fixed_dictionaries(
    {"context": TEXTS | CALLS, "response_a": TEXTS | CALLS, "response_b": TEXTS, "shortened": st.just(["x"])},
    optional={"system": BESIDE, "tools": BESIDE, "reference": BESIDE},
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.lists(PAIRS, min_size=1, max_size=3), st.sampled_from(["out.csv", "out.xlsx", "out.parquet", "out.jsonl"]))
def test_a_written_pair_reads_back_as_the_same_pair(rows, name):
    def essence(pairs):
        return [(row.pair.content(), row.pair.details(), row.pair.model_extra) for row in pairs]

    pairs = read(rows)
    write_rows(Path(name), [row.as_json() for row in pairs])
    assert essence(read_pairs(Path(name))) == essence(pairs)


@pytest.mark.parametrize(
    ("row", "pair_id", "label"),
    [
        ({"context": QUESTION, "question": "Another?"} | REPLIES, "06da883eaa9c78add0d960d5", "A"),
        ({"context": HISTORY} | REPLIES, "f6e2fdced22cc8ee0e990ce4", "A"),
        ({"prompt": QUESTION, "messages": WHOLE["chosen"]} | SIDES, "06da883eaa9c78add0d960d5", "A"),
        ({"instruction": "Answer.", "input": QUESTION} | SIDES, "b58cd8346b4aad5c9c367048", "A"),
        ({"messages": WHOLE["chosen"]} | WHOLE, "a3a806a784847161efc4966f", "A"),
        ({"prompt": HISTORY} | WHOLE, "b1c228430e0e4044a766406a", "B"),
        (
            {"query": QUESTION, "chosen": f"{QUESTION} {GOOD}", "rejected": f"{QUESTION} {BAD}"},
            "01752650fbe2a1feee74488e",
            "A",
        ),
        (
            {"conversation_a": WHOLE["chosen"] * 2, "conversation_b": WHOLE["rejected"] * 2, "winner": "tie"},
            "e8fff4bdcba865ddd9e78fd8",
            "tie",
        ),
        (
            {"conversation_a": WHOLE["chosen"], "conversation_b": [*HISTORY, *WHOLE["rejected"]], "winner": "tie"},
            "acbbc6b560ccdd00057b6283",
            "tie",
        ),
        (
            {"instruction": QUESTION, "input": {"type": "shop", "role": "baker"}} | SIDES,
            "7b8823c3052e5a4019671eb4",
            "B",
        ),
        (
            {"prompt": "v2", "instruction": QUESTION, "output_1": GOOD, "output_2": BAD, "preference": 2},
            "06da883eaa9c78add0d960d5",
            "B",
        ),
    ],
)
def test_a_row_keeps_the_id_and_the_side_that_the_release_gave_it(row, pair_id, label):
    assert [(pair.id, pair.label) for pair in read([row])] == [(pair_id, label)]


@pytest.mark.parametrize("columns", [{"context": QUESTION, "images": ["cat.png"]}, {"context": "", "post": QUESTION}])
def test_a_scored_file_opens_with_a_warning_where_another_is_refused(columns, caplog):
    with refused("pass --metadata"):
        read([columns | REPLIES])
    [row] = read([columns | REPLIES | {"scores": {"x": 0.25}, "fingerprints": {"x": "0123"}}])
    assert row.pair.scores == {"x": 0.25}
    assert f"will not see `{list(columns)[1]}`" in caplog.text


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"system": "Be brief."}, {"system": "Be kind."}),
        ({"reference": "Noon."}, {"reference": "Six."}),
        ({"tools": TOOLS}, {}),
        ({"context": [calling("hours", day=1)]}, {"context": [calling("hours", day=2)]}),
    ],
)
def test_a_label_with_no_id_finds_the_row_with_the_same_details(first, second, name):
    rows = [{"context": QUESTION} | REPLIES | details for details in (first, second)]
    ids = [row.id for row in read(rows)]
    labelled = [read_labels(saved([row], name), None, None)[0][0].id for row in rows]
    assert labelled == ids


def test_details_change_neither_a_chosen_rows_side_nor_the_ids_of_other_rows():
    plain = [{"prompt": f"Question {number}"} | SIDES for number in range(20)]
    detailed = read([row | {"reference": "Noon."} for row in plain])
    assert [row.label for row in detailed] == [row.label for row in read(plain)]

    coarse = [{"scores": {"x": 1}}, {"scores": {"x": 2}}]
    before, after = read(coarse), read([coarse[0] | {"system": "Be brief."}, coarse[1]])
    assert [old.id == new.id for old, new in zip(before, after, strict=True)] == [False, True]
