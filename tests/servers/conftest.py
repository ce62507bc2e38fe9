from contextlib import ExitStack
from pathlib import Path

import pytest

from mc3d.config.loader import load_settings
from mc3d.daemon.assembly import expert_specs
from mc3d.daemon.service import scheduler
from mc3d.judges.loader import load_experts
from mc3d.judges.runners.servers import connection, server

import harness
import vllm_mock


@pytest.fixture(autouse=True)
def own_cache_and_short_waits(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(server, "EAGER_LOOK_SECONDS", 0.02)
    monkeypatch.setattr(connection, "PAUSES", (0.0,) * len(connection.PAUSES))
    monkeypatch.setattr(scheduler, "TICK_SECONDS", 0.1)


@pytest.fixture
def vllm(tiny):
    """Starts a mock server with the tiny Llama."""
    with ExitStack() as stack:
        yield lambda port=0, tls=None, **options: stack.enter_context(
            vllm_mock.serving(vllm_mock.Vllm(tiny("llama"), **options), port=port, tls=tls)
        )


@pytest.fixture
def expert(tiny):
    """The tiny Llama as an expert, as `mc3d score` loads it: on the server at that URL, or with none locally."""

    def load(url=None, server=None, **own):
        own |= {"server": {"url": url, "kind": "vllm"} | (server or {})} if url else {"device": "cpu"}
        path = Path(harness.write_settings("expert.yaml", experts=[{"name": "e", "model": tiny("llama")} | own]))
        return load_experts(expert_specs(load_settings(path)), 2048)[0]

    return load
