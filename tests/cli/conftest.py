import json
import logging
import sys
from types import SimpleNamespace

import pytest

from mc3d.cli.main import run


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
