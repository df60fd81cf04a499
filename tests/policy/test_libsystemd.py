"""<systemd> by itself, with the real libsystemd. The sockets are mocks, in namespaces of their own."""

import os
import re
import sys
from pathlib import Path

import pytest
from harness import DETOX, rules, run

pytestmark = [pytest.mark.host_only("a guest has no libsystemd-dev"), pytest.mark.requires("user-namespaces")]

MOCK = ["unshare", "--user", "--map-root-user", "--mount", "--net", sys.executable]
MOCK += [Path(__file__).with_name("mock_systemd.py")]


@pytest.fixture
def service(program):
    def start(part, *statements, socket="/run/systemd/notify", through=()):
        client = program("policy/libsystemd.c", "-lsystemd")
        command = *through, DETOX, *rules("mode:whitelist", *statements), client, part
        return run(*MOCK, *command, env=os.environ | {"NOTIFY_SOCKET": socket})

    return start


@pytest.mark.parametrize(
    ("part", "received"),
    [
        ("notify", "READY=1"),
        ("store", "FDSTORE=1\na file"),
        ("barrier", "BARRIER=1"),
        ("watchdog", "WATCHDOG=1"),
        ("passed", "^$"),
        ("identity", "^$"),
        ("entry", "MESSAGE=small"),
        ("large", r"a file of 20971\d{3} bytes"),
        ("stream", "(?s)test\n.*line\n"),
        ("syslog", r"test\[\d+\]: line"),
    ],
)
def test_a_part_of_the_library(service, part, received):
    assert "detox: denied" in service(part).stderr
    result = service(part, "include <systemd>")
    assert (result.returncode, result.stderr) == (0, "")
    assert re.search(received, result.stdout)
