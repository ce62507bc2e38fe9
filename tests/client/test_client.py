"""The public client's other methods, and how it finds a daemon."""

import asyncio
import io
import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import pytest
import yaml

from mc3d.client import BadRow, Client, Problem, Refused
from mc3d.client.api import Api

import panels
from harness import StandIn, eventually, secret_of, text_pair, text_pairs, tokens, write_settings


def test_the_example_in_the_docs_prints_what_it_says(start, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "client.md").read_text()
    settings, example = (re.findall(f"```{language}\n(.*?)```", page, re.DOTALL)[0] for language in ("yaml", "python"))
    monkeypatch.setenv("MC3D_URL", start(**yaml.safe_load(settings), tokens=[]).url)
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*  # (.*)", example)


def test_labels_become_outcomes(api, client):
    judged = client.judge(pd.json_normalize(panels.pairs(4, 1)).set_axis(list("wxyz"))).assign(label=[1, None, 2, 0])
    with pytest.raises(BadRow, match=r"index 'w': .*as in label_map={\"1\": \"A\", \"2\": \"B\", \"0\": \"tie\"} \("):
        client.label(judged)
    before = max(outcome.cursor for outcome in client.outcomes())
    meanings = {1: "A", 2: "b", 0: "tie"}
    assert client.label(judged, label_map=meanings, reviewer="ana").stored == 3
    assert [outcome.verdict for outcome in client.outcomes(after=before, text=True)] == ["A", "B", "tie"]
    assert api.http.get(f"/v1/pairs/{judged['id']['w']}").json()["labels"][0]["reviewer"] == "ana"
    judged.loc["y", "id"] = "nobody"
    with pytest.raises(BadRow, match="index 'y': the daemon knows no such pair"):
        client.label(judged, label_map=meanings)
    assert client.label(judged.iloc[:0]).stored == 0


def test_outcomes_go_on_past_a_page(api, client):
    decisions = client.judge(panels.pairs(2500, 1))
    assert api.http.get("/v1/outcomes").json()["more"]
    assert {each.id for each in client.outcomes()} >= {row["id"] for row in decisions if not row["needs_label"]}


def test_an_import_calibrates_unless_it_is_not_random(start):
    api = start()
    with Client(api.url) as client:
        assert client.import_pairs(panels.pairs(150), random=False).calibrations == []
        with pytest.raises(Refused) as caught:
            client.recalibrate()
        assert caught.value.status == 409
        report = client.import_pairs(pd.json_normalize(panels.pairs(150, 1)))
        assert (report.added, report.sampled) == (150, 150)
        assert client.status().streams["default"].calibration == report.calibrations[0]
        new = client.recalibrate(since=datetime(2020, 1, 1, tzinfo=UTC), by="ana", reason="why not")
        assert (new.id, new.since.year) == (2, 2020)
        assert [api.events("calibration")[-1][name] for name in ("by", "reason")] == ["ana", "why not"]
        with pytest.raises(Problem, match=r"^reason: "):
            client.recalibrate(reason="x" * 2000)
        with pytest.raises(BadRow, match="index 0: it has no label"):
            client.import_pairs(panels.pairs(1)[0] | {"label": None})
    with pytest.raises(RuntimeError, match="closed"):
        client.status()


def test_the_url_and_the_token_are_found_as_commands_find_them(start, tmp_path, monkeypatch):
    write_settings("other.yaml", listen=urlsplit(start(tokens=tokens(tmp_path, app=["submit"])).url).netloc)
    monkeypatch.setenv("MC3D_CONFIG", "other.yaml")
    with Client() as client, pytest.raises(Refused, match="needs a token"):
        client.status()
    with Client(token=secret_of("app") + "\n") as client:
        assert client.status().streams
    monkeypatch.setenv("MC3D_TOKEN_FILE", "app.token")
    with Client() as client:
        assert client.judge(panels.pairs(1)[0])["verdict"] == "defer"
    monkeypatch.setenv("MC3D_TOKEN_FILE", "missing.token")
    with pytest.raises(Problem, match="cannot be read"):
        Client()


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Cell(io.StringIO):
    __module__ = "ipykernel.iostream"


def test_progress_is_shown_where_someone_watches(api, monkeypatch):
    pairs = panels.pairs(20, 1)
    for kind, progress, is_shown in (
        (Terminal, None, True),
        (Cell, None, True),
        (io.StringIO, None, False),
        (Terminal, False, False),
        (io.StringIO, True, True),
    ):
        monkeypatch.setattr(sys, "stderr", stderr := kind())
        with Client(api.url, progress=progress) as client:
            client.judge(pairs)
        assert ("20/20" in stderr.getvalue()) == is_shown


def test_async_calls_leave_the_loop_free_and_one_can_be_cancelled(start, monkeypatch):
    expert, ended = StandIn(), []
    api, judge = start([expert]), Api.judge

    def noting_the_end(*arguments):
        try:
            return judge(*arguments)
        finally:
            ended.append(True)

    async def scenario(client):
        expert.gate.clear()
        cancelled = asyncio.create_task(client.judge_async(text_pairs(40)))
        await asyncio.to_thread(expert.entered.wait, 60)
        kept = asyncio.create_task(client.judge_async(text_pair(id="kept")))
        await asyncio.to_thread(eventually, lambda: api.metric("mc3d_queue_depth") == 9)
        cancelled.cancel()
        with pytest.raises(asyncio.CancelledError):
            await cancelled
        # The expert is still held up, so only a cut connection can end the thread, and free its places in the queue.
        await asyncio.to_thread(eventually, lambda: ended and api.metric("mc3d_queue_depth") == 1)
        expert.gate.set()
        return await kept

    monkeypatch.setattr(Api, "judge", noting_the_end)
    with Client(api.url) as client:
        assert asyncio.run(scenario(client)) == client.judge(text_pair(id="kept"))
    assert api.count("decisions") == 1


def test_neither_the_commands_nor_the_client_load_what_they_do_not_need():
    script = (
        "import sys, mc3d.cli.main; assert 'httpx' not in sys.modules; "
        "import mc3d.client; assert not {'pandas', 'torch', 'transformers', 'sqlalchemy', 'fastapi'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
