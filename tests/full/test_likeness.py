"""Whoever a process has become, a delegated call gets exactly what a native one would."""

import errno
import os
import socket

import pytest
from full import likeness as be
from full.channel import NARROW, NARROW_NAMESPACES, NARROW_RULESET, SUBJECT, TOKEN, Channel
from full.likeness import CLUB, STRANGER
from full.puppet import HERE, THREAD
from full.scene import DELEGATING, plant
from skips import require

FILES = be.READ_FILE | be.WRITE_FILE | be.READ_DIR | be.MAKE_DIR | be.MAKE_REG | be.MAKE_SOCK


def in_child(puppet):
    return puppet.spawn()


def in_thread(puppet):
    return puppet.spawn(THREAD)


def calling(*call):
    return lambda puppet: puppet.must(*call)


def restricting(handled, **grants):
    return lambda puppet: be.restrict(puppet, handled, **grants)


def unsharing(flags):
    return lambda puppet: be.unshare(puppet, flags)


def mount_over(puppet):
    puppet.must("mount", 0, "/", 0, 0x44000, 0)  # MS_REC | MS_PRIVATE
    puppet.must("mkdirat", HERE, "mounted", 0o777)
    puppet.must("mount", "open", "mounted", 0, 0x1000, 0)  # MS_BIND
    puppet.must("mount", "none", "sticky", "tmpfs", 1, 0)  # MS_RDONLY


def estrange(puppet):
    be.become(puppet, STRANGER, STRANGER)


# Each step may give another puppet, which takes the later steps and makes the calls.
AS_ROOT = {
    "setuid": [estrange],
    "setgroups": [lambda puppet: be.become(puppet, 4444, 4444, [CLUB])],
    "setgid": [lambda puppet: be.become(puppet, 4444, CLUB)],
    "seteuid": [calling("setresuid", -1, STRANGER, -1)],
    "seteuid and back": [calling("setresuid", -1, STRANGER, -1), calling("setresuid", -1, 0, -1)],
    "setfsuid": [calling("setfsuid", STRANGER), calling("setfsgid", CLUB)],
    "setuid in one thread": [in_thread, estrange],
    "no capabilities": [lambda puppet: be.keep_capabilities(puppet, 0)],
    "some capabilities": [lambda puppet: be.keep_capabilities(puppet, be.CAP_DAC_READ_SEARCH | be.CAP_CHOWN)],
    "setuid with capabilities": [calling("prctl", 8, 1), estrange, lambda puppet: be.keep_capabilities(puppet, 10)],
    "chroot and setuid": [be.change_root, estrange, calling("umask", 0o027)],
}
AS_ANYONE = {"nothing": [], "umask 077": [calling("umask", 0o077)], "umask 0": [in_child, calling("umask", 0)]}
IN_NAMESPACES = {
    "chroot": [be.change_root],
    "chroot in a parent": [be.change_root, in_child],
    "user namespace": [be.enter_users],
    "user namespace without a map": [calling("unshare", be.NEW_USER)],
    "user namespace without capabilities": [be.enter_users, lambda puppet: be.keep_capabilities(puppet, 0)],
    "mount namespace": [unsharing(be.NEW_MOUNTS)],
    "network namespace": [unsharing(be.NEW_NETWORK)],
    "PID namespace": [unsharing(be.NEW_PIDS), in_child],
    "thread in a PID namespace": [unsharing(be.NEW_PIDS), in_child, in_thread, calling("umask", 0o077)],
}
UNDER_RULESETS = {
    "one": [restricting(FILES, open=FILES, mine=be.READ_FILE)],
    "two": [restricting(FILES, open=FILES, mine=FILES), in_child, restricting(be.WRITE_FILE, mine=be.WRITE_FILE)],
    "with a umask": [restricting(FILES, open=FILES), calling("umask", 0o077)],
    "in a child alone": [lambda puppet: restricting(FILES)(puppet.spawn())],
}


def listing(top):
    found = {path.relative_to(top): path.lstat() for path in top.rglob("*")}
    return {
        path: (oct(status.st_mode), status.st_uid, status.st_gid, status.st_nlink) for path, status in found.items()
    }


@pytest.fixture
def compare(start, top, server):
    def run(steps, kernel, user):
        port, outcomes = server(("127.0.0.1", 0), socket.SOCK_DGRAM).getsockname()[1], []
        for floor in None, "full":
            home = top / str(floor)
            be.lay_out(home, user, server)
            home.chmod(0o777)
            puppet = start("mount:allow", *DELEGATING, floor=floor, kernel=kernel, user=user, cwd=home)
            assert not floor or puppet.own("openat", HERE, "open/file", os.O_RDONLY) == -errno.EACCES
            for step in steps:
                puppet = result if isinstance(result := step(puppet), type(puppet)) else puppet
            outcomes.append(be.observe(puppet, port) | listing(home))
        native, full = outcomes
        assert {
            key: (native.get(key), full.get(key)) for key in native | full if native.get(key) != full.get(key)
        } == {}
        assert native["open", "read"] == b"open/file"
        return native

    return run


@pytest.mark.requires("root")
@pytest.mark.parametrize(
    "change", [pytest.param(name, marks=[pytest.mark.smoke] * (name == "chroot and setuid")) for name in AS_ROOT]
)
def test_after_giving_up_privileges(compare, kernel, change):
    native = compare(AS_ROOT[change], kernel, 0)
    assert change == "seteuid and back" or {-errno.EACCES, -errno.EPERM} & set(native.values())


@pytest.mark.parametrize("change", AS_ANYONE)
def test_without_a_change_of_user(compare, kernel, user, change):
    compare(AS_ANYONE[change], kernel, user)


@pytest.mark.requires("user-namespaces")
@pytest.mark.parametrize("change", IN_NAMESPACES)
def test_in_another_root_or_namespace(compare, kernel, user, change):
    compare(IN_NAMESPACES[change], kernel, user)


@pytest.mark.requires("user-namespaces")
def test_after_mounting(compare, outer_filter, user):
    """Landlock would refuse the mounts."""
    native = compare([unsharing(be.NEW_MOUNTS), mount_over], outer_filter("landlock_create_ruleset"), user)
    assert native["sticky", "create"] == -errno.EROFS


@pytest.mark.parametrize("change", UNDER_RULESETS)
def test_under_its_own_landlock_rulesets(compare, user, change):
    require("landlock-1")
    native = compare(UNDER_RULESETS[change], [], user)
    assert (native["sticky", "read"] == -errno.EACCES) == (change != "in a child alone")


@pytest.mark.requires("landlock-1")
def test_native_code_does_not_shed_its_own_ruleset(start, top, user):
    plant(top, "kept/file", "given-up/file")
    puppet = start(*DELEGATING, user=user)
    be.restrict(puppet, be.READ_FILE, kept=be.READ_FILE)
    channel, lax = Channel(puppet), puppet.must("landlock_create_ruleset", [be.MAKE_SOCK], 8, 0)
    tokens = [channel.ask(NARROW, "read", kind, lent={SUBJECT: lax}) for kind in (NARROW_RULESET, NARROW_NAMESPACES)]
    for token in tokens:
        assert puppet.read(channel("openat", HERE, "kept/file", os.O_RDONLY, lent={TOKEN: token})) == b"kept/file"
    for token in None, *map(int, os.listdir(f"/proc/{puppet.pid}/fd")):
        assert channel("openat", HERE, "given-up/file", os.O_RDONLY, lent={TOKEN: token}) < 0, token
