import shutil

import pytest
from floor.conftest import outer_filter  # noqa: F401
from full.conftest import kernel, reachable, start, top  # noqa: F401
from harness import PROGRAMS, detox, rules
from hosts.network import private_network

FOUR, SIX, OTHER = "203.0.113.5", "2001:db8::5", "203.0.113.9"
# Any file and any call, but for connect and bind.
WHITELIST = ["mode:whitelist", "default:errno(EACCES)", "include <jit>", "@system-service except connect, bind:allow"]


def permit(name, port=443):
    return f'connect(*, host("{name}", {port})):allow'


@pytest.fixture
def network(tmp_path):
    with private_network(tmp_path) as made:
        made.names |= {"four.test": [FOUR], "six.test": [SIX], "other.test": [OTHER]}
        for address in FOUR, SIX, OTHER:
            made.serve(address, 443)
        yield made


@pytest.fixture(scope="session")
def clients(program):
    """clients(name) is the command of a program that uses that resolver."""
    return lambda name: {
        "glibc": lambda: [program("hosts/fetch.c")],
        "musl": lambda: [program("hosts/fetch.c", "-static", compiler="musl-gcc")],
        "go": lambda: [program("hosts/fetch.go", "-tags=netgo", compiler="go")],
        "c-ares": lambda: [shutil.which("node"), PROGRAMS / "hosts/fetch.js"],
    }[name]()


@pytest.fixture
def fetch(network, clients):
    """fetch(statements, "NAME:PORT", ...) gives a line for each, and wants nothing on stderr."""

    def run_client(statements, *targets, client="glibc", floor="full", options=()):
        result = detox(
            *(["--floor", floor] if floor else []), *options, *rules(*statements), *clients(client), *targets
        )
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout.splitlines()

    return run_client
