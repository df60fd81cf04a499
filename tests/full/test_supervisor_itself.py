"""The supervisor cannot be turned on itself, or made to take another process for its caller."""

import errno
import fcntl
import os
import signal
import subprocess
import uuid
from types import SimpleNamespace

import pytest
from full.channel import CALL, REOPEN, REPLY, SUBJECT, Channel, direct_routes
from full.puppet import HERE, Descriptor, Message, rights
from full.scene import DELEGATING, OTHER_CALLS, REFUSALS, WHITELIST, supervisors
from harness import DETOX, SLOWDOWN, rules, run, wait_for

PRIVATE = ["environ", "maps", "mem", "auxv", "fd", "fdinfo/0", "cwd", "root/etc/passwd", "exe"]
PTRACE_SEIZE = 0x4206


def supervisor_of(puppet):
    assert Channel(puppet)("openat", HERE, "/", os.O_RDONLY) >= 0
    (pid,) = supervisors(puppet)
    return pid, [int(name) for name in os.listdir(f"/proc/{pid}/task")]


def test_it_opens_none_of_its_own_files_in_proc(start, kernel, user):
    puppet = start(*DELEGATING, kernel=kernel, user=user)
    (pid, threads), channel = supervisor_of(puppet), Channel(puppet)
    folders = [f"/proc/{pid}", *(f"/proc/{thread}" for thread in threads), f"/proc/{pid}/task/{threads[-1]}"]
    for path in (f"{folder}/{name}" for folder in folders for name in PRIVATE):
        for route, make in direct_routes(puppet).items():
            assert make("openat", HERE, path, os.O_RDONLY) < 0, (route, path)
        for thread in threads:
            assert channel("openat", HERE, path, os.O_RDONLY, thread=thread) < 0, (thread, path)
    for folder in folders:
        for thread in puppet.pid, *threads:
            directory, file = puppet.locate(folder), puppet.locate(f"{folder}/maps")
            assert channel("openat", directory, "maps", os.O_RDONLY, thread=thread) < 0
            assert channel("openat", HERE, "maps", os.O_RDONLY, thread=thread, lent={HERE: directory}) < 0
            assert channel("openat", HERE, f"/proc/self/fd/{file}", os.O_RDONLY, thread=thread) < 0
            assert channel.ask(REOPEN, "read", lent={SUBJECT: file}, thread=thread) < 0
    for link in "self", "thread-self":
        status = puppet.read(channel("openat", HERE, f"/proc/{link}/stat", os.O_RDONLY))
        assert int(status.split()[0]) == puppet.pid


def test_a_number_that_was_not_lent_is_none_of_its_descriptors(start, top, kernel):
    """It may stand for the caller's own descriptor of that number."""
    puppet = start(*DELEGATING, kernel=kernel, stdout=subprocess.DEVNULL)
    own_files = {os.devnull, str(puppet.errors), str(top)}
    channel = Channel(puppet)
    for number in range(24):
        for path in f"/proc/self/fd/{number}", f"/proc/thread-self/fd/{number}/.":
            if (opened := channel("openat", HERE, path, os.O_RDONLY, lent={number: None})) >= 0:
                assert os.readlink(f"/proc/{puppet.pid}/fd/{opened}") in own_files, path
                puppet.must("close", opened)
        assert channel("openat", number, "version", os.O_RDONLY) < 0
        assert channel("fchmod", number, 0o777) < 0
    assert channel("openat", HERE, "etc/passwd", os.O_RDONLY, lent={HERE: None}) < 0
    assert channel("openat", puppet.locate("/proc"), "version", os.O_RDONLY) >= 0


def test_a_request_that_it_sends_to_itself_is_not_served(start, kernel, user):
    """The kernel would name the supervisor as the sender, and /proc/self would be its own."""
    puppet = start(*DELEGATING, kernel=kernel, user=user)
    (pid, _), channel = supervisor_of(puppet), Channel(puppet)
    theirs, ours = channel.pair()
    packet, lent = channel.request(CALL, "openat", (HERE, "/proc/self/maps", os.O_RDONLY), {REPLY: theirs}, thread=pid)
    message = Message(b"", packet, rights(*lent))
    sent = channel("sendmsg", Descriptor(channel.number), message, 0, lent={number: number for number in lent})
    puppet.own("close", theirs)
    assert sent == len(packet)
    assert channel.receive(ours) < 0


def test_a_claimed_thread_does_not_make_another_process_the_caller(start, kernel, user):
    statements = [*WHITELIST, '@path-read("/proc/self/*", "/proc/thread-self/*"):allow', OTHER_CALLS]
    puppet, other = start(*statements, kernel=kernel, user=user), start(floor=None, user=user)
    channel = Channel(puppet)
    for path in "/proc/thread-self", f"/proc/{other.pid}", f"/proc/{other.pid}/task/{other.pid}":
        assert channel("openat", HERE, f"{path}/cmdline", os.O_RDONLY, thread=other.pid) < 0, path
    assert puppet.mark.encode() in puppet.read(channel("openat", HERE, "/proc/thread-self/cmdline", os.O_RDONLY))


@pytest.mark.requires("landlock-6")
def test_it_cannot_be_signalled_or_traced(start, user):
    puppet = start(*DELEGATING, "ptrace, process_vm_readv, pidfd_getfd:allow", user=user)
    (pid, threads), other = supervisor_of(puppet), start(floor=None, user=user)
    handle, queued = puppet.must("pidfd_open", pid, 0), bytes(8) + (-1).to_bytes(4, "little", signed=True) + bytes(116)
    calls = [("kill", -os.getsid(pid), signal.SIGKILL), ("pidfd_send_signal", handle, signal.SIGKILL, 0, 0)]
    calls += [("pidfd_getfd", handle, 3, 0), ("rt_sigqueueinfo", pid, signal.SIGKILL, queued)]
    for thread in threads:
        calls += [("kill", thread, signal.SIGKILL), ("kill", thread | 1 << 32, signal.SIGSTOP)]
        calls += [("tgkill", pid, thread, signal.SIGKILL), ("tkill", thread, signal.SIGKILL)]
        calls += [("ptrace", PTRACE_SEIZE, thread, 0, 0)]
    for route, make in (direct_routes(puppet) | {"monitor": puppet}).items():
        for call in calls:
            assert make(*call) in REFUSALS, (route, call)
    assert supervisor_of(puppet)[0] == pid
    assert puppet.own("kill", other.pid, signal.SIGKILL) == -errno.EPERM
    assert puppet("kill", other.pid, signal.SIGKILL) == 0
    assert other.process.wait() == -signal.SIGKILL


def test_it_leaves_when_the_launch_fails(outer_filter):
    """It is still waiting for the launcher's memory then."""
    mark = uuid.uuid4().hex
    result = run(*outer_filter("execveat"), DETOX, "--floor", "full", *rules(*DELEGATING), "/bin/true", mark)
    assert result.returncode == 125 and "cannot execute the runtime" in result.stderr
    wait_for(lambda: not supervisors(SimpleNamespace(mark=mark)))


def test_it_never_has_the_programs_files(tmp_path):
    """A copy that it closed only once it ran could outlive a short program."""
    for _ in range(200 // SLOWDOWN):
        with open(tmp_path / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            command = [DETOX, "--floor", "full", *rules(*DELEGATING), "/bin/true"]
            assert subprocess.run(command, pass_fds=[lock.fileno()]).returncode == 0
