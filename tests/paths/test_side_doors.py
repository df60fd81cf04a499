"""A refusal holds where the kernel reaches a file or a host that the call does not name outright."""

import json
import os
import sys

import pytest
from harness import DENIED, detox, rules, run
from skips import require

PRELUDE = """
import ctypes, errno, fcntl, os, socket, struct, sys
libc = ctypes.CDLL(None, use_errno=True)
def attempt(f, *a):
    try: f(*a); return 'ok'
    except OSError as e: return errno.errorcode.get(e.errno, e.errno)
def call(*a):
    result = libc.syscall(*(ctypes.c_long(x) if isinstance(x, int) else x for x in a))
    return 'ok' if result >= 0 else errno.errorcode.get(ctypes.get_errno(), ctypes.get_errno())
"""


def python(options, script, *arguments):
    command = [sys.executable, "-I", "-S", "-c", PRELUDE + script, *arguments]
    result = run(*command) if options is None else detox(*options, *command)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


FLAGS = """
fd = os.open(sys.argv[1], os.O_RDONLY)
print(attempt(fcntl.ioctl, fd, 0x80086601, bytes(8)), attempt(fcntl.ioctl, fd, 0x541B, bytes(8)))
for request in [0x40086602, 0x40046602, 0x401C5820, 0x40087602, 0x40806685, 0x800C6613, 0x5000940E, 0x6609]:
    print(attempt(fcntl.ioctl, fd, request, bytes(1024)))
"""


@pytest.mark.parametrize(
    "refusal",
    [
        ['@path-write("{}/*"):errno(EDOM)'],
        ['open("{}/*", not(readonly)):errno(EDOM)'],
        ["mode:whitelist", "default:errno(EDOM)", '@path-read("/*"):allow', "@system-service except @path-any:allow"],
    ],
    ids=["group", "open", "whitelist"],
)
def test_no_ioctl_changes_a_file_that_may_not_be_written(top, refusal):
    file = top / "secret/file"
    native = python(None, FLAGS.split("for request")[0], file)
    answers = python(rules(*(rule.format(top / "secret") for rule in refusal)), FLAGS, file)
    assert answers == native + ["EDOM"] * 8


def test_an_ioctl_through_a_writable_descriptor_needs_no_second_verdict(top):
    script = "print(attempt(fcntl.ioctl, os.open(sys.argv[1], os.O_RDWR | os.O_CREAT), 0x40086602, bytes(8)))"
    options = rules(f'open("{top}/db", O_RDWR | O_CREAT):allow', f'open("{top}/db"):deny')
    assert python(options, script, top / "db") == python(None, script, top / "db")


RESTARTED = """
import signal, subprocess, threading, time
os.chdir(sys.argv[1])
other, opened = os.open('secret', os.O_PATH), []
def read():
    opened.append(os.fstat(os.open('public/../public/fifo', 0)).st_ino)
reader = threading.Thread(target=read, daemon=True)
reader.start()
while 'wait_for_partner' not in open(f'/proc/self/task/{reader.native_id}/wchan').read() and time.process_time() < 2:
    pass
for number in range(other + 1, other + 8):
    attempt(os.dup2, other, number)
subprocess.run(['sh', '-c', 'kill -STOP $PPID; sleep 0.1; kill -CONT $PPID; sleep 0.1; : <>secret/fifo <>public/fifo'])
os.open('public/fifo', os.O_RDWR)
reader.join()
print(opened == [os.stat('public/fifo').st_ino])
"""


def test_a_blocked_open_that_restarts_reaches_what_was_judged(top):
    for name in ("public", "secret"):
        os.mkfifo(top / name / "fifo")
    assert python(rules(f'open("{top}/secret/fifo", readonly):deny'), RESTARTED, top) == ["True"]


def test_chattr_is_refused_recorded_and_can_be_allowed(top):
    require("file-attributes", run("chattr", "+d", top / "public/file").returncode == 0)
    refusal, log = f'@path-write("{top}/secret/*"):errno(EROFS)', top / "log"
    assert detox("-r", refusal, "chattr", "-d", top / "public/file").returncode == 0
    result = detox("-r", refusal, "--log", log, "chattr", "+d", top / "secret/file")
    assert "Read-only file system" in result.stderr
    assert "d" not in run("lsattr", top / "secret/file").stdout.split()[0]
    suggested = json.loads(log.read_text())["suggest"].splitlines()
    assert detox(*rules(*suggested, refusal), "chattr", "+d", top / "secret/file").returncode == 0


WILDCARD = """
def server(family, host, kind):
    s = socket.socket(family, kind); s.bind((host, 0))
    if kind == socket.SOCK_STREAM: s.listen()
    return s
def bound(family, host, kind):
    s = socket.socket(family, kind); s.bind((host, 0)); return s
TCP, UDP, V4, V6 = socket.SOCK_STREAM, socket.SOCK_DGRAM, socket.AF_INET, socket.AF_INET6
host = sys.argv[1]
tcp, udp = server(V4, host, TCP), server(V4, host, UDP)
stream, datagram = tcp.getsockname()[1], udp.getsockname()[1]
info = (socket.IPPROTO_IP, 8, struct.pack('i4s4s', 0, socket.inet_aton(host), bytes(4)))
print(attempt(bound(V4, host, TCP).connect, ('0.0.0.0', stream)))
print(attempt(bound(V6, '::ffff:' + host, TCP).connect, ('::ffff:0.0.0.0', stream)))
print(attempt(bound(V4, host, UDP).sendto, b'x', ('0.0.0.0', datagram)))
print(attempt(socket.socket(V4, UDP).sendmsg, [b'x'], [info], 0, ('0.0.0.0', datagram)))
local = server(V4, '127.0.0.1', TCP)
print(attempt(bound(V6, '::ffff:' + host, TCP).connect, ('::', local.getsockname()[1])))
print(attempt(socket.socket().connect, ('0.0.0.0', local.getsockname()[1])))
udp.setblocking(False)
print(attempt(udp.recv, 1), attempt(udp.recv, 1))
"""


@pytest.mark.parametrize(
    ("refused", "expected"),
    [
        ("127.0.0.2", ["EDOM"] * 4 + ["ok", "ok", "EAGAIN", "EAGAIN"]),
        ("127.0.0.1", ["ok"] * 4 + ["EDOM", "EDOM", "ok", "ok"]),
        ("127.0.0.3", ["ok"] * 8),
    ],
)
def test_a_wildcard_destination_is_judged_as_the_kernel_resolves_it(refused, expected):
    assert python(None, WILDCARD, "127.0.0.2") == ["ok"] * 8
    assert python(rules(f'connect(*, inet("{refused}")):errno(EDOM)'), WILDCARD, "127.0.0.2") == expected


def test_fanotify_gives_no_descriptor_of_a_refused_file(refusal):
    script = "for flags in 0, 0x200:\n print('ok' if libc.fanotify_init(flags, 0) >= 0 else ctypes.get_errno())"
    native = python(None, script)
    assert python(refusal, script) == ["1", native[1]]
    assert python(["-r", "fanotify_init:allow", *refusal], script) == native


NAMESPACES = """
print(call(435, struct.pack('8Q', 1 << 37 | 0x10000, 0, 0, 0, 17, 0, 0, 0), 64))
print('ok' if libc.unshare(0x100000 | 0x1) == 0 else errno.errorcode[ctypes.get_errno()])
"""


def test_an_empty_mount_namespace_is_a_mount_namespace():
    """Each call has an invalid flag besides, so that it makes nothing if it gets through."""
    refusals = rules("clone(has(CLONE_NEWNS)), unshare(has(CLONE_NEWNS)):errno(EDOM)")
    assert python(["--floor", "off", *refusals], NAMESPACES) == ["EDOM", "EDOM"]


NEW_FLAGS = """
def regular(path, folder=-100):
    return call(437, folder, path.encode(), struct.pack('3Q', 1 << 32, 0, 0), 24)
for name in '/dev/null', '/etc/passwd', '/usr':
    fd = os.open(name, os.O_PATH)
    print(regular(name), regular('/usr/..' + name), regular(f'/proc/self/fd/{fd}'), regular('.', fd))
print('ok' if libc.fchdir(-10004) == 0 else ctypes.get_errno(), attempt(os.stat, 'x'), attempt(os.stat, '/usr/../etc'))
print(attempt(os.mkdir, 'proc/x/y'), attempt(os.open, 'x', 0), attempt(os.chdir, '/usr'))
print(call(472, -10004, 0), attempt(os.stat, '/usr'), attempt(os.stat, 'bin/../lib'), attempt(os.open, 'bin', 0))
"""


def test_new_kernel_flags_are_native(refusal):
    native = run("setpriv", "--no-new-privs", sys.executable, "-I", "-S", "-c", PRELUDE + NEW_FLAGS)
    assert python(refusal, NEW_FLAGS) == native.stdout.split()


@pytest.mark.parametrize(
    "policy",
    [
        ["mode:whitelist", '@path-write("{}/public/*"):allow', "include <stdio>; include <locale>; include <users>"],
        ['@path-write("{}/public/*"):allow', '@path-write("/*"):deny'],
        ['@path-write("{}/public/*"):allow', 'stat("/tmp/*"):log', '@path-write("/*"):deny'],
    ],
    ids=["whitelist", "blacklist", "logged"],
)
def test_mkdir_p_passes_the_directories_above_a_writable_one(top, policy):
    options = rules(*(rule.format(top) for rule in policy), '@path-read("/usr/bin/true"):allow')
    assert detox(*options, "mkdir", "-p", top / "public/a/b").returncode == 0
    assert detox(*options, "install", "-D", "/usr/bin/true", top / "public/c/d/t").returncode == 0
    assert (top / "public/a/b").is_dir() and (top / "public/c/d/t").is_file()
    assert detox(*options, "mkdir", "-p", top / "other/a").returncode == DENIED
    assert not (top / "other").exists()


@pytest.mark.parametrize(
    ("statements", "call", "action"),
    [
        (["mode:whitelist", 'open("{}/public/file"):allow'], 'chdir("{}")', "allow"),
        (["mode:whitelist", 'open("{}/public/file"):allow'], 'mkdir("{}")', "errno(EEXIST)"),
        (["mode:whitelist", 'open("{}/public/file"):allow'], 'chdir("{}/secret")', "deny"),
        (["mode:whitelist", 'open("{}/public/file"):allow'], 'mkdir("{}/secret")', "deny"),
        (["mode:whitelist", 'open("{}/public/file"):allow'], 'open("{}", O_RDONLY)', "deny"),
        (["mode:blacklist", '@path-any("{}/*"):deny'], 'mkdir("{}/secret")', "deny"),
        (["mode:blacklist", 'mkdir("{}/*"):deny'], 'mkdir("{}/secret")', "deny"),
    ],
)
def test_only_what_may_be_looked_up_is_said_to_exist(top, policy, statements, call, action):
    file = policy(*(line.format(top) for line in [*statements, f"expect {call}:{action}"]))
    result = detox("test", file)
    assert result.returncode == 0, result.stdout + result.stderr


def test_chdir_passes_the_floor_where_no_rule_names_it(top):
    options = rules("mode:whitelist", f'open("{top}/public/file"):allow', "include <stdio>", "execve:errno(ENOENT)")
    result = detox(*options, "env", "-C", top, "/missing", env={**os.environ, "LC_ALL": "C"})
    assert result.returncode == 127, result.stderr
