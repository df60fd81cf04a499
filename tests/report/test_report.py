"""The denial message and the log, from real runs."""

import datetime
import errno
import json
import os
import re

import pytest
from harness import DENIED, ROOT, detox, rules

ODD_NAME = b'a"b\\c*${X}\n\x1b[2J \xff\xc3\xa9\xee\xbe\x80\xf0\x9f\x99\x82\xed\xa0\x80\xc0\x80\xe2\x82'


@pytest.fixture
def broken_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def records(log):
    return [json.loads(line) for line in log.read_bytes().decode().splitlines()]


def to_bytes(string):
    return b"".join(bytes([ord(c) - 0xEF00]) if "\uef80" <= c <= "\uefff" else c.encode() for c in string)


def test_a_denial_explains_itself(confined, rewrite, policy, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("hidden")
    path = policy("mode:whitelist", "include <stdio>", "include <locale>")
    result = confined(*rewrite, "-p", path, "cat", secret)
    assert (result.returncode, result.stdout) == (DENIED, "")
    first, second, third, fourth = result.stderr.splitlines()
    assert re.fullmatch(rf'detox: denied openat\("{secret}", O_RDONLY\) in cat\[\d+\]', first)
    # Since glibc 2.41, the calls that can be cancelled share a function without a name.
    assert re.fullmatch(r"  called from cat(:main)?\+0x[0-9a-f]+, at libc\.so\.6(:\w*open\w*)?\+0x[0-9a-f]+", second)
    assert re.fullmatch(r"  no rule in \S*test\.pol matches \(mode:whitelist\)", third)
    assert fourth == f'  to allow it: open("{secret}", readonly):allow'


def test_a_denial_by_number_still_shows_the_arguments(confined, probe):
    result = confined(*rules("mkdir:deny"), probe, "mkdir", os.fsdecode(ODD_NAME))
    assert result.returncode == DENIED
    assert r'mkdirat("a\"b\\c*${X}\n\x1b[2J \xff' in result.stderr
    assert len(result.stderr.splitlines()) == 4 and result.stderr.replace("\n", "").isprintable()
    assert "mkdirat(0x8, 0700)" in confined(*rules("mkdir:deny"), probe, "mkdir").stderr


def test_threads_that_are_denied_at_once_leave_whole_messages(confined, probe):
    result = confined(*rules("getppid:deny"), probe, "threads")
    assert result.returncode == DENIED
    assert re.fullmatch(r"(detox: denied getppid\(\).*\n  called .*\n  .*\n  to allow it: .*\n)+", result.stderr)


def test_a_record(confined, rewrite, probe, policy, log, tmp_path):
    path = policy("mode:blacklist", "mkdir:errno(EACCES)", "getpid:allow")
    before = datetime.datetime.now(datetime.UTC)
    result = confined(*rewrite, "-p", path, "--log", log, probe, "mkdir", "new", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (errno.EACCES, "")
    [record] = records(log)
    assert before <= datetime.datetime.fromisoformat(record["time"]) <= datetime.datetime.now(datetime.UTC)
    assert (record["version"], record["program"], record["call"]) == (1, str(probe), "mkdirat")
    assert record["pid"] == record["tid"] > 0
    assert record["args"] == {"dirfd": "AT_FDCWD", "path": "new", "mode": "0700"}
    assert record["files"] == [{"path": f"{tmp_path}/new", "access": ["write"], "exists": False}]
    assert record["verdict"] == "errno(EACCES)" and record["rule"].endswith("test.pol:2")
    assert record["site"].startswith("libc.so.6:") and record["caller"].startswith("probe")
    assert record["suggest"] == f'mkdir("{tmp_path}/new", 0700):allow'
    manual = (ROOT / "docs/running/logging.md").read_text()
    assert [key for key in record if f"`{key}`" not in manual] == []


@pytest.mark.parametrize("name", [ODD_NAME, bytes(range(1, 256)), b"\x01/" * 2000], ids=["odd", "all", "long"])
def test_the_log_keeps_any_bytes(confined, probe, log, name):
    assert confined(*rules("mkdir:return(0)"), "--log", log, probe, "mkdir", os.fsdecode(name)).returncode == 0
    [record] = records(log)
    assert to_bytes(record["args"]["path"]) == name


def test_a_denied_exec_is_in_the_log_and_on_stderr(confined, log):
    result = confined(*rules("execve:deny"), "--log", log, "sh", "-c", "exec /bin/echo é 'a b'")
    assert result.returncode == DENIED and r'["/bin/echo", "\xc3\xa9", "a b"]' in result.stderr
    assert [(r["verdict"], r["args"]["argv"]) for r in records(log)] == [("deny", ["/bin/echo", "é", "a b"])]


def test_lines_of_many_processes_and_threads_stay_whole(confined, probe, log):
    assert confined(*rules("getppid:log"), "--log", log, probe, "processes").returncode == 0
    threads = [record["tid"] for record in records(log)]
    assert (len(threads), len(set(threads))) == (1600, 16)


@pytest.mark.parametrize(
    ("action", "options", "headline"),
    [
        ("log", [], r"detox: logged getppid\(\) in probe\[\d+\]"),
        ("return(7)", ["--log", "-"], r"detox: faked getppid\(\) in probe\[\d+\] with return\(7\)"),
        ("errno(EPERM)", ["--log", "-"], r"detox: refused getppid\(\) in probe\[\d+\] with errno\(EPERM\)"),
        ("errno(EPERM)", [], ""),
        ("allow", ["--log", "-"], ""),
    ],
)
def test_what_goes_to_stderr(confined, rewrite, probe, action, options, headline):
    result = confined(*rewrite, *rules(f"getppid:{action}"), *options, probe)
    assert result.returncode == 0
    assert re.fullmatch(headline, result.stderr.partition("\n")[0])


def test_suggested_rules_allow_what_they_were_suggested_for(confined, probe, policy, log, tmp_path):
    command = [probe, "kinds", os.fsdecode(ODD_NAME)]
    watch_all = policy("mode:blacklist", "@known:log")
    assert confined("-p", watch_all, "--log", log, *command, cwd=tmp_path).returncode == 0
    suggested = {record["suggest"] for record in records(log)}
    assert len(suggested) > 25
    whitelist = policy("mode:whitelist", *sorted(suggested), name="suggested.pol")
    result = confined("-p", whitelist, "--log", "-", *command, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert confined("-p", whitelist, probe, "kinds", "another", cwd=tmp_path).returncode == DENIED


def test_a_message_never_lands_in_the_programs_file(confined, probe, tmp_path, syslog):
    result = confined(*rules("getppid:deny"), probe, "redirect", tmp_path / "own")
    assert (result.returncode, result.stderr, (tmp_path / "own").read_text()) == (DENIED, "", "")
    assert syslog.recv(8192).startswith(b"<12>detox: denied getppid() in probe[")


def test_a_broken_stderr_sends_no_signal(confined, probe, broken_pipe):
    options = [*rules("getppid:return(7)"), "--log", "-", probe]
    assert confined(*options, stderr=broken_pipe).stdout == "7\n"
    assert confined(*options, "signals", stderr=broken_pipe).stdout == "0 0\n"
    assert confined(*options, "signals", "pending", stderr=broken_pipe).stdout == "1 0\n"


def test_a_stderr_that_nobody_reads_does_not_put_off_a_denial(confined, probe, syslog):
    reader, writer = os.pipe2(os.O_NONBLOCK)
    os.write(writer, bytes(1 << 20))
    os.set_blocking(writer, True)
    assert confined(*rules("getppid:deny"), probe, stderr=writer).returncode == DENIED
    assert b"denied getppid()" in syslog.recv(8192)
    os.close(reader)
    os.close(writer)


def test_a_full_disk_changes_no_verdict(confined, probe):
    result = confined(*rules("getppid:return(7)"), "--log", "/dev/full", probe, "limit", "0")
    assert (result.returncode, result.stdout) == (0, "7\n")
    assert result.stderr.count("cannot write the log (ENOSPC)") == 1
    assert confined(*rules("getppid:deny"), "--log", "/dev/full", probe).returncode == DENIED


@pytest.mark.parametrize("limit", [0, 30])
def test_a_file_size_limit_costs_only_the_record_that_meets_it(probe, log, limit):
    result = detox(*rules("getppid:return(7)"), "--log", log, probe, "limit", limit)
    assert (result.returncode, result.stdout) == (0, "7\n") and "EFBIG" in result.stderr
    *earlier, last = log.read_text().splitlines()
    assert all(len(line) == limit or json.loads(line)["size_limit"] == limit for line in earlier)
    assert (json.loads(last)["verdict"], json.loads(last)["lost"]) == ("return(7)", 1)
