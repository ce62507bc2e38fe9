"""The light install, made by pip from a git URL in a new environment."""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from chat_mock import Chat

from mc3d.judges.light_install import WHAT_TO_INSTALL

import harness
import panels
import vllm_mock
from harness import text_pairs, write_lines, write_settings

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = {package.split(".")[1] for package in PYPROJECT["tool"]["setuptools"]["packages"]}

pytestmark = pytest.mark.slow

RUN_COMMANDS = """
import contextlib, io, json, sys
from mc3d.cli.main import run

results = []
for command in json.loads(sys.argv[1]):
    sys.argv = ["mc3d", *command.split()]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as stderr:
        try:
            run()
        except SystemExit as stop:
            results.append([stop.code, stderr.getvalue()])
print(json.dumps(results))
"""
"""A program that runs commands in one process, since each would spend a second on imports."""


def output_of(*command):
    """Run a program, assert that it succeeds, and return its standard output."""
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def commit_the_sources(repository):
    """Make a git repository of the files that an install reads, as they are in the working tree."""
    generated = shutil.ignore_patterns("__pycache__", "build", "*.egg-info")
    for folder in (*PACKAGES, "light"):
        shutil.copytree(ROOT / folder, repository / folder, symlinks=True, ignore=generated)
    for name in ("pyproject.toml", "LICENSE"):
        shutil.copy(ROOT / name, repository)
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-verify", "--message", "Add the sources"]):
        output_of("git", "-C", repository, *settings, *arguments)


@pytest.fixture
def scripts(tmp_path_factory, monkeypatch):
    """The `bin` folder of a new environment with the light install."""
    if not shutil.which("git"):
        harness.unavailable("git is not installed")
    folder = tmp_path_factory.mktemp("light")
    commit_the_sources(folder / "repository")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    output_of(sys.executable, "-m", "venv", "--without-pip", folder / "env")
    pip = [sys.executable, "-m", "pip", "--python", folder / "env/bin/python"]
    probe = [*pip, "download", "--no-deps", "--retries=1", "--timeout=15", "--dest", folder, "defusedxml"]
    if subprocess.run(probe, capture_output=True).returncode:
        harness.unavailable("pip reaches no package index")
    url = f"git+{(folder / 'repository').as_uri()}#subdirectory=light"
    output_of(*pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", url)
    yield folder / "env/bin"
    shutil.rmtree(folder)


def test_the_light_install_does_all_that_needs_no_model_and_says_what_to_install_for_the_rest(scripts, monkeypatch):
    # One test, or each worker that got a part of it would install again.
    monkeypatch.setattr(harness, "MC3D", str(scripts / "mc3d"))
    check_what_is_installed(scripts)
    check_a_daemon_with_supplied_experts(scripts)
    check_an_expert_on_a_chat_server(scripts)
    check_the_commands_that_need_a_model(scripts)


def run_commands(scripts, *commands):
    """Run mc3d's commands in the new environment, and return each one's exit status and standard error."""
    results = json.loads(output_of(scripts / "python", "-c", RUN_COMMANDS, json.dumps(commands)))
    return dict(zip(commands, results, strict=True))


def check_what_is_installed(scripts):
    assert output_of(scripts / "mc3d", "--version") == f"mc3d {PYPROJECT['project']['version']}+light\n"
    [installed] = scripts.parent.glob("lib/*/site-packages")
    assert not {"torch", "transformers"}.intersection(path.name for path in installed.iterdir())
    files = files_of_the_packages(installed / "mc3d")
    assert files == files_of_the_packages(ROOT)
    # Only the runners may need a library that is left out. Alembic alone can import the migrations.
    modules = [
        ".".join(["mc3d", *path.with_suffix("").parts]).removesuffix(".__init__")
        for path in sorted(files)
        if path.suffix == ".py" and not {"runners", "migrations"}.intersection(path.parts)
    ]
    output_of(scripts / "python", "-c", f"import {', '.join(modules)}")


def files_of_the_packages(root):
    """Return the packages' files under `root`, as relative paths, without bytecode and hidden files."""
    files = [path.relative_to(root) for package in PACKAGES for path in (root / package).rglob("*") if path.is_file()]
    return {path for path in files if not any(part.startswith((".", "__pycache__")) for part in path.parts)}


def check_a_daemon_with_supplied_experts(scripts):
    write_lines("labelled.jsonl", panels.pairs(200))
    write_lines("new.jsonl", [{"id": pair["id"], "scores": pair["scores"]} for pair in panels.pairs(20, seed=1)])
    with harness.process(write_settings()) as (_, api, _):
        commands = [f"import labelled.jsonl --url {api.url}", f"judge new.jsonl --out out.csv --url {api.url}"]
        for status, stderr in run_commands(scripts, *commands).values():
            assert status == 0, stderr
        assert api.count("decisions") == 20

        refusal = api.reload(experts=[{"name": "local", "model": "some/model"}])
        assert refusal.status_code == 422
        assert WHAT_TO_INSTALL in refusal.text
        assert {decision["verdict"] for decision in api.judge(panels.pairs(50, seed=2))} >= {"A", "B"}


def check_an_expert_on_a_chat_server(scripts):
    with vllm_mock.serving(Chat()) as mock:
        expert = {"name": "chat", "server": {"kind": "chat", "url": mock.url, "model": "judge"}}
        with harness.process(write_settings("chat.yaml", experts=[expert], store="sqlite:///chat.db")) as (_, api, _):
            api.import_pairs(text_pairs(2))
        assert mock.verdict_requests
    commands = ["init --panel ollama -c ollama.yaml", "check-config -c ollama.yaml"]
    assert list(run_commands(scripts, *commands).values()) == [[0, ""], [0, ""]]


def check_the_commands_that_need_a_model(scripts):
    write_lines("text.jsonl", text_pairs(200))
    server = {"kind": "vllm", "url": f"http://127.0.0.1:{harness.free_port()}"}
    write_settings("served.yaml", experts=[{"name": "served", "model": "some/model", "server": server}])
    advised = ["init -c local.yaml", "check-config -c local.yaml", "check-config -c served.yaml"]
    refused = [
        f"{command} -c {settings}"
        for command in ("serve", "pull", "score text.jsonl --out scored.jsonl", "evaluate text.jsonl")
        for settings in ("local.yaml", "served.yaml")
    ]
    refused += [
        "demo",
        "train-causal text.jsonl --out causal",
        "build-pairs text.jsonl --model a --model b --out p.csv",
    ]
    for command, (status, stderr) in run_commands(scripts, *advised, *refused).items():
        assert status == (0 if command in advised else 1), (command, stderr)
        assert stderr.endswith(f"{WHAT_TO_INSTALL}\n"), (command, stderr)
        assert stderr.count("\n") == 1, (command, stderr)
