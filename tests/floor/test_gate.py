"""Code that skips the monitor and calls a gate itself. With --floor off, the same calls work."""

import errno
import os
import signal
import socket
import struct
import subprocess

import pytest

CWD = -100
WHITELIST = "mode:whitelist"
REFUSED = {"forwarding": "killed", "own": -errno.EPERM}


@pytest.fixture
def folders(tmp_path):
    """A policy that reads one folder and writes another, and a third folder."""
    for name in ("read", "write", "other"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text("content")
    return [WHITELIST, f'@path-read("{tmp_path}/read/*"):allow', f'@path-write("{tmp_path}/write/*"):allow']


@pytest.mark.smoke
def test_an_unlisted_call(skip_monitor, gate):
    assert skip_monitor(gate, [WHITELIST], ("getppid",)) == REFUSED[gate]
    assert skip_monitor(gate, [WHITELIST], ("getppid",), floor="off") == os.getpid()


@pytest.mark.parametrize("action", ["deny", "errno(EIO)", "return(7)"])
def test_a_call_that_a_blacklist_refuses(skip_monitor, gate, action):
    assert skip_monitor(gate, [f"getppid:{action}"], ("getppid",)) == REFUSED[gate]
    assert skip_monitor(gate, [f"getppid:{action}"], ("getuid",)) == os.getuid()


@pytest.mark.parametrize("policy", [[WHITELIST, "socket(AF_UNIX):allow"], ["socket(not(AF_UNIX)):errno(EACCES)"]])
def test_a_refused_integer(skip_monitor, gate, policy):
    assert skip_monitor(gate, policy, ("socket", 1, 1)) > 2
    assert skip_monitor(gate, policy, ("socket", 2, 1)) == REFUSED[gate]
    assert skip_monitor(gate, policy, ("socket", 2 | 1 << 32, 1)) == REFUSED[gate]
    assert skip_monitor(gate, policy, ("socket", 2, 1), floor="off") > 2


@pytest.mark.parametrize(
    "call",
    [
        ("write", 7, "x", 1),
        ("socket", 2, 2),
        ("fcntl", 1, 8, 0),  # F_SETOWN
        ("prctl", 4, 0),  # PR_SET_DUMPABLE
        ("personality", 0x400000),
        ("prlimit64", 0, 4, bytes(16)),
        ("execveat", CWD, "/bin/true", 0, 0, 0x1000),
        ("rt_tgsigqueueinfo", os.getpid(), os.getpid(), 0, bytes(128)),
    ],
    ids=lambda call: call[0],
)
def test_the_runtimes_own_calls_are_narrow(skip_monitor, call):
    assert skip_monitor("own", [WHITELIST], call) == -errno.EPERM


def test_the_runtimes_own_calls_are_not_the_programs(skip_monitor):
    assert skip_monitor("own", [WHITELIST], ("gettid",)) > 0
    assert skip_monitor("forwarding", [WHITELIST], ("gettid",)) == "killed"


@pytest.mark.cpu("x86_64")
def test_a_substitute_is_as_narrow_as_its_original(skip_monitor, tmp_path):
    policy = [WHITELIST, "raw.mkdir(*, 0700):allow"]
    assert skip_monitor("own", policy, ("mkdirat", CWD, tmp_path / "a", 0o700)) == 0
    assert skip_monitor("own", policy, ("mkdirat", CWD, tmp_path / "b", 0o777)) == -errno.EPERM
    assert skip_monitor("forwarding", policy, ("mkdirat", CWD, tmp_path / "c", 0o700)) == "killed"


def test_clone3_is_no_way_round_a_rule_on_flags(skip_monitor, gate):
    assert skip_monitor(gate, [WHITELIST, "include <threads>"], ("clone3", 0, 0)) == -errno.ENOSYS
    assert skip_monitor(gate, [WHITELIST, "clone:allow"], ("clone3", 0, 0)) == -errno.EINVAL


@pytest.mark.smoke
def test_reading_outside_the_granted_folders(skip_monitor, gate, folders, tmp_path, landlock):
    landlock(1)
    assert skip_monitor(gate, folders, ("openat", CWD, tmp_path / "read/file", os.O_RDONLY)) > 2
    outside = ("openat", CWD, tmp_path / "other/file", os.O_RDONLY)
    assert skip_monitor(gate, folders, outside) == -errno.EACCES
    assert skip_monitor(gate, folders, outside, floor="off") > 2


@pytest.mark.parametrize("folder", ["read", "other"])
def test_writing_outside_the_granted_folders(skip_monitor, gate, folders, tmp_path, landlock, folder):
    landlock(1)

    def changes(folder):
        return [
            ("openat", CWD, tmp_path / folder / "file", os.O_WRONLY),
            ("openat", CWD, tmp_path / folder / "new", os.O_RDONLY | os.O_CREAT, 0o600),
            ("mkdirat", CWD, tmp_path / folder / "folder", 0o700),
            ("symlinkat", "x", CWD, tmp_path / folder / "link"),
            ("renameat2", CWD, tmp_path / folder / "new", CWD, tmp_path / folder / "newer"),
            ("unlinkat", CWD, tmp_path / folder / "file"),
        ]

    (tmp_path / folder / "new").touch()
    assert skip_monitor(gate, folders, changes(folder)[4]) == -errno.EACCES
    (tmp_path / folder / "new").unlink()
    for change in changes(folder)[:4] + changes(folder)[5:]:
        assert skip_monitor(gate, folders, change) == -errno.EACCES, change
    assert os.listdir(tmp_path / folder) == ["file"]
    assert skip_monitor(gate, folders, *changes("write")) == 0
    assert skip_monitor(gate, folders, *changes(folder), floor="off") == 0


def test_truncating_a_file_that_may_only_be_read(skip_monitor, folders, tmp_path, landlock):
    landlock(3)
    assert skip_monitor("own", folders, ("openat", CWD, tmp_path / "read/file", os.O_TRUNC)) == -errno.EACCES
    assert (tmp_path / "read/file").read_text() == "content"


@pytest.mark.parametrize("path", ["/etc/passwd", "/proc/self/status", "/dev/zero"])
def test_the_base_and_a_device_open_no_folder(skip_monitor, landlock, path):
    landlock(1)
    policy = [WHITELIST, 'open(any("/dev/null", "/dev/stdout", "/dev/absent")):allow']
    assert skip_monitor("own", policy, ("openat", CWD, path)) == -errno.EACCES


def test_a_blacklist_that_refuses_all_other_writes(skip_monitor, tmp_path, folders, landlock):
    landlock(1)
    policy = [folders[2], '@path-write("/*"):errno(EROFS)']
    assert skip_monitor("own", policy, ("openat", CWD, tmp_path / "write/file", os.O_RDWR)) > 2
    assert skip_monitor("own", policy, ("openat", CWD, tmp_path / "other/file", os.O_RDONLY)) > 2
    assert skip_monitor("own", policy, ("openat", CWD, tmp_path / "other/file", os.O_RDWR)) == -errno.EACCES


def test_a_regular_expression_is_bounded_by_its_start(skip_monitor, tmp_path, folders, landlock):
    landlock(1)
    policy = [WHITELIST, f'open(re"^{tmp_path}/read/f[a-z]+$", readonly):allow']
    assert skip_monitor("own", policy, ("openat", CWD, tmp_path / "read/file")) > 2
    assert skip_monitor("own", policy, ("openat", CWD, tmp_path / "other/file")) == -errno.EACCES


def test_strict_pins_a_single_file(skip_monitor, tmp_path, landlock):
    landlock(1)
    for name in ("granted", "neighbour"):
        (tmp_path / name).touch()
    policy = [WHITELIST, f'@path-read("{tmp_path}/granted"):allow']
    assert skip_monitor("own", policy, ("openat", CWD, tmp_path / "neighbour")) > 2
    assert skip_monitor("own", policy, ("openat", CWD, tmp_path / "neighbour"), floor="strict") == -errno.EACCES
    assert skip_monitor("own", policy, ("openat", CWD, tmp_path / "granted"), floor="strict") > 2


def loopback(port):
    return struct.pack("=H", socket.AF_INET) + struct.pack(">H4s8x", port, socket.inet_aton("127.0.0.1"))


def test_tcp_ports(skip_monitor, gate, landlock):
    landlock(4)
    with socket.create_server(("127.0.0.1", 0)) as granted, socket.create_server(("127.0.0.1", 0)) as other:
        ports = [granted.getsockname()[1], other.getsockname()[1]]
        policy = [WHITELIST, "socket:allow", f'connect(*, inet("127.0.0.1", {ports[0]})), bind(*, inet("*", 0)):allow']

        def attempt(call, port, **options):
            return skip_monitor(gate, policy, ("socket", 2, 1), (call, "%", loopback(port), 16), **options)

        assert attempt("connect", ports[0]) == 0
        assert attempt("connect", ports[1]) == -errno.EACCES
        assert attempt("connect", ports[1], floor="off") == 0
        assert attempt("bind", 0) == 0
        assert attempt("bind", ports[1]) == -errno.EACCES


@pytest.mark.parametrize("caller", ["on", "off"])
def test_strict_closes_the_ways_round_the_ports(skip_monitor, gate, landlock, caller):
    landlock(4)
    policy = [WHITELIST, f"guard caller:{caller}", "socket, sendto, sendmsg:allow", 'connect(*, inet("*", 1)):allow']
    for socket_call in (("socket", 2, 1, 262), ("socket", 10, 1, 256), ("socket", 43, 1)):
        assert skip_monitor(gate, policy, socket_call, floor="strict") == -errno.EPROTONOSUPPORT
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = loopback(server.getsockname()[1])
        flag = socket.MSG_FASTOPEN
        for send in (("sendto", "%", "x", 1, flag, address, 16), ("sendmsg", "%", 0, flag)):
            assert skip_monitor(gate, policy, ("socket", 2, 1), send, floor="strict") == -errno.EOPNOTSUPP


def test_a_blacklist_of_all_other_ports(skip_monitor, landlock):
    landlock(4)
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        calls = ("socket", 2, 1), ("connect", "%", loopback(port), 16)
        for spared, result in ((port, 0), (port - 1, -errno.EACCES)):
            policy = [f'connect(*, not(inet("*", {spared}))):deny']
            assert skip_monitor("own", policy, *calls, floor="strict") == result


def test_abstract_sockets(skip_monitor, tmp_path, landlock):
    landlock(6)
    name = f"\0{tmp_path}".encode()
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(name)
        server.listen()
        calls = ("socket", 1, 1), ("connect", "%", struct.pack("=H", socket.AF_UNIX) + name, 2 + len(name))
        policy = [WHITELIST, "socket:allow", f'connect(*, unix("{tmp_path}/*")):allow']
        assert skip_monitor("own", policy, *calls) == -errno.EPERM
        assert skip_monitor("own", [*policy, f'connect(*, unix("@{tmp_path}")):allow'], *calls) == 0


def test_the_runtimes_signal_stays_in_the_sandbox(skip_monitor, landlock):
    landlock(6)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        call = ("rt_tgsigqueueinfo", other.pid, other.pid, int(signal.SIGURG), struct.pack("=iii116x", 0, 0, -1))
        assert skip_monitor("own", [WHITELIST, "clone:allow"], call) == -errno.EPERM
        assert skip_monitor("own", [WHITELIST, "clone, kill:allow"], call) == 0
