"""Socket addresses are judged on connect, bind and each send. Every socket here is the test's own."""

import socket
import sys
from contextlib import ExitStack

import pytest
from harness import detox, rules

PRELUDE = """
import errno, sys
from socket import *
def attempt(function, *arguments):
    try:
        return function(*arguments) or "ok"
    except OSError as error:
        return errno.errorcode[error.errno]
def all_ways(family, address):
    new = lambda: socket(family, SOCK_DGRAM)
    print(attempt(new().connect, address), attempt(new().sendto, b"to", address),
          attempt(new().sendmsg, [b"msg"], [], 0, address))
"""
SENT, REFUSED = "ok 2 3", "EDOM EDOM EDOM"


def python(options, script, **more):
    result = detox(*options, sys.executable, "-I", "-S", "-c", PRELUDE + script, **more)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


@pytest.fixture
def server():
    with ExitStack() as stack:

        def bound(family, address):
            made = stack.enter_context(socket.socket(family, socket.SOCK_DGRAM))
            made.bind(address)
            made.setblocking(False)
            return made

        yield bound


def received(server):
    messages = []
    try:
        while True:
            messages.append(server.recv(100))
    except BlockingIOError:
        return messages


@pytest.fixture
def ports(server):
    """An allowed server, a refused one, and the rule that makes them so."""
    allowed, refused = (server(socket.AF_INET, ("127.0.0.1", 0)) for _ in range(2))
    return allowed, refused, rules(f'connect(*, inet("127.0.0.1", {refused.getsockname()[1]})):errno(EDOM)')


def test_loopback(ports, rewrite):
    allowed, refused, rule = ports
    script = f"all_ways(AF_INET, {allowed.getsockname()}); all_ways(AF_INET, {refused.getsockname()})"
    assert python([*rewrite, *rule], script) == [SENT, REFUSED]
    assert (received(allowed), received(refused)) == ([b"to", b"msg"], [])


@pytest.mark.parametrize(("order", "printed"), [("aaa", "3: 5 5 5"), ("aara", "2: 5 5"), ("ra", "EDOM"), ("", "0:")])
def test_each_message_of_sendmmsg(program, ports, rewrite, order, printed):
    allowed, refused, rule = ports
    numbers = [(allowed if letter == "a" else refused).getsockname()[1] for letter in order]
    assert detox(*rewrite, *rule, program("paths/messages.c"), *numbers).stdout == printed
    assert (len(received(allowed)), received(refused)) == (printed.count("5"), [])


def test_unix_paths(top, server, rewrite):
    allowed, refused = (server(socket.AF_UNIX, f"{top}/{name}/socket") for name in ("public", "secret"))
    (top / "public/link").symlink_to("../secret/socket")
    script = """
for name in ("public/socket", "secret/socket", "public/link", "public/../secret/socket", "public/no", "public/file"):
    all_ways(AF_UNIX, name)
client = socket(AF_UNIX, SOCK_DGRAM)
client.bind("public/../mine"), client.connect("public/socket")
print(client.getsockname(), client.getpeername(), client.dup().fileno() - client.fileno())
print(*(attempt(socket(AF_UNIX).bind, name) for name in ("secret/new", "no/new", "public/link")))
"""
    options = rules(*(f'{call}(*, unix("{top}/secret/*")):errno(EDOM)' for call in ("connect", "bind")))
    assert python([*rewrite, *options], script, cwd=top) == [
        SENT,
        *[REFUSED] * 3,
        "ENOENT ENOENT ENOENT",
        "ECONNREFUSED ECONNREFUSED ECONNREFUSED",
        f"public/../mine {top}/public/socket 1",
        "EDOM ENOENT EADDRINUSE",
    ]
    assert (received(allowed), received(refused)) == ([b"to", b"msg"], [])


def test_abstract_names(top, server, rewrite):
    allowed, refused = (server(socket.AF_UNIX, f"\0{top.name}-{name}") for name in ("public", "secret"))
    script = f"all_ways(AF_UNIX, {allowed.getsockname()}); all_ways(AF_UNIX, {refused.getsockname()})"
    assert python([*rewrite, *rules(f'connect(*, unix("@{top.name}-secret")):errno(EDOM)')], script) == [SENT, REFUSED]
    assert received(refused) == []
