import json
import re
from pathlib import Path

import pytest

from mc3d.daemon.records.errors import Problem
from mc3d.files.answers import read_labels
from mc3d.files.exports import write_rows
from mc3d.files.pairs import read_pairs
from mc3d.files.source import Source


def chat(*texts):
    return [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]


def read(rows, name="p.jsonl", **how):
    write_rows(Path(name), rows)
    return read_pairs(Source(Path(name), **how))


def texts(row):
    fields = row.as_json()
    return fields.get("context"), fields["response_a"], fields["response_b"]


def winner_first(row):
    context, *replies = texts(row)
    return context, *(replies if row.label == "A" else reversed(replies))


def refused(message):
    return pytest.raises(Problem, match=re.escape(message))


def battle(winner="model_a", turn=1):
    sides = {
        "conversation_a": chat("Tea?", "Yes.", "Milk?", "No."),
        "conversation_b": chat("Tea?", "Eh.", "Milk?", "Ok."),
    }
    return {"question_id": 81, "model_a": "m", "model_b": "n", "winner": winner, "turn": turn} | sides


def kaggle(prompts, first, second, marks=(1, 0, 0)):
    cells = {"prompt": json.dumps(prompts), "response_a": json.dumps(first), "response_b": json.dumps(second)}
    return cells | dict(zip(("winner_model_a", "winner_model_b", "winner_tie"), marks, strict=True))


def alpaca(preference):
    outputs = {"output_1": "One", "generator_1": "m", "output_2": "Two", "generator_2": "n"}
    return {"instruction": "Count.", "preference": preference} | outputs


def annotation(selected, **more):
    result = {"from_name": "pick", "to_name": "pick", "type": "pairwise", "value": {"selected": selected}}
    return {"result": [result], "was_cancelled": False} | more


def task(number, *annotations, **data):
    return {
        "id": number,
        "data": data or {"prompt": "Q", "answer1": "L", "answer2": "R"},
        "annotations": [*annotations],
    }


PANDALM = {"cmp_key": "m_n", "instruction": "Is it?", "input": "It is.", "response1": "Yes", "response2": "No"}
AUTO_J = {"scenario": "chitchat", "prompt": "Q", "response 1": "One", "response 2": "Two"}
SAMPLES = {
    "arena": [battle(), battle("tie (bothbad)", 2)],
    "kaggle": [kaggle(["Q"], ["None"], ["007"]), kaggle(["Q", "R"], ["a", "b"], ["c", "d"], (0, 0, 1))],
    "chosen": [{"prompt": f"Q{n}", "chosen": chat(f"Q{n}", "good"), "rejected": chat(f"Q{n}", "")} for n in range(6)],
    "alpacaeval": [alpaca(1.0), alpaca(1.75), alpaca(0.0)],
    "label-studio": [task(1, annotation("left")), task(2, annotation("right"))],
    "pandalm": [PANDALM | {"annotator1": 0, "annotator2": 2, "annotator3": 2}],
}


@pytest.mark.parametrize("layout", SAMPLES)
def test_a_layout_is_recognised_in_every_format_and_once_written_needs_no_flag(layout):
    def content(rows):
        return [(row.id, row.pair.content(), row.label) for row in rows]

    named = read(SAMPLES[layout], layout=layout)
    assert all(row.label for row in named)
    for name in ("p.json", "p.csv", "p.xlsx", "p.parquet"):
        assert content(read(SAMPLES[layout], name)) == content(named)
    assert content(read([row.as_json() | {"label": row.written_label} for row in named])) == content(named)


def test_arenas_winners_and_its_three_ties():
    rows = read([battle(winner) for winner in ("model_a", "model_b", "tie", "tie (bothbad)", "tie (inconsistent)")])
    assert [row.label for row in rows] == ["A", "B", "tie", "tie", "tie"]
    assert {(row.pair.group, row.pair.model_a, row.pair.model_b) for row in rows} == {("81", "m", "n")}


def test_a_vote_covers_the_turns_that_its_voter_saw_and_no_side_gets_the_others_history():
    same_start = battle(turn=2) | {"conversation_b": chat("Tea?", "Yes.", "Milk?", "Ok.")}
    identical = battle() | {"conversation_b": chat("Tea?", "Yes.")}
    assert list(map(texts, read([battle(turn=1), battle(turn=2), same_start, identical]))) == [
        (chat("Tea?"), "Yes.", "Eh."),
        (chat("Tea?"), "Yes.\n\nUser: Milk?\n\nAssistant: No.", "Eh.\n\nUser: Milk?\n\nAssistant: Ok."),
        (chat("Tea?", "Yes.", "Milk?"), "No.", "Ok."),
        (chat("Tea?"), "Yes.", "Yes."),
    ]


def test_kaggles_cells_are_lists_and_its_winner_is_one_hot():
    rows = read([kaggle(["Q"], ["é\ud83d"], [None], (0, 1, 0)), *SAMPLES["kaggle"]], "p.csv")
    assert [(*texts(row), row.label) for row in rows] == [
        (chat("Q"), "é\ufffd", "", "B"),
        (chat("Q"), "None", "007", "A"),
        (chat("Q"), "a\n\nUser: R\n\nAssistant: b", "c\n\nUser: R\n\nAssistant: d", "tie"),
    ]
    [unlabelled] = read([{"prompt": '["Q"]', "response_a": '["a"]', "response_b": '["b"]'}], "p.csv")
    assert (*texts(unlabelled), unlabelled.label) == (chat("Q"), "a", "b", None)
    [plain] = read([{"prompt": "Sort", "response_a": '["a"]', "response_b": "b", "winner": "model_b"}])
    assert (*texts(plain), plain.label) == ("Sort", '["a"]', "b", "B")


HH = "\n\nHuman: Tea?\n\nAssistant: Yes.\n\nHuman: Milk?\n\nAssistant:"


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"prompt": "Snow is", "chosen": " white.", "rejected": " wet."}, ("Snow is", " white.", " wet.")),
        ({"chosen": "Snow is white.", "rejected": "Snow is wet."}, ("Snow is", " white.", " wet.")),
        ({"chosen": chat("Q", "good"), "rejected": chat("Q", "bad")}, (chat("Q"), "good", "bad")),
        ({"prompt": "Q", "chosen": chat("Q", "good"), "rejected": chat("Q", "bad")}, (chat("Q"), "good", "bad")),
        ({"prompt": chat("Q"), "chosen": chat("Q", "good"), "rejected": chat("Q", "bad")}, (chat("Q"), "good", "bad")),
        (
            {"prompt": chat("Q"), "chosen": chat("", "good")[1:], "rejected": chat("", "bad")[1:]},
            (chat("Q"), "good", "bad"),
        ),
        (
            {"chosen": f"{HH} No, thanks.", "rejected": f"{HH} No!"},
            (chat("Tea?", "Yes.", "Milk?"), "No, thanks.", "No!"),
        ),
        ({"prompt": HH, "chosen": "No.", "rejected": ""}, (chat("Tea?", "Yes.", "Milk?"), "No.", "")),
        (
            {"chosen": f"{HH} No.\n\nAssistant: Never.", "rejected": f"{HH} Ok."},
            (chat("Tea?", "Yes.", "Milk?"), "No.\n\nAssistant: Never.", "Ok."),
        ),
    ],
)
def test_chosen_and_rejected_in_each_form_give_the_context_and_the_winner(row, expected):
    assert {str(winner_first(read([row], sides_seed=seed)[0])) for seed in range(6)} == {str(expected)}


def test_the_winner_is_first_half_of_the_time_whatever_the_rows_order():
    rows = [{"prompt": f"Q{n}", "chosen": "good", "rejected": "bad"} for n in range(1000)]
    labels = {row.id: row.label for row in read(rows)}
    assert 440 < list(labels.values()).count("A") < 560
    assert {row.id: row.label for row in read(rows[:500][::-1], "p.csv")}.items() < labels.items()
    assert 440 < len(labels.keys() & {row.id for row in read(rows, sides_seed=1)}) < 560


def test_scores_and_writers_change_sides_with_the_replies():
    fields = {
        "chosen": "good",
        "rejected": "bad",
        "chosen_model": "m",
        "scores": {"x": 2},
        "probabilities": {"y": 0.75},
    }
    rows = read([fields | {"prompt": f"Q{n}", "logits": {"y": 1.1}} for n in range(20)])
    sides = {
        (
            row.label,
            row.pair.model_a,
            row.pair.model_b,
            row.pair.scores["x"],
            row.pair.probabilities["y"],
            row.logits["y"],
        )
        for row in rows
    }
    assert sides == {("A", "m", None, 2, 0.75, 1.1), ("B", None, "m", -2, 0.25, -1.1)}


def test_alpacaevals_preference_runs_from_one_to_two():
    rows = read([alpaca(value) for value in (1, 1.02, 1.5, 0, 1.51, 2.0, None, "1,9")])
    assert [row.label for row in rows] == ["A", "A", "tie", "tie", "B", "B", None, "B"]
    assert (*texts(rows[0]), rows[0].pair.model_b) == ("Count.", "One", "Two", "n")
    assert [row.label for row in read([alpaca(0), alpaca(1)], layout="alpacaeval")] == ["tie", "A"]
    assert [row.label for row in read([alpaca(0), alpaca(1)], labels={"0": "A", "1": "B"})] == ["A", "B"]


def test_label_studios_annotations_are_votes():
    left, right = annotation("left"), annotation("right")
    tasks = [
        task(1, left, right, right),
        task(2, right, left),
        task(3, annotation("right", was_cancelled=True), left),
        task(4, left, left, annotation("right", ground_truth=True)),
        task(5) | {"predictions": [left]},
        task(6, {"result": [{"type": "choices", "value": {"choices": ["Tie"]}}]}),
    ]
    rows = read(tasks, "p.json")
    assert {row.id: row.label for row in rows} == {"1": "B", "2": "B", "3": "A", "4": "B", "5": None, "6": "tie"}
    assert texts(rows[0]) == ("Q", "L", "R")


def test_label_studios_short_exports_have_a_row_for_each_annotation():
    votes = [(1, "left"), (1, "right"), (2, "left"), (1, "right")]
    rows = [
        {"id": number, "text1": "L", "text2": "R", "pw": [{"selected": side}], "annotation_id": index, "annotator": 3}
        for index, (number, side) in enumerate(votes)
    ]
    for name in ("p.json", "p.csv"):
        assert [(row.id, row.label) for row in read(rows, name)] == [("1", "B"), ("2", "A")]


def test_audits_that_went_through_label_studio_keep_their_ids():
    write_rows(Path("p.json"), [task(1, annotation("right"), id="p7", response_a="L", response_b="R", label=None)])
    labels, _ = read_labels(Path("p.json"), None, None)
    assert [(label.id, label.label) for label in labels] == [("p7", "B")]


def test_label_studios_own_field_names_are_mapped():
    columns = {"context": "q", "response_a": "data.new", "response_b": "old"}
    [row] = read([task(1, annotation("left"), q="Q", old="O", new="N")], columns=columns)
    assert (*texts(row), row.label) == ("Q", "N", "O", "A")


def test_zero_is_a_tie_in_pandalm_and_the_first_in_auto_j():
    votes = [(0, 0, 1), (2, 1, 1), (2, 2, 2)]
    rows = read([PANDALM | {"response1": True} | {f"annotator{n}": v for n, v in enumerate(row, 1)} for row in votes])
    assert [row.label for row in rows] == ["tie", "A", "B"]
    assert (*texts(rows[0]), rows[0].pair.model_a) == ("Is it?\n\nIt is.", "True", "No", "m")
    rows = read([AUTO_J | {"label": number} for number in range(3)], layout="auto-j")
    assert [(*texts(row), row.label) for row in rows] == [("Q", "One", "Two", label) for label in ("A", "B", "tie")]


def test_a_file_in_mc3ds_layout_keeps_other_layouts_fields_as_metadata():
    fields = {"context": "Q", "response_a": "a", "response_b": "b", "chosen": "a", "rejected": "b", "winner": "model_b"}
    [row] = read([fields | {"label": "A"}])
    assert (row.as_json(), row.label) == (fields | {"id": row.id}, "A")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([AUTO_J | {"label": 0}], 'row 1: "0" is not a label. Numbers are ambiguous'),
        ([{"response_a": "a", "label": 1}], "--label-map 1=A,2=B,0=tie"),
        ([alpaca(1), alpaca(0)], "row 2: a `preference` of 0 is a tie in AlpacaEval, but"),
        ([alpaca(2), alpaca(-1)], 'row 2: "-1" is not a label'),
        ([battle(), battle(turn=3)], "row 2: `turn` must be from 1 to 2"),
        ([battle() | {"conversation_a": "Tea?"}], "row 1: `conversation_a` must be a list"),
        (
            [battle() | {"conversation_a": chat([{"type": "image"}])}],
            "conversation_a[0].content[0]: is a part of type 'image'",
        ),
        ([battle() | {"chosen": "a", "rejected": "b"}], "several layouts: arena, chosen. Pick one with --layout"),
        ([kaggle(["Q"], ["a"], ["b"], (1, 1, 0))], "row 1: exactly one of winner_model_a"),
        ([kaggle(["Q"], ["a"], ["b"], (0.7, 0, 0))], "row 1: exactly one of winner_model_a"),
        ([kaggle(["Q", "R"], ["a", "b"], ["c"])], "row 1: `response_b` must be a JSON list with one reply for each"),
        ([{"Frage": "Q", "chosen": "good", "rejected": "bad"}], "--map context=COLUMN"),
        ([{"prompt": "Q", "chosen": "good", "rejected": None}], "row 1: it has no `rejected`"),
        ([task(1, annotation("left"), old="O", new="N")], "Pass --map response_a=LEFT,response_b=RIGHT"),
        ([task(1, {"result": annotation("left")["result"] * 2})], "answers several pairwise questions"),
    ],
)
def test_what_a_layout_leaves_open_gets_a_message_and_no_guess(rows, message):
    with refused(message):
        [row.label for row in read(rows)]
