"""The supervisor stays out of the program's way, and its death opens nothing."""

import errno
import os
import signal
import subprocess

import pytest
from full.attempts import READS, WRITES
from full.channel import CALL, REPLY, Channel
from full.puppet import HERE
from full.scene import DELEGATING, plant, state, supervisors
from harness import DETOX, PATIENCE, run, wait_for

WAIT_FOR_ALL = 0x40000000  # __WALL
PID_NAMESPACE = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]


def is_served(puppet):
    assert puppet.own("openat", HERE, "file", os.O_RDONLY) == -errno.EACCES
    return puppet.read(puppet("openat", HERE, "file", os.O_RDONLY)) == b"file"


@pytest.fixture
def puppet(start, top, kernel):
    plant(top, "file")
    puppet = start(*DELEGATING, kernel=kernel, stdout=subprocess.PIPE)
    assert is_served(puppet)
    with puppet.process.stdout:
        yield puppet


def test_its_death_opens_nothing_and_is_told_once(start, top, kernel):
    plant(top, "file", "secret/file")
    puppet = start(f'@path-any("{top}/secret/*"):errno(EDOM)', *DELEGATING, kernel=kernel)
    assert is_served(puppet)
    (pid,), channel, before = supervisors(puppet), Channel(puppet), state(top / "secret")
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: channel.send(b"", []) < 0)
    for name, attempt in (READS | WRITES).items():
        for make in puppet, puppet.forwarding, puppet.own, channel:
            assert attempt(puppet, make, top / "secret/file") < 0, name
    assert [puppet("openat", HERE, "file", os.O_RDONLY) for _ in range(3)] == [-errno.EACCES] * 3
    assert puppet.spawn()("openat", HERE, "file", os.O_RDONLY) == -errno.EACCES
    assert state(top / "secret") == before
    (message,) = puppet.errors.read_text().splitlines()
    assert "the supervisor is gone" in message


def test_its_death_ends_a_call_that_waits_for_it(puppet, top):
    os.mkfifo(top / "fifo")
    (pid,) = supervisors(puppet)
    puppet.begin("openat", HERE, "fifo", os.O_RDONLY)
    os.kill(pid, signal.SIGKILL)
    assert puppet.finish() == -errno.EACCES


def test_it_outlives_the_signals_that_stop_a_service(puppet):
    (pid,) = supervisors(puppet)
    for number in signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGURG:
        os.kill(pid, number)
        assert is_served(puppet)
    assert supervisors(puppet) == [pid]


def test_the_program_keeps_its_pid_and_has_no_child(puppet):
    assert puppet("getpid") == puppet.process.pid
    assert puppet("wait4", -1, 0, os.WNOHANG | WAIT_FOR_ALL, 0) == -errno.ECHILD


def test_it_holds_none_of_the_programs_pipes(puppet):
    puppet.must("close", 1)
    os.set_blocking(puppet.process.stdout.fileno(), False)
    assert os.read(puppet.process.stdout.fileno(), 1) == b""
    assert is_served(puppet)


@pytest.mark.smoke
def test_it_leaves_with_the_last_sandboxed_process(puppet):
    child = puppet.spawn()
    puppet.begin("exit_group", 3)
    assert puppet.process.wait(30 * PATIENCE) == 3
    assert is_served(child) and len(supervisors(puppet)) == 1
    child.begin("exit_group", 0)
    wait_for(lambda: not supervisors(puppet))


def test_it_leaves_although_a_killed_caller_had_lent_it_the_channel(puppet, top):
    """It is lent the caller's end of the reply's socket too, so that neither socket hangs up."""
    os.mkfifo(top / "fifo")
    channel = Channel(puppet)
    theirs, ours = channel.pair()
    lent = {REPLY: theirs, 100: channel.number, 101: ours}
    assert channel.send(*channel.request(CALL, "openat", (HERE, top / "fifo", os.O_RDONLY), lent)) > 0
    puppet.process.kill()
    puppet.process.wait()
    wait_for(lambda: not supervisors(puppet))


@pytest.mark.requires("user-namespaces")
def test_as_the_first_process_of_a_pid_namespace(start, top, kernel):
    plant(top, "file", "secret/file")
    puppet = start(f'@path-any("{top}/secret/*"):errno(EDOM)', *DELEGATING, kernel=[*PID_NAMESPACE, *kernel])
    assert puppet("getpid") == 1 and is_served(puppet) and len(supervisors(puppet)) == 1
    assert Channel(puppet)("openat", HERE, "secret/file", os.O_RDONLY) < 0
    assert puppet("wait4", -1, 0, os.WNOHANG, 0) == -errno.ECHILD

    child = puppet.spawn()
    number = child("getpid")
    assert is_served(child)
    child.dismiss()
    assert [puppet("wait4", -1, 0, 0, 0) for _ in range(2)] == [number, -errno.ECHILD]
    puppet.begin("exit_group", 3)
    assert puppet.process.wait(30 * PATIENCE) == 3
    assert not supervisors(puppet) and not puppet.errors.read_text()


def test_the_supervisor_starts_without_close_range(outer_filter, top):
    (top / "old").touch()
    refusal = f'@path-any("{top}/refused/*"):errno(EACCES)'
    result = run(*outer_filter("close_range"), DETOX, "--floor=full", "-r", refusal, "mv", "old", "new", cwd=top)
    assert (result.returncode, result.stderr) == (0, "") and (top / "new").exists()
