import socket

import pytest
from harness import PATIENCE


@pytest.fixture(autouse=True)
def journal(tmp_path_factory, monkeypatch):
    """A mock of the journal, so that no test reaches the machine's."""
    path = str(tmp_path_factory.mktemp("journal") / "socket")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as server:
        server.bind(path)
        server.settimeout(10 * PATIENCE)
        monkeypatch.setenv("DETOX_JOURNAL", path)
        yield server


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.json"
