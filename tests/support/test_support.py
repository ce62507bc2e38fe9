"""The helpers that other tests rely on: a wait that fails says why, and no test's logging reaches the next."""

import inspect
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

import harness
import load
import prometheus
from harness import eventually


@pytest.fixture(autouse=True)
def no_patience(monkeypatch):
    monkeypatch.setattr(harness, "WAIT_SECONDS", 0)
    monkeypatch.setattr(prometheus, "SETTLE_SECONDS", 0)


def failure_of(condition):
    with pytest.raises(AssertionError) as failure:
        eventually(condition)
    return str(failure.value)


def test_a_wait_returns_the_first_true_value(monkeypatch):
    monkeypatch.setattr(harness, "WAIT_SECONDS", 120)
    assert eventually(iter([None, 0, "done", "later"]).__next__) == "done"


def test_a_failed_wait_shows_a_lambdas_place_source_and_operands():
    mock, rows = SimpleNamespace(in_progress=1), [1, 2]
    line = inspect.currentframe().f_lineno + 1
    message = failure_of(lambda least=5: not mock.in_progress or len(rows) > least)
    assert message.splitlines() == [
        f"Waited 0 s for {__file__}:{line}:",
        "    message = failure_of(lambda least=5: not mock.in_progress or len(rows) > least)",
        "It last returned False.",
        "    mock.in_progress = 1",
        "    len(rows) = 2",
        "    least = 5",
    ]


def test_a_failed_wait_shows_a_functions_source_and_variables():
    rows = [1, 2]

    def large_rows():
        return [row for row in rows if row > 2]

    assert failure_of(large_rows).splitlines()[1:] == [
        "    def large_rows():",
        "        return [row for row in rows if row > 2]",
        "It last returned [].",
        "    rows = [1, 2]",
    ]


def test_a_failed_wait_is_reported_whatever_the_condition_is():
    rows, text = [], "x" * 10_000
    assert "rows[0] raises IndexError" in failure_of(lambda: rows and rows[0])
    assert len(failure_of(lambda: "y" in text)) < 1000
    assert "def is_set(self):" in failure_of(harness.StandIn().entered.is_set)
    assert "functools.partial(<class 'bool'>, 0)" in failure_of(partial(bool, 0))


def test_a_check_that_never_settles_shows_its_source_beside_its_last_failure():
    def check():
        raise AssertionError("No such series.")

    with pytest.raises(AssertionError, match="No such series") as failure:
        prometheus.settled(check)
    [note] = failure.value.__notes__
    assert f"{__file__}:{check.__code__.co_firstlineno}:\n    def check():" in note


def test_a_client_that_is_never_answered_names_its_request_and_the_last_answer():
    clients = load.Load(SimpleNamespace(url="http://daemon", store=None))

    def post(*_, **__):
        clients._deadline = 0
        return SimpleNamespace(status_code=503, text="The store is down.")

    with pytest.raises(TimeoutError, match=r"POST /v1/labels in time\. Last attempt: 503 The store is down"):
        clients._until_answered(SimpleNamespace(post=post), SimpleNamespace(choice=min), "/v1/labels", {})


INNER_TESTS = """
import logging, threading
import harness
from mc3d.daemon.telemetry.logs import configure_logging

def test_a_command(capsys):
    configure_logging(logging.DEBUG)

def test_the_next(capsys):
    logging.getLogger("mc3d").error("A message.")
    assert (capsys.readouterr().err, logging.getLogger("mc3d").level) == ("", logging.NOTSET)

def test_a_leak(no_thread_left):
    harness.WAIT_SECONDS = 0
    threading.Thread(target=threading.Event().wait, name="writer", daemon=True).start()
"""


@pytest.mark.slow
def test_logging_is_put_back_after_a_test_and_a_thread_that_is_left_fails_it():
    support = Path(__file__).parent
    shutil.copy(support.parent / "conftest.py", ".")
    Path("test_inner.py").write_text(INNER_TESTS)
    command = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload", "-o", f"pythonpath={support}"]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    assert "3 passed, 1 error" in output
    assert "running() = ['writer']" in output
