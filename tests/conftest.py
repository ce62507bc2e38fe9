import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

import harness

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")

PUBLIC_DATA = Path(os.environ.get("MC3D_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(autouse=True)
def own_folder_and_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    for name in ("MC3D_URL", "MC3D_CONFIG"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def start(tmp_path):
    """Starts a real daemon on the test's store, after stopping the one before it."""
    with ExitStack() as stack:

        def restart(stand_ins=None, **overrides):
            stack.close()
            return stack.enter_context(harness.daemon(tmp_path, stand_ins, **overrides))

        yield restart


@pytest.fixture
def promtool():
    return shutil.which("promtool") or harness.unavailable("promtool is not installed")


@pytest.fixture
def dialogue_scores():
    path = PUBLIC_DATA / "dialogue_scores.jsonl"
    if not path.exists():
        pytest.skip("set MC3D_TEST_DATA to a folder with dialogue_scores.jsonl")
    return path


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a tiny random model of an architecture."""
    import tiny_models

    root = tmp_path_factory.mktemp("models")
    return lambda architecture: str(tiny_models.build(architecture, root))
