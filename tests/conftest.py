import functools
import itertools
import re
import resource
import socket

import pytest
from harness import PATIENCE, PROGRAMS, build

resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))

pytest_plugins = ["skips"]

SERIAL = itertools.count()


def pytest_configure(config):
    config.addinivalue_line("markers", "smoke: one of the few tests that CI runs in every guest too")


@pytest.fixture(params=["auto", "trap"])
def rewrite(request):
    """The options for each way of catching calls."""
    return ["--rewrite", request.param]


@pytest.fixture
def tmp_path(request, tmp_path_factory):
    """As pytest's own, which lists all earlier folders to number the next: minutes in all, under emulation."""
    name = re.sub(r"\W", "_", request.node.name)[:30]
    return tmp_path_factory.mktemp(f"{name}{next(SERIAL):04}", numbered=False)


def mock_log(variable, tmp_path_factory, monkeypatch):
    path = str(tmp_path_factory.mktemp(f"log{next(SERIAL)}", numbered=False) / "socket")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as server:
        server.bind(path)
        server.settimeout(10 * PATIENCE)
        monkeypatch.setenv(variable, path)
        yield server


@pytest.fixture(autouse=True)
def syslog(tmp_path_factory, monkeypatch):
    """A mock of the system log, so that no test reaches the machine's."""
    yield from mock_log("DETOX_SYSLOG", tmp_path_factory, monkeypatch)


@pytest.fixture(autouse=True)
def journal(tmp_path_factory, monkeypatch):
    """The same for the journal."""
    yield from mock_log("DETOX_JOURNAL", tmp_path_factory, monkeypatch)


@pytest.fixture(scope="session", autouse=True)
def cache_home(tmp_path_factory):
    """The tests share a site cache, and leave the user's alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """program("x.c", *flags, **options) builds tests/programs/x.c once, as harness.build does, and gives its path."""

    @functools.cache
    def build_once(source, *flags, **options):
        path = PROGRAMS / source
        return build(path, tmp_path_factory.mktemp("program") / path.stem, *flags, **options)

    return build_once


@pytest.fixture
def policy(tmp_path):
    """policy("line", ...) writes a policy file, and gives its path."""

    def write(*lines, name="test.pol"):
        path = tmp_path / name
        path.write_text("\n".join(lines) + "\n")
        return path

    return write
