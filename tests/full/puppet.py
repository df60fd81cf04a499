"""Drives tests/programs/full/puppet.c, one system call at a time.

An argument is a number, a string, bytes, a bytearray that the call fills, a Message, or a list, which is a structure of
64-bit words that may point to any of these. A result is a number, and negative for an errno.
"""

import contextlib
import functools
import os
import socket
import struct
from dataclasses import dataclass
from pathlib import Path

from floor.conftest import GATES, call_numbers, gate_address
from harness import PATIENCE

HERE = -100  # AT_FDCWD
ORDINARY, FORK, THREAD = range(3)
ORDER = struct.Struct("<9Q")
OPENERS = {"openat", "openat2", "socket", "inotify_init1", "landlock_create_ruleset", "dup", "pidfd_open"}


class Descriptor(int):
    """A number in the puppet's table."""


@dataclass
class Message:
    """A struct msghdr, or a struct mmsghdr."""

    name: bytes = b""
    data: bytes = b""
    control: bytes = b""

    def words(self):
        name, data, control = self.name, self.data, self.control
        return [name or 0, len(name), [data, len(data)], 1, control or 0, len(control), 0, 0]


def rights(*descriptors):
    """The control data that passes them."""
    count = len(descriptors)
    return struct.pack(f"<Qii{count}i", 16 + 4 * count, socket.SOL_SOCKET, socket.SCM_RIGHTS, *descriptors)


def inet(host, port):
    return struct.pack("<H", socket.AF_INET) + struct.pack(">H", port) + socket.inet_aton(host) + bytes(8)


def unix(path):
    return struct.pack("<H", socket.AF_UNIX) + os.fsencode(path) + b"\0"


def connect():
    """The test's end and the puppet's. The kernel names the sender, whatever its PID namespace."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
    ours.settimeout(60 * PATIENCE)
    return ours, theirs


class Puppet:
    def __init__(self, connection, line, channel=None):
        """`line` and `channel` are the puppet's numbers for its sockets to the test and to the supervisor."""
        self.connection, self.line, self.offspring = connection, line, []
        greeting, sender, _, _ = connection.recvmsg(8, 64)
        assert greeting, "the puppet did not start"
        (self.address,), (self.pid,) = struct.unpack("<Q", greeting), struct.unpack_from("<i", sender[0][2])
        # The launcher parks the channel highest.
        self.channel = channel or max(self.sockets())

    def sockets(self):
        return [int(link.name) for link in Path(f"/proc/{self.pid}/fd").iterdir() if "socket:" in os.readlink(link)]

    def dismiss(self):
        for puppet in self.offspring:
            puppet.dismiss()
        with contextlib.suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)
        self.connection.close()

    def place(self, value):
        """The word that stands for an argument."""
        if isinstance(value, int):
            return value % 2**64
        if isinstance(value, Message):
            value = value.words()
        if isinstance(value, list):
            value = struct.pack(f"<{len(value)}Q", *map(self.place, value))
        elif isinstance(value, str | os.PathLike):
            value = os.fsencode(value) + b"\0"
        at = len(self.memory)
        self.memory += value + bytes(-len(value) % 8)
        if isinstance(value, bytearray):
            self.outputs.append((ORDER.size + at, value))
        return self.address + at

    def begin(self, name, *arguments, way=ORDINARY, times=1):
        """Orders a call, and does not wait for it."""
        self.name, self.memory, self.outputs = name, bytearray(), []
        words = [*map(self.place, arguments), *[0] * (6 - len(arguments))]
        self.connection.send(ORDER.pack(way, times, int(call_numbers()[name]), *words) + self.memory)

    def finish(self):
        answer = self.connection.recv(ORDER.size + len(self.memory))
        assert answer, f"the puppet died in {self.name}"
        for at, output in self.outputs:
            output[:] = answer[at : at + len(output)]
        (result,) = struct.unpack_from("<q", answer)
        return Descriptor(result) if self.name in OPENERS and result >= 0 else result

    def __call__(self, name, *arguments, **options):
        self.begin(name, *arguments, **options)
        return self.finish()

    def must(self, name, *arguments, **options):
        result = self(name, *arguments, **options)
        assert result >= 0, f"{name}{arguments}: {os.strerror(-result)}"
        return result

    @functools.cached_property
    def gates(self):
        return {name: gate_address(self.pid, symbol) for name, symbol in GATES.items()}

    def forwarding(self, name, *arguments, **options):
        """A call through the forwarding gate, which the monitor does not see."""
        return self(name, *arguments, way=self.gates["forwarding"], **options)

    def own(self, name, *arguments, **options):
        """The same through the runtime's gate."""
        return self(name, *arguments, way=self.gates["own"], **options)

    def locate(self, path):
        """An O_PATH descriptor, which native code can get of any file."""
        return self.must("openat", HERE, path, os.O_PATH, way=self.gates["own"])

    def read(self, descriptor, size=4096):
        """The bytes, or the errno of the open or of the read. It closes the descriptor."""
        if descriptor < 0:
            return descriptor
        content = bytearray(size)
        length = self("read", descriptor, content, size)
        self("close", descriptor)
        return length if length < 0 else bytes(content[:length])

    def give(self, descriptor):
        """Passes it one of the test's descriptors."""
        control = bytearray(24)
        self.begin("recvmsg", self.line, Message(b"", bytearray(1), control), 0)
        socket.send_fds(self.connection, [b"."], [descriptor])
        assert self.finish() == 1
        return Descriptor(struct.unpack_from("<i", control, 16)[0])

    def spawn(self, way=FORK):
        """A puppet in a child process, or in another thread."""
        ours, theirs = connect()
        with theirs:
            number = self.give(theirs.fileno())
        self.must("getpid", number, way=way)
        self.offspring.append(Puppet(ours, number, self.channel))
        return self.offspring[-1]
