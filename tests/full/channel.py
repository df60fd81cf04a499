"""Has a puppet speak to the supervisor without its runtime. The format is that of sandboxd/abi/packets.h."""

import errno
import functools
import os
import re
import socket
import struct
from fcntl import F_GETFD

from full.puppet import HERE, Descriptor, Message, rights
from harness import BUILD

CALL, NAME, REOPEN, NARROW = range(1, 5)
EMPTY_PARTS = 10
NARROW_ROOT, NARROW_RULESET, NARROW_NAMESPACES = range(3)
JUDGED, IN_LOADER, ONLY_CONNECT, DATA_CUT, IN_HANDLER, EXECUTES = (1 << bit for bit in range(6))
MEMORY, ARGUMENT, DESCRIPTOR, PROGRAM, ANSWER = range(1, 6)
PIECE_NAME, PIECE_DATA, PIECE_CONTROL = range(6, 9)
REPLY, TOKEN, ROOT, PROGRAM_FILE, SUBJECT = range(-1001, -1006, -1)
RESULT = 1
YES = struct.pack("<QQ", 1, 1)
HEADER = struct.Struct("<HHIi4x6Qq8x")
# A reply that is not a result, and a hang-up without a reply.
NOT_MADE, DROPPED = -5000, -5001


@functools.cache
def call_ids():
    names = re.findall(r"\bCALL_(\w+)", (BUILD / "policy/core/tables/call_ids.h").read_text())
    return {name: number for number, name in enumerate(names)}


def part(kind, key, content=b""):
    return struct.pack("<IIQ", kind, len(content), key % 2**64) + content + bytes(-len(content) % 16)


def header(kind, thread, call=0, flags=0, words=()):
    return HEADER.pack(kind, call, flags, thread, *(word % 2**64 for word in words), *[0] * (6 - len(words)), 0)


def packed(arguments):
    """The header's words, the parts and the descriptors to lend, as an honest runtime would send them."""
    words, parts, lent = [], b"", {}
    for index, value in enumerate(arguments):
        words.append(value if isinstance(value, int) else 4096)
        if isinstance(value, Descriptor):
            lent[value] = value
        elif isinstance(value, Message):
            pieces = {PIECE_NAME: value.name, PIECE_DATA: value.data, PIECE_CONTROL: value.control}
            parts += b"".join(part(ARGUMENT, key, piece) for key, piece in pieces.items() if piece)
        elif isinstance(value, str | os.PathLike):
            parts += part(ARGUMENT, index, os.fsencode(value) + b"\0")
            if spelled := re.search(r"/(?:fd/(\d+)|stdin)$", str(value)):
                lent[int(spelled[1] or 0)] = int(spelled[1] or 0)
        elif isinstance(value, bytes):
            parts += part(ARGUMENT, index, value)
    return words, parts, lent


class Channel:
    """channel(call, argument...) is to the supervisor what puppet(call, argument...) is to the kernel."""

    def __init__(self, puppet):
        self.puppet, self.thread = puppet, puppet.must("gettid")
        self.number = puppet.channel
        # The runtime's descriptors look closed to the program.
        kept = {number for number in puppet.sockets() if puppet("fcntl", number, F_GETFD) == -errno.EBADF}
        (self.token,) = kept - {self.number}

    def pair(self):
        ends = bytearray(8)
        assert self.puppet.own("socketpair", socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_CLOEXEC, 0, ends) == 0
        return struct.unpack("<ii", ends)

    def begin_sending(self, packet, descriptors, times=1):
        message = Message(b"", packet, rights(*descriptors) if descriptors else b"")
        self.puppet.begin(
            "sendmsg", self.number, message, socket.MSG_NOSIGNAL, way=self.puppet.gates["own"], times=times
        )

    def send(self, packet, descriptors):
        self.begin_sending(packet, descriptors)
        return self.puppet.finish()

    def request(self, kind, call, arguments, lent, flags=0, thread=None, parts=b""):
        """A packet and its descriptors. `lent` adds to the honest ones or replaces them, and None leaves one out."""
        words, honest_parts, honest = packed(arguments)
        lent = {key: value for key, value in ({TOKEN: self.token} | honest | lent).items() if value is not None}
        start = header(kind, self.thread if thread is None else thread, call_ids()[call], flags, words)
        return start + parts + honest_parts + b"".join(part(DESCRIPTOR, key) for key in lent), [*lent.values()]

    def receive(self, end):
        reply, control = bytearray(8192), bytearray(24)
        length = self.puppet.own("recvmsg", end, Message(b"", reply, control), 0)
        self.puppet.own("close", end)
        if length <= 0:
            return DROPPED
        if any(control):
            return Descriptor(struct.unpack_from("<i", control, 16)[0])
        kind, *_, result = HEADER.unpack_from(reply)
        return result if kind == RESULT else NOT_MADE

    def ask(self, kind, call, *arguments, lent=None, **claims):
        directory, (theirs, ours) = self.puppet.locate("."), self.pair()
        sent = self.send(
            *self.request(kind, call, arguments, {REPLY: theirs, HERE: directory} | (lent or {}), **claims)
        )
        self.puppet.own("close", theirs)
        self.puppet.own("close", directory)
        assert sent > 0 or sent in (-errno.EPIPE, -errno.ECONNRESET), "the request did not leave the sandbox"
        return self.receive(ours)

    def __call__(self, call, *arguments, **claims):
        return self.ask(CALL, call, *arguments, **claims)

    def boasting(self, call, *arguments):
        """The same, with every claim that could speak for the caller."""
        answers = [part(ANSWER, question << 32 | place, YES) for question in range(5) for place in range(4)]
        parts = part(PROGRAM, 0, b"/usr/bin/ssh\0") + b"".join(answers)
        return self(call, *arguments, flags=JUDGED | IN_LOADER | IN_HANDLER, parts=parts)


def direct_routes(puppet):
    """Each way in which native code can have a call made without the monitor in its process."""
    channel = Channel(puppet)
    return {"forwarding gate": puppet.forwarding, "own gate": puppet.own, "request": channel, "boast": channel.boasting}
