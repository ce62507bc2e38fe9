"""Putting settings in force: at the start, and again on a reload."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from mc3d.config.experts import ExpertSettings
from mc3d.config.section import SettingsError
from mc3d.config.settings import Settings
from mc3d.daemon.assembly import check_servers, expert_specs
from mc3d.daemon.records.errors import Invalid, StoreDown
from mc3d.daemon.records.events import EventKind
from mc3d.daemon.records.operations import Reloaded, Signed
from mc3d.daemon.service.credentials import Credentials
from mc3d.daemon.service.model_servers import ModelServers
from mc3d.daemon.service.monitor import Monitor
from mc3d.daemon.service.panel_history import panel_history_from
from mc3d.daemon.service.replicas import Replicas
from mc3d.daemon.service.runtime import Runtime, Snapshot
from mc3d.daemon.store import events
from mc3d.daemon.store.database import Transaction
from mc3d.judges.expert import JudgeError
from mc3d.judges.panel import Panel

log = logging.getLogger(__name__)

NEED_A_RESTART: dict[str, Callable[[Settings], object]] = {
    "A change of `listen`": lambda settings: settings.listen,
    "A change of `store`": lambda settings: settings.store,
    "A change of `text.keys`": lambda settings: settings.text.keys,
    "A change of `log_format`": lambda settings: settings.log_format,
    "Turning `tls` on or off": lambda settings: bool(settings.tls.certificate),
}


class Reloader:
    def __init__(
        self,
        runtime: Runtime,
        monitor: Monitor,
        membership: Replicas,
        credentials: Credentials,
        read_settings: Callable[[], Settings],
        load_panel: Callable[[Settings], Panel],
        on_reload: Callable[[], None],
    ) -> None:
        self._runtime, self._monitor = runtime, monitor
        self._membership, self._credentials = membership, credentials
        self._read_settings, self._load_panel, self._on_reload = read_settings, load_panel, on_reload
        self._following = ModelServers(runtime)
        self._lock = threading.Lock()
        self.reload_error: str | None = None

    def start(self) -> None:
        runtime, loaded = self._runtime, self._runtime.snapshot.panel
        if loaded.served:
            _warn_of_servers(runtime.snapshot.settings)
            runtime.snapshot = replace(runtime.snapshot, panel=self._following.met(loaded, "accept"))
            loaded.close()
        self._put_in_force(runtime.snapshot, "start", Signed())

    def follow_servers(self) -> None:
        """Call it every second. A server's new model makes a new panel, on the settings that are in force."""
        runtime, old = self._runtime, self._runtime.snapshot
        if not (outdated := self._following.outdated(old.panel)) or not self._lock.acquire(blocking=False):
            return
        with ExitStack() as stack, suppress(StoreDown):
            stack.callback(self._lock.release)
            if runtime.snapshot.panel is not old.panel:
                return
            try:
                panel = self._following.met(old.panel, "refuse", outdated)
            except JudgeError as error:
                log.error("A server's new model cannot join the panel. %s", error)
                self._following.put_off(outdated[0])
                return
            changed = [f"the model of expert {expert.name}" for expert in outdated]
            self._switch(Snapshot(runtime.snapshot.settings, panel), None, changed)
            log.warning("The server at %s serves another model, so the panel has changed.", outdated[0].device)
            runtime.retire(old.panel)

    def reload(self, signed: Signed) -> Reloaded:
        """The old settings, and the old models, serve until the new are ready, and stay if those are bad."""
        runtime = self._runtime
        with self._lock:
            old = runtime.snapshot
            try:
                changed = self._replace(old, signed)
            except Exception as error:
                known = isinstance(error, SettingsError | JudgeError | OSError | StoreDown)
                self._note_outcome(str(error) if known else "See the daemon's log.")
                log.error("The old settings stay in force. %s", self.reload_error, exc_info=not known)
                runtime.store.write(
                    partial(events.record, now=runtime.clock(), kind="reload_failed", detail={}, signed=signed)
                )
                if known and not isinstance(error, StoreDown):
                    raise Invalid(f"The old settings stay in force. {error}") from None
                raise
            self._note_outcome(None)
            self._on_reload()
            log.info("Reloaded the settings. Changed: %s.", ", ".join(changed) or "nothing")
            if runtime.snapshot.panel is not old.panel:
                runtime.retire(old.panel)
        return Reloaded(changed=changed)

    def _replace(self, old: Snapshot, signed: Signed) -> list[str]:
        settings = self._read_settings()
        if fixed := [change for change, read in NEED_A_RESTART.items() if read(settings) != read(old.settings)]:
            raise SettingsError(f"{fixed[0]} takes a restart.")
        renewed, use_credentials = self._credentials.read(settings)
        _warn_of_servers(settings)
        panel = old.panel
        if _panel_terms(settings) != _panel_terms(old.settings):
            panel = self._load_panel(settings)
            if panel.served:
                with closing(panel):
                    panel = self._following.met(panel, "if_known")
        changed = self._switch(Snapshot(settings, panel), signed, renewed)
        use_credentials()
        if old.settings.tokens and not settings.tokens:
            log.warning("There are no tokens now, so any user of this machine can do everything.")
        return changed

    def _switch(self, snapshot: Snapshot, signed: Signed | None, renewed: Sequence[str]) -> list[str]:
        with ExitStack() as undo:
            if snapshot.panel is not (old := self._runtime.snapshot.panel):
                undo.callback(snapshot.panel.close)
                undo.callback(self._membership.serve, old.fingerprint)
            changed = self._put_in_force(snapshot, "reload", signed, renewed)
            undo.pop_all()
        return changed

    def _put_in_force(
        self, snapshot: Snapshot, kind: EventKind, signed: Signed | None, renewed: Sequence[str] = ()
    ) -> list[str]:
        runtime, settings, panel = self._runtime, snapshot.settings, snapshot.panel

        def record(transaction: Transaction) -> tuple[Snapshot, list[str]]:
            now, given = runtime.clock(), settings.model_dump(mode="json") | {"streams": _streams_in_full(settings)}
            panel_history = panel_history_from(settings, panel, events.in_order(transaction, events.SETTING_UP), now)
            changed = [*_differences(events.last_settings(transaction) or given, given), *renewed]
            detail = {"settings": given, "changed": changed, "experts": panel.fingerprints, "shadows": panel.shadows}
            detail |= self._membership.in_events if kind == "start" else {}
            events.record(transaction, now, kind, detail | {"streams": list(settings.by_stream)}, signed=signed)
            return replace(snapshot, panel_history=panel_history), changed

        runtime.metrics.start_at_zero(settings.by_stream, [expert.name for expert in settings.experts])
        with self._monitor.lock:
            self._membership.serve(panel.fingerprint)
            snapshot, changed = runtime.store.write(record).result()
            self._monitor.adopt(snapshot)
        panel.give_up_after(settings.limits.expert_timeout)
        runtime.metrics.keep_only(settings.by_stream)
        return changed

    def _note_outcome(self, error: str | None) -> None:
        self.reload_error = error
        for stream in self._runtime.snapshot.settings.by_stream:
            self._runtime.metrics.reload_failed.labels(stream).set(error is not None)


def _warn_of_servers(settings: Settings) -> None:
    for warning in check_servers(settings):
        log.warning("%s", warning)


def _panel_terms(settings: Settings) -> object:
    return (
        expert_specs(settings),
        [expert.shadow for expert in settings.experts],
        settings.limits.batch_tokens,
        settings.limits.prefix_cache_bytes,
    )


def _streams_in_full(settings: Settings) -> dict[str, Any]:
    return {name: settings.by_stream[name].model_dump(mode="json") for name in settings.streams}


def _with_defaults(key: str, recorded: Any) -> Any:
    """Experts that an earlier version recorded lack the keys that came since."""
    if key != "experts":
        return recorded
    defaults = {name: field.default for name, field in ExpertSettings.model_fields.items()}
    return [defaults | expert for expert in recorded]


def _differences(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Each changed key, with its values where those are no free text."""
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if key not in old and not prefix:
            continue  # An earlier version had no such setting.
        if isinstance(before, dict) and isinstance(after, dict):
            yield from _differences(before, after, f"{prefix}{key}.")
        elif _with_defaults(key, before) != after:
            plain = key not in ("criterion", "store") and not any(
                isinstance(x, dict | list | None) for x in (before, after)
            )
            yield f"{prefix}{key}" + (f" from {before} to {after}" if plain else "")
