"""`until`: a right ends at its trigger, for the monitor and for code that skips it."""

import errno
import json
import os
import socket

import pytest
from full.puppet import HERE, THREAD, Message, inet, unix
from harness import detox, rules

EACCES, EPERM = -errno.EACCES, -errno.EPERM
PYTHON = "/usr/bin/python3"


@pytest.fixture
def key(top):
    (top / "key").write_text("secret")
    return top / "key"


def ending(key, trigger):
    return f'@path-read("{key}") until {trigger}:allow', f'@path-any("{key}"):errno(EACCES)'


def ways(puppet):
    return puppet, puppet.forwarding, puppet.own


def reads(puppet, key):
    return [puppet.read(way("openat", HERE, key, os.O_RDONLY)) for way in ways(puppet)]


def test_a_file_ends_for_every_thread_and_later_child_but_no_earlier_one(start, kernel, key):
    puppet = start(*ending(key, "getppid"), kernel=kernel)
    thread, earlier = puppet.spawn(THREAD), puppet.spawn()
    assert reads(thread, key)[0] == b"secret"
    puppet.must("getppid")
    for ended in (puppet, thread, puppet.spawn(), thread.spawn(THREAD)):
        assert reads(ended, key) == [EACCES] * 3
    assert reads(earlier, key)[0] == b"secret"


def test_a_childs_trigger_leaves_its_parent_alone(start, key):
    parent = start(*ending(key, "getppid"))
    child = parent.spawn()
    child.must("getppid")
    assert (reads(child, key)[0], reads(parent, key)[0], reads(parent.spawn(), key)[0]) == (
        EACCES,
        b"secret",
        b"secret",
    )


@pytest.mark.parametrize("floor", ["on", "full"])
def test_the_filter_narrows_in_every_thread(start, floor):
    puppet = start(
        "getpgid(0) until getppid:allow", "getpgid(0) until getsid:allow", "getpgid:errno(EXDEV)", floor=floor
    )
    thread = puppet.spawn(THREAD)
    puppet.must("getppid")
    assert all(way("getpgid", 0) > 0 for way in ways(thread))
    puppet.must("getsid", 0)
    for ended in (puppet, thread):
        assert [way("getpgid", 0) for way in ways(ended)] == [-errno.EXDEV, EPERM, EPERM]


def test_an_address_ends(start, server):
    address = inet(*server(("127.0.0.1", 0)).getsockname())
    puppet = start('connect(*, inet("127.0.0.1")) until connect:allow', "connect:errno(EACCES)")

    def connect(way):
        return way("connect", puppet.must("socket", socket.AF_INET, socket.SOCK_STREAM, 0), address, len(address))

    assert connect(puppet) == 0
    assert [connect(way) for way in ways(puppet)] == [EACCES] * 3


def test_only_a_permitted_call_that_matches_fires(start, key, top):
    puppet = start(f'mkdir("{top}/b*", 0700):errno(EROFS)', *ending(key, f'mkdir("{top}/b*")'))
    assert puppet("mkdirat", HERE, "a", 0o755) == 0
    assert puppet("mkdirat", HERE, "b1", 0o700) == -errno.EROFS
    assert reads(puppet, key)[0] == b"secret"
    assert puppet("mkdirat", HERE, "b2", 0o755) == 0
    assert reads(puppet, key) == [EACCES] * 3


@pytest.mark.parametrize("call", ["sendmsg", "sendto", "write"])
def test_ready(start, key, top, server, call):
    manager = server(top / "notify", socket.SOCK_DGRAM)
    puppet = start(*ending(key, "ready"), env=os.environ | {"NOTIFY_SOCKET": str(top / "notify")})
    fd, name = puppet.must("socket", socket.AF_UNIX, socket.SOCK_DGRAM, 0), unix(top / "notify")
    puppet.must("connect", fd, name, len(name))
    for text, expected in [(b"STATUS=READY=1\nREADY=10", b"secret"), (b"STATUS=up\nREADY=1", EACCES)]:
        puppet.must(call, fd, *([Message(name, text), 0] if call == "sendmsg" else [text, len(text)]))
        assert manager.recv(64) == text
        assert reads(puppet, key)[0] == expected


def test_without_a_notify_socket_ready_warns(key, monkeypatch):
    monkeypatch.delenv("NOTIFY_SOCKET", raising=False)
    assert "`until ready` never end" in detox(*rules(*ending(key, "ready")), "true").stderr


@pytest.mark.parametrize("floor", ["off", "on", "full"])
@pytest.mark.parametrize(
    ("trigger", "script", "output"),
    [
        ("chdir", 'cat "$0"; cd /; cat "$0"; exec cat "$0"', "secret"),
        ('execve("/**/env")', 'cat "$0"; env cat "$0"; cat "$0"', "secretsecret"),
        ("clone", 'read -r line <"$0"; printf %s "$line"; cat "$0"; (cat "$0")', "secret"),
    ],
)
def test_a_fork_and_an_exec_keep_it_ended(key, rewrite, floor, trigger, script, output):
    assert detox("--floor", floor, *rewrite, *rules(*ending(key, trigger)), "sh", "-c", script, key).stdout == output


def test_after_the_only_exec_native_code_has_none(start):
    puppet = start("execve until getppid:allow", "execve:errno(EACCES)", floor="on")
    puppet.must("getppid")
    program = puppet.must("openat", HERE, "/bin/true", os.O_RDONLY)
    assert puppet.own("execveat", program, "", 0, 0, 0x1000) == EPERM


RACE = """
import os, sys, threading
barrier, leaks = threading.Barrier(16), []
def serve():
    barrier.wait()
    os.getppid()
    try:
        leaks.append(open(sys.argv[1]))
    except PermissionError:
        pass
for _ in range(20):
    if os.fork() == 0:
        threads = [threading.Thread(target=serve) for _ in range(16)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        os._exit(len(leaks))
    assert os.wait()[1] == 0
"""


@pytest.mark.needs("python3")
def test_threads_that_fire_at_once(key):
    statements = *ending(key, "getppid"), "getpgid until getppid:allow", "getpgid:deny"
    result = detox("--floor", "full", *rules(*statements), PYTHON, "-c", RACE, key)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("options", [["--floor", "on"], ["--floor", "full"], ["--audit"]], ids=" ".join)
def test_the_record_names_the_trigger_and_replay_follows_it(key, policy, tmp_path, options):
    file, log = policy("mode:blacklist", *ending(key, "chdir")), tmp_path / "log"
    detox(*options, "--log", log, "-p", file, "sh", "-c", 'cat "$0"; cd /; cat "$0"', key)
    (record,) = map(json.loads, log.read_text().splitlines())
    assert record["after"] == ["chdir"] and "`until` has been made" in record["reason"]
    assert "1 refused" in detox("replay", file, log).stdout


def test_replay_follows_a_trace(key, policy, tmp_path):
    script = 'read line <"$0"; cd /; read line <"$0"; :'
    detox("trace", "-f", "--json", "-o", tmp_path / "trace", "sh", "-c", script, key)
    assert " 1 refused" in detox("replay", policy("mode:blacklist", *ending(key, "chdir")), tmp_path / "trace").stdout


@pytest.mark.requires("landlock-1")
def test_check_says_whether_the_floor_narrows(key, policy):
    file = policy("mode:whitelist", f'@path-read("{key}") until accept:allow', "setuid until accept:allow")
    phases = {
        floor: json.loads(detox("check", "--json", f"--floor={floor}", file).stdout)["floor"]["phases"]
        for floor in ("full", "on", "off")
    }
    assert phases["full"] == ["after accept: the floor narrows, in every thread"]
    assert phases["on"] == [
        f"after accept: the floor does not narrow, or only in part, for {file}:2; "
        "for the other rules it narrows, in every thread"
    ]
    assert phases["off"][0].endswith(f"for {file}:2, {file}:3")


def test_the_tools_know_it(policy, tmp_path):
    lines = "mode:whitelist", 'open("/etc/passwd", readonly) until any(Accept(), ready):allow'
    file = policy('expect open("/etc/passwd") after accept:deny', *lines, 'expect open("/etc/passwd"):allow')
    assert detox("test", file).stdout == "2 passed, 0 failed\n"
    assert detox("explain", file, 'open("/etc/passwd") after ready').stdout.startswith("deny\n")
    assert "no rule has 'until listen'" in detox("explain", file, 'open("/etc/passwd") after listen').stderr
    yaml = policy(detox("convert", "--to", "yaml", file).stdout, name="same.yaml")
    assert "until: " in yaml.read_text() and detox("diff", file, yaml).returncode == 0
    lasting = policy(lines[0], 'open("/etc/passwd", readonly) until ready:allow', name="lasting.pol")
    assert 'open("/etc/passwd", O_RDONLY) after accept\n' in detox("diff", file, lasting).stdout
    assert "allowed without its conditions" in detox("convert", "--to", "oci", file).stderr


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("getpid until accept:deny", "until is for a rule that permits"),
        ("getpid until acept:allow", "did you mean 'accept'"),
        ('getpid until "accept":allow', "expected a call"),
        ('getpid until @path-read("/x"):allow', "not a @path group"),
        ('getpid until connect(*, host("a.example")):allow', "cannot have host()"),
        ('connect(*, host("a.example")) until accept:allow', "a rule with host() cannot end"),
        ("getpid until any(accept, listen, bind, setuid, chdir):allow", "more than 4 different calls"),
        ("expect getpid() until accept:allow", "'after CALL'"),
    ],
)
def test_a_mistake_runs_nothing(statement, complaint):
    result = detox("-r", statement, "echo", "ran")
    assert (result.returncode, result.stdout) == (125, "") and complaint in result.stderr
