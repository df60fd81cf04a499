"""What a trace shows, and that it loses nothing however the program ends."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
from collections import defaultdict

import pytest
from harness import DETOX, IN_GUEST, detox, run, wait_for

MANY = 4000 if IN_GUEST else 20_000  # calls: a thread's buffer goes round many times


def offsets(lines):
    return [int(match[1]) for line in lines if (match := re.search(r"lseek\(999, (\d+)", line))]


def names(lines):
    return {match[1] for line in lines if (match := re.match(r"(\w+)\(", line))}


@contextlib.contextmanager
def running(log, *arguments, until, **options):
    """Starts a trace, and waits for its file to hold some text."""
    options.setdefault("stdin", subprocess.PIPE)
    log.touch()
    with subprocess.Popen([DETOX, "trace", "-o", log, *arguments], **options) as tracer:
        try:
            wait_for(lambda: re.search(until, log.read_text()))
            yield tracer
        finally:
            tracer.terminate()


@pytest.mark.smoke
def test_it_starts_at_the_exec_and_shows_the_vdso(trace, subject):
    lines = trace(subject, "clock", env={"A": "1", "B": "2"})
    assert re.fullmatch(rf'execve\("{subject}", \[.*, "clock"\], 0x\w+ /\* 2 vars \*/\) = 0', lines[0])
    assert any("libc.so" in line for line in lines)
    assert re.fullmatch(r"clock_gettime\(CLOCK_REALTIME, {tv_sec=\d+, tv_nsec=\d+}\) = 0 \(vDSO\)", lines[-3])
    assert lines[-2:] == ["exit_group(0)".ljust(40) + "= ?", "+++ exited with 0 +++"]


@pytest.mark.parametrize(
    "scene, status, end",
    [
        ("crash", -signal.SIGSEGV, "+++ killed by SIGSEGV +++"),
        ("kill", -signal.SIGKILL, "+++ killed by SIGKILL +++"),
        ("exec", 0, "+++ exited with 0 +++"),
    ],
)
def test_nothing_is_lost(trace, subject, scene, status, end):
    lines = trace(subject, scene, MANY, status=status)
    assert offsets(lines) == list(range(MANY)) and lines[-1].replace(" (core dumped)", "") == end
    if scene == "crash":
        assert lines[-2].startswith("--- SIGSEGV {si_signo=SIGSEGV, si_code=SEGV_ACCERR, si_addr=0x")
    if scene == "exec":
        assert any(re.fullmatch(r'execve\("/bin/true", \["true"\], .*\) += 0', line) for line in lines)


def test_a_death_is_shown_even_if_no_call_was(trace, subject):
    assert trace("-e", "none", subject, "kill", status=-signal.SIGKILL) == ["+++ killed by SIGKILL +++"]


@pytest.mark.parametrize("limit, status", [("1000:unlimited", 0), ("1500000", 125)])
def test_only_a_hard_file_size_limit_loses_calls_and_it_is_said(limit, status):
    script = "/bin/true; " * 5
    result = run("prlimit", f"--fsize={limit}", DETOX, "trace", "-f", "-o", "/dev/null", "sh", "-c", script)
    assert result.returncode == status and ("calls are missing" in result.stderr) == bool(status)


def test_lines_of_threads_never_mix(trace, subject):
    by_thread = defaultdict(list)
    whole = r"(lseek\(999, \d+, SEEK_SET|<\.\.\. lseek resumed>)\) += -1 EBADF \(Bad file descriptor\)"
    for line in trace("-f", "-e", "lseek", subject, "threads", MANY):
        tid, rest = line.split(maxsplit=1)
        assert re.fullmatch(rf"{whole}|lseek\(999, \d+, SEEK_SET <unfinished \.\.\.>|\+\+\+ exited with 0 \+\+\+", rest)
        by_thread[tid] += offsets([rest])
    assert sorted(by_thread.values()) == [[], *[list(range(MANY))] * 4]


def test_without_f_only_the_first_thread_is_traced(trace, subject):
    assert offsets(trace(subject, "threads", 5)) == []
    assert offsets(trace("sh", "-c", f"{subject} count 5; exec {subject} count 2")) == [0, 1]


def test_a_killed_child_is_shown_before_its_parent_hears(trace, subject):
    lines = trace("-f", subject, "killed-child", 50)
    death = next(at for at, line in enumerate(lines) if line.endswith("+++ killed by SIGKILL +++"))
    assert offsets(lines[:death]) == list(range(50))
    assert "[{WIFSIGNALED(s) && WTERMSIG(s) == SIGKILL}]" in lines[death + 1]


def test_an_exec_from_a_second_thread(trace, subject):
    lines = trace("-f", "-e", "execve,exit_group", subject, "exec-beside")
    assert re.search(r'execve\("/bin/true".* = 0$', lines[1]) and lines[-1].endswith("+++ exited with 0 +++")


def test_exit_ends_a_blocked_thread(subject, tmp_path):
    log = tmp_path / "trace"
    with running(log, "-f", subject, "exit-beside", until=r"(pause|ppoll)\(") as tracer:
        tracer.stdin.close()
        assert tracer.wait(30) == 3
    assert log.read_text().count("+++ exited with 3 +++") == 2
    assert re.search(r"(pause|ppoll) resumed>\) += \?\n", log.read_text())


def test_f_waits_for_orphans(trace, subject):
    assert offsets(trace("-f", "sh", "-c", f"(sleep 0.2; {subject} count 2) & exit 4", status=4)) == [0, 1]


def test_a_signal_and_its_handler(trace, subject):
    lines = trace(subject, "handler")
    assert re.fullmatch(r"--- SIGUSR1 {si_signo=SIGUSR1, si_code=SI_USER, si_pid=\d+, si_uid=\d+} ---", lines[-4])
    assert lines[-5].startswith("kill(") and lines[-3].startswith("rt_sigreturn(")


def test_an_unknown_call(trace, subject):
    assert trace(subject, "unknown")[-3].startswith("syscall_0x258(0x1, 0x2, 0x3, 0x4, 0x5, 0x6) = -1 ENOSYS")


def test_a_blocked_call_is_visible_and_sigterm_is_passed_on(tmp_path):
    log = tmp_path / "trace"
    with running(log, "cat", until=r"\nread\(0, \Z") as tracer:
        tracer.terminate()
        assert tracer.wait(30) == -signal.SIGTERM
    assert re.search(r"read\(0,  <unfinished \.\.\.>\) += \?\n\+\+\+ killed by SIGTERM \+\+\+\n\Z", log.read_text())


def test_ctrl_c_reaches_the_program_once_and_the_summary_is_printed(tmp_path):
    log, (keyboard, terminal) = tmp_path / "trace", pty.openpty()
    command = ["setsid", "--ctty", DETOX, "trace", "-c", "-o", log, "sh", "-c", "trap 'exit 7' INT; echo; read x"]
    with subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE) as tracer:
        tracer.stdout.readline()
        child = wait_for(lambda: run("ps", "-o", "pid=", "--ppid", tracer.pid).stdout.strip())
        wait_for(lambda: run("ps", "-o", "state=", child).stdout.strip() == "S")
        os.write(keyboard, b"\x03")
        assert tracer.wait(30) == 7
    os.close(keyboard)
    os.close(terminal)
    assert re.search(r" 1 +rt_sigreturn\n", log.read_text()) and log.read_text().endswith(" total\n")


def test_the_program_outlives_a_killed_tracer(subject, tmp_path):
    script = f"read x; {subject} count {MANY}; i=0; while [ $i -lt 3000 ]; do : >/dev/null; i=$((i+1)); done; echo done"
    with running(tmp_path / "trace", "-f", "sh", "-c", script, until=r"read\(0, ", stdout=subprocess.PIPE) as tracer:
        tracer.kill()
        assert tracer.communicate(b"\n", timeout=60)[0] == b"done\n"


def test_on_stderr_the_trace_keeps_step_with_the_output():
    lines = detox("trace", "-e", "chdir", "-e", "write", "sh", "-c", "cd /; echo said >&2").stderr.splitlines()
    assert lines[0].startswith('chdir("/")') and "said" in lines[1]


@pytest.mark.parametrize(
    "selection, expected",
    [
        ("open", {"openat"}),
        ("trace=raw.readv,writev", {"readv", "writev"}),
        ("connect", {"connect"}),
        ("%network", {"socket", "socketpair", "bind", "connect", "sendmsg", "getsockname", "setsockopt", "getsockopt"}),
        ("@timer", {"setitimer"}),
        ("!all", set()),
    ],
)
def test_e_selects(trace, subject, tmp_path, selection, expected):
    assert names(trace("-e", selection, subject, "decode", cwd=tmp_path)) == expected


def test_s_sets_how_much_is_shown(trace):
    assert trace("-s", "3", "-e", "write", "/bin/echo", "abcdef")[0].startswith('write(1, "abc"..., 7)')


@pytest.mark.needs("python3")
def test_the_longest_line_is_whole(trace):
    script = "import os; os.writev(os.open('/dev/null', os.O_WRONLY), [bytes([255]) * 16384] * 32)"
    line = trace("-s", "16384", "-e", "writev", "/usr/bin/python3", "-Sc", script)[0]
    assert line.count("\\377") == 32 * 16384
    assert line.endswith("iov_len=16384}], 32) = 524288")


def test_k_shows_the_stack(trace, subject):
    lines = trace("-k", "-e", "lseek", subject, "count", 1)
    assert lines[1].startswith(" > libc.so.6:") and lines[2].startswith(" > subject:count_up+0x")
    assert lines[-2].startswith(" > subject:_start+0x")


def test_k_cuts_a_deep_stack(trace):
    script = 'f() { if [ "$1" -gt 0 ]; then f $(($1 - 1)); else cd /; fi; }; f 300'
    lines = trace("-k", "-e", "chdir", "sh", "-c", script)
    assert lines[0].startswith('chdir("/")') and lines[257:] == [" > ...", "+++ exited with 0 +++"]


def test_json_records_need_nothing_of_the_machine(trace, tmp_path):
    (tmp_path / "file").write_text("text")
    (tmp_path / "link").symlink_to("file")
    lines = trace("--json", "-f", "-k", "sh", "-c", "cat link missing; date", cwd=tmp_path)
    records = [json.loads(line) for line in lines]
    opened = {record["args"]["path"]: record for record in records if record["call"] == "openat"}
    assert {record["version"] for record in records} == {1} and records[-1]["result"] is None
    assert opened["link"]["files"] == [{"path": str(tmp_path / "file"), "access": ["read"], "exists": True}]
    assert opened["link"]["result"] == 3 and opened["link"]["stack"][0] == opened["link"]["site"]
    assert (opened["missing"]["result"], opened["missing"]["error"]) == (-1, "ENOENT")
    assert opened["/etc/ld.so.cache"]["loader"] and "loader" not in opened["link"]
    assert [record["args"]["argv"][0] for record in records if record["call"] == "execve"] == ["cat", "date"]
    assert any(record.get("vdso") and record["program"].endswith("/date") for record in records)


def test_a_record_larger_than_the_buffer(trace):
    argument = "\x01" * 30_000
    (line,) = trace("--json", "-e", "execve", "env", "/bin/true", argument)
    assert json.loads(line)["args"]["argv"] == ["/bin/true", argument]


def test_counts_as_json(trace, subject):
    counts = json.loads(trace("-c", "--json", subject, "count", 9)[0])["summary"]["lseek"]
    assert (counts["calls"], counts["errors"]) == (9, 9)


def test_the_program_starts_as_it_does_natively(tmp_path):
    command = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
    given = ["env", "--ignore-signal=CHLD,PIPE", "--block-signal=USR1"]
    traced = run(*given, DETOX, "trace", "-o", tmp_path / "trace", *command)
    assert (traced.returncode, traced.stdout) == (0, run(*given, *command).stdout)


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ([], 2, "no program to run"),
        (["-e", "opne", "true"], 2, "did you mean 'open'?"),
        (["-e", "", "true"], 2, "unknown call or group ''"),
        (["-e"], 2, "-e needs a value"),
        (["-x", "true"], 2, "unknown option '-x'"),
        (["-s", "-1", "true"], 2, "-s takes a number"),
        (["-c", "-k", "true"], 2, "-k has no stack to show"),
        (["-o", "/dev/null/x", "true"], 125, "cannot open /dev/null/x"),
        (["-o", "/dev/full", "true"], 125, "cannot write the trace: No space left"),
        (["-o", "/dev/full", "false"], 1, "cannot write the trace"),
        (["no-such-program"], 127, "no-such-program"),
    ],
)
def test_bad_input(arguments, status, message):
    result = detox("trace", *arguments)
    assert result.returncode == status and message in result.stderr
