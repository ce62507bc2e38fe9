import pytest

from mc3d.client import Client

import panels


@pytest.fixture
def api(start):
    """A calibrated daemon with supplied experts."""
    api = start()
    api.import_pairs(panels.pairs(150))
    return api


@pytest.fixture
def client(api):
    with Client(api.url) as client:
        yield client
