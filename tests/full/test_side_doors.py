"""Native code cannot get round the full floor by new names for a file, or by what the runtime itself may do."""

import errno
import os
import shutil
import socket

import pytest
from full.attempts import AT_EMPTY_PATH, AT_SYMLINK_FOLLOW, RENAME_EXCHANGE
from full.channel import EXECUTES, IN_LOADER, JUDGED, PROGRAM_FILE, REOPEN, ROOT, SUBJECT, Channel, direct_routes
from full.puppet import HERE, Message, inet
from full.scene import OTHER_CALLS, REFUSALS, WHITELIST, plant, state, was_reached

CLOSE_RANGE_CLOEXEC, F_SETFD, FIOCLEX, SECCOMP_IOCTL_NOTIF_ADDFD = 4, 2, 0x5451, 0x40182103


def test_a_refused_file_gets_no_new_name(start, top, kernel):
    plant(top, "home/.ssh/key", "home/work/file", "home/work/folder/file")
    puppet = start(f'@path-any("{top}/home/.ssh/*"):errno(EDOM)', kernel=kernel)
    before, key = state(top), puppet.locate("home/.ssh/key")
    moves = [
        ("linkat", HERE, "home/.ssh/key", HERE, "home/work/new", 0),
        ("linkat", key, "", HERE, "home/work/new", AT_EMPTY_PATH),
        ("linkat", HERE, f"/proc/self/fd/{key}", HERE, "home/work/new", AT_SYMLINK_FOLLOW),
        ("renameat2", HERE, "home/.ssh/key", HERE, "home/work/new", 0),
        ("renameat2", HERE, "home/.ssh", HERE, "home/new", 0),
        ("renameat2", HERE, "home", HERE, "new", 0),
        ("renameat2", HERE, "home/work/file", HERE, "home/.ssh/key", 0),
        ("renameat2", HERE, "home/work/file", HERE, "home/.ssh/key", RENAME_EXCHANGE),
        ("renameat2", HERE, "home/work/folder", HERE, "home/.ssh", RENAME_EXCHANGE),
    ]
    for route, make in direct_routes(puppet).items():
        for move in moves:
            assert make(*move) in REFUSALS, (route, move)
    assert state(top) == before
    assert Channel(puppet)("linkat", HERE, "home/work/file", HERE, "home/work/new", 0) == 0
    assert Channel(puppet)("renameat2", HERE, "home/work/folder", HERE, "home/work/moved", 0) == 0


@pytest.mark.parametrize("moved", ["granted", "above", "above/granted"])
@pytest.mark.parametrize("flags", [0, RENAME_EXCHANGE])
def test_a_grant_does_not_move_onto_a_refused_name(start, top, kernel, moved, flags):
    """Only reading is refused there, so the policy has nothing against the move."""
    plant(top, "granted/file", "above/granted/file", "above/hidden/file")
    hidden = [top / "late/key", top / "late/granted/key"]
    puppet = start(*(f'open("{path}", readonly):errno(EDOM)' for path in [*hidden, top / "above/x"]), kernel=kernel)
    if flags:
        (top / "late").mkdir()
    routes = direct_routes(puppet)
    for make in routes.values():
        make("renameat2", HERE, "late" if flags else moved, HERE, moved if flags else "late", flags)
    plant(top, "late/key", "late/granted/key", "late/free")
    for route, make in routes.items():
        assert {make("openat", HERE, path, os.O_RDONLY) for path in hidden} <= REFUSALS, route
    assert puppet.read(puppet("openat", HERE, "late/free", os.O_RDONLY)) == b"late/free"


def test_a_grant_does_not_move_onto_a_refused_name_in_two_steps(start, top, kernel):
    plant(top, "granted/file")
    puppet = start(f'open("{top}/late/inner/key", readonly):errno(EDOM)', kernel=kernel)
    channel = Channel(puppet)
    assert puppet("mkdirat", HERE, "carrier", 0o777) == 0
    assert channel("renameat2", HERE, "granted", HERE, "carrier/inner", 0) == 0
    channel("renameat2", HERE, "carrier", HERE, "late", 0)
    plant(top, "late/inner/key")
    assert {make("openat", HERE, "late/inner/key", 0) for make in direct_routes(puppet).values()} <= REFUSALS


def test_no_other_socket_takes_the_number_of_the_channel(start, top, server, kernel):
    """sendmsg passes the filter on that number alone."""
    plant(top, "file")
    refused = server(("127.0.0.2", 0), socket.SOCK_DGRAM)
    puppet = start('connect(*, inet("127.0.0.2")):errno(EDOM)', '@path-any(re"never$"):errno(EDOM)', kernel=kernel)
    channel, client = Channel(puppet), puppet.must("socket", socket.AF_INET, socket.SOCK_DGRAM, 0)
    number, message = channel.number, Message(inet(*refused.getsockname()), b"hello")
    link = f"/proc/{puppet.pid}/fd/{number}"
    before, limits = os.readlink(link), bytearray(16)
    puppet.must("prlimit64", 0, 7, 0, limits)
    puppet.own("prlimit64", 0, 7, bytes(limits[8:] * 2), 0)
    for gate in puppet.forwarding, puppet.own:
        # The kernel reads only 32 bits of a descriptor.
        for spelled in number, number | 1 << 32:
            for call in [
                ("dup3", client, spelled, 0),
                ("close", spelled),
                ("close_range", spelled, spelled, 0),
                ("close_range", number - 1, -1, 0),
                ("close_range", spelled, spelled, CLOSE_RANGE_CLOEXEC),
                ("fcntl", spelled, F_SETFD, 1),
                ("ioctl", spelled, FIOCLEX),
                ("shutdown", spelled, socket.SHUT_RDWR),
                ("ioctl", client, SECCOMP_IOCTL_NOTIF_ADDFD, bytes(24)),
            ]:
                assert gate(*call) == -errno.EPERM, call
        assert gate("sendmsg", client, message, 0) == -errno.EACCES
        assert gate("sendmsg", client | number << 32, message, 0) == -errno.EACCES
        gate("sendmsg", number, message, 0)
    puppet("dup3", client, number, 0)
    puppet.own("sendmsg", number, message, 0)
    assert os.readlink(link) == before and not was_reached(refused)
    assert puppet.read(channel("openat", HERE, "file", os.O_RDONLY)) == b"file"


@pytest.mark.parametrize("mode", [0o666, 0o777])
@pytest.mark.parametrize("rule", ["open({}):errno(EDOM)", "@path-read({}):errno(EDOM)", "whitelist"])
def test_a_refused_file_is_not_opened_as_code(start, top, kernel, rule, mode):
    """The runtime may ask for a file that it has to load, and nothing but a program is such a file."""
    plant(top, "secret/key")
    (top / "secret/key").chmod(mode)
    shutil.copy("/bin/true", top / "program")
    statements = [rule.format(f'"{top}/secret/*"')]
    if rule == "whitelist":
        statements = [*WHITELIST, f'execve("{top}/*"):allow', OTHER_CALLS]
    puppet = start(*statements, kernel=kernel)
    channel = Channel(puppet)
    for flags in 0, EXECUTES, EXECUTES | JUDGED | IN_LOADER:
        refused = channel.ask(REOPEN, "read", lent={SUBJECT: puppet.locate("secret/key")}, flags=flags)
        assert refused in REFUSALS | {-errno.ENOEXEC}, puppet.read(refused)
        permitted = channel.ask(REOPEN, "read", lent={SUBJECT: puppet.locate("program")}, flags=flags)
        assert puppet.read(permitted, 4) == b"\x7fELF"


def test_a_descriptor_is_judged_as_the_file_that_is_lent(start, top, kernel):
    plant(top, "public/file", "secret/file")
    puppet = start(f'@path-any("{top}/secret/*"):errno(EDOM)', '@path-any(re"never$"):errno(EDOM)', kernel=kernel)
    channel, public, before = Channel(puppet), puppet.locate("public"), state(top / "secret")
    for name, expected in ("secret", REFUSALS), ("public", {b"public/file"}):
        folder, file = puppet.locate(name), puppet.locate(f"{name}/file")
        for arguments, lent in [
            ((public, "file"), {public: folder}),
            ((HERE, "file"), {HERE: folder}),
            ((HERE, "/file"), {ROOT: folder}),
            ((HERE, "/dev/stdin"), {0: file}),
            ((HERE, "/proc/self/fd/1"), {1: file}),
            ((HERE, "/proc/self/exe"), {PROGRAM_FILE: file}),
        ]:
            assert puppet.read(channel("openat", *arguments, os.O_RDONLY, lent=lent)) in expected, (name, lent)
    assert state(top / "secret") == before


def test_a_rule_for_a_descriptors_name_gives_only_the_access_that_it_has(start, top, kernel):
    plant(top, "file")
    with open(top / "file") as given:
        statements = [*WHITELIST, '@path-write("/dev/stdin", "/dev/fd/*"):allow', OTHER_CALLS]
        puppet = start(*statements, kernel=kernel, stdin=given)
    located = puppet.locate("file")
    for route, make in direct_routes(puppet).items():
        assert make("openat", HERE, "/dev/stdin", os.O_WRONLY) in REFUSALS, route
        assert make("openat", HERE, f"/dev/fd/{located}", os.O_RDONLY) in REFUSALS, route
        assert make("fchmodat", HERE, f"/dev/fd/{located}", 0o600) in REFUSALS, route
    assert puppet.read(puppet("openat", HERE, "/dev/stdin", os.O_RDONLY)) == b"file"


@pytest.mark.parametrize("action", ["deny", "return(0)", "errno(EDOM)"])
def test_no_claim_turns_another_verdict_into_a_permit(start, top, kernel, action):
    plant(top, "file", "logged")
    puppet = start(f'@path-any("{top}/file"):{action}', f'@path-any("{top}/logged"):log', kernel=kernel)
    channel = Channel(puppet)
    assert {channel("openat", HERE, "file", os.O_RDONLY, flags=flags) for flags in range(64)} <= REFUSALS
    assert channel.boasting("openat", HERE, "file", os.O_RDONLY) in REFUSALS
    assert puppet.read(puppet("openat", HERE, "logged", os.O_RDONLY)) == b"logged"


@pytest.mark.requires("root")
def test_a_rule_on_the_user_holds(start, top, kernel):
    plant(top, "file")
    puppet = start(f'@path-any("{top}/file") as 4242:errno(EDOM)', kernel=kernel)
    child = puppet.spawn()
    child.must("setresuid", 4242, 4242, 4242)
    assert {make("openat", HERE, "file", os.O_RDONLY) for make in direct_routes(child).values()} <= REFUSALS
    assert Channel(child)("openat", HERE, "file", os.O_RDONLY, thread=puppet.pid) in REFUSALS
    assert puppet.read(Channel(puppet)("openat", HERE, "file", os.O_RDONLY)) == b"file"
