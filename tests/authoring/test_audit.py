"""--audit, --log journal, and floods."""

import json
import os
import socket
import struct

import pytest
from harness import DENIED, detox, rules

FLOOD = 40000


@pytest.fixture
def flood(program):
    return program("authoring/flood.c")


def records(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def entry(journal):
    """The fields of the next datagram."""
    data, fields = journal.recv(1 << 18), {}
    while data:
        name, data = data.split(b"\n", 1)
        if b"=" in name:
            name, value = name.split(b"=", 1)
        else:
            (length,) = struct.unpack("<Q", data[:8])
            value, data = data[8 : 8 + length], data[9 + length :]
        assert name.decode() not in fields
        fields[name.decode()] = value.decode()
    return fields


@pytest.mark.parametrize("default", ["deny", "errno(ENOENT)", "return(0)"])
def test_an_audit_refuses_nothing(rewrite, policy, log, tmp_path, default):
    (tmp_path / "file").write_text("text")
    path = policy("mode:whitelist", f"default:{default}")
    result = detox(*rewrite, "--audit", "-p", path, "--log", log, "sh", "-c", "cat file | cat", cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr) == (0, "text", "")
    (opened,) = [record for record in records(log) if record["args"].get("path") == "file"]
    assert (opened["verdict"], opened["audit"], opened["uid"]) == (default, True, os.geteuid())


@pytest.mark.parametrize("action, stands", [("errno(EACCES)", False), ("errno(EPERM)", False), ("errno(ENOENT)", True)])
def test_only_an_answer_stands(tmp_path, action, stands):
    (tmp_path / "file").write_text("text")
    result = detox("--audit", *rules(f'@path-read("file"):{action}'), "cat", "file", cwd=tmp_path)
    assert (result.stdout, 'would have refused openat("file"' in result.stderr) == (
        "" if stands else "text",
        not stands,
    )


def test_a_faked_result_stands(flood):
    result = detox("--audit", *rules("getppid:return(7)"), flood, 2)
    assert (result.stdout, result.stderr) == ("14\n", "")


def test_an_audit_spares_what_guard_exec_refuses():
    script = "import mmap; mmap.mmap(-1, 4096, prot=7); print('mapped')"
    result = detox("--audit", *rules("guard exec:on"), "python3", "-Sc", script)
    assert result.stdout == "mapped\n" and "would have refused mmap(" in result.stderr


def test_prose_shows_each_refusal_once(flood):
    stderr = detox("--audit", *rules("getppid, getsid:deny"), flood, 50).stderr
    assert stderr.count("would have denied getppid()") == stderr.count("would have denied getsid(") == 1
    assert "dropped 49 repeated records" in stderr


@pytest.mark.parametrize("audit", [[], ["--audit"]])
def test_a_flood_is_cut_and_counted(flood, log, audit):
    result = detox(*audit, *rules("getppid, getsid:errno(EPERM)"), "--log", log, flood, FLOOD, "fork")
    assert result.returncode == 0 and (audit or result.stdout == f"{-FLOOD}\n")
    written = [record["call"] for record in records(log) if record["verdict"] != "allow"]
    assert 10000 <= len(written) < FLOOD
    assert len(written) + sum(record.get("dropped", 0) for record in records(log)) == FLOOD + 1
    assert not audit or "getsid" in written


def test_a_denial_outlasts_a_flood(flood, log):
    assert detox(*rules("getppid:log", "getsid:deny"), "--log", log, flood, FLOOD).returncode == DENIED
    assert records(log)[-1]["call"] == "getsid"


def test_the_journal_gets_fields(journal, tmp_path):
    name = tmp_path / "x\nPRIORITY=0"
    result = detox(*rules("mkdir:deny"), "--log", "journal", "mkdir", name)
    fields = entry(journal)
    assert (result.returncode, result.stderr) == (DENIED, fields["MESSAGE"] + "\n")
    assert (fields["PRIORITY"], fields["DETOX_VERDICT"], fields["DETOX_RULE"]) == ("4", "deny", "--rule:1")
    assert json.loads(fields["DETOX_RECORD"])["files"][0]["path"] == str(name)


def test_a_denial_is_not_sent_to_the_journal_twice(journal, flood, monkeypatch):
    ours, stream = socket.socketpair()
    with ours, stream:
        status = os.fstat(stream.fileno())
        monkeypatch.setenv("JOURNAL_STREAM", f"{status.st_dev}:{status.st_ino}")
        assert detox(*rules("getppid:deny"), "--log", "journal", flood, 1, stderr=stream).returncode == DENIED
        stream.close()
        assert (entry(journal)["DETOX_CALL"], ours.recv(100)) == ("getppid", b"")


def test_the_journal_is_reached_without_a_stderr(journal):
    result = detox(*rules("mkdir:deny"), "--log", "journal", "sh", "-c", "exec mkdir /nonexistent 2>&-")
    assert (result.returncode, entry(journal)["DETOX_VERDICT"]) == (DENIED, "deny")


def test_a_dead_journal_changes_no_verdict(journal, flood):
    journal.close()
    result = detox(*rules("getppid:return(7)", "getsid:deny"), "--log", "journal", flood, 3)
    assert result.returncode == DENIED
    assert "cannot reach the journal" in result.stderr and "denied getsid(" in result.stderr


def test_a_journal_that_does_not_read_is_waited_for_once(flood):
    result = detox(*rules("getppid:return(1)"), "--log", "journal", flood, 2000)
    assert (result.returncode, result.stdout) == (0, "2000\n") and "dropped" in result.stderr
