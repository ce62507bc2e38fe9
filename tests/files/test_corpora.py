import json
import re
from pathlib import Path

import pytest

from mc3d.daemon.records.errors import Problem
from mc3d.files.contexts import read_contexts
from mc3d.files.exports import write_rows
from mc3d.files.pairs import read_pairs
from mc3d.files.source import Source

from harness import write_lines

QUESTIONS = [{"question": "What is broken?", "choice": ["A kettle.", "A lamp."], "answer": "A kettle."}]


def support_chat(seeker="seeker", supporter="supporter", key="content"):
    said = [
        (supporter, "Hello."),
        (seeker, "My bees left.\n"),
        (seeker, "All of them."),
        (supporter, "When?"),
        (seeker, "In May."),
        (supporter, "I am sorry."),
        (supporter, "Take care."),
    ]
    dialog = [{"speaker": speaker, "annotation": {"strategy": "Other"}, key: text} for speaker, text in said]
    return {"emotion_type": "sadness", "situation": "An empty hive.", "dialog": dialog}


def session(*texts):
    return [{"text": text, "id": f"Speaker {index % 2 + 1}"} for index, text in enumerate(texts)]


def sessions(**changes):
    first = {"dialog": [{"text": "I row."}, {"text": "I knit."}, {"text": "Nice."}], "time_num": 3, "time_unit": "days"}
    return {
        "personas": [["I row.", "I own a boat."], ["I knit."]],
        "dialog": session("How is the scarf?", "Long.", "How long?", "Two metres."),
        "metadata": {"initial_data_id": "valid_7", "session_id": 1},
        "previous_dialogs": [first],
    } | changes


def read(rows, name="corpus.json", **columns):
    Path(name).write_text(json.dumps(rows, indent=1))
    return [row.pair for row in read_contexts(Source(Path(name), columns))]


def said(pair):
    return [(turn.role, turn.content) for turn in pair.context]


@pytest.mark.parametrize("spelling", [(), ("speaker", "listener"), ("usr", "sys", "text")])
def test_the_seeker_is_the_user_and_what_the_supporter_says_last_is_the_response(spelling):
    [pair] = read([support_chat(*spelling)])
    assert said(pair) == [
        ("assistant", "Hello."),
        ("user", "My bees left."),
        ("user", "All of them."),
        ("assistant", "When?"),
        ("user", "In May."),
    ]
    assert pair.system == "The user's situation: An empty hive."
    assert pair.model_extra == {"emotion_type": "sadness", "response": "I am sorry.\nTake care."}


@pytest.mark.parametrize("name", ["c.jsonl", "c.json.gz", "c.csv", "c.txt", "c.xlsx", "c.parquet"])
@pytest.mark.parametrize("row", [support_chat(), sessions()])
def test_a_dialogue_is_the_same_in_every_format(name, row):
    write_rows(Path(name), [row])
    [expected], [found] = read([row]), read_contexts(Path(name))
    assert (found.id, found.pair.shown()) == (expected.id, expected.shown())


def test_a_dialogue_may_be_the_whole_file_or_in_a_column_that_a_map_names():
    row = support_chat()
    expected = read([row])
    assert read(row) == read([row], context="dialog") == expected
    row["utterances"] = row.pop("dialog")
    assert read([row], context="utterances") == expected


def test_ids_and_groups_follow_the_dialogue_and_not_its_place():
    other = support_chat()
    other["dialog"][4]["content"] = "In June."
    pairs = read([support_chat(), other])
    assert pairs == read([other, support_chat()])[::-1]
    assert len({pair.id for pair in pairs}) == len({pair.group for pair in pairs}) == 2


def test_earlier_sessions_and_personas_lead_the_newest_session_in_a_txt_of_json_lines():
    later = sessions(dialog=session("Back again.", "Welcome."))
    first, second = (row.pair for row in read_contexts(Path(write_lines("valid.txt", [sessions(), later]))))
    assert said(first) == [
        ("user", "I row."),
        ("assistant", "I knit."),
        ("user", "Nice."),
        ("system", "3 days later."),
        ("user", "How is the scarf?"),
        ("assistant", "Long."),
        ("user", "How long?"),
    ]
    assert first.system == "The user's persona: I row. I own a boat.\nThe assistant's persona: I knit."
    assert (first.model_extra["response"], first.group, second.group) == ("Two metres.", *["dialogue-valid_7"] * 2)


@pytest.mark.parametrize(
    ("lines", "shown"),
    [
        (
            ["W: It leaks.", "M:Since 9:30?", "W: Yes: all day."],
            "system The user is W. The assistant is M. | user It leaks. | assistant Since 9:30? | user Yes: all day.",
        ),
        (
            ["Mr. Oak: It leaks.", "Badly.", "Plumber: Where?", "O:"],
            "system The user is Plumber. The assistant is Mr. Oak. | "
            "assistant It leaks. | assistant Badly. | user Where?",
        ),
        (
            ["Son: It leaks.", "Mum: Where?", "Dad: Here."],
            "system The assistant is Mum. | user [Son] It leaks. | assistant Where? | user [Dad] Here.",
        ),
        (
            ["W: It leaks.", "M: Where?", "w.: Here."],
            "system The user is W. The assistant is M. | user It leaks. | assistant Where? | user Here.",
        ),
        (["M: It leaks.", "M: Where?"], "assistant It leaks. | user Where?"),
        (
            ["At 9:30?", "Yes.", "See https://example.org"],
            "user At 9:30? | assistant Yes. | user See https://example.org",
        ),
    ],
)
def test_the_last_speaker_of_a_list_of_lines_is_the_user_and_the_questions_stay_out(lines, shown):
    [pair] = read([[lines, QUESTIONS, "4-12"]])
    assert " | ".join(f"{turn.role} {turn.content}" for turn in pair.shown().context) == shown
    assert (pair.group, pair.reference) == ("dialogue-4-12", None)
    assert pair.model_extra == {"questions": QUESTIONS, "dialogue_id": "4-12"}


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.json", "rows.txt"])
def test_a_row_that_is_a_list_has_fields_by_position(name):
    path = Path(write_lines(name, [["Why?", "So.", "No."], ["How?", "Thus.", "Never."]]))
    rows = read_pairs(Source(path, {"context": "0", "response_a": "2", "response_b": "1"}))
    assert [(row.pair.context, row.pair.response_a) for row in rows] == [("Why?", "No."), ("How?", "Never.")]


def test_a_txt_that_holds_a_table_is_still_a_table():
    Path("p.txt").write_text("[Draft] {week 3}\ncontext\tward\nWhy?\t2\n")
    assert [row.pair.context for row in read_contexts(Path("p.txt"))] == ["Why?"]


def test_a_context_that_leaves_out_earlier_turns_gets_a_warning_and_a_corpus_gets_none(caplog):
    read([support_chat() | {"seeker_question1": "No."}])
    read([[["W: It leaks.", "M: Where?"], QUESTIONS, "4-12"]])
    assert not caplog.messages
    read([{"prompt": "Why?", "conversation": [{"role": "user", "content": "It leaks."}]}])
    assert "will not see `conversation`. To show it, pass --map history=conversation" in caplog.text


def test_a_file_that_has_a_context_keeps_it_beside_a_dialog_column():
    [pair] = read([support_chat() | {"context": ["A: Why?", "B: So."]}])
    assert (pair.context, pair.system, pair.group) == ("A: Why?\nB: So.", None, None)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"dialog": [{"speaker": "supporter", "content": "Anyone?"}]}, "no turn of the user's"),
        ({"dialog": [{"speaker": "seeker", "content": None}]}, "dialog[0] has no text. Put it in `content`"),
        ({"dialog": [{"speaker": "seeker", "text": "Look.", "image": "a.png"}]}, "dialog[0].image is not"),
        ({"dialog": [{"speaker": "sys", "text": "", "tool_calls": [{"name": "f"}]}]}, "Give each turn a `role`"),
        ({"dialog": []}, "is empty, so there is nothing to reply to. Remove the row"),
        (sessions(previous_dialogs=["Hello"]), "previous_dialogs must be a list of sessions"),
        (sessions(previous_dialogs=[{}]), "previous_dialogs[0].dialog must be a list of turns"),
        (["Why?", "So."], "as in --map context=0"),
    ],
)
def test_a_dialogue_that_cannot_be_read_is_refused_with_the_way_out(row, message):
    with pytest.raises(Problem, match=f"row 1: .*{re.escape(message)}"):
        read([row])


@pytest.mark.parametrize("row", [support_chat(), sessions(), [["W: It leaks.", "M: Where?"], QUESTIONS, "4-12"]])
def test_a_command_that_needs_pairs_points_to_build_pairs(row):
    Path("corpus.json").write_text(json.dumps([row]))
    with pytest.raises(Problem, match=r"no replies to compare\. Have models write some with `mc3d build-pairs`"):
        read_pairs(Path("corpus.json"))


def test_pairs_may_have_a_dialogue_as_their_context_and_it_is_not_cut():
    path = Path(write_lines("p.jsonl", [support_chat() | {"response_a": "Bye.", "response_b": ""}]))
    with pytest.raises(Problem, match="--map context=dialog"):
        read_pairs(path)
    [row] = read_pairs(Source(path, {"context": "dialog"}))
    assert (len(row.pair.context), said(row.pair)[-1]) == (7, ("assistant", "Take care."))
    assert "An empty hive." in row.pair.system
