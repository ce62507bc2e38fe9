"""What a command does when its output is there already, and who can read what it writes."""

import csv
import json
import os
import stat
import subprocess
from pathlib import Path

import openpyxl
import pytest
from openpyxl.comments import Comment

from mc3d.cli.commands import score
from mc3d.files import formats
from mc3d.files.exports import write_rows
from mc3d.files.readers import read_as_written
from mc3d.files.source import Source

import harness
import panels
from harness import write_lines, write_settings
from reviewing import spoken, unsure

FORMATS = ["csv", "tsv", "txt", "xlsx", "jsonl", "json", "parquet", "csv.gz", "jsonl.gz"]
COMMANDS = {
    "export": ["export", "--out", "out.csv"],
    "label-studio": ["export", "--label-studio", "--out", "out.json"],
    "audits": ["audits", "--out", "out.csv"],
    "judge": ["judge", "pairs.jsonl", "--out", "out.csv"],
    "score": ["score", "pairs.jsonl", "--config", "daemon.yaml", "--out", "out.csv"],
    "outcomes": ["outcomes", "--text", "--out", "out.csv"],
    "preferences": ["outcomes", "--preferences", "--out", "out.csv"],
    "unblind": ["unblind", "sheet.jsonl", "--pairs", "pairs.jsonl", "--out", "out.csv"],
    "calibrate": ["calibrate", "pairs.jsonl", "--out", "out.json"],
    "evaluate": ["evaluate", "pairs.jsonl", "--splits", "2", "--report", "out.html"],
    "replay": ["replay", "pairs.jsonl", "--plot", "out.png"],
    "report": ["report", "--out", "out.json"],
}


@pytest.fixture
def api(start, monkeypatch):
    """A calibrated daemon that has decided the pairs in pairs.jsonl. Some of them wait for a label."""
    api = start(audit={"rate": 0.2}, text={"keep": "all"}, review={"dimensions": ["empathy"]})
    monkeypatch.setenv("MC3D_URL", api.url)
    api.import_pairs(panels.pairs(200))
    api.judge(pairs := spoken(110, ward=3) + unsure(10))
    write_lines("pairs.jsonl", pairs)
    write_lines("sheet.jsonl", [{"id": pair["id"], "label": pair["label"]} for pair in pairs])
    return api


@pytest.fixture
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def rows_in(name):
    source = Source(Path(name))
    return [fields for _, fields in read_as_written(source, formats.format_to_read(source))]


def fill_in(name, row=3, **cells):
    rows = rows_in(name)
    rows[row] |= cells
    write_rows(Path(name), rows)


def mode_of(name):
    return stat.S_IMODE(Path(name).stat().st_mode)


def refused(mc3d, *command):
    """Run a command that must fail and change no file but the store, and return its message."""

    def files():
        return {path: path.is_file() and path.read_bytes() for path in Path().iterdir() if "mc3d.db" not in path.name}

    before = files()
    message = mc3d(*command, status=1).err
    assert files() == before
    return message


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_every_command_replaces_its_own_output_but_labels_only_by_force(mc3d, api, open_umask, command):
    out = Path(command[-1])
    mc3d(*command)
    assert mode_of(out) == 0o600
    out.chmod(0o644)
    mc3d(*command)
    assert mode_of(out) == 0o600
    out.write_text("id,label\nmine,A\n" if out.suffix == ".csv" else '{"id": "mine", "label": "A"}\n')
    assert "--force" in refused(mc3d, *command)
    out.chmod(0o400)
    mc3d(*command, "--force")
    assert (b"mine" in out.read_bytes(), mode_of(out)) == (False, 0o400)


@pytest.mark.parametrize("extension", FORMATS)
def test_in_every_format_a_rerun_works_until_one_label_is_filled_in(mc3d, api, extension):
    api.label(rows_in("sheet.jsonl")[-5:], note="hm")
    for name in ("export", "audits", "judge", "score", "outcomes", "preferences", "unblind"):
        command = [*COMMANDS[name][:-1], f"{name}.{extension}"]
        mc3d(*command)
        mc3d(*command)
        fill_in(command[-1], label="Reply 1")
        assert "would lack: 1 in `label`" in refused(mc3d, *command)


@pytest.mark.parametrize(
    "cells",
    [
        {"label": "a"},
        {"label": 0},
        {"empathy": "B"},
        {"note": "unsafe"},
        {"both_bad": "x"},
        {"My pick": "1"},
        {"Verdict": "left"},
        {"reason": "rude"},
    ],
    ids=str,
)
def test_anything_that_a_reviewer_has_entered_is_kept(mc3d, api, cells):
    mc3d("export", "--out", "q.xlsx")
    fill_in("q.xlsx", **cells)
    assert "would lack: 1 in" in refused(mc3d, "export", "--out", "q.xlsx")


@pytest.mark.parametrize(("separator", "encoding"), [(";", "utf-8-sig"), ("\t", "utf-8"), ("|", "utf-8")])
def test_a_sheet_is_understood_as_a_spreadsheet_saves_it(mc3d, api, separator, encoding):
    def save(label):
        with Path("q.csv").open("w", encoding=encoding, newline="") as file:
            header = ["ID", "Response A", "Response B", " Label ", "Both bad"]
            rows = [["Ward 3, to review"], [], header, ["x", "é", "b", " ", "no"], ["y", "a", "b", label, ""]]
            csv.writer(file, delimiter=separator).writerows(rows)

    save("b")
    assert "would lack: 1 in `label`" in refused(mc3d, "export", "--out", "q.csv")
    save("")
    mc3d("export", "--out", "q.csv")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.csv", "id;label\né;A\n".encode("cp1252")),
        ("q.csv", "id\tlabel\nx\tA\n".encode("utf-16")),
        ("q.csv", b"id,label\nx,,A\n"),
        ("q.csv", b'id,label\n"x,A\n'),
        ("q.txt", b"a-secret-token\n"),
        ("q.jsonl", b'{"id": "x"}\n{"id": "y", "label": "A"'),
        ("q.json", b'{"rows": [], "picks": {"x": "A"}}'),
        ("q.xlsx", b"PK locked"),
        ("q.parquet", b"PAR1"),
        ("q.csv.gz", b"id,label\nx,A\n"),
    ],
)
def test_a_file_that_cannot_be_read_is_kept_and_not_quoted(mc3d, name, content):
    Path(name).write_bytes(content)
    # No daemon is running, so this refusal comes before the request that would issue tickets.
    message = refused(mc3d, "export", "--shuffle", "--out", name, "--url", f"http://127.0.0.1:{harness.free_port()}")
    assert ("cannot read it" in message, "--force" in message, "secret" in message) == (True, True, False)


def test_an_empty_file_as_mktemp_makes_is_replaced(mc3d, api):
    Path("q.xlsx").touch()
    mc3d("export", "--out", "q.xlsx")
    assert rows_in("q.xlsx")


@pytest.mark.parametrize("where", ["comment", "sheet", "hidden sheet", "column with no title"])
def test_labels_elsewhere_in_a_workbook_are_kept(mc3d, api, where):
    mc3d("export", "--out", "q.xlsx")
    book = openpyxl.load_workbook("q.xlsx")
    other = book.create_sheet("Sheet2")
    book.save("q.xlsx")
    mc3d("export", "--out", "q.xlsx")  # An empty sheet holds nothing.
    if where == "comment":
        book["pairs"]["C2"].comment = Comment("This one", "ann")
    elif where == "column with no title":
        book["pairs"]["M2"] = "A"
    else:
        other["A1"], other.sheet_state = "A", "visible" if where == "sheet" else "hidden"
    book.save("q.xlsx")
    assert "--force" in refused(mc3d, "export", "--out", "q.xlsx")


def test_label_studios_answers_are_kept(mc3d, api):
    mc3d(*COMMANDS["label-studio"])
    fill_in("out.json", annotations=[{"result": [{"value": {"choices": ["A"]}}]}])
    assert "1 in `annotations`" in refused(mc3d, *COMMANDS["label-studio"])


@pytest.mark.parametrize("name", ["judge", "outcomes"])
def test_a_verdict_that_a_person_has_typed_in_is_kept(mc3d, api, name):
    api.label(rows_in("sheet.jsonl")[-1:])
    mc3d(*COMMANDS[name])
    fill_in("out.csv", row=-1, verdict="tie")
    assert "1 in `verdict`" in refused(mc3d, *COMMANDS[name])


@pytest.mark.parametrize("flag", [[], ["--text"], ["--preferences"]], ids=str)
def test_outcomes_may_grow_and_be_corrected_but_not_shrink(mc3d, api, flag):
    command = ("outcomes", *flag, "--out", "out.csv")
    first, second = rows_in("sheet.jsonl")[-2:]
    api.label([first | {"label": "A"}], note="at first sight")
    mc3d(*command)
    api.label([first | {"label": "B"}])
    mc3d(*command)
    cursor = mc3d("outcomes", "--json")["cursor"]
    api.label([second])
    assert "would lack" in refused(mc3d, *command, "--after", cursor)
    mc3d(*command)
    assert {row["id"] for row in rows_in("out.csv") if row["source"] == "person"} == {first["id"], second["id"]}


def test_score_may_add_labels_and_refuses_to_drop_any_before_it_scores(mc3d, monkeypatch):
    write_settings()
    command = ("score", write_lines("pairs.jsonl", spoken(20, ward=3)), "--out", "scored.csv")
    mc3d(*command, "--sample", 5)
    mc3d(*command)
    monkeypatch.setattr(score, "score_file", lambda *_: pytest.fail("It began to score."))
    assert "would lack: 15 in `label`." in refused(mc3d, *command, "--sample", 5)


def test_a_column_of_the_users_is_kept_once_it_is_filled_in(mc3d):
    write_settings()
    command = ("score", write_lines("p.jsonl", [*spoken(1, pick="old"), *spoken(5, pick=None)]), "--out", "scored.csv")
    mc3d(*command)
    fill_in("scored.csv", pick="new")
    assert "1 in `pick`" in refused(mc3d, *command)


@pytest.mark.parametrize("name", ["scored.csv", "scored.jsonl.gz"])
def test_labels_that_are_saved_during_the_work_are_kept_and_so_is_the_work(mc3d, monkeypatch, name):
    def score_while_someone_saves(*arguments, real=score.score_file):
        write_rows(Path(name), [{"id": "mine", "label": "A"}])
        return real(*arguments)

    write_settings()
    monkeypatch.setattr(score, "score_file", score_while_someone_saves)
    message = mc3d("score", write_lines("pairs.jsonl", spoken(20)), "--out", name, status=1).err
    [kept] = Path().glob("scored.new-*")
    assert rows_in(name) == [{"id": "mine", "label": "A"}]
    assert (len(rows_in(kept)), mode_of(kept), kept.name in message) == (20, 0o600, True)


@pytest.mark.parametrize(
    ("flags", "side"),
    [
        (["--out", "data.html"], "data.json"),
        (["--out", "data.json"], "data.html"),
        (["--out", "data"], "data.json"),
        ([], "mc3d-report.html"),
    ],
)
def test_a_report_replaces_no_file_that_was_not_named_unless_it_is_a_report(mc3d, api, flags, side):
    mc3d("report", *flags)
    mc3d("report", *flags)
    assert mode_of(side) == 0o600
    Path(side).write_text(json.dumps([{"id": "x", "context": "Hello?"}]))
    assert f"would replace {side}" in refused(mc3d, "report", *flags, "--force")


def test_a_report_does_not_replace_a_calibration_of_the_same_name(mc3d, api):
    mc3d(*COMMANDS["calibrate"])
    assert "would replace out.json" in refused(mc3d, "report", "--out", "out.html")


@pytest.mark.parametrize("extension", ["svg", "pdf"])
def test_a_plot_of_any_kind_is_drawn_again(mc3d, extension):
    for _ in range(2):
        mc3d("replay", write_lines("log.jsonl", panels.pairs(120)), "--plot", f"replay.{extension}")


@pytest.mark.parametrize("command", [["calibrate", "pairs.jsonl", "--out"], ["db", "backup"]], ids=str)
def test_not_even_force_replaces_the_store_the_settings_or_a_secret(mc3d, tmp_path, monkeypatch, command):
    write_settings(store="sqlite:///mc3d.db", tokens=harness.tokens(tmp_path, ann="admin"))
    write_lines("pairs.jsonl", panels.pairs(120))
    mc3d("db", "upgrade")
    Path("mine.token").write_text(harness.secret_of("me"))
    monkeypatch.setenv("MC3D_TOKEN_FILE", "mine.token")
    Path("link").symlink_to("mc3d.db")
    for name in ("mc3d.db", "mc3d.db-wal", "link", "mc3d.yaml", "ann.token", "mine.token"):
        assert "Write to another file" in refused(mc3d, *command, name, "--force")
    assert harness.query("mc3d.db", "select count(*) from pairs") == [(0,)]


def test_a_link_is_followed_and_stays_a_link(mc3d, api):
    Path("shared").mkdir()
    Path("q.csv").symlink_to("shared/queue")
    mc3d("export", "--out", "q.csv")
    assert (Path("q.csv").is_symlink(), mode_of("shared/queue")) == (True, 0o600)
    fill_in("q.csv", label="A")
    assert "1 in `label`" in refused(mc3d, "export", "--out", "q.csv")


def test_a_pipe_or_the_commands_own_output_is_never_replaced(mc3d):
    command = ["calibrate", write_lines("pairs.jsonl", panels.pairs(120)), "--force", "--out"]
    os.mkfifo("pipe")
    assert "--json" in refused(mc3d, *command, "pipe")
    Path("stdout").symlink_to("/dev/fd/1")  # As /dev/stdout is, but a fault here harms only the test's folder.
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        assert subprocess.run([harness.MC3D, *command, "stdout"], stdout=log).returncode == 1
    assert (Path("log").read_text(), Path("stdout").is_symlink()) == ("earlier\n", True)
