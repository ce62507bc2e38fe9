import csv
import gzip
import json
import re
import zipfile
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from mc3d.daemon.records.errors import Problem
from mc3d.files.contexts import read_contexts
from mc3d.files.exports import write_rows
from mc3d.files.formats import limits
from mc3d.files.pairs import read_pairs
from mc3d.files.source import Source
from mc3d.files.times import times_in

NAMES = ["p.jsonl", "p.jsonl.gz", "p.json", "p.csv", "p.CSV.GZ", "p.tsv", "p.xlsx", "p.parquet"]
TURNS = [{"role": "user", "content": "Hi, it's me"}, {"role": "assistant", "content": "Hello"}]
ROWS = [
    {"id": "007", "context": TURNS, "response_a": "None", "response_b": "007", "scores": {"x": 0.1 + 0.2}},
    {"id": "8", "context": "NA", "response_a": "=1+1", "response_b": "", "probabilities": {"y": 1e-9}},
    {"id": "9", "context": " ", "response_a": "#N/A", "response_b": "null", "abstentions": {"x": "too_long"}},
]
HEADER = ["id", "context", "response_a", "response_b", "scores.x", "label"]


def read(name, **how):
    return [row.as_json() | {"label": row.label} for row in read_pairs(Source(Path(name), **how))]


def refused(message):
    return pytest.raises(Problem, match=re.escape(message))


def workbook(change=lambda sheet: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book.worksheets[0])
    book.save("p.xlsx")
    return "p.xlsx"


def edit_sheet(old, new):
    """Edit the sheet's XML, since openpyxl cannot save a formula's result as a spreadsheet does."""
    with zipfile.ZipFile("p.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    part = "xl/worksheets/sheet1.xml"
    parts[part], count = re.subn(old.encode(), new.encode(), parts[part])
    assert count == 1
    with zipfile.ZipFile("p.xlsx", "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)


@pytest.mark.parametrize("name", NAMES)
def test_every_format_gives_back_the_text_and_digits_that_were_written(name):
    write_rows(Path(name), [ROWS[0] | {"logits": {"X": -40.5}, "label": "B"}, *ROWS[1:]])
    assert read(name) == [row | {"label": label} for row, label in zip(ROWS, ("B", None, None), strict=True)]
    assert [row.logits for row in read_pairs(Path(name))] == [{"x": -40.5}, {}, {}]


@pytest.mark.parametrize("name", NAMES)
def test_a_bad_row_has_the_number_that_its_user_sees(name):
    write_rows(Path(name), [*ROWS, {"id": "x", "probabilities": {"y": 2}}])
    below_a_header = any(suffix in name.lower() for suffix in ("csv", "tsv", "xlsx"))
    with refused(f"{name}, row {4 + below_a_header}: probabilities.y: must be less than or equal to 1"):
        read(name)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(
    st.lists(st.sampled_from([*"'=+-@\t\r\n \"<&\0\x1b😀7", "_x000D_", "_x0041"])).map("".join),
    st.sampled_from(["p.xlsx", "p.parquet"]),
)
def test_any_text_survives_a_workbook_and_parquet(text, name):
    row = {"id": "=1", "context": text, "response_a": text, "response_b": "b"}
    write_rows(Path(name), [row])
    assert read(name) == [row | {"label": None}]


def test_a_workbook_that_mc3d_writes_has_no_formula():
    write_rows(Path("p.xlsx"), [{"id": "=cmd()", "=note": "+1", "margin": -2.5}])
    cells = [(cell.value, cell.data_type) for row in openpyxl.load_workbook("p.xlsx").active for cell in row]
    assert cells == [("id", "s"), ("=note", "s"), ("margin", "s"), ("=cmd()", "s"), ("+1", "s"), (-2.5, "n")]


def test_a_text_too_long_for_a_cell_is_not_cut_and_the_old_file_stays():
    Path("p.xlsx").write_text("old")
    with refused("p.xlsx, row 2: a cell holds 32,767 characters at most, and response_a of long is longer"):
        write_rows(Path("p.xlsx"), [{"id": "long", "response_a": "x" * 32_768}])
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_metadata_of_mixed_types_can_be_written_as_parquet():
    write_rows(Path("p.parquet"), [{"a": 1, "b": {}, "c": 2**70}, {"a": "x", "b": {}, "c": None}])
    assert parquet.read_table("p.parquet").to_pydict() == {"a": ["1", "x"], "b": ["{}"] * 2, "c": [str(2**70), None]}


def test_a_sheet_as_people_keep_one_gives_the_clean_pairs():
    def styled(sheet):
        sheet.merge_cells("B1:F1")
        sheet.merge_cells("C4:C5")
        sheet["D4"].number_format = "000"
        sheet["F5"].number_format = "0%"
        sheet["XFD900"] = " "

    rows = [
        [None, "Pairs, reviewed"],
        [],
        [None, "ID", "Context", "Response\nA", "Response B", "Scores.x", "LABEL"],
        [None, 1.0, "Agent?", 7, True, "-1,5", "a"],
        [None, 2, None, 2.5, None, 0.125, " Tie "],
        [],
    ]
    assert read(workbook(styled, pairs=rows, notes=[["label", "A, B or tie"]])) == [
        {
            "id": "1",
            "context": "Agent?",
            "response_a": "007",
            "response_b": "TRUE",
            "scores": {"x": -1.5},
            "label": "A",
        },
        {"id": "2", "context": "Agent?", "response_a": "2.5", "response_b": "", "scores": {"x": 0.125}, "label": "tie"},
    ]


def test_several_sheets_with_pairs_need_a_choice():
    sheets = {"May": [HEADER, [1, "c", "a", "b", 1, "A"]], "June": [HEADER, [2, "c", "a", "b", 1, "maybe"]]}
    with refused("several sheets with pairs: May, June. Pick one with --sheet"):
        read(workbook(**sheets))
    assert [row["id"] for row in read("p.xlsx", sheet="may")] == ["1"]
    with refused("has no sheet July. It has May, June"):
        read("p.xlsx", sheet="July")
    with refused('p.xlsx, sheet June, row 2: "maybe" is not a label'):
        read(
            workbook(
                lambda sheet: setattr(sheet, "sheet_state", "hidden") or setattr(sheet.parent, "active", 1), **sheets
            )
        )


def test_a_formula_gives_its_saved_result_and_a_reply_taken_for_one_stays_text():
    workbook(pairs=[HEADER, [1, "c", "=SUM(A1:A9)", "b", "=1/4", "A"]])
    with refused("row 2: scores.x: it is a formula with no saved result"):
        read("p.xlsx")
    edit_sheet(r"<f>1/4</f><v ?/?>(</v>)?", "<f>1/4</f><v>0.25</v>")
    assert [(row["response_a"], row["scores"]) for row in read("p.xlsx")] == [("=SUM(A1:A9)", {"x": 0.25})]
    edit_sheet(r"A9\)</f><v ?/?>(</v>)?", "A9)</f><v>1</v>")
    with refused('row 2: response_a: the spreadsheet has turned what was typed into "1"'):
        read("p.xlsx")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([1, "c", datetime.fromisoformat("2026-01-02"), "b"], "response_a: the spreadsheet has turned what was typed"),
        ([1.234567890123456e17, "c", "a", "b"], "id: a spreadsheet has rounded it"),
        ([1, "c", "a", "b", "#DIV/0!"], 'scores.x: "#DIV/0!" is not a plain number'),
        ([1, json.dumps(TURNS)[:30], "a", "b"], "context: it begins as a JSON list of turns, but is cut short"),
        (["Total", None, None, None, 12.5], "it looks like a row of totals"),
    ],
)
def test_what_a_spreadsheet_has_altered_is_refused(row, message):
    with refused(f"p.xlsx, row 4: {message}"):
        read(workbook(pairs=[["Title"], HEADER, [], row]))


def test_times_in_workbooks_and_parquet_are_times():
    workbook(pairs=[["scores.x", "at"], [1, datetime.fromisoformat("2026-01-02 03:04:05")]])
    at = pa.array([1_767_323_045_000_000_001], pa.timestamp("ns", "UTC"))
    parquet.write_table(pa.table({"scores.x": [1], "at": at}), "p.parquet")
    assert [times_in(read_pairs(Path(name)), "at")[0] for name in ("p.xlsx", "p.parquet")] == [1_767_323_045] * 2


@pytest.mark.parametrize(("unit", "per_second"), [("s", 1), ("us", 10**6), ("ns", 10**9)])
def test_a_duration_in_parquet_reads_the_same_in_any_unit(unit, per_second):
    took = pa.array([90 * per_second, -per_second], pa.duration(unit))
    parquet.write_table(pa.table({"scores.x": [1, 2], "took": took}), "p.parquet")
    assert [row["took"] for row in read("p.parquet")] == ["0:01:30", "-1 day, 23:59:59"]


def test_parquet_types_become_the_fields_that_they_stand_for():
    columns = {
        "id": [7.0, None],
        "context": [TURNS, TURNS],
        "response_a": [b"NA", b""],
        "scores": [{"x": Decimal("1.5"), "y": None}, {"x": None, "y": Decimal("-2.0")}],
        "probabilities": pa.array([[("z", 0.5)], None], pa.map_(pa.string(), pa.float32())),
        "label": pa.array(["A", None]).dictionary_encode(),
    }
    parquet.write_table(pa.table(columns), "p.parquet")
    first, second = read("p.parquet")
    expected = {"id": "7", "context": TURNS, "response_a": "NA", "scores": {"x": 1.5}, "probabilities": {"z": 0.5}}
    assert first == expected | {"label": "A"}
    assert (second["response_a"], second["scores"], second["label"]) == ("", {"y": -2}, None)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (json.dumps(ROWS, indent=2), "p.json"),
        (json.dumps(ROWS), "p.jsonl"),
        ("\r\n".join(map(json.dumps, ROWS)), "p.json"),
        (json.dumps({"version": 1, "pairs": ROWS}, indent=2), "p.json"),
        (
            json.dumps({key: {n: row[key] for n, row in enumerate(ROWS) if key in row} for row in ROWS for key in row}),
            "p.json",
        ),
    ],
    ids=["list", "list named as lines", "lines named as JSON", "list under a key", "columns"],
)
def test_json_is_read_in_its_usual_shapes(text, name):
    Path(name).write_text(text)
    assert read(name) == [row | {"label": None} for row in ROWS]


def test_json_from_a_table_has_numbers_for_text_and_text_for_numbers():
    Path("p.json").write_text('{"id": 3.0, "response_a": 42, "scores": {"x": "0.5"}, "label": NaN, "note": NaN}')
    assert read("p.json") == [{"id": "3", "response_a": "42", "scores": {"x": 0.5}, "note": None, "label": None}]


@pytest.mark.parametrize("cell", [repr(TURNS), repr(TURNS).replace("}, {", "}\n {"), f" {json.dumps(TURNS)} "])
def test_turns_in_a_cell_may_be_as_pandas_prints_them(cell):
    with Path("p.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["context"], [cell], ["[laughs] No."], ["[1, 2]"]])
    contexts = [row.as_json()["context"] for row in read_contexts(Path("p.csv"))]
    assert contexts == [TURNS, "[laughs] No.", "[1, 2]"]


def test_contexts_need_no_replies_and_may_be_lists_of_lines():
    Path("p.jsonl").write_text('{"lines": ["W: Hi", "M: Hello"], "response": "Well?"}')
    with refused("row 1: it has no `context`, but lines, response. Name one with --map context=COLUMN"):
        read_contexts(Path("p.jsonl"))
    [row] = read_contexts(Source(Path("p.jsonl"), {"context": "lines"}))
    assert (row.pair.context, row.pair.model_extra) == ("W: Hi\nM: Hello", {"response": "Well?"})


@pytest.mark.parametrize(
    ("cells", "mark", "expected"),
    [
        ("1,500 0,5", None, [1.5, 0.5]),
        ("1.500 3", None, [1.5, 3]),
        ("1,500 3", "comma", [1.5, 3]),
        ("1,500 0.5", "point", [1500, 0.5]),
        ("1.500 0,5", "comma", [1500, 0.5]),
        ("1,500 0.5", None, 'the comma in "1,500" could mark decimals or thousands. Pass --decimal-mark'),
        ("1.500 0,5", None, 'the point in "1.500" could mark decimals or thousands. Pass --decimal-mark'),
    ],
)
def test_a_mark_before_three_digits_is_never_guessed(cells, mark, expected):
    Path("p.csv").write_text("scores.x;label\n" + "".join(f"{cell};A\n" for cell in cells.split()))
    if isinstance(expected, str):
        with refused(expected):
            read("p.csv")
    else:
        assert [row["scores"]["x"] for row in read("p.csv", decimal_mark=mark)] == expected


@pytest.mark.parametrize("name", ["p.jsonl.gz", "p.xlsx", "p.parquet", "p.json"])
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_file_that_is_cut_short_is_refused(name, kept):
    write_rows(path := Path(name), ROWS)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(Problem, match=r"has no rows|is damaged|not a whole gzip|is not JSON"):
        read(name)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("limit", "value", "unit"), [("MOST_BYTES", 200_000, "GiB"), ("MOST_ROWS", 15, "15 rows")])
def test_limits_hold_for_what_a_file_unpacks_to(name, limit, value, unit, monkeypatch):
    write_rows(Path(name), [{"response_a": "x" * 20_000}] * 20)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(Problem, match=f"holds more than .*{unit}"):
        read(name)


def test_deep_nesting_is_refused():
    Path("p.jsonl.gz").write_bytes(gzip.compress(b'{"id": ' + b"[" * 100_000))
    with refused("row 1: not JSON (nested more than 200 deep"):
        read("p.jsonl.gz")
