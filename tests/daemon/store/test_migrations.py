"""Stores that earlier versions of the schema wrote open whole."""

import sqlite3
from contextlib import closing
from pathlib import Path

import panels
from harness import query

TABLES = ("pairs", "texts", "scores", "decisions", "labels", "outcomes", "sample", "calibrations", "calibration_labels")


def test_a_store_of_the_first_schema_keeps_its_rows_calibration_and_risk(start, tmp_path):
    with closing(sqlite3.connect(store := tmp_path / "mc3d.db")) as connection:
        connection.executescript(Path(__file__).with_name("format_1.sql").read_text())
    before = {table: query(store, f"select * from {table}") for table in TABLES}
    api = start(calibration={"window": 20, "refresh_every": "off"}, drift={"threshold": 99})
    for table, rows in before.items():
        assert [row[: len(rows[0])] for row in query(store, f"select * from {table}")] == rows

    # What the daemon that wrote it showed.
    status = api.status()
    assert (status["calibration"]["id"], status["labels"]["pending"]) == (1, 3)
    assert (status["risk"]["errors"], status["risk"]["labels"]) == (1, 5)
    assert query(store, "select state, count(*) from decisions group by 1") == [("calibrated", 12), ("uncalibrated", 2)]
    assert query(store, "select reviewer from outcomes join labels on id = first_label_id") == [("first",)]
    assert api.http.get("/v1/calibrations/1/verification").json()["matches"]
    assert api.http.get("/v1/report").json()["streams"]["default"]["pairs"] == 14

    api.judge([panels.pairs(1)[0] | {"id": "new", "model_b": "old-bot"}])
    api.check()
    assert api.status()["warnings"] == []
    assert api.post("/v1/imports/1/withdraw").items() >= {"removed": 20, "retired": [1]}.items()
