"""The fixtures and hooks that all tests share."""

import itertools
import json
import logging
import os
import shutil
import sys
import threading
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer.main
from hypothesis import settings

from mc3d.cli.main import run
from mc3d.config.values import sqlite_path
from mc3d.daemon import allocation
from mc3d.daemon.store import maintenance

import harness
import panels
import postgres

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")

PUBLIC_DATA = Path(os.environ.get("MC3D_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
MC3D_THREADS = (
    "http",
    "judge-",
    "reload",
    "rescorer",
    "scheduler",
    "server",
    "teacher",
    "tokenise-",
    "watch-",
    "writer",
)
"""How the names of mc3d's threads begin."""

SLOW_FIXTURES = {"chromium", "hub", "postgres_url", "promtool", "tiny", "tiny_classifier"}
"""A test that uses one of these needs a model or an outside program, and so counts as marked `slow`."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that use a slow fixture, before `-m` selects by the marks."""
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    """Tune the garbage collector as `mc3d serve` does, or it would search all of torch again and again."""
    allocation.tune_interpreter()


def pytest_generate_tests(metafunc):
    """Run a test that is marked `both_stores`, and uses a store, once on SQLite and once on PostgreSQL."""
    if "store_url" in metafunc.fixturenames and metafunc.definition.get_closest_marker("both_stores"):
        # `store_url` asks for `postgres_url` only at run time, too late for SLOW_FIXTURES to mark the test.
        metafunc.parametrize("store_url", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)], indirect=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol():
    """Put back the log levels and the handling of warnings after each test, since a command sets them for good."""
    levels = {logger: logger.level for logger in (logging.getLogger(), logging.getLogger("mc3d"))}
    try:
        return (yield)
    finally:
        logging.captureWarnings(False)
        for logger, level in levels.items():
            logger.setLevel(level)


def _restoring_log_handlers():
    """Put back the log handlers after each phase of a test.

    A command replaces them with one that writes to the captured stderr, which pytest closes when the phase ends.
    Every later message would print "Logging error".
    """
    root = logging.getLogger()
    handlers = list(root.handlers)
    try:
        return (yield)
    finally:
        root.handlers = handlers


pytest_runtest_setup = pytest_runtest_call = pytest_runtest_teardown = pytest.hookimpl(wrapper=True, trylast=True)(
    _restoring_log_handlers
)


@pytest.fixture(scope="session", autouse=True)
def allocator_left_alone():
    """Keep daemons on threads from tuning malloc for good, which makes large arrays several times as slow."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(allocation, "return_freed_memory", lambda: None)
        yield


@pytest.fixture(scope="session", autouse=True)
def commands_built_once():
    """Keep typer from reading the signature of every command each time that a test runs one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(typer.main, "get_command", cache(typer.main.get_command))
        yield


@pytest.fixture(autouse=True)
def no_thread_left():
    """Fail the test if a thread of mc3d's that it started is still running after its other fixtures have ended.

    A thread that has been told to stop is given time to do so.
    """
    before = set(threading.enumerate())
    yield

    def running():
        started = set(threading.enumerate()) - before
        return sorted(thread.name for thread in started if thread.name.startswith(MC3D_THREADS))

    harness.eventually(lambda: not running())


@pytest.fixture(autouse=True)
def clean_folder_and_environment(tmp_path, monkeypatch):
    """Run each test in an empty folder, on a wide terminal, without the user's MC3D_ variables or owner's token."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    for name in ("MC3D_URL", "MC3D_CONFIG", "MC3D_STORE", "MC3D_TOKEN", "MC3D_TOKEN_FILE", "NOTIFY_SOCKET"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def same_ids_in_any_order(monkeypatch):
    """Restart the numbering of pairs, since splits and draws hash the ids and must not depend on earlier tests."""
    for module in (panels, harness):
        monkeypatch.setattr(module, "_serial", itertools.count())


@pytest.fixture(scope="session")
def postgres_server():
    """A PostgreSQL server for the whole session."""
    with postgres.server() as server:
        yield server


@pytest.fixture(scope="session")
def postgres_template(postgres_server):
    """The name of a database with a store's tables, and no rows."""
    maintenance.upgrade(url := postgres_server.new_database())
    return url.rpartition("/")[2]


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    """The path of a SQLite file with a store's tables, and no rows."""
    path = tmp_path_factory.mktemp("template") / "mc3d.db"
    maintenance.upgrade(f"sqlite:///{path}")
    return path


@pytest.fixture
def postgres_url(request, postgres_server):
    """The URL of a new PostgreSQL database. It is empty, except that it has the tables if the test uses `start`."""
    has_tables = "start" in request.fixturenames and not request.node.get_closest_marker("empty_database")
    options = f"template {request.getfixturevalue('postgres_template')}" if has_tables else ""
    url = postgres_server.new_database(options)
    yield url
    postgres_server.execute(f"drop database {url.rpartition('/')[2]} (force)")


@pytest.fixture
def store_url(request, tmp_path):
    """The URL of an empty store: SQLite, unless this is the PostgreSQL run of a `both_stores` test."""
    on_postgres = getattr(request, "param", None) == "postgres"
    return request.getfixturevalue("postgres_url") if on_postgres else f"sqlite:///{tmp_path / 'mc3d.db'}"


@pytest.fixture
def start(tmp_path, store_url, sqlite_template):
    """A function that starts a real daemon on the test's store, after stopping the previous one.

    A new store is a copy of a template, since the migrations take longer than the rest of a start.
    """
    with ExitStack() as stack:

        def restart(stand_ins=None, **overrides):
            stack.close()
            path = sqlite_path(overrides.get("store", store_url))
            if path == tmp_path / "mc3d.db" and not path.exists():
                shutil.copy(sqlite_template, path)
            return stack.enter_context(harness.daemon(tmp_path, stand_ins, **{"store": store_url} | overrides))

        yield restart


@pytest.fixture
def promtool():
    """The path of promtool."""
    return shutil.which("promtool") or harness.unavailable("promtool is not installed")


@pytest.fixture
def public_data():
    """A function that returns the path of a public data file, or skips the test if it is absent."""

    def path_of(name):
        if not (PUBLIC_DATA / name).exists():
            pytest.skip(f"set MC3D_TEST_DATA to a folder with {name}")
        return PUBLIC_DATA / name

    return path_of


@pytest.fixture
def dialogue_scores(public_data):
    """The path of the public file dialogue_scores.jsonl."""
    return public_data("dialogue_scores.jsonl")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A function that returns the folder of a tiny random model of an architecture."""
    import tiny_models

    root = tmp_path_factory.mktemp("models")
    return lambda architecture: str(tiny_models.build(architecture, root))


@pytest.fixture(scope="session")
def tiny_classifier(tmp_path_factory):
    """A function that returns the folder of a tiny random sequence classifier."""
    import tiny_models

    root = tmp_path_factory.mktemp("classifiers")
    return lambda architecture, *labels, **settings: str(
        tiny_models.classifier(architecture, root, *labels, **settings)
    )


@pytest.fixture(scope="session")
def hub():
    """A function that downloads a real model, and returns its name."""
    from mc3d.judges.expert import JudgeError
    from mc3d.judges.runners.downloads import pull_model

    @cache
    def fetched(name):
        try:
            return pull_model(name, None, None).source
        except JudgeError:
            return harness.unavailable(f"{name} cannot be downloaded")

    return fetched


@pytest.fixture
def mc3d(monkeypatch, capsys):
    """Return a function that runs a command through the real entry point, and checks its exit status."""
    handlers = logging.root.handlers[:]

    def command(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["mc3d", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            run()
        out, err = capsys.readouterr()
        assert stopped.value.code == status, err
        return json.loads(out) if "--json" in arguments else SimpleNamespace(out=out, err=err)

    yield command
    logging.root.handlers[:] = handlers
