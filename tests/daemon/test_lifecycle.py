"""The daemon as an operator runs it: a process that gets signals."""

import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from mc3d.config.settings import Settings
from mc3d.daemon import assembly, lifecycle

import harness
import panels
from harness import MC3D, eventually, process, text_pair, write_settings


def failed_start(config):
    result = subprocess.run([MC3D, "serve", "--config", config], capture_output=True, text=True, timeout=120)
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    return line


def test_kill_9_loses_nothing_that_was_answered():
    config, answered = write_settings(), []

    def send(api, pairs):
        with suppress(httpx.TransportError):
            for pair in pairs:
                decision = api.post("/v1/pairs", pair)
                api.label([pair])
                answered.append(decision | {"label": pair["label"]})

    for seed in range(3):
        with process(config) as (child, api, _), ThreadPoolExecutor(4) as pool:
            api.import_pairs(panels.pairs(100, seed))
            senders = [pool.submit(send, api, panels.pairs(2000, seed)) for _ in range(4)]
            eventually(lambda seed=seed: len(answered) >= 60 * (seed + 1))
            child.kill()
        assert [sender.exception() for sender in senders] == [None] * 4
    with process(config) as (_, api, _):
        for decision in answered:
            assert api.http.get(f"/v1/pairs/{decision['id']}").json().items() >= decision.items()
        assert api.count("scores") == 3 * api.count("pairs")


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
    with socket.create_server(("127.0.0.1", 0)) as free:
        listen = f"127.0.0.1:{free.getsockname()[1]}"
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
