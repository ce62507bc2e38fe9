import json
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mc3d.daemon.records.errors import Problem
from mc3d.files.answers import read_labels
from mc3d.files.exports import write_rows
from mc3d.files.pairs import read_pairs

CLEAN = [
    {"id": "007", "context": "Hi, you", "response_a": "None", "response_b": "", "scores": {"x": -1.5}, "label": "A"},
    {"id": "8", "context": "a\nb", "response_a": 'Say "é"', "response_b": "1,5", "scores": {"x": 0.25}, "label": "tie"},
]
HEADER = "id,context,response_a,response_b,scores.x,label\n"
ROWS = '007,"Hi, you",None,,-1.5,A\n8,"a\nb","Say ""é""","1,5",0.25,tie\n'
LINES = "".join(json.dumps(row) + "\n" for row in CLEAN)


def saved(text, name="pairs.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path(name)


def content(path):
    return [(row.id, row.pair.content(), row.label) for row in read_pairs(path)]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (HEADER + ROWS, "pairs.CSV"),
        ("\ufeff" + HEADER.replace("\n", "\r\n") + ROWS.replace(",A\n", ",A\r\n").rstrip(), "pairs.csv"),
        ("Pairs, reviewed\n,,,\n\n" + HEADER + ",,,,,\n" + ROWS + "\n,,,,,\n", "pairs.csv"),
        (
            "ID,Context, Response A ,response-b,Scores.X,LABEL\n" + ROWS.replace(",A", ", a ").replace("tie", "TIE"),
            "pairs.csv",
        ),
        (
            "sep=;\n" + HEADER.replace(",", ";") + '007;Hi, you;None;;-1,5;A\n8;"a\nb";"Say ""é""";1,5;0,25;tie\n',
            "pairs.csv",
        ),
        (
            HEADER.replace(",", "\t") + '007\tHi, you\tNone\t\t−1.5\tA\n8\t"a\nb"\t"Say ""é"""\t1,5\t2.5E-1\ttie\n',
            "pairs.tsv",
        ),
        (
            HEADER.replace(",", ", ") + '007, "Hi, you", None, , -1.5, A\n8, "a\nb", "Say ""é""", "1,5", 0.25, tie\n',
            "pairs.csv",
        ),
        (HEADER + ROWS + HEADER + ROWS, "pairs.csv"),
        ("```csv\n" + HEADER + ROWS + "```\n", "pairs.csv"),
        ("Here they are:\n\n~~~\n" + HEADER + ROWS + "~~~,,,,,\n\n", "pairs.csv"),
        ("\ufeff\n" + LINES.replace("\n", "\r\n\r\n"), "other.jsonl"),
        (
            re.sub(r'"scores": \{"x": (.*?)\}', r'"scores.x": \1', LINES)
            .replace('"label"', '"Label"')
            .replace('"8"', "8"),
            "other.jsonl",
        ),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_files_pairs(text, name):
    assert content(saved(text, name)) == content(saved(LINES, "clean.jsonl"))


def test_short_rows_and_fences_in_cells_survive_a_code_fence_around_the_file():
    rows = read_pairs(saved('```\nid,response_a,response_b,label\n1,"```\nx\n```",```\n2\n```'))
    assert [(row.id, row.pair.response_a, row.pair.response_b, row.label) for row in rows] == [
        ("1", "```\nx\n```", "```", None),
        ("2", None, None, None),
    ]


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (
            "Title\n" + HEADER + ROWS.replace("tie", "model_a wins"),
            "p.csv",
            'p.csv, row 4: "model_a wins" is not a label',
        ),
        (
            "id;scores.x\n1;1,500\n2;3\n",
            "p.csv",
            'row 2: scores.x: the comma in "1,500" could mark decimals or thousands',
        ),
        ("id,probabilities.x\n1,73%\n", "p.csv", 'row 2: probabilities.x: "73%" is not a plain number'),
        ("id,probabilities.x\n1,73\n", "p.csv", "row 2: probabilities.x: must be less than or equal to 1"),
        ("id,context\n1,Hi, you\n", "p.csv", "row 2: it has more cells than the header"),
        ('id,context\n1,x\n2,"Hi\n3,there\n', "p.csv", "row 3: a quoted cell is not closed"),
        ("id,label,Label\n1,A,B\n", "p.csv", "two columns are named label"),
        ("id,label\n1,A\n1,B\n", "p.csv", "row 3: row 2 has the same id"),
        ("query,best\nx,y\n", "p.csv", "has no header with a column that mc3d knows"),
        ('{"prompt": "x"}', "p.jsonl", "row 1: it has no id, no response_a"),
        ('scores.x,label\n1,"\x1b[1mA\nB"\n', "p.csv", r'row 2: "\x1b[1mA\nB" is not a label'),
        (HEADER, "p.csv", "has no rows"),
        ((HEADER + ROWS).encode("utf-16"), "p.csv", "is not UTF-8"),
        (LINES + '{"id": ', "p.jsonl", "row 3: not JSON"),
        (json.dumps([*CLEAN, 1]), "p.json", "row 3: not a JSON object"),
        ("PK", "p.ods", ".xlsx and .parquet. Use one of those"),
    ],
)
def test_what_cannot_be_read_is_named_by_row_and_cause(text, name, message):
    with pytest.raises(Problem, match=re.escape(message)):
        content(saved(text, name))


def test_made_up_ids_follow_the_content_and_keep_equal_rows_apart():
    ids = [row.id for row in read_pairs(saved("response_a,label\nx,A\nx,A\ny,B\n"))]
    assert len(set(ids)) == 3
    again = saved('{"response_a": "y"}\n{"response_a": "x", "label": "B"}\n', "again.jsonl")
    assert [row.id for row in read_pairs(again)] == [ids[2], ids[0]]
    labels, blank = read_labels(again, None, "reviewer-1")
    assert ([(label.id, label.label, label.reviewer) for label in labels], blank) == ([(ids[0], "B", "reviewer-1")], 1)


def test_coarse_scores_in_two_files_are_other_pairs_but_a_file_that_grew_keeps_its_ids():
    def ids(scores):
        return {row.id for row in read_pairs(saved("scores.x\n" + scores.replace(" ", "\n")))}

    assert not ids("1 2 2 0.5") & ids("2 1 0.5 2")
    assert ids("1 2 2") < ids("1 2 2 1")
    assert ids("0.31415 0.27182") == ids("0.27182 0.31415")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.sampled_from("'=+-@\t\r\n \",;a\u2028é")), st.sampled_from(["out.csv", "out.tsv", "out.jsonl"]))
def test_any_text_survives_being_written_and_read(text, name):
    row = {"id": "=1", "context": [{"role": "user", "content": text}], "response_a": text, "scores": {"x": -0.1}}
    write_rows(Path(name), [row])
    assert read_pairs(Path(name))[0].as_json() == row


def test_users_text_never_becomes_a_formula():
    write_rows(Path("out.csv"), [{"id": "=cmd()", "@note": "+1", "margin": -2.5}])
    assert Path("out.csv").read_text() == "id,'@note,margin\n'=cmd(),'+1,-2.5\n"
