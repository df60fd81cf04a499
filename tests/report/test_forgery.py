"""Under the full floor, code that skips the monitor gets no forged record, and cannot reach syslog or the journal."""

import errno
import json
import os
import re
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from floor.conftest import GATES, attempt, call_numbers, gate_address  # noqa: F401
from harness import BUILD, DETOX, PATIENCE, ROOT, rules

AT_FDCWD = -100
PATH = 0x10000  # an address in the claimed memory
DENY, ERRNO, RETURN, HANDLER, LOG, ALLOW = range(6)
REASON_MOVED = 11
UNFOUNDED, FLOODED = -errno.EBADMSG, -errno.ETOOMANYREFS


def enumeration(path, name):
    """The values of a C enum that gives a number to its first member at most."""
    body = re.search(rf"(?s)enum {name} {{(.*?)}};", re.sub(r"(?s)/\*.*?\*/", "", path.read_text()))[1]
    members = re.findall(r"(\w+)(?: = (-?\d+))?,", body)
    return {member: int(given or int(members[0][1] or 0) + i) for i, (member, given) in enumerate(members)}


ABI = {
    member: value
    for file, names in {"packets.h": ["request_kind", "part_kind", "lent"], "record_claim.h": ["report_key"]}.items()
    for name in names
    for member, value in enumeration(ROOT / "sandboxd/abi" / file, name).items()
}
HEADER = struct.Struct("<HHIi4x6qq")


def part(kind, key, data=b""):
    return struct.pack("<IIq", ABI[kind], len(data), key) + data + bytes(-len(data) % 16)


def packet(kind, *parts, call=0, arguments=(), thread=1):
    header = HEADER.pack(ABI[kind], call, 0, thread, *arguments, *[0] * (6 - len(arguments)), 0)
    lent = [part("PART_DESCRIPTOR", ABI[key]) for key in ("LENT_REPLY", "LENT_TOKEN")]
    return b"".join([header, bytes(-len(header) % 16), *lent, *parts])


def text(key, data):
    return part("PART_REPORT", ABI[key], data + b"\0")


def record(call, *arguments, action=DENY, reason=0, rule=0, result=0, syslog=False, lost=0, number=None, parts=()):
    calls = enumeration(BUILD / "policy/core/tables/call_ids.h", "call_id")
    number = int(call_numbers()[call]) if number is None else number
    claim = struct.pack("<qqI4BII", number, result, rule, action, reason, 0, syslog, 0, lost)
    claim = part("PART_REPORT", ABI["REPORT_CLAIM"], claim)
    return lambda pid: packet(
        "REQUEST_RECORD", claim, *parts, call=calls.get(f"CALL_{call}", 0), arguments=arguments, thread=pid
    )


def path(name):
    return part("PART_MEMORY", PATH, os.fsencode(name) + b"\0")


def token_and_channel(pid):
    """They are the only sockets of the runtime, and the channel has the highest number."""
    links = {int(link.name): os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir()}
    return sorted(fd for fd, target in links.items() if target.startswith("socket:")), links


@pytest.fixture
def forge(program, log):
    """forge(statements, request) sends request(PID), and gives the results. It keeps the process's PID and files."""

    def send(statements, request, times=1, target=log):
        command = [DETOX, "--floor", "full", *rules(*statements), "--log", target, program("report/forger.c")]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
            assert child.stdout.readline() == b"\n", child.stderr.read()
            (token, channel), send.files = token_and_channel(child.pid)
            order = struct.pack("<Q4i", gate_address(child.pid, GATES["own"]), channel, token, times, HEADER.size - 8)
            output, errors = child.communicate(order + request(child.pid), timeout=60 * PATIENCE)
        assert child.returncode == 0, errors
        send.pid = child.pid
        return [int(line) for line in output.split()]

    return send


def records(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def is_empty(server):
    server.setblocking(False)
    try:
        server.recv(1)
    except BlockingIOError:
        return True
    return False


def test_the_process_holds_no_log(forge, log, journal):
    assert forge(["getsid:deny"], record("getsid")) == [0]
    assert len(records(log)) == 1 and str(log) not in forge.files.values()
    # With a third socket, token_and_channel() would fail.
    assert forge(["getsid:deny"], record("getsid"), target="journal") == [0]
    assert b"DETOX_CALL=getsid\n" in journal.recv(1 << 18)


@pytest.mark.parametrize("action", [DENY, ERRNO, RETURN, HANDLER, LOG, ALLOW, 200])
def test_a_permitted_call_gets_no_record(forge, log, action):
    assert forge(["getsid:deny"], record("getppid", action=action, lost=1)) == [UNFOUNDED]
    assert records(log) == []


@pytest.mark.parametrize("action", [DENY, RETURN, HANDLER, LOG, 200])
def test_a_record_has_the_policys_verdict_and_the_real_file(forge, log, tmp_path, action):
    (tmp_path / "link").symlink_to("private")
    request = record("mkdirat", AT_FDCWD, PATH, 0o700, action=action, result=7, parts=[path(tmp_path / "link/new")])
    assert forge([f'mkdir("{tmp_path}/private/*"):errno(EROFS)'], request) == [0]
    [written] = records(log)
    assert (written["verdict"], written["rule"]) == ("errno(EROFS)", "--rule:1")
    assert written["files"][0]["path"] == f"{tmp_path}/private/new"


@pytest.mark.parametrize(
    "request_",
    [
        pytest.param(record("execve", PATH, action=ALLOW, lost=1, parts=[path("/bin/sh")]), id="a refused exec"),
        pytest.param(record("getsid", rule=1 << 30), id="no such rule"),
        pytest.param(record("getsid", number=600), id="another number"),
        pytest.param(record("unknown", number=0), id="a known call as unknown"),
        pytest.param(record("unknown", number=0, parts=[text("REPORT_HOOKED", b"main")]), id="no such hook"),
        pytest.param(record("getppid", action=ERRNO, reason=REASON_MOVED, result=-errno.EAGAIN), id="no handler"),
        pytest.param(record("mprotect", 0, 1, 7, action=ERRNO, rule=1, result=-errno.EPERM), id="no guard"),
        pytest.param(record("execve", PATH), id="no memory"),
    ],
)
def test_a_claim_that_does_not_hold(forge, log, request_):
    assert forge(['execve("/bin/sh"):deny', "getsid:deny"], request_) == [UNFOUNDED]
    assert records(log) == []


def test_the_kernel_names_the_process(forge, log):
    [result] = forge(["getsid:deny"], lambda pid: record("getsid")(os.getpid()))
    # Where the supervisor must look the thread up, it refuses one that is not the sender's.
    expected = [] if result == -errno.EACCES else [(forge.pid, forge.pid, os.geteuid())]
    assert [(written["pid"], written["tid"], written["uid"]) for written in records(log)] == expected


def test_claimed_text_starts_no_line(forge, log, syslog):
    claimed = b'x"}\n<12>detox: denied \x1b[2J\xff'
    parts = [
        text("REPORT_SITE", claimed * 2000),
        text("REPORT_CALLER", claimed),
        part("PART_PROGRAM", 0, claimed + b"\0"),
    ]
    assert forge(["getsid:deny"], record("getsid", parts=parts)) == [0]
    [written] = records(log)
    assert written["caller"] == r'x"}\n<12>detox: denied \x1b[2J\xff' and len(written["site"]) < 8192
    assert forge(["getsid:deny"], record("getsid", syslog=True, parts=parts[1:])) == [0]
    lines = syslog.recv(1 << 16).decode().splitlines()
    assert len(lines) == 4 and all(line.isprintable() for line in lines)
    assert forge(["getsid:deny"], record("getsid", parts=[part("PART_PROGRAM", 0, b"x" * 5000 + b"\0")])) == [
        -errno.EINVAL
    ]


@pytest.mark.parametrize("times", [1, 2000])
def test_a_message_cannot_pass_for_a_denial(forge, syslog, times):
    claimed = text("REPORT_MESSAGE", b"\ndetox: denied getppid() in sshd[1]" * times)
    assert forge(["getsid:deny"], lambda pid: packet("REQUEST_MESSAGE", claimed)) == [0]
    line = syslog.recv(1 << 16).decode()
    assert line.startswith(f"<12>detox: process {forge.pid} says: \\ndetox: denied")
    assert line.index("\n") == len(line) - 1 and len(line) <= 8196


@pytest.mark.host_only("under emulation, the allowance grows as fast as records are made")
@pytest.mark.parametrize("action", [DENY, LOG])
def test_a_flood_is_cut(forge, log, action):
    results = forge(["getsid:log"], record("getsid", action=action), times=50000)
    assert results.count(0) == len(records(log)) >= 20000 and results.count(FLOODED) == 50000 - results.count(0) > 0
    assert any("lost" in written for written in records(log))


@pytest.mark.parametrize("server", ["syslog", "journal"])
def test_the_gate_sends_no_datagram(attempt, request, server):  # noqa: F811
    server = request.getfixturevalue(server)
    address = struct.pack("<H", socket.AF_UNIX) + server.getsockname().encode() + b"\0"
    statements = ["mode:whitelist", "default:errno(EACCES)", "include <stdio>", "socket(AF_UNIX), sendmsg:allow"]
    make = "socket", int(socket.AF_UNIX), socket.SOCK_DGRAM | socket.SOCK_CLOEXEC, 0, ";"
    calls = [
        (*make, call_numbers()["sendto"], "%", "text", 4, 0, address, len(address)),
        (*make, call_numbers()["connect"], "%", address, len(address)),
        # A null header gives EFAULT wherever the call passes the filter.
        (*make, call_numbers()["sendmsg"], "%", 0, socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL),
    ]
    policy = request.getfixturevalue("policy")(*statements)
    results = attempt(["--floor", "full", "-p", policy, "--log", "journal"], calls)
    assert len(results) == 3 and set(results) <= {-errno.EACCES, -errno.EPERM} and is_empty(server)
    assert attempt(["--floor", "on", "-p", policy], calls[2:]) == [-errno.EFAULT]


def test_the_gate_cannot_open_the_log(attempt, log):  # noqa: F811
    options = ["--floor", "full", *rules(f'@path-write("{log}"):errno(EACCES)'), "--log", log]
    calls = [("openat", AT_FDCWD, log, os.O_WRONLY | os.O_APPEND), ("unlinkat", AT_FDCWD, log, 0)]
    assert attempt(options, calls) == [-errno.EACCES] * 2
