from pathlib import Path

import openpyxl
import pytest
import typer

from mc3d.cli.main import app
from mc3d.files.exports import write_rows

import panels

SCORES = [(n % 7 + 1) / 4 * (-1) ** n for n in range(60)]
LABELS = ["A" if (score > 0) != (n % 9 == 0) else "B" for n, score in enumerate(SCORES)]
CLEAN = [{"id": f"é{n}", "scores": {"x": SCORES[n]}, "label": LABELS[n]} for n in range(60)]
THEIRS = [
    {"Key": row["id"], "id": 1, "Reward, net": row["scores"]["x"], "Pick": "AB".index(row["label"])} for row in CLEAN
]
FLAGS = ["--map", "id=key,label=Pick", "--map", "scores.x=Reward, net", "--label-map", "0=A,1.0=b"]


@pytest.fixture
def calibrated(mc3d):
    def threshold_and_size(*arguments):
        calibration = mc3d("calibrate", *arguments, "--json")
        return calibration["t"], calibration["thresholds"], calibration["n"]

    return threshold_and_size


@pytest.fixture
def clean(calibrated):
    write_rows(Path("clean.jsonl"), CLEAN)
    return calibrated("clean.jsonl", "--out", "calibration.json")


def test_every_command_with_a_file_of_pairs_takes_the_reading_options():
    commands = typer.main.get_command(app).commands
    with_options = {name for name, command in commands.items() if any("--map" in p.opts for p in command.params)}
    assert with_options >= {
        "import",
        "judge",
        "label",
        "replay",
        "score",
        "calibrate",
        "evaluate",
        "build-pairs",
        "train-causal",
        "demo",
    }


@pytest.mark.parametrize("name", ["p.csv", "p.xlsx", "p.parquet", "p.json.gz"])
def test_other_names_and_labels_give_the_clean_files_calibration(calibrated, clean, name):
    write_rows(Path(name), THEIRS)
    assert calibrated(name, *FLAGS) == clean


def test_a_map_may_reach_into_nested_fields_and_name_a_column_with_an_equals_sign(calibrated, clean):
    write_rows(Path("p.jsonl"), [{"by": {"rm": [row["scores"]["x"]]}, "won=A": row["label"] == "A"} for row in CLEAN])
    flags = ["--map", "scores.x=by.rm.0", "--map", "label=won=A", "--label-map", "true=A", "--label-map", "False=B"]
    assert calibrated("p.jsonl", *flags) == clean


@pytest.mark.parametrize(
    ("flag", "backwards", "advice"),
    [
        ("--map", "Pick=label", "write label=Pick, with the field first"),
        ("--map", "id=Key,by.rm.0=scores.x", "write scores.x=by.rm.0, with the field first"),
        ("--map", "won=A=label", "write label=won=A, with the field first"),
        ("--map", "Good=chosen", "write chosen=Good, with the field first"),
        ("--map", "chosen=response_a", "write response_a=chosen, with the field first"),
        ("--label-map", "A=true", "write true=A, with the label last"),
        ("--label-map", "0=A,tie=2", "write 2=tie, with the label last"),
    ],
)
def test_a_map_written_backwards_is_refused_and_shown_in_the_right_order(mc3d, flag, backwards, advice):
    write_rows(Path("p.csv"), THEIRS)
    assert advice in mc3d("calibrate", "p.csv", flag, backwards, status=2).err


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_and_not_guessed(mc3d, clean, encoding):
    write_rows(path := Path("p.tsv"), CLEAN)
    path.write_bytes(path.read_text(encoding="utf-8").encode(encoding))
    judge = ("judge", "--calibration", "calibration.json")
    assert "--encoding" in mc3d(*judge, path, status=1).err
    assert mc3d(*judge, path, "--encoding", encoding).out == mc3d(*judge, "clean.jsonl").out


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--map", "label"], 2, "write it as context=prompt"),
        (["--map", "lable=Pick"], 2, "lable is not a field"),
        (["--map", "label=Pick,label=Key"], 2, "label is given two columns"),
        (["--map", "label=Winner"], 1, "has no column Winner, which --map names. It has Key, id, Reward, net, Pick"),
        (["--label-map", "0=first"], 2, "the label must be A, B or tie"),
        (["--label-map", "0=A,0.0=B"], 2, "0.0 is given two meanings"),
        (["--encoding", "klingon"], 2, "name an encoding, such as utf-8"),
        (FLAGS[:4], 1, 'row 2: "1" is not a label'),
        ([], 1, "Name them with --map FIELD=COLUMN"),
    ],
)
def test_a_wrong_or_missing_option_is_named(mc3d, flags, status, message):
    write_rows(Path("p.csv"), THEIRS)
    assert message in mc3d("calibrate", "p.csv", *flags, status=status).err


def test_chosen_and_rejected_are_imported_whole_and_once(mc3d, start):
    api = start()
    rows = [
        {"prompt": "Q", "chosen": f"a{n}", "rejected": "b", "scores": p["scores"]}
        for n, p in enumerate(panels.pairs(40))
    ]
    write_rows(Path("bad.xlsx"), [*rows, rows[0] | {"scores": {"wide": "n/a"}}])
    assert "bad.xlsx, row 42: scores.wide" in mc3d("import", "bad.xlsx", "--url", api.url, status=1).err
    assert api.count("pairs") == 0
    write_rows(Path("p.parquet"), [row | {"logits": {"wide": 1.0}} for row in rows])
    write_rows(Path("p.xlsx"), rows[::-1])
    added = [mc3d("import", name, "--url", api.url, "--json")["added"] for name in ("p.parquet", "p.xlsx")]
    assert added == [40, 0]


def test_audits_go_out_in_a_workbook_and_come_back_as_labels(mc3d, start):
    api = start()
    write_rows(Path("p.csv"), [{"id": f"00{n}", "scores": p["scores"]} for n, p in enumerate(panels.pairs(3))])
    mc3d("judge", "p.csv", "--url", api.url)
    mc3d("audits", "--out", "audits.xlsx", "--url", api.url)
    book = openpyxl.load_workbook("audits.xlsx")
    for row, label in zip(book.active.iter_rows(min_row=2), (1, "same"), strict=False):
        row[-1].value = label
    book.save("audits.xlsx")
    said = mc3d("label", "audits.xlsx", "--label-map", "1=A,Same=tie", "--url", api.url).out
    assert said == "Labels stored: 2; rows with no label: 1.\n"


def test_the_demo_reads_its_data_with_the_same_options(mc3d):
    write_rows(Path("p.csv"), THEIRS)
    assert "p.csv has 60 pairs. The demo needs 80" in mc3d("demo", "--data", "p.csv", *FLAGS, status=1).err
