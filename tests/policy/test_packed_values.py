"""A value that is packed among flags is compared as a value."""

import errno

import pytest
from harness import detox, rules

MMAP = "mmap(0, 0, 0, {})"
MOUNT = 'mount("a", "/mnt", "b", {})'
MKNOD = 'mknod("/x", {})'
CASES = [
    (MKNOD, "has(S_IFCHR)", ["S_IFCHR | 0600"], ["S_IFBLK", "S_IFLNK", "S_IFMT"]),
    (MKNOD, "has(S_IFIFO | S_IFSOCK)", ["S_IFIFO", "S_IFSOCK | 0600"], ["S_IFBLK", "S_IFREG"]),
    (MKNOD, "has(S_IFREG)", ["S_IFREG", "0644"], ["S_IFSOCK"]),
    (MKNOD, "lacks(S_IFBLK)", ["S_IFCHR", "S_IFSOCK"], ["S_IFBLK | 0600"]),
    (MKNOD, "within(S_IFSOCK | S_IFCHR | 0777)", ["S_IFCHR | 0644"], ["S_IFBLK", "S_IFCHR | S_ISUID"]),
    (MKNOD, "within(S_IFMT | 0777)", ["S_IFCHR", "S_IFIFO | 0644"], ["S_ISUID"]),
    (MKNOD, "has(0x2000)", ["S_IFCHR", "S_IFBLK"], ["S_IFIFO"]),
    (MMAP, "has(MAP_PRIVATE)", ["MAP_PRIVATE | MAP_FIXED"], ["MAP_SHARED", "MAP_SHARED_VALIDATE"]),
    (MMAP, "has(MAP_SHARED)", ["MAP_SHARED", "MAP_SHARED_VALIDATE | MAP_SYNC"], ["MAP_PRIVATE"]),
    (MMAP, "lacks(MAP_PRIVATE)", ["MAP_SHARED_VALIDATE"], ["MAP_PRIVATE"]),
    (
        MOUNT,
        "has(MS_PRIVATE)",
        ["MS_PRIVATE | MS_REC"],
        ["MS_PRIVATE | MS_BIND", "MS_PRIVATE | MS_REMOUNT", "0xc0ed0000"],
    ),
    (MOUNT, "has(MS_MOVE)", ["MS_MOVE", "MS_MOVE | 0xc0ed0000"], ["MS_MOVE | MS_BIND"]),
    (MOUNT, "has(MS_BIND | MS_PRIVATE)", ["MS_BIND | MS_PRIVATE"], ["MS_BIND"]),
    ("clone3({})", "has(CLONE_NEWTIME)", ["CLONE_NEWTIME | SIGCHLD", "CLONE_NEWTIME"], ["SIGCHLD"]),
    ("clone3({})", "has(SIGCHLD)", ["CLONE_NEWTIME | SIGCHLD"], ["CLONE_NEWTIME", "SIGUSR1"]),
    ("clone3({})", "within(CLONE_VM | SIGCHLD)", ["SIGCHLD"], ["CLONE_NEWTIME | SIGCHLD"]),
    ("unshare({})", "within(CLONE_NEWTIME | CLONE_NEWUSER)", ["CLONE_NEWUSER", "CLONE_NEWTIME"], ["CLONE_NEWNS"]),
    ("mprotect(0, 0, {})", "has(PROT_NONE)", ["PROT_NONE"], ["PROT_READ"]),
    ("mprotect(0, 0, {})", "within(PROT_NONE | PROT_READ)", ["PROT_NONE", "PROT_READ"], ["PROT_WRITE"]),
    ("kill(1, {})", "has(SIGHUP)", ["SIGHUP"], ["SIGKILL"]),
    ("socket({})", "lacks(AF_UNIX)", ["AF_PACKET"], ["AF_UNIX"]),
    ("sched_setscheduler(0, {})", "has(SCHED_FIFO)", ["SCHED_FIFO | 0x40000000"], ["SCHED_BATCH"]),
    ('open("/etc/passwd", {})', "within(O_ACCMODE)", ["O_RDONLY", "O_RDWR"], ["O_TRUNC"]),
]


@pytest.mark.parametrize(("call", "test", "matched", "unmatched"), CASES, ids=[case[1] for case in CASES])
def test_values(verdicts, call, test, matched, unmatched):
    name, _, arguments = call.partition("(")
    rule = f"{name}({'*, ' * arguments.count(',')}{test}):log"
    expected = {call.format(value): "log" for value in matched} | {call.format(value): "deny" for value in unmatched}
    verdicts(["mode:whitelist", "base:none", rule], expected)


PROGRAM = """
import ctypes, os, signal, stat, struct, sys
try:
    os.mknod(sys.argv[1], stat.S_IFBLK | stat.S_IFIFO)
except OSError as error:
    print(error.errno)
libc = ctypes.CDLL(None, use_errno=True)
libc.syscall(435, struct.pack("8Q", 0x80, 0, 0, 0, signal.SIGCHLD, 0, 0, 0), 64) or os._exit(0)
print(ctypes.get_errno())
"""


@pytest.mark.needs("python3")
def test_in_a_run(tmp_path):
    options = rules("include <escapes>", "clone(has(CLONE_NEWTIME)):errno(EDOM)")
    result = detox("--log", "-", *options, "/usr/bin/python3", "-Sc", PROGRAM, tmp_path / "node")
    assert result.stdout.split() == [str(errno.EINVAL), str(errno.EDOM)], result.stderr
    assert "SIGCHLD|CLONE_NEWTIME" in result.stderr
