"""A record that cannot be written is counted and announced, and no reader holds the program up for good."""

import json
import os
import re
import resource
import socket
import subprocess

import pytest
from harness import DETOX, PATIENCE, detox, rules, run

LOGGED = rules("getppid:return(7)")
COUNT = 2000  # far more than a pipe holds


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def accounted_for(entries, call="getppid"):
    return sum((entry["call"] == call) + entry.get("dropped", 0) for entry in entries)


def lost(messages):
    return int(re.findall(r"dropped (\d+) records that could not be written", messages)[-1])


def test_learn_misses_nothing_after_a_file_size_limit(tmp_path):
    (tmp_path / "data").write_text("word\n")
    job = "sh", "-c", "ulimit -f 0; cat data; exec head -c 2 data"
    learned = detox("learn", "-o", "p.pol", *job, cwd=tmp_path)
    assert (learned.returncode, "lost" in learned.stderr) == (0, False), learned.stderr
    result = detox("-p", "p.pol", *job, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "word\nwo"), result.stderr


def test_learn_keeps_a_log_larger_than_its_own_limit(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, resource.RLIM_INFINITY))

    job = "sh", "-c", "cat /etc/passwd; ls /usr"
    assert detox("learn", "-o", "p.pol", *job, cwd=tmp_path, preexec_fn=limit).returncode == 0
    assert detox("-p", "p.pol", *job, cwd=tmp_path).returncode == 0


def test_learn_takes_the_longest_records_of_many_processes(tmp_path):
    job = "sh", "-c", 'for i in 1 2 3 4; do /bin/true "$0" & done; wait', "\x01" * 32000
    learned = detox("learn", "-o", "p.pol", *job, cwd=tmp_path)
    assert learned.stderr.startswith("detox learn: wrote"), learned.stderr
    assert detox("-p", "p.pol", *job, cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("ending", ["exit", "kill -KILL $$"])
def test_another_process_counts_what_a_mute_one_lost(probe, log, syslog, ending):
    syslog.close()
    child = f"exec 2>&-; ulimit -f 0; {probe} repeat 5; {ending}"
    result = detox(*rules('getppid() in "probe":return(7)'), "--log", log, "sh", "-c", 'sh -c "$0"; true', child)
    assert result.returncode == 0
    assert sum(entry.get("lost", 0) for entry in records(log.read_text())) == 5


def test_a_size_limit_is_announced_while_that_is_still_possible(probe, log, syslog, tmp_path):
    syslog.close()
    statements = rules("getppid:return(7)")
    with open(tmp_path / "stderr", "w") as stderr:
        result = detox(*statements, "--log", log, "sh", "-c", f"ulimit -f 0; exec {probe}", stderr=stderr)
    assert (result.returncode, result.stdout) == (0, "7\n")
    assert records(log.read_text())[-1]["size_limit"] == 0
    assert "sets RLIMIT_FSIZE to 0 bytes" in (tmp_path / "stderr").read_text()
    assert detox("suggest", log).returncode == 0
    assert detox(*statements, "--log", log, "sh", "-c", "ulimit -f 1000000").stderr == ""


def test_a_full_disk_gives_the_count(confined, probe):
    result = confined(*LOGGED, "--log", "/dev/full", probe, "repeat", 5)
    assert (result.returncode, lost(result.stderr)) == (0, 5)


def test_a_log_whose_reader_has_left(floor, probe):
    reader, writer = os.pipe()
    command = [DETOX, "--floor", floor, *LOGGED, "--log", f"/dev/fd/{writer}", probe, "pause", "0", "5"]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    with subprocess.Popen(command, pass_fds=[writer], text=True, **pipes) as process:
        os.close(writer)
        process.stdout.readline()
        os.close(reader)
        stderr = process.communicate(timeout=30 * PATIENCE)[1]
    assert (process.returncode, "(EPIPE)" in stderr, lost(stderr)) == (0, True, 5)


def stall_then_read(command, reader, **options):
    """All that arrives, if nothing is read until the probe pauses."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as process:
        try:
            assert run("head", "-n1", stdin=process.stdout, timeout=20).stdout == "paused\n"
            os.set_blocking(reader, False)
            with open(reader, "rb", closefd=False) as stream:
                before = stream.read()
                process.communicate(timeout=20 * PATIENCE)
                assert process.returncode == 0
                return (before + stream.read()).decode()
        finally:
            process.kill()


def test_a_stalled_log_is_waited_for_once_even_with_no_descriptors(floor, probe, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    job = probe, "pause", str(COUNT), "1", "no-descriptors"
    command = [DETOX, "--floor", floor, *LOGGED, "--log", tmp_path / "pipe", *job]
    with open(tmp_path / "stderr", "w") as stderr:
        entries = records(stall_then_read(command, reader, stderr=stderr))
    os.close(reader)
    assert entries[-1]["lost"] > 0 and accounted_for(entries) == COUNT + 1
    assert (tmp_path / "stderr").read_text().count("its reader has stalled") == 1


@pytest.mark.parametrize("kind", ["pipe", "socket", "named pipe"])
def test_a_stalled_stderr_is_told_what_it_missed(floor, probe, tmp_path, kind):
    if kind == "named pipe":
        os.mkfifo(tmp_path / "pipe")
        ends = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), os.open(tmp_path / "pipe", os.O_WRONLY)
    else:
        ends = os.pipe() if kind == "pipe" else [end.detach() for end in socket.socketpair()]
    command = [DETOX, "--floor", floor, *LOGGED, "--log", "-", probe, "pause", str(COUNT), "1"]
    text = stall_then_read(command, ends[0], stderr=ends[1])
    assert os.get_blocking(ends[1])
    for end in ends:
        os.close(end)
    assert text.count("faked getppid()") + lost(text) == COUNT + 1


def test_later_processes_do_not_wait_for_a_stalled_log_again(confined, probe, tmp_path):
    """Sixty waits would take two minutes."""
    os.mkfifo(tmp_path / "pipe")
    job = f"{probe} repeat {COUNT}; for i in $(seq 60); do {probe} repeat 1; done"
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        result = confined(
            *rules('getppid() in "probe":return(7)'), "--log", tmp_path / "pipe", "sh", "-c", job, timeout=60
        )
        assert (result.returncode, len(records(reader.read())) + lost(result.stderr)) == (0, COUNT + 60)


def test_a_named_pipe_that_nobody_opens_ends_the_launch(confined, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    result = confined(*LOGGED, "--log", tmp_path / "pipe", "echo", "ran")
    assert (result.returncode, result.stdout) == (125, "") and "nothing reads the log" in result.stderr


def test_a_full_journal_is_announced_before_the_process_is_killed(confined, probe):
    result = confined(*LOGGED, "--log", "journal", "sh", "-c", f"{probe} repeat {COUNT}; kill -KILL $$")
    assert "cannot write the journal (its reader has stalled)" in result.stderr


def test_stats_send_no_signal(confined):
    reader, writer = os.pipe()
    os.close(reader)
    assert confined(*LOGGED, "--stats", "true", stderr=writer).returncode == 0
    os.close(writer)
