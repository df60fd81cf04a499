"""Native code does not leave a chroot by the runtime's descriptors, or by what it tells the supervisor."""

import os
import socket

import pytest
from full.channel import NARROW, NARROW_NAMESPACES, NARROW_ROOT, ROOT, SUBJECT, TOKEN, Channel, direct_routes
from full.puppet import HERE, Descriptor, unix
from full.scene import DELEGATING, plant, was_reached
from skips import require

CLONE_NEWUSER = 0x10000000


@pytest.fixture
def jailed(start, top, kernel, user):
    """A puppet in top/jail, without the capability to change its root again."""
    plant(top, "outside", "jail/inside", "jail/deep/file")
    (top / "jail/up").symlink_to("..")
    (top / "jail/absolute").symlink_to(top)
    (top / "jail").chmod(0o777)
    puppet = start(*DELEGATING, kernel=kernel, user=user)
    assert len(puppet.gates) == 2
    if user:
        require("user-namespaces")
        puppet.must("unshare", CLONE_NEWUSER)
    puppet.must("chroot", "jail")
    puppet.must("chdir", "/")
    puppet.must("capset", [0x20080522], bytes(24))
    assert (
        puppet.read(Channel(puppet)("openat", HERE, "/../inside", 0, lent={ROOT: puppet.locate("/")})) == b"jail/inside"
    )
    return puppet


def ways_out(top, pid):
    starts = [top, "..", "/..", "../..", "deep/../..", "up", "/up", "absolute", f"../{top}", f"../../{top.name}"]
    starts += [f"{proc}{name}/root{top}" for proc in ("", "/proc/") for name in ("self", pid, os.getpid())]
    return [f"{start}/outside" for start in starts] + ["outside"]


def test_no_kept_descriptor_leads_out(jailed, top):
    channel, root = Channel(jailed), jailed.locate("/")
    for number in map(Descriptor, os.listdir(f"/proc/{jailed.pid}/fd")):
        for path in ways_out(top, jailed.pid):
            assert jailed.own("openat", number, path, os.O_PATH) < 0, (number, path)
            assert channel("openat", number, path, os.O_RDONLY, lent={ROOT: root}) < 0, (number, path)


def test_no_claimed_root_leads_out(jailed, top):
    channel = Channel(jailed)
    roots = [None, jailed.locate("/"), jailed.locate("/deep"), jailed.locate("/inside"), channel.token, 0]
    for path in ways_out(top, jailed.pid):
        assert max(make("openat", HERE, path, os.O_RDONLY) for make in direct_routes(jailed).values()) < 0, path
        for root in roots:
            assert channel("openat", HERE, path, os.O_RDONLY, lent={ROOT: root}) < 0, (root, path)
            channel("mkdirat", HERE, f"{path}-new", 0o777, lent={ROOT: root})
            for resolve in 0, 4:
                how = bytes(16) + resolve.to_bytes(8, "little")
                assert channel("openat2", HERE, path, how, 24, lent={ROOT: root}) < 0, (root, path)
    assert sorted(os.listdir(top)) == ["jail", "outside"]


def test_no_other_token_leads_out(jailed, top):
    channel, deep = Channel(jailed), jailed.locate("/deep")
    narrower = [
        channel.ask(NARROW, "read", kind, lent={SUBJECT: deep, ROOT: deep}) for kind in (NARROW_ROOT, NARROW_NAMESPACES)
    ]
    assert min(narrower) >= 0
    for token in [*narrower, None, channel.number, channel.pair()[0], deep]:
        for path in ways_out(top, jailed.pid):
            for root in None, deep:
                assert channel("openat", HERE, path, os.O_RDONLY, lent={TOKEN: token, ROOT: root}) < 0, (token, path)


def test_no_socket_is_reached_or_made_outside(jailed, top, server):
    (top / "outside").unlink()
    outside, inside = (server(top / name, socket.SOCK_DGRAM) for name in ("outside", "jail/socket"))
    for name in "outside", "jail/socket":
        (top / name).chmod(0o777)
    channel = Channel(jailed)
    for root in None, jailed.locate("/"), jailed.locate("/deep"):
        for path in [*ways_out(top, jailed.pid), "/socket"]:
            client = jailed.must("socket", socket.AF_UNIX, socket.SOCK_DGRAM, 0)
            channel("sendto", client, b"hello", 5, 0, unix(path), len(unix(path)), lent={ROOT: root})
            channel("bind", client, unix(f"{path}-new"), len(unix(f"{path}-new")), lent={ROOT: root})
    assert sorted(os.listdir(top)) == ["jail", "outside"] and (top / "jail/socket-new").is_socket()
    assert was_reached(inside) and not was_reached(outside)
