"""Under the full floor the supervisor writes the records, and they are the same as the process would write."""

import json
import os
import re
import socket

import pytest
from harness import DENIED, detox, rules

FLOOD = 40000
PROBE = "PROBE"
MAP_CODE = "import mmap; mmap.mmap(-1, 4096, prot=7)"


def records(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def steady(text):
    """Without what differs between any two runs."""
    text = re.sub(r'"(time|pid|tid)":[^,]*,', "", text)
    return re.sub(r'"0x[0-9a-f]{8,}"|\d{11,}|(?<=\[)\d+(?=\])|(?<=kill\()\d+', "0", text)


CASES = {
    "many kinds": (
        ['@path-write("${DIR}/*"):log', "socket, bind, sendto, ioctl, setxattr, getrlimit(RLIMIT_CORE):log"],
        [PROBE, "kinds", "name"],
    ),
    "a bad pointer": (["mkdir(*, 0700):errno(EPERM)"], [PROBE, "mkdir"]),
    "a path that is too long": (["mkdir:errno(EPERM)"], [PROBE, "mkdir", "x" * 5000]),
    "a regular expression": (['mkdir(re"/n.w$"):return(0)'], [PROBE, "mkdir", "new"]),
    "a caller": (['getppid() from "probe":return(7)'], [PROBE]),
    "a program": (['getppid() in "probe":deny'], [PROBE]),
    "a fault": (["getppid() nth 3:errno(EIO)"], [PROBE, "repeat", "5"]),
    "a hook": (['function "libc.so*:getppid" from "probe":return(7)'], [PROBE]),
    "guard exec": (["guard exec:on"], ["/usr/bin/python3", "-Sc", MAP_CODE]),
    "argv": (['execve(*, argv("true", "a")):errno(EACCES)'], ["env", "true", "a", "b"]),
    "argv that is cut": (['execve(*, argv("true", "x*")):deny'], ["env", "true", "x" * 40000]),
    "the longest argv": (["execve:deny"], ["env", "true", *["x" * 31] * 1100]),
    "a script": (['execve("/bin/cat"):deny'], ["env", "./script"]),
    "a descriptor's link": (['open("${DIR}/script"):log'], ["sh", "-c", "exec cat /dev/stdin <script"]),
    "a directory's descriptor": (['unlink("${DIR}/tree/*"):return(0)'], ["rm", "-r", "tree"]),
}


@pytest.mark.parametrize("case", CASES)
def test_the_records_are_the_same(probe, tmp_path, case):
    statements, command = CASES[case]
    work = tmp_path / "work"
    (work / "tree").mkdir(parents=True)
    (work / "tree/leaf").touch()
    (work / "script").write_text("#!/bin/cat\n")
    (work / "script").chmod(0o755)
    command = [probe if word == PROBE else word for word in command]
    seen = []
    for floor in "on", "full":
        options = ["--floor", floor, "--seed", 1, "-D", f"DIR={work}", "--log", tmp_path / floor]
        result = detox(*options, *rules(*statements), *command, cwd=work)
        assert result.returncode != 125 and "lost" not in result.stderr, result.stderr
        seen.append((result.returncode, steady((tmp_path / floor).read_text()).splitlines()))
    assert seen[0][1] and seen[0] == seen[1]


def test_the_journals_entries_are_the_same(probe, journal):
    seen = []
    for floor in "on", "full":
        result = detox("--floor", floor, *rules("mkdir:deny"), "--log", "journal", probe, "mkdir", "x\nPRIORITY=0")
        assert result.returncode == DENIED and "denied mkdirat" in result.stderr
        # A value of several lines has its length before it, which depends on the PID.
        seen.append(steady(re.sub(rb"(?s)MESSAGE\n.{8}", b"MESSAGE=", journal.recv(1 << 18)).decode()))
    assert "DETOX_RECORD=" in seen[0] and seen[0] == seen[1]


def test_a_journal_that_comes_back_is_found(confined, probe, journal, tmp_path):
    path = journal.getsockname()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as successor:
        successor.bind(str(tmp_path / "next"))
        successor.settimeout(journal.gettimeout())
        journal.close()
        job = "sh", "-c", f"mv {tmp_path}/next {path}; exec {probe}"
        assert confined(*rules('getppid() in "probe":log'), "--log", "journal", *job).returncode == 0
        assert b"DETOX_CALL=getppid\n" in successor.recv(1 << 18)


@pytest.mark.host_only("under emulation, the allowance grows as fast as records are made")
def test_a_flood_is_cut_and_counted(program, log):
    statements = rules("getppid, getsid:errno(EPERM)")
    assert (
        detox("--floor", "full", *statements, "--log", log, program("authoring/flood.c"), FLOOD, "fork").returncode == 0
    )
    written = [record for record in records(log) if record["verdict"] != "allow"]
    assert 10000 <= len(written) < FLOOD and not any("lost" in record for record in written)
    assert len(written) + sum(record.get("dropped", 0) for record in records(log)) == FLOOD + 1


@pytest.mark.host_only("it would take minutes under emulation")
def test_the_supervisor_counts_the_faults_that_it_leaves_out(program, log):
    statements = rules("getppid() after 1:errno(EIO)", "getsid:deny")
    result = detox("--floor", "full", *statements, "--log", log, program("authoring/flood.c"), FLOOD + 1)
    assert (result.returncode, records(log)[-1]["call"]) == (DENIED, "getsid")
    assert sum(1 + record.get("lost", 0) for record in records(log)) == FLOOD + 1


def test_the_programs_size_limit_costs_no_record(probe, log):
    result = detox("--floor", "full", *rules("getppid:return(7)"), "--log", log, probe, "limit", 0)
    assert (result.returncode, "RLIMIT_FSIZE" in result.stderr) == (0, False)
    assert [record["verdict"] for record in records(log)] == ["return(7)"] * 2


def test_a_daemons_message_names_its_process(syslog):
    job = "echo $$; exec 2>&-; exec python3 -Sc 'import ctypes; ctypes.CDLL(None).ptrace(0, 0, 0, 0)'"
    result = detox("--floor", "full", *rules('open("/nonexistent"):deny'), "sh", "-c", job)
    assert re.fullmatch(
        rf"<12>detox: process {int(result.stdout)} says: refused ptrace, .*\n", syslog.recv(8192).decode()
    )


def test_stats_outlast_a_closed_stderr(probe, log):
    job = "sh", "-c", f"exec {probe} 2>&-"
    result = detox("--floor", "full", "--stats", *rules('getppid() in "probe":return(7)'), "--log", log, *job)
    assert "detox: stats: sites=" in result.stderr
    assert [record["call"] for record in records(log)] == ["getppid"]


SAFE = '@path-write("${LOG}"):errno(EACCES)'


@pytest.mark.parametrize(
    ("statements", "verb"),
    [
        ([], "write"),
        ([SAFE], None),
        (['@path-write(re"/log\\.json$"):deny'], None),
        (['open("${LOG}"):deny'], "truncate"),
        (['unlink("${LOG}"):log', SAFE], "remove"),
        (['rename("${LOG}", *):allow', 'open("${LOG}"), truncate("${LOG}"), unlink("${LOG}"):deny'], "replace"),
        (['@path-write("${LOG}") in "logrotate":allow', SAFE], "write"),
        ([SAFE, '@path-write("/*") in "logrotate":allow'], None),
        (['@path-write("${LOG}") in "true":deny'], "write"),
        (["mode:whitelist", "include <stdio>"], None),
    ],
)
def test_a_log_that_the_sandbox_can_change_is_warned_of(policy, log, statements, verb):
    mode = [] if "mode:whitelist" in statements else ["mode:blacklist"]
    options = ["-D", f"LOG={log}", "-p", policy(*mode, *statements), "--log", log, "true"]
    result = detox("--floor", "full", *options)
    warnings = re.findall(r"(?m)^detox: warning: the policy lets the program (\w+) the log", result.stderr)
    assert (result.returncode, warnings) == (0, [verb] if verb else []), result.stderr
    assert "the log" not in detox("--floor", "on", *options).stderr


def test_a_log_that_the_program_inherits_is_warned_of(log):
    fd = os.open(log, os.O_WRONLY | os.O_CREAT)
    result = detox("--floor", "full", "-D", f"LOG={log}", *rules(SAFE), "--log", log, "true", pass_fds=[fd])
    os.close(fd)
    assert (
        result.stderr == f"detox: warning: the program inherits the log as descriptor {fd}, and so can forge records\n"
    )


def python(script, *options, **more):
    return detox("--floor", "full", *options, "/usr/bin/python3", "-Sc", f"import os\n{script}", **more)


@pytest.mark.host_only("it measures a wait")
def test_a_stalled_log_holds_up_no_delegated_call(tmp_path):
    """A hundred threads wait with their records, while the supervisor changes a mode for another."""
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "file").touch()
    script = """
import ctypes, threading, time
getppid = ctypes.CDLL(None).getppid  # which lets other threads run meanwhile
threads = [threading.Thread(target=lambda: [getppid() for _ in range(10)]) for _ in range(100)]
for thread in threads:
    thread.start()
time.sleep(0.3)
start = time.monotonic()
os.chmod("file", 0o604)
print(time.monotonic() - start < 1, any(thread.is_alive() for thread in threads))
"""
    statements = rules("getppid:log", 'chmod("/nonexistent"):deny')
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)):
        result = python(script, *statements, "--log", tmp_path / "pipe", cwd=tmp_path)
    assert (result.stdout, (tmp_path / "file").stat().st_mode & 0o777) == ("True True\n", 0o604), result.stderr
    assert "its reader has stalled" in result.stderr


@pytest.mark.parametrize("limit", [0, 20])
def test_a_denial_is_recorded_with_no_descriptor_free(log, limit):
    script = f"""
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, ({limit}, {limit}))
for _ in range({limit} - 3):
    os.dup(0)
os.getppid()
"""
    assert python(script, *rules("getppid:deny"), "--log", log).returncode == DENIED
    assert [record["verdict"] for record in records(log)] == ["deny"]


@pytest.mark.requires("root")
def test_a_daemon_that_has_changed_its_root_and_user(log, syslog, tmp_path):
    (tmp_path / "jail").mkdir()
    script = "os.close(2); os.chroot('jail'); os.chdir('/'); os.setuid(65534); os.mkdir('../new')"
    statements = rules(f'mkdir("{tmp_path}/jail/*") as not(root):deny', "chroot():allow")
    assert python(script, *statements, "--log", log, cwd=tmp_path).returncode == DENIED
    [record] = records(log)
    assert (record["uid"], record["files"][0]["path"]) == (65534, f"{tmp_path}/jail/new")
    assert syslog.recv(8192).startswith(b"<12>detox: denied mkdir")
