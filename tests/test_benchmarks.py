"""The benchmarks are too slow to run here, so these tests check that each can still be imported."""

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

# As `python SCRIPT` would, but not as __main__. A module that is None in sys.modules cannot be imported.
IMPORT_SCRIPT = """
import os, runpy, sys
script, *absent = sys.argv[1:]
sys.modules.update(dict.fromkeys(absent))
sys.path[0] = os.path.dirname(script)
runpy.run_path(script)
"""
NOT_ON_A_GPU_MACHINE = ["pydantic", "scipy", "fastapi", "sqlalchemy", "prometheus_client", "pytest"]


def test_every_benchmark_has_a_usage_line():
    runnable = [path for path in BENCHMARKS.rglob("*.py") if '__name__ == "__main__"' in path.read_text()]
    assert SCRIPTS
    assert sorted(str(path.relative_to(BENCHMARKS)) for path in runnable) == SCRIPTS


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_benchmark_imports_from_any_folder_without_pythonpath_or_mapie(script):
    absent = ["mapie"]
    if script.startswith("judging/"):
        absent += NOT_ON_A_GPU_MACHINE
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [sys.executable, "-c", IMPORT_SCRIPT, BENCHMARKS / script, *absent]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
