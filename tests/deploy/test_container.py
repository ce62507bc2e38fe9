"""What can be checked of the image without an engine to build it."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DOCKERFILE = (ROOT / "deploy" / "container" / "Dockerfile").read_text().replace("\\\n", "")
STEPS = re.findall(r"^(\w+) (.*)", DOCKERFILE, re.MULTILINE)
LAST_STAGE = STEPS[max(index for index, (verb, _) in enumerate(STEPS) if verb == "FROM") :]
COMMANDS = [command.strip() for verb, rest in STEPS if verb == "RUN" for command in rest.split("&&")]


def context(folder):
    """Return the files that .dockerignore lets into a build. Its patterns, like globs, start from the top folder."""
    first, *rest = re.findall(r"^[^#\n].*", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert first == "*"
    assert all(line.startswith("!") for line in rest)
    included = [path for line in rest for path in folder.glob(line[1:])]
    return {str(file.relative_to(folder)) for path in included for file in (path, *path.rglob("*")) if file.is_file()}


def test_the_context_holds_every_file_of_the_package():
    packages = {marker.parent for marker in ROOT.glob("*/py.typed")}
    files = {path for package in packages for path in package.rglob("*.*") if "__pycache__" not in path.parts}
    needed = {str(path.relative_to(ROOT)) for path in files if not path.name.startswith(".")}
    assert context(ROOT) == needed | {"pyproject.toml", "constraints.txt", PROJECT["readme"], *PROJECT["license-files"]}


@pytest.mark.parametrize("folder", [".", "config", "daemon/store", "deploy/compose"])
def test_the_context_holds_no_secret_and_no_data(folder, tmp_path):
    (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    for name in ("mc3d.db", "mc3d.db-wal", "mc3d.yaml", ".env", "text.key", "token", "pairs.csv", "pairs.jsonl"):
        (tmp_path / folder / name).touch()
    assert context(tmp_path) == set()


def test_the_image_installs_the_dependencies_at_their_pins(tmp_path):
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    (listing,) = (command for command in COMMANDS if command.endswith("> requirements.txt"))
    subprocess.run(listing.replace("python", shlex.quote(sys.executable), 1), shell=True, check=True)
    listed = (tmp_path / "requirements.txt").read_text().splitlines()
    assert listed == PROJECT["dependencies"]
    pinned = {canonicalize_name(line.split("==")[0]) for line in (ROOT / "constraints.txt").read_text().split()}
    assert {canonicalize_name(Requirement(line).name) for line in listed} <= pinned
    installs = [command for command in COMMANDS if "pip install" in command]
    assert installs
    assert all("--constraint constraints.txt" in command or "--no-deps" in command for command in installs)


def test_the_image_is_the_one_that_the_chart_expects():
    chart = ROOT / "deploy" / "helm" / "mc3d"
    pod = yaml.safe_load((chart / "values.yaml").read_text())["podSecurityContext"]
    final = dict(LAST_STAGE)
    assert final["USER"] == f"{pod['runAsUser']}:{pod['runAsGroup']}" == "10001:10001"
    assert json.loads(final["ENTRYPOINT"]) == list(PROJECT["scripts"])  # No shell between SIGTERM and the daemon.
    assert yaml.safe_load((chart / "Chart.yaml").read_text())["appVersion"] == PROJECT["version"]
    environment = dict(pair.split("=") for verb, rest in LAST_STAGE if verb == "ENV" for pair in rest.split())
    mounted = re.findall(r"mountPath: ([\w/]+)", "".join(path.read_text() for path in chart.glob("templates/*")))
    assert {environment["HOME"], environment["HF_HOME"], str(Path(environment["MC3D_CONFIG"]).parent)} <= {*mounted}
