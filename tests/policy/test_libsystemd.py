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
    def start(part, *statements, socket="/run/systemd/notify"):
        client = program("policy/libsystemd.c", "-lsystemd")
        command = DETOX, *rules("mode:whitelist", *statements), client, part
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


@pytest.mark.parametrize("name", ["/run/other", '/run/a b*${X}"\\', "@any/name", "@*"])
def test_the_notification_socket_may_have_any_name(service, name):
    result = service("notify", "include <systemd>", socket=name)
    assert (result.returncode, result.stdout, result.stderr) == (0, "READY=1\n", "")


@pytest.mark.parametrize(
    "value", ["", "/run/*", "@*", "vsock:2:1234", "*", "~", "/run/a,/run/b", pytest.param("/a" * 2500, id="long")]
)
def test_an_odd_variable_permits_no_other_socket(policy, value):
    path = policy(
        "mode:whitelist",
        "include <systemd>",
        'expect connect(3, unix("/run/other")):deny',
        'expect connect(3, unix("@other")):deny',
    )
    result = run(DETOX, "test", path, env=os.environ | {"NOTIFY_SOCKET": value})
    if value == "~" or len(value) > 4096:
        assert result.returncode == 1 and "<systemd>" in result.stderr
    else:
        assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(("options", "name"), [([], "@\\*"), (["-D", "NAME="], "@\\*"), (["-D", "NAME=@a"], "@a")])
def test_a_variables_default_is_literal(policy, options, name):
    path = policy(
        "mode:whitelist",
        'connect(*, unix("${NAME:-@*}")):allow',
        f'expect connect(3, unix("{name}")):allow',
        'expect connect(3, unix("@other")):deny',
    )
    result = run(DETOX, "test", *options, path, env={})
    assert result.returncode == 0, result.stdout + result.stderr
