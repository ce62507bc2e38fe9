"""Starting and stopping the daemon."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass

from mc3d.config import owner
from mc3d.config.secrets import read_text_keys
from mc3d.config.settings import Settings
from mc3d.config.values import is_loopback, parse_address, without_password
from mc3d.daemon import allocation, assembly
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.operations import Signed
from mc3d.daemon.service.credentials import Credentials
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.service.service import Service
from mc3d.daemon.service.snapshot import Snapshot
from mc3d.daemon.store.database import Store
from mc3d.daemon.systemd import Notifier
from mc3d.daemon.telemetry.logs import others_can_read_output
from mc3d.daemon.telemetry.metrics import Metrics
from mc3d.daemon.web.app import create_app
from mc3d.daemon.web.pages.sign_in import owners_link
from mc3d.daemon.web.server import serving
from mc3d.judges.light_install import require_loadable
from mc3d.judges.panel import Panel

log = logging.getLogger(__name__)

STOP_SECONDS = 55
"""The longest that a stop takes. The files in `deploy` wait longer than this before they kill the daemon."""


@dataclass(frozen=True)
class Daemon:
    """A running daemon."""

    url: str
    service: Service
    runtime: Runtime
    server: threading.Thread
    credentials: Credentials

    def sign_in_link(self) -> str | None:
        """Return a new link with which the owner signs in, or None if the settings have `tokens`."""
        return owners_link(self.url, self.credentials)


@contextmanager
def running(
    read_settings: Callable[[], Settings], load_panel: Callable[[Settings], Panel] | None = None
) -> Iterator[Daemon]:
    """Run a daemon for the length of the block.

    The steps that can fail quickly come first, and the models load last. On the way out, requests finish first.
    """
    settings, load_panel = read_settings(), load_panel or assembly.panel_loader()
    require_loadable(assembly.expert_specs(settings))  # This also refuses a bad prompt before anything is opened.
    if not settings.runs_models:
        allocation.return_freed_memory()
    credentials, address = Credentials(settings), parse_address(settings.listen)
    store = Store(settings.store, read_text_keys(settings), needs_text=settings.text.keep != "none")
    with closing(store), ExitStack() as after_the_server_stops:
        metrics = Metrics(settings.by_stream, [expert.name for expert in settings.experts])
        app = create_app(settings.limits, metrics, credentials)
        with serving(app, address, credentials.tls) as (bound, server), credentials.listening_at(bound):
            runtime = Runtime(Snapshot(settings, load_panel(settings)), store, metrics)
            service = Service(runtime, credentials, read_settings, load_panel)
            after_the_server_stops.callback(service.stop)
            service.start()
            app.state.service = service
            log.info("The store is %s%s.", without_password(settings.store), ", and is new" if store.is_new else "")
            if not (credentials.tls or is_loopback(address.host)):
                log.warning(
                    "Without `tls`, tokens and text cross the network unencrypted, unless a proxy encrypts them."
                )
            yield Daemon(bound.url(tls=bool(credentials.tls)), service, runtime, server, credentials)


def serve(read_settings: Callable[[], Settings], load_panel: Callable[[Settings], Panel] | None = None) -> None:
    """Run until SIGTERM or SIGINT, and reload on SIGHUP. Once it is stopping, Ctrl-C ends the process at once."""
    ready = stopping = hung_up = False

    def hang_up(*_: object) -> None:
        nonlocal hung_up
        hung_up = True

    def stop(*_: object) -> None:
        nonlocal stopping
        stopping = True
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Wrappers such as `timeout` send it twice.
        _exit_in_time(0)
        if not ready:
            raise SystemExit(0)  # Nothing else would interrupt a download.

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, hang_up)
    allocation.tune_interpreter()
    systemd = Notifier()
    systemd.status("Loading the models.")
    # A reload may load models for minutes, and the watchdog must be fed meanwhile.
    with running(read_settings, load_panel) as daemon, ThreadPoolExecutor(1, "reload") as reloader:
        ready = True
        log.info("Ready at %s", daemon.url)
        _say_how_to_sign_in(daemon)
        systemd.send("READY=1")
        while not stopping:
            if not daemon.server.is_alive():
                _exit_in_time(1)
                raise Problem("The HTTP server has stopped.")
            if hung_up:
                hung_up = False
                reloader.submit(_reload, daemon.service, systemd)
            _report_health(daemon, systemd)
            time.sleep(0.1)
        log.info("Stopping, once the requests in progress are answered.")
        systemd.send("STOPPING=1")


def _say_how_to_sign_in(daemon: Daemon) -> None:
    if link := daemon.sign_in_link():
        log.info("Your mc3d commands find the token by themselves. Other programs need it from %s", owner.token_file())
        if others_can_read_output():
            log.info("Other users can read this log, so it has no link that signs in. Sign in with that token.")
        else:
            log.info("Sign in within 12 hours at %s", link)


def _exit_in_time(status: int) -> None:
    """Make the process end in `STOP_SECONDS` at the latest, since nothing can interrupt a hung model or store.

    That loses nothing, because whatever has been answered is committed.
    """

    def give_up() -> None:
        log.warning("Work still runs after %d s, and is dropped. All that was answered is stored.", STOP_SECONDS)
        os._exit(status)

    timer = threading.Timer(STOP_SECONDS, give_up)
    timer.daemon = True
    timer.start()


def _report_health(daemon: Daemon, systemd: Notifier) -> None:
    if problems := daemon.service.problems():
        systemd.status(" ".join(problems))
        return
    systemd.feed_watchdog()
    if not daemon.service.store_takes_writes:
        systemd.status("The store is damaged. The log says how to restore it.")
    elif daemon.service.reloader.reload_error:
        systemd.status("The last reload failed. See the log.")
    else:
        systemd.status(f"Serving at {daemon.url}")


def _reload(service: Service, systemd: Notifier) -> None:
    systemd.reloading()
    with suppress(Exception):  # The reload has logged it.
        service.reloader.reload(Signed(by="SIGHUP"))
    systemd.send("READY=1")
