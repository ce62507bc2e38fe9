import itertools
import os
import shutil
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from mc3d.daemon.lifecycle import tune_interpreter

import harness
import panels
import postgres

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")

PUBLIC_DATA = Path(os.environ.get("MC3D_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def pytest_collection_finish():
    """As `mc3d serve` does. Otherwise the collector searches all of torch again and again."""
    tune_interpreter()


def pytest_generate_tests(metafunc):
    """Run a test that is marked `both_stores`, and uses a store, once on SQLite and once on PostgreSQL."""
    if "store_url" in metafunc.fixturenames and metafunc.definition.get_closest_marker("both_stores"):
        metafunc.parametrize("store_url", ["sqlite", "postgres"], indirect=True)


@pytest.fixture(autouse=True)
def own_folder_and_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    for name in ("MC3D_URL", "MC3D_CONFIG", "MC3D_STORE", "MC3D_TOKEN", "MC3D_TOKEN_FILE", "NOTIFY_SOCKET"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def same_ids_in_any_order(monkeypatch):
    """Splits and draws are hashes of the ids, which would otherwise follow from the tests before."""
    for module in (panels, harness):
        monkeypatch.setattr(module, "_serial", itertools.count())


@pytest.fixture(scope="session")
def postgres_server():
    with postgres.server() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    """An empty database."""
    yield (url := postgres_server.new_database())
    postgres_server.execute(f"drop database {url.rpartition('/')[2]} (force)")


@pytest.fixture
def store_url(request, tmp_path):
    on_postgres = getattr(request, "param", None) == "postgres"
    return request.getfixturevalue("postgres_url") if on_postgres else f"sqlite:///{tmp_path / 'mc3d.db'}"


@pytest.fixture
def start(tmp_path, store_url):
    """Starts a real daemon on the test's store, after stopping the one before it."""
    with ExitStack() as stack:

        def restart(stand_ins=None, **overrides):
            stack.close()
            return stack.enter_context(harness.daemon(tmp_path, stand_ins, **{"store": store_url} | overrides))

        yield restart


@pytest.fixture
def promtool():
    return shutil.which("promtool") or harness.unavailable("promtool is not installed")


@pytest.fixture
def public_data():
    def path_of(name):
        if not (PUBLIC_DATA / name).exists():
            pytest.skip(f"set MC3D_TEST_DATA to a folder with {name}")
        return PUBLIC_DATA / name

    return path_of


@pytest.fixture
def dialogue_scores(public_data):
    return public_data("dialogue_scores.jsonl")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a tiny random model of an architecture."""
    import tiny_models

    root = tmp_path_factory.mktemp("models")
    return lambda architecture: str(tiny_models.build(architecture, root))


@pytest.fixture(scope="session")
def tiny_classifier(tmp_path_factory):
    """The folder of a tiny random sequence classifier."""
    import tiny_models

    root = tmp_path_factory.mktemp("classifiers")
    return lambda architecture, *labels, **settings: str(
        tiny_models.classifier(architecture, root, *labels, **settings)
    )


@pytest.fixture(scope="session")
def hub():
    """The name of a real model, once it is downloaded."""
    from mc3d.judges.expert import JudgeError
    from mc3d.judges.runners.downloads import pull_model

    @cache
    def fetched(name):
        try:
            return pull_model(name, None, None).source
        except JudgeError:
            return harness.unavailable(f"{name} cannot be downloaded")

    return fetched
