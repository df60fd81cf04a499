import functools
import resource
import socket

import pytest
from harness import PROGRAMS, run

resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))


@pytest.fixture(params=["auto", "trap"])
def rewrite(request):
    """The options for each way of catching calls."""
    return ["--rewrite", request.param]


@pytest.fixture(autouse=True)
def syslog(tmp_path_factory, monkeypatch):
    """A mock of the system log, so that no test reaches the machine's."""
    path = str(tmp_path_factory.mktemp("log") / "socket")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as server:
        server.bind(path)
        server.settimeout(10)
        monkeypatch.setenv("DETOX_SYSLOG", path)
        yield server


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """program("x.c", *flags, compiler="gcc") builds tests/programs/x.c once, and gives its path."""

    @functools.cache
    def build(source, *flags, compiler="gcc"):
        path = PROGRAMS / source
        output = tmp_path_factory.mktemp("program") / path.stem
        built = run(compiler, "-O1", "-g", "-D_GNU_SOURCE", "-pthread", f"-I{PROGRAMS}", "-o", output, path, *flags)
        assert built.returncode == 0, built.stderr
        return output

    return build


@pytest.fixture
def policy(tmp_path):
    """policy("line", ...) writes a policy file, and gives its path."""

    def write(*lines, name="test.pol"):
        path = tmp_path / name
        path.write_text("\n".join(lines) + "\n")
        return path

    return write
