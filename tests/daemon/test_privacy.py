"""A real process with a real model: where its text goes, and whom it calls."""

import json
import subprocess
from pathlib import Path

import pytest

import harness
from harness import MC3D, in_the_files, process, text_pair, write_settings

pytestmark = pytest.mark.slow

MARKER = "zq-secret-7"
WATCH = """
import sys
def note(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        print(event, repr(arguments[0] if "get" in event else arguments[1]), file=open({calls!r}, "a"))
sys.addaudithook(note)
"""


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """The connections and name look-ups of the Python processes that start from now on."""
    (folder := tmp_path / "watch").mkdir()
    (log := folder / "calls").touch()
    (folder / "sitecustomize.py").write_text(WATCH.format(calls=str(log)))
    monkeypatch.setenv("PYTHONPATH", str(folder))
    return lambda: log.read_text().splitlines()


def run(*arguments):
    done = subprocess.run([MC3D, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_a_marker_is_in_no_log_metric_or_error_and_in_no_file_after_erase(tiny, calls):
    experts = [{"name": "llama", "model": tiny("llama"), "max_tokens": 400}]
    config = write_settings(experts=experts, log_format="json", calibration={"window": 20})
    marked = text_pair(f"{MARKER} a", f"{MARKER} b", context=MARKER, note={MARKER: MARKER}, group="ward")
    pairs = [marked | {"id": "fits"}, marked | {"id": "too-long", "response_a": MARKER * 2000}]
    with process(config) as (child, api, log):
        said = [json.dumps(api.judge(pairs))]
        api.import_pairs([*harness.text_pairs(20), marked | {"id": "imported", "label": "A"}])
        bad = [{"id": "fits", "response_b": MARKER}, {"stream": MARKER}, {"context": [MARKER]}, {"id": [MARKER]}]
        refusals = [
            *(api.http.post("/v1/pairs", json=marked | change) for change in bad),
            api.http.post("/v1/pairs", content=f'{{"{MARKER}', headers={"Content-Type": "application/json"}),
            api.http.post("/v1/labels", json={"labels": [{"id": "fits", "label": MARKER}]}),
            api.http.get(f"/v1/pairs/{MARKER}"),
            api.http.get("/v1/audits", params={"limit": MARKER}),
            api.http.get(f"/{MARKER}"),
        ]
        assert all(answer.is_client_error for answer in refusals)
        paths = ("/metrics", "/v1/status", "/v1/events", "/v1/report", "/v1/pairs/fits", "/v1/explanations/too-long")
        said += [answer.text for answer in (*refusals, *(api.http.get(path).raise_for_status() for path in paths))]
        assert calls() == []

        assert MARKER.encode() in in_the_files()
        said.append(run("erase", "--group", "ward", "--url", api.url))
        assert MARKER.encode() not in in_the_files()
        assert calls()  # The command's own, which shows that they are seen.
        assert (api.count("texts"), api.count("scores"), api.count("labels")) == (20, 23, 21)
        child.terminate()
        child.wait()
    assert MARKER not in "".join([*said, log.read_text()])
    assert MARKER.encode() not in in_the_files()


def test_a_pulled_model_is_carried_elsewhere_and_serves_with_no_network(request, monkeypatch):
    config = write_settings(experts=[{"name": "t5", "model": "google/flan-t5-small"}])
    pulled = subprocess.run([MC3D, "pull", "--to", "here", "--json"], capture_output=True, text=True)
    if "out of reach" in pulled.stderr:
        harness.unavailable("google/flan-t5-small cannot be downloaded")
    [model] = json.loads(pulled.stdout)["models"]
    assert 0.3e9 < model["size"] < 0.4e9  # One of the four formats that its weights come in.
    monkeypatch.setenv("HF_HOME", str(Path("here").rename("there").absolute()))
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    calls = request.getfixturevalue("calls")
    with process(config) as (_, api, _):
        assert api.post("/v1/pairs", text_pair())["scores"]["t5"] is not None
    assert calls() == []
