"""The benchmarks are too slow to run here, so these tests check that each can still be imported."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
SCRIPTS = sorted(
    str(path.relative_to(BENCHMARKS))
    for path in BENCHMARKS.rglob("*.py")
    if f"\npython benchmarks/{path.relative_to(BENCHMARKS)}" in path.read_text()
)
"""The files whose docstring has a usage line. The others are modules that these import."""

# Each script gets a process of its own, forked after the libraries are imported. It runs as under `python SCRIPT`, but
# not as __main__. A module that is None in sys.modules cannot be imported.
IMPORT_SCRIPTS = """
import gc, importlib, json, os, runpy, sys
scripts, libraries, absent = json.loads(sys.argv[1])
sys.modules.update(dict.fromkeys(absent))
for library in libraries:
    importlib.import_module(library)
gc.freeze()
for script in scripts:
    if not os.fork():
        sys.path[0] = os.path.dirname(script)
        runpy.run_path(script)
        sys.stdout.flush()
        os._exit(0)
    if os.wait()[1]:
        print(script, "failed", flush=True)
"""
NOT_ON_A_GPU_MACHINE = ["pydantic", "scipy", "fastapi", "sqlalchemy", "prometheus_client", "pytest"]


def test_every_benchmark_has_a_usage_line():
    runnable = [path for path in BENCHMARKS.rglob("*.py") if '__name__ == "__main__"' in path.read_text()]
    assert SCRIPTS
    assert sorted(str(path.relative_to(BENCHMARKS)) for path in runnable) == SCRIPTS


def assert_each_imports(scripts, *, libraries, absent):
    """Assert that each script can be imported, prints nothing, and needs none of the `absent` modules."""
    assert scripts
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    arguments = json.dumps([[str(BENCHMARKS / script) for script in scripts], libraries, absent])
    command = [sys.executable, "-c", IMPORT_SCRIPTS, arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr


def test_each_benchmark_imports_from_any_folder_without_pythonpath_or_mapie():
    scripts = [script for script in SCRIPTS if not script.startswith("judging/")]
    assert_each_imports(scripts, libraries=["mc3d.daemon.lifecycle", "httpx", "psycopg", "pytest"], absent=["mapie"])


def test_the_judging_benchmarks_also_import_with_only_the_libraries_of_a_gpu_machine():
    scripts = [script for script in SCRIPTS if script.startswith("judging/")]
    assert_each_imports(scripts, libraries=["mc3d.judges.runners.loader"], absent=["mapie", *NOT_ON_A_GPU_MACHINE])
