"""DataFrames and dicts come back as they were, with their decisions."""

import io
import pickle
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from mc3d.client import BadRow, Client, Problem

import panels
from harness import StandIn, text_pair


def scored(n, seed=1):
    return pd.json_normalize(panels.pairs(n, seed))


def texts(n=3):
    return pd.DataFrame([text_pair("x" * (2 + number), "y", context=f"Question {number}?") for number in range(n)])


@pytest.fixture
def reader(start):
    """A client of a daemon whose expert reads the text."""
    with Client(start([StandIn()]).url) as client:
        yield client


def test_each_row_gets_the_daemons_decision_under_any_index(api, client):
    pairs = panels.pairs(30, 1)
    expected = api.judge([{"id": pair["id"], "scores": pair["scores"]} for pair in pairs])
    assert {decision["verdict"] for decision in expected} == {"A", "B", "defer"}
    for index in (range(30, 0, -1), [7] * 30, pd.MultiIndex.from_arrays([["a", "b"] * 15, [1] * 30])):
        frame = pd.json_normalize(pairs).set_axis(index)
        before = frame.copy()
        judged = client.judge(frame)
        assert_frame_equal(frame, before)
        assert_frame_equal(judged[frame.columns], before)
        for name in ("verdict", "reason", "audit", "margin", "calibration_id", "skipped"):
            assert judged[name].tolist() == [decision[name] for decision in expected]
        assert judged["panel_scores.wide"].tolist() == [decision["scores"]["wide"] for decision in expected]

    empty = client.judge(frame.iloc[:0])
    assert empty.empty
    assert empty.dtypes.to_dict() == {name: kind for name, kind in judged.dtypes.items() if "panel_" not in name}


def test_repeated_rows_share_a_decision_unless_they_differ(api, client):
    frame = scored(3).iloc[[0, 1, 0, 2, 1]]
    assert client.judge(frame)["margin"].duplicated().tolist() == [False, False, True, False, True]
    assert api.count("decisions") == 3
    with pytest.raises(
        BadRow, match=r"index 1: index 0 has the same id, but other content.*columns={\"group\": \"id\"}"
    ):
        client.judge(scored(2).assign(id="same"))


def test_dicts_come_back_as_dicts(client):
    pairs = panels.pairs(3, 1)
    judged = client.judge(pair for pair in pairs)
    assert [row | pair for row, pair in zip(judged, pairs, strict=True)] == judged
    assert "verdict" not in pairs[0]
    assert [row["margin"] for row in judged] == client.judge(pd.DataFrame(pairs))["margin"].tolist()
    assert client.judge(pairs[1]) == judged[1]
    assert client.judge(judged) == judged
    assert client.judge([]) == []
    for wrong in ("pairs.csv", ["a", "b"]):
        with pytest.raises(TypeError, match="DataFrame or dicts"):
            client.judge(wrong)


def test_a_frame_of_any_types_is_the_same_pairs_as_its_file(mc3d, reader):
    frame = texts().assign(group=[1, 2, None], system=[None, "Be brief.", None], model_a="m")
    frame["context"] = [[{"role": "user", "content": question}] for question in frame["context"]]
    frame.to_json("pairs.jsonl", orient="records", lines=True)
    frame.to_parquet("pairs.parquet")
    ids = [decision["id"] for decision in mc3d("judge", "pairs.jsonl", "--url", reader.url, "--json")["decisions"]]
    odd = {
        "at": pd.to_datetime(["2026-01-31 14:05:00.000000001", None, None], utc=True),
        "took": pd.to_timedelta([1, None, 3], unit="s"),
        "month": pd.period_range("2026-01", periods=3, freq="M"),
        "other": [np.int64(1), Decimal("1.5"), {"a": (uuid.uuid4(), np.float32("nan"), pd.NA, "\ud83d")}],
    }
    for variant in (
        frame.convert_dtypes(),
        frame.astype({"model_a": "category", "group": "category"}),
        pd.read_parquet("pairs.parquet"),
        pd.read_parquet("pairs.parquet", dtype_backend="pyarrow"),
        pd.read_csv(io.StringIO(frame.to_csv(index=False))),
        frame.assign(**odd),
        frame.set_index("group"),
    ):
        assert reader.judge(variant)["id"].tolist() == ids


def test_the_users_ids_are_kept_and_missing_ones_are_filled(reader):
    assert reader.judge(texts().assign(id=[1, 2, 3]))["id"].tolist() == [1, 2, 3]
    first, second, derived = reader.judge(texts().assign(id=[1, 2, None]))["id"]
    assert (first, second, len(derived)) == ("1", "2", 24)
    for frame in (texts().assign(ID=[1, 2, 3]), texts().assign(id=[1, 2, 3]).set_index("id")):
        judged = reader.judge(frame)
        assert "id" not in judged.columns
        assert_frame_equal(reader.judge(judged), judged)


def test_a_judged_frame_can_be_judged_again_even_from_a_csv(reader, caplog):
    judged = reader.judge(texts())
    assert judged["panel_scores.judge"].tolist() == [1, 2, 3]
    assert_frame_equal(reader.judge(judged), judged)
    assert_frame_equal(reader.judge(pd.read_csv(io.StringIO(judged.to_csv(index=False)))), judged)
    assert "original_" not in caplog.text


def test_a_column_that_clashes_with_the_decisions_is_kept(reader, caplog):
    frame = texts().assign(state=["Ohio", "Utah", None], original_state=1, verdict=["B", "A", "A"], id="one-chat")
    judged = reader.judge(frame, columns={"group": "id"})
    kept = judged[["original_original_state", "original_state", "original_verdict", "original_id"]]
    assert_frame_equal(kept.set_axis(frame.columns[3:], axis=1), frame.iloc[:, 3:])
    assert (set(judged["state"]), set(judged["verdict"]), judged["id"].nunique()) == ({"uncalibrated"}, {"defer"}, 3)
    assert "They are kept as `original_verdict`" in caplog.text
    assert_frame_equal(reader.judge(judged, columns={"group": "id"}), judged)
    assert reader.label(judged, columns={"label": "verdict"}).stored == 3
    assert [outcome.verdict for outcome in reader.outcomes()] == ["B", "A", "A"]

    indexed = texts().assign(state="Ohio").set_index("state")
    assert (reader.judge(indexed).reset_index()["original_state"][0], indexed.index.name) == ("Ohio", "state")

    edited = reader.judge(texts()).assign(verdict=["defer", "A", "defer"])
    assert reader.judge(edited)["original_verdict"].tolist() == ["defer", "A", "defer"]


def test_a_chosen_reply_is_traced_to_its_side(reader):
    frame = pd.DataFrame({"prompt": [f"Question {n}?" for n in range(12)], "chosen": "longer", "rejected": "short"})
    judged = reader.judge(frame)
    assert set(zip(judged["chosen_side"], judged["panel_scores.judge"], strict=True)) == {("A", 1), ("B", -1)}


def test_each_annotation_of_a_label_studio_task_gets_its_decision(reader):
    task = {"prompt": "Hello?", "answer2": "y", "pw": '[{"selected": "left"}]'}
    rows = [task | {"id": n, "annotation_id": a, "answer1": "x" * n} for a, n in enumerate([2, 3, 2])]
    assert reader.judge(pd.DataFrame(rows))["panel_scores.judge"].tolist() == [1, 2, 1]


def test_a_nan_score_is_explained_and_the_advice_works(api, client):
    frame = scored(20).drop(columns="id").set_axis([f"r{number}" for number in range(20)])
    frame.loc["r17", "scores.wide"] = np.nan
    with pytest.raises(BadRow, match=r"The DataFrame, index 'r17': scores\.wide is NaN") as caught:
        client.judge(frame)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.index, copy.position, api.count("decisions")) == ("r17", 17, 0)
    exec(str(caught.value).partition("as in ")[2].rstrip("."), {"frame": frame})
    assert client.judge(frame)["panel_scores.wide"].isna().tolist() == [number == 17 for number in range(20)]
    with pytest.raises(BadRow, match=r"index 0: scores\.narrow is NaN"):
        client.judge({"scores": dict.fromkeys(panels.EXPERTS, np.nan)})


def test_an_error_names_the_row_but_never_its_text(reader):
    frame = texts().assign(response_b=["y", None, "y"])
    secret = "a secret that somebody has told to the chatbot"
    for indexed, name in (
        (frame.set_axis([5, 5, 6]), "index 5 (position 1)"),
        (frame.set_axis(pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)])), "index ('a', 2)"),
        (frame.set_index("context"), "position 1"),
        (frame.set_axis(["a", secret, "b"]), "position 1"),
    ):
        with pytest.raises(BadRow) as caught:
            reader.judge(indexed)
        assert str(caught.value).startswith(f"The DataFrame, {name}: response_b: is required")
        assert caught.value.index == indexed.index[1]


def test_advice_names_keyword_arguments(reader, caplog):
    frame = texts().rename(columns={"context": "Typed Query"})
    with pytest.raises(BadRow) as caught:
        reader.judge(frame)
    assert 'columns={"context": "Typed Query"}. If it is only metadata, pass metadata=["Typed Query"].' in str(
        caught.value
    )
    assert_frame_equal(reader.judge(frame, columns={"context": "Typed Query"})[["id"]], reader.judge(texts())[["id"]])
    reader.judge(texts().assign(passages="Unseen."))
    assert 'pass columns={"reference": "passages"}.' in caplog.text
    for rows, reading, message in (
        (frame, {"columns": {"Typed Query": "context"}}, "The field comes first"),
        (frame, {"columns": {"context": "nope"}}, "no column nope, which `columns` names"),
        (frame, {"layout": "nope"}, "`layout` must be one of"),
        (frame, {"label_map": {"A": 1}}, "`label_map` must give A, B or tie"),
        (texts().assign(extra=object()), {}, "index 0: extra: a value of type object cannot be sent"),
        (pd.concat([texts(), texts()], axis=1), {}, "two columns named context"),
        (pd.concat({"run": texts()}, axis=1), {}, "several levels"),
    ):
        with pytest.raises(Problem, match=message):
            reader.judge(rows, **reading)
    with pytest.raises(TypeError, match="no keyword argument colums"):
        reader.judge(frame, colums={})
