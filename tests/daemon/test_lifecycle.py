"""The daemon as an operator runs it: a process that gets signals."""

import json
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mc3d.config.settings import Settings
from mc3d.daemon import assembly, lifecycle

import forked
import harness
import panels
from harness import MC3D, eventually, process, text_pair, write_settings

pytestmark = pytest.mark.slow


def failed_start(config):
    result = subprocess.run([MC3D, "serve", "--config", config], capture_output=True, text=True, timeout=120)
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    return line


def test_sigterm_finishes_what_was_accepted_even_when_sent_twice(tiny):
    config = write_settings(experts=[{"name": "llama", "model": tiny("llama"), "swap": True}])
    with process(config) as (child, api, log), ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.judge, [text_pair(f"Reply {n}, zq-secret-7. " * 8) for n in range(900)])
        eventually(lambda: api.metric("mc3d_queue_depth"))
        child.send_signal(signal.SIGTERM)
        eventually(lambda: "Stopping" in log.read_text())
        child.send_signal(signal.SIGTERM)
        assert all(decision["scores"]["llama"] is not None for decision in waiting.result())
        assert (child.wait(60), api.count("decisions")) == (0, 900)
        assert "zq-secret-7" not in log.read_text()


def test_a_second_daemon_on_the_same_file_is_refused():
    with process(write_settings()) as (_, api, _):
        assert "Another mc3d is using" in failed_start("mc3d.yaml")
        assert api.http.get("/-/ready").status_code == 200


def test_a_model_that_cannot_be_loaded_ends_the_start_with_one_line():
    line = failed_start(write_settings(experts=[{"name": "judge", "model": "./misspelt"}]))
    assert line.startswith("Expert judge cannot use ")
    assert line.endswith("There is no such folder.")


def test_a_port_in_use_ends_the_start_with_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in failed_start(write_settings(listen=f"127.0.0.1:{taken.getsockname()[1]}"))


def test_it_is_healthy_but_not_ready_while_the_models_load():
    listen = f"127.0.0.1:{harness.free_port()}"
    with harness.client(f"http://{listen}") as http:

        def statuses():
            return [http.get(path).status_code for path in ("/-/healthy", "/metrics", "/-/ready", "/v1/status")]

        def load(settings):
            assert statuses() == [200, 200, 503, 503]
            return assembly.load_panel(settings)

        threads = threading.active_count()
        with lifecycle.running(lambda: Settings.model_validate(harness.SETTINGS | {"listen": listen}), load):
            assert statuses() == [200] * 4
        eventually(lambda: threading.active_count() <= threads)


def test_sighup_reloads_and_bad_settings_leave_the_old_in_force():
    with process(write_settings()) as (child, api, log):
        api.import_pairs(panels.pairs(200))
        write_settings(alpha=7)
        child.send_signal(signal.SIGHUP)
        eventually(lambda: api.metric("mc3d_settings_reload_failed"))
        assert api.judge(panels.pairs(1))[0]["calibration_id"] == 1
        write_settings(alpha=0.05)
        child.send_signal(signal.SIGHUP)
        eventually(lambda: api.metric("mc3d_settings_reload_failed") == 0)
        assert api.status()["calibration"]["alpha"] == 0.05
        assert [event["by"] for event in api.events("reload_failed", "reload")] == ["SIGHUP"] * 2
        assert "alpha: must be less than 1" in log.read_text()


def test_systemd_hears_of_readiness_reloads_health_and_the_stop(monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        systemd.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", str(Path("notify").absolute()))
        monkeypatch.setenv("WATCHDOG_USEC", "800000")

        def hears(*starts):
            for start in starts:
                while not systemd.recv(4096).decode().startswith(start):
                    pass

        experts = [{"name": "judge", "model": "stand-in"}]
        config = write_settings(
            listen=f"127.0.0.1:{harness.free_port()}", experts=experts, limits={"expert_timeout": 1}
        )
        with forked.Daemon(config, load_panel=forked.hanging_panel).start() as daemon:
            hears("STATUS=Loading", "READY=1", "WATCHDOG=1")
            daemon.signal(signal.SIGHUP)
            hears("RELOADING=1\nMONOTONIC_USEC=", "READY=1")
            daemon.api.post("/v1/pairs", text_pair())
            hears("STATUS=A model has hung")
            daemon.signal(signal.SIGHUP)
            # It stays unfed for as long as the daemon is unhealthy.
            assert systemd.recv(4096).startswith(b"RELOADING=1")
            assert systemd.recv(4096) == b"READY=1"
            systemd.settimeout(1)
            with pytest.raises(TimeoutError):
                systemd.recv(4096)
            systemd.settimeout(60)
            daemon.signal(signal.SIGTERM)
            hears("STOPPING=1")
            assert daemon.wait() == 0


def test_json_logs_are_an_object_a_line_also_when_the_start_fails():
    with process(write_settings(log_format="json")) as (child, api, log):
        api.import_pairs(panels.pairs(100))
        assert "Another mc3d" in json.loads(failed_start("mc3d.yaml"))["message"]
        child.terminate()
        child.wait()
    entries = [json.loads(line) for line in log.read_text().splitlines()]
    assert {tuple(entry) for entry in entries} == {("time", "level", "logger", "message")}
    assert "Stream default is calibrated." in [entry["message"] for entry in entries]
