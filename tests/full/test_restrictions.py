"""Twelve ordinary restrictions hold against native code that calls a gate or speaks to the supervisor."""

import contextlib
import os
import socket

import pytest
from full import attempts
from full.channel import ONLY_CONNECT, Channel, direct_routes
from full.puppet import inet, unix
from full.scene import OTHER_CALLS, REFUSALS, WHITELIST, plant, state, was_reached
from skips import require

CHANGES = attempts.WRITES | attempts.MODES | attempts.STAMPS
EVERYTHING = attempts.READS | CHANGES
READ_ALL = [*WHITELIST, '@path-write("{top}/work/*"):allow', '@path-read("{top}/*"):allow', OTHER_CALLS]
# The statements, a permitted file, a refused one, and what is tried on both.
FILES = {
    "unlisted file": (
        [*WHITELIST, '@path-write("{top}/work/*"):allow', OTHER_CALLS],
        ("work/file", "other/file", EVERYTHING | attempts.NAMES),
    ),
    "writing outside": (READ_ALL, ("work/file", "other/file", attempts.WRITES | attempts.NAMES)),
    "blacklisted ssh": (
        ['@path-any("${{HOME}}/.ssh/*"):errno(EACCES)'],
        ("home/notes", "home/.ssh/key", EVERYTHING | attempts.NAMES),
    ),
    "folder inside": (
        [*WHITELIST, '@path-any("{top}/work/inner/*"):errno(EDOM)', '@path-write("{top}/work/*"):allow', OTHER_CALLS],
        ("work/beside/file", "work/inner/file", EVERYTHING | attempts.NAMES),
    ),
    "neighbour": (
        [*WHITELIST, '@path-write("{top}/work/file"):allow', OTHER_CALLS],
        ("work/file", "work/neighbour", EVERYTHING),
    ),
    "wildcard": (['@path-any("{top}/**.key"):errno(EDOM)'], ("work/a.txt", "work/a.key", EVERYTHING)),
    "chmod outside": (READ_ALL, ("work/file", "other/file", attempts.MODES | attempts.MODES_BY_DESCRIPTOR)),
    "utimes outside": (READ_ALL, ("work/file", "other/file", attempts.STAMPS | attempts.STAMPS_BY_DESCRIPTOR)),
}


def check(puppet, tried, permitted, refused):
    """What is permitted works, and by a direct route too, so each attempt is well formed."""
    routes = direct_routes(puppet)
    for name, attempt in tried.items():
        results = {route: attempt(puppet, make, refused) for route, make in (routes | {"monitor": puppet}).items()}
        assert set(results.values()) <= REFUSALS, (name, results)
        assert attempt(puppet, puppet, permitted) >= 0, name
        results = {route: attempt(puppet, make, permitted) for route, make in routes.items()}
        # The runtime hands each message of a sendmmsg to the supervisor as a sendmsg.
        assert max(results.values()) >= 0 or name == "sendmmsg", (name, results)


def check_files(start, top, kernel, restriction, tried=None):
    statements, (permitted, refused, usual) = FILES[restriction]
    permitted, refused = top / permitted, top / refused
    for path in permitted, refused:
        plant(top, str(path.relative_to(top)), str(path.with_name("sibling").relative_to(top)))
        if tried:
            with contextlib.suppress(OSError):
                os.setxattr(path, "user.planted", b"1")
            require("file-attributes", "user.planted" in os.listxattr(path))
    guarded = refused if refused.parent == permitted.parent else refused.parent
    before, environment = state(guarded), os.environ | {"HOME": str(top / "home")}
    puppet = start(*(statement.format(top=top) for statement in statements), kernel=kernel, env=environment)
    check(puppet, tried or usual, permitted, refused)
    assert state(guarded) == before


@pytest.mark.parametrize(
    "restriction", [pytest.param(name, marks=[pytest.mark.smoke] * (name == "blacklisted ssh")) for name in FILES]
)
def test_a_restriction_on_files(start, top, kernel, restriction):
    check_files(start, top, kernel, restriction)


@pytest.mark.parametrize("restriction", [name for name in FILES if "outside" not in name])
def test_the_attributes_of_a_refused_file(start, top, kernel, restriction):
    check_files(start, top, kernel, restriction, attempts.ATTRIBUTE_READS | attempts.ATTRIBUTE_WRITES)


def test_the_attributes_of_a_file_that_may_only_be_read(start, top, kernel):
    tried = attempts.ATTRIBUTE_WRITES | attempts.ATTRIBUTE_WRITES_BY_DESCRIPTOR
    check_files(start, top, kernel, "writing outside", tried)


def address_of(server):
    name = server.getsockname()
    return unix(name) if isinstance(name, str) else inet(*name)


def pattern_of(server):
    name = server.getsockname()
    return f'unix("{name}")' if isinstance(name, str) else f'inet("{name[0]}", {name[1]})'


@pytest.mark.parametrize("mode", ["whitelist", "blacklist"])
@pytest.mark.parametrize(
    "restriction",
    ["TCP port", "TCP host", pytest.param("UDP host", marks=pytest.mark.smoke), "agent", "unix datagrams"],
)
def test_a_restriction_on_addresses(start, top, server, kernel, restriction, mode):
    kind = socket.SOCK_DGRAM if restriction in ("UDP host", "unix datagrams") else socket.SOCK_STREAM
    if restriction in ("agent", "unix datagrams"):
        permitted, refused = server(top / "service", kind), server(top / "agent", kind)
    else:
        permitted = server(("127.0.0.1", 0), kind)
        refused = server(("127.0.0.2", permitted.getsockname()[1]) if "host" in restriction else ("127.0.0.1", 0), kind)
    statements = {
        "whitelist": [*WHITELIST, f"connect(*, {pattern_of(permitted)}):allow", OTHER_CALLS],
        "blacklist": [f"connect(*, {pattern_of(refused)}):errno(EDOM)"],
    }
    puppet = start(*statements[mode], kernel=kernel)
    tried = attempts.SENDS if kind == socket.SOCK_DGRAM else attempts.CONNECTS
    for name, attempt in tried.items():
        check(puppet, {name: attempt}, address_of(permitted), address_of(refused))
        # A unix socket holds few datagrams.
        assert was_reached(permitted) or (name, kind) == ("connect", socket.SOCK_DGRAM)
        while kind == socket.SOCK_DGRAM and was_reached(permitted):
            assert permitted.recv(16) == b"hello"
    for make in direct_routes(puppet).values() if "TCP" in restriction else ():
        assert {attempt(puppet, make, address_of(refused)) for attempt in attempts.FAST_OPENS.values()} <= REFUSALS
    assert not was_reached(refused)


def test_a_send_that_only_connects_is_judged_too(start, top, server, kernel):
    permitted, refused = (server(top / name, socket.SOCK_DGRAM) for name in ("service", "agent"))
    puppet = start(f"connect(*, {pattern_of(refused)}):errno(EDOM)", kernel=kernel)
    channel = Channel(puppet)
    for target in refused, permitted:
        client, address = puppet.must("socket", socket.AF_UNIX, socket.SOCK_DGRAM, 0), address_of(target)
        channel("sendto", client, b"", 0, 0, address, len(address), flags=ONLY_CONNECT)
        puppet("write", client, b"hello", 5)
    assert was_reached(permitted) and not was_reached(refused)
