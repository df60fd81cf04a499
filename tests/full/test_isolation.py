"""What one caller does to the supervisor harms no other, and leaves nothing behind in it."""

import contextlib
import errno
import os
import random
import resource
import signal
import socket
import struct
from pathlib import Path

import pytest
from floor.conftest import call_numbers
from full import channel as wire
from full.channel import CALL, REPLY, Channel, header, part
from full.puppet import HERE, Descriptor, Message, rights
from full.scene import DELEGATING, plant, supervisors
from harness import SLOWDOWN, stop_process, wait_for

pytestmark = pytest.mark.requires("root")  # to look into a process that is not dumpable

# The first thread, and the idle workers that stay.
THREADS_AT_REST = 1 + 4
WORKER_LIMIT = 1024


class Crowd:
    """A sandbox with a caller that misbehaves, and a bystander."""

    def __init__(self, puppet):
        self.bystander, self.culprit = puppet, puppet.spawn()
        self.channel = Channel(self.culprit)
        (self.pid,) = supervisors(puppet)
        self.check_bystander()
        self.descriptors = self.count("fd")

    def count(self, what):
        return len(os.listdir(f"/proc/{self.pid}/{what}"))

    def blocked(self):
        """How many of its threads and children sleep in an open."""
        calls = []
        for pid in supervisors(self.bystander):
            with contextlib.suppress(OSError):
                for thread in Path(f"/proc/{pid}/task").iterdir():
                    with contextlib.suppress(OSError):
                        calls.append((thread / "syscall").read_text().split()[0])
        return sum(call in (call_numbers()["openat"], call_numbers()["openat2"]) for call in calls)

    def check_bystander(self):
        assert self.bystander.own("openat", HERE, "file", os.O_RDONLY) == -errno.EACCES
        assert self.bystander.read(self.bystander("openat", HERE, "file", os.O_RDONLY)) == b"file"

    def check_at_rest(self):
        self.check_bystander()
        wait_for(lambda: self.count("fd") <= self.descriptors and self.count("task") <= THREADS_AT_REST)
        assert supervisors(self.bystander) == [self.pid]


@pytest.fixture
def crowd(start, top, kernel):
    """The supervisor gets no more descriptors than the kernel's default."""
    plant(top, "file")
    os.mkfifo(top / "fifo")
    (top / "fifo").chmod(0o666)
    limit = min(4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    return Crowd(start(*DELEGATING, kernel=["prlimit", f"--nofile=1024:{limit}", *kernel]))


def test_malformed_requests(crowd):
    channel, dice = crowd.channel, random.Random(15)
    theirs, _ = channel.pair()
    sound, lent = channel.request(CALL, "openat", (HERE, "/", os.O_RDONLY), {REPLY: theirs})
    start, rest = sound[: wire.HEADER.size], sound[wire.HEADER.size :]
    packets = [b"", *(sound[:length] for length in range(1, len(sound), 5)), sound + bytes(170 << 10)]
    packets += [start + part(kind, 0) + rest for kind in (0, 99)]
    packets += [start + bytes([2, 0, 0, 0, *size]) + bytes(8) + rest for size in ([255] * 4, [0xF0, 255, 255, 255])]
    packets += [start + part(wire.DESCRIPTOR, 3) * count + rest for count in (1, 300, 3000)]
    packets += [header(kind, channel.thread, call) + rest for kind in (*range(8), 65535) for call in (0, 65535)]
    packets += [header(CALL, thread, wire.call_ids()["openat"]) + rest for thread in (0, -1, 2**31 - 1)]
    for _ in range(600 // SLOWDOWN):
        # The header's kind, thread and arguments, and each part's kind and size. The call stays an open of "/".
        changed = bytearray(sound)
        changed[dice.choice([0, 1, *range(4, 32), *range(80, 96), *range(112, len(sound))])] = dice.randrange(256)
        packets.append(bytes(changed))
    for packet in packets:
        for descriptors in lent, [], lent[:1], [*lent, *[channel.number] * (253 - len(lent))]:
            assert channel.send(packet, descriptors) == len(packet)
        crowd.check_bystander()
    crowd.check_at_rest()


def test_a_flood_of_requests_whose_replies_are_never_read(crowd):
    channel = crowd.channel
    packet, lent = channel.request(CALL, "openat", (HERE, "/", os.O_RDONLY), {REPLY: channel.pair()[0]})
    channel.begin_sending(packet, lent, times=10_000 // SLOWDOWN)
    for _ in range(100):
        crowd.check_bystander()
    assert crowd.culprit.finish() == len(packet)
    crowd.check_at_rest()


@pytest.mark.parametrize(("requests", "ballast"), [(WORKER_LIMIT + 200, 0), (100, 240)])
def test_a_flood_of_opens_that_block(crowd, top, requests, ballast):
    """Each takes a worker, and keeps the descriptors that it was lent."""
    channel, waiter = crowd.channel, crowd.bystander.spawn()
    os.mkfifo(top / "wanted")
    waiter.begin("openat", HERE, "wanted", os.O_RDONLY)
    wait_for(crowd.blocked)
    lent = {REPLY: channel.pair()[0]} | {100 + number: 0 for number in range(ballast)}
    packet, lent = channel.request(CALL, "openat", (HERE, top / "fifo", os.O_RDONLY), lent)
    channel.begin_sending(packet, lent, times=requests)
    for _ in range(50):
        crowd.check_bystander()
    assert crowd.culprit.finish() == len(packet)
    crowd.check_bystander()
    assert crowd.blocked() > 1
    os.close(os.open(top / "wanted", os.O_WRONLY | os.O_NONBLOCK))
    assert waiter.finish() >= 0
    os.kill(crowd.culprit.pid, signal.SIGKILL)
    crowd.check_at_rest()


@pytest.mark.smoke
def test_a_blocked_open_holds_up_no_other_and_then_ends(crowd, top):
    crowd.culprit.begin("openat", HERE, "fifo", os.O_RDONLY)
    wait_for(crowd.blocked)
    crowd.check_bystander()
    writer = crowd.bystander.must("openat", HERE, "fifo", os.O_WRONLY)
    assert crowd.bystander("write", writer, b"hello", 5) == 5
    assert crowd.culprit.read(crowd.culprit.finish()) == b"hello"
    crowd.check_at_rest()


@pytest.mark.parametrize("change", [("getpid",), ("setresuid", 4242, 4242, 4242)], ids=["alike", "another user"])
def test_a_killed_caller_takes_its_blocked_open_along(crowd, top, change):
    crowd.culprit.must(*change)
    crowd.culprit.begin("openat", HERE, "fifo", os.O_RDONLY)
    wait_for(crowd.blocked)
    os.kill(crowd.culprit.pid, signal.SIGKILL)
    crowd.check_at_rest()
    with pytest.raises(OSError, match=os.strerror(errno.ENXIO)):
        os.open(top / "fifo", os.O_WRONLY | os.O_NONBLOCK)


def test_callers_that_are_killed_in_the_midst_of_calls(crowd):
    for _ in range(30):
        victim = crowd.culprit.spawn()
        victim.begin("fchmodat", HERE, "file", 0o666, times=10**9)
        crowd.check_bystander()
        os.kill(victim.pid, signal.SIGKILL)
    crowd.check_at_rest()


def test_hoarded_tokens_fill_no_table_and_go_with_their_holders(crowd):
    """Each stays in a reply that is never read."""
    hoarders = [crowd.bystander.spawn() for _ in range(2)]
    for channel in map(Channel, hoarders):
        for _ in range(25):
            packet, lent = channel.request(wire.NARROW, "read", [wire.NARROW_NAMESPACES], {REPLY: channel.pair()[0]})
            channel.begin_sending(packet, lent, times=100)
            assert channel.puppet.finish() == len(packet)
    crowd.check_bystander()
    assert crowd.count("fd") >= crowd.descriptors + 100
    for hoarder in hoarders:
        os.kill(hoarder.pid, signal.SIGKILL)
    crowd.check_at_rest()


def test_sockets_that_linger_hold_up_no_worker(crowd, server):
    """Each is closed by the supervisor alone, and would keep it for an hour."""
    listener, culprit = server(("127.0.0.1", 0)), crowd.culprit
    for _ in range(THREADS_AT_REST + 2):
        with socket.create_connection(listener.getsockname()) as stuck:
            stuck.setblocking(False)
            with contextlib.suppress(BlockingIOError):
                while stuck.send(bytes(1 << 16)):
                    pass
            stuck.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 3600))
            ours, carrier = socket.socketpair()
            socket.send_fds(ours, [b"."], [stuck.fileno()])
        with ours, carrier:
            number = culprit.give(carrier.fileno())
        # A worker that still ran would close its copy first, and leave the last close to the culprit.
        stop_process(crowd.pid)
        assert crowd.channel.send(b"bad", [number]) == 3
        culprit.must("close", number)
        os.kill(crowd.pid, signal.SIGCONT)
    crowd.check_at_rest()


def test_a_descriptor_sent_to_the_token_keeps_nothing_alive(crowd):
    message = Message(b"", b".", rights(crowd.channel.number))
    assert crowd.channel("sendmsg", Descriptor(crowd.channel.token), Message(b"", b"."), 0) == -errno.EPIPE
    assert crowd.culprit.own("sendmsg", crowd.channel.token, message, socket.MSG_NOSIGNAL) < 0
