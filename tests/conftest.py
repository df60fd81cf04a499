import functools
import itertools
import os
import re
import resource
import shutil
import socket

import pytest
from harness import CPU, IN_GUEST, PATIENCE, PROGRAMS, build

resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))

SERIAL = itertools.count()
MARKERS = [
    "smoke: one of the few tests that CI runs in every guest too",
    "guest_only(reason): needs what only a guest of ./dev guest is sure to give, such as page zero",
    "host_only(reason): too slow under emulation, or of no use there",
    "cpu(name, ...): for these of x86_64, aarch64 and riscv64 alone",
    "needs(program, ...): a guest that lacks one of these programs skips the test",
    "systemd: needs ./dev guest x86_64 --systemd",
    "slow: runs only when -m names this marker",
]


def pytest_configure(config):
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)


def reason_to_skip(marker, config):
    why = "".join(f": {reason}" for reason in (*marker.args, *marker.kwargs.values()))
    match marker.name:
        case "guest_only" if not IN_GUEST:
            return f"runs in ./dev guest only{why}"
        case "host_only" if IN_GUEST:
            return f"does not run in a guest{why}"
        case "cpu" if CPU not in marker.args:
            return f"for {' and '.join(marker.args)} only"
        case "needs" if IN_GUEST and (missing := [name for name in marker.args if not shutil.which(name)]):
            return f"this guest has no {' or '.join(missing)}"
        case "systemd" if not (IN_GUEST and os.path.isdir("/run/systemd/system")):
            return "runs in ./dev guest x86_64 --systemd only"
        case "slow" if "slow" not in config.option.markexpr:
            return "slow: ./dev test -m slow runs it"
    return None


def pytest_collection_modifyitems(config, items):
    for item in items:
        for marker in list(item.iter_markers()):
            if reason := reason_to_skip(marker, config):
                item.add_marker(pytest.mark.skip(reason=reason))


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
