"""Daemons in separate processes, which start quickly because they are forked from one that has done the imports."""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

import httpx

from mc3d.config.loader import load_settings
from mc3d.daemon import assembly, lifecycle
from mc3d.daemon.store import postgres, streams
from mc3d.daemon.telemetry.logs import configure_logging
from mc3d.daemon.web import server
from mc3d.judges.panel import Panel

from harness import Api, StandIn, client, eventually

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        *("mc3d.config.loader", "mc3d.daemon.lifecycle", "mc3d.daemon.store.postgres", "httpx", "pytest"),
        # A daemon imports these only when it first needs them.
        *("anyio._backends._asyncio", "encodings.idna", "scipy.ndimage", "sqlalchemy.dialects.postgresql"),
        *("sqlalchemy.dialects.sqlite", "uvicorn.protocols.http.h11_impl"),
    ]
)


class Daemon:
    """A daemon in a forked process. Its settings must name a port, on which it listens again after each `start`."""

    def __init__(self, config, load_panel=None):
        self.config, self._load_panel = Path(config).absolute(), load_panel
        self.log = self.config.with_suffix(".log")
        self.api = Api(client(load_settings(self.config).url), self.config)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.api.http.close()

    def start(self, *, wait=True):
        """Start the process, wait until it is ready unless `wait` is false, and return this daemon."""
        self._child = FORKS.Process(target=_serve, args=(self.config, self._load_panel, dict(os.environ)), daemon=True)
        self._child.start()
        if wait:
            eventually(self._ready)
        return self

    def signal(self, number):
        """Send the process a signal."""
        os.kill(self._child.pid, number)

    def wait(self):
        """Wait for the process to end, and return its exit code."""
        eventually(lambda: not self._child.is_alive())
        return self._child.exitcode

    def kill(self):
        """Send the process SIGKILL, and wait for it to end."""
        self._child.kill()
        self._child.join()

    def _ready(self):
        assert self._child.is_alive(), self.log.read_text()
        with suppress(httpx.TransportError):
            return self.api.http.get("/-/ready").is_success


def hanging_panel(settings):
    """Return a panel whose one expert hangs on its first pair."""
    expert = StandIn()
    expert.gate.clear()
    return Panel([expert])


class _HangingOnDemand(StandIn):
    def score(self, pairs):
        if any(pair.response_a == "hang" for pair in pairs):
            threading.Event().wait()
        return super().score(pairs)


def impatient_with_clients(settings):
    """Return a working panel, and make a stop wait an hour for anything but a silent client."""
    server.STOP_SILENCE_SECONDS, server.FINISH_SECONDS, lifecycle.STOP_SECONDS = 0.3, 3600, 3600
    return Panel([StandIn()])


def impatient_with_models(settings):
    """Return a panel whose expert never returns from the reply "hang", and make a stop short."""
    server.FINISH_SECONDS, lifecycle.STOP_SECONDS = 0.3, 2
    return Panel([_HangingOnDemand()])


def dying_in_a_recalibration(settings):
    """Load the panel, and make the process kill itself in the first recalibration after the file `strike` appears."""
    _strike_in_a_recalibration(lambda _: os.kill(os.getpid(), signal.SIGKILL))
    return assembly.load_panel(settings)


def freezing_in_a_recalibration(settings):
    """Load the panel, and make the process freeze in the first recalibration after the file `strike` appears.

    It stops within a batch of statements, where PostgreSQL's time-outs do not run.
    """

    def freeze(driver):
        with driver.pipeline():
            driver.execute("select 1").fetchone()
            os.kill(os.getpid(), signal.SIGSTOP)

    _strike_in_a_recalibration(freeze)
    return assembly.load_panel(settings)


def _strike_in_a_recalibration(fault):
    """Call `fault` between writing a calibration and committing it, once the file `strike` exists."""
    save = streams.save

    def save_and_strike(connection, stream, panel, stored):
        before = streams.load(connection, stream, panel).calibration
        saved = save(connection, stream, panel, stored)
        if Path("strike").exists() and stored.calibration != before:
            Path("strike").unlink()
            fault(connection.connection.driver_connection)
        return saved

    streams.save = save_and_strike


def _serve(config, load_panel, environment):
    gc.freeze()  # A collection would copy every page that it shares with its parent.
    os.environ.clear()
    os.environ.update(environment)
    postgres.LAPSE = "4s"
    sys.stderr = config.with_suffix(".log").open("a", buffering=1)
    configure_logging(logging.INFO)
    lifecycle.serve(lambda: load_settings(config), load_panel)
