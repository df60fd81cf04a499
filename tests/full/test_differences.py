"""Layouts and calls on which the full floor could differ from `on`, for a program that does nothing unusual."""

import errno
import os
import socket
import struct
import sys

import pytest
from full.channel import Channel
from full.puppet import HERE, Descriptor, Message, rights
from full.scene import DELEGATING, plant
from harness import DETOX, detox, rules, run

AT_EMPTY_PATH = 0x1000


@pytest.mark.requires("user-namespaces")
@pytest.mark.parametrize(
    ("source", "target", "refused"),
    [("a disk", "home", "home/u/.ssh"), ("a disk", "home", "a disk/u/.ssh"), ("a disk/u", "home/u", "home/*/.ssh")],
)
def test_a_second_mount_brings_no_grant_to_a_refused_name(top, source, target, refused):
    plant(top, "a disk/u/.ssh/key", "a disk/u/notes", "home/u/hidden")
    key = top / refused.replace("*", "u") / "key"
    confined = [DETOX, "--floor", "full", *rules(f'@path-any("{top}/{refused}/*"):errno(EDOM)')]
    script = 'mount --bind "$1" "$2" && shift 2 && exec "$@"'
    command = ["cat", key, top / "home/u/notes"]
    result = run("unshare", "-Urm", "sh", "-c", script, "sh", top / source, top / target, *confined, *command)
    assert result.stdout == "a disk/u/notes" and os.strerror(errno.EDOM) in result.stderr


def test_a_new_file_can_be_read_where_reading_is_logged(start, top):
    puppet = start(f'open("{top}/*", readonly):log')
    assert puppet("openat", HERE, "new", os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600) >= 0


def test_a_nameless_file_is_linked_by_its_descriptor(start, top, kernel, user):
    puppet = start(*DELEGATING, kernel=kernel, user=user)
    nameless = puppet.must("openat", HERE, ".", os.O_RDWR | os.O_TMPFILE, 0o600)
    assert puppet("linkat", nameless, "", HERE, "named", AT_EMPTY_PATH) == 0
    assert (top / "named").exists()


@pytest.mark.requires("user-namespaces")
def test_netlink_names_the_programs_own_descriptors(top):
    script = "ip link add name va type veth peer name vb && ip link set dev vb netns /proc/self/ns/net && ip -br link"
    result = run("unshare", "-Urn", DETOX, "--floor", "full", *rules(*DELEGATING), "sh", "-c", script)
    assert (result.returncode, result.stderr) == (0, "") and "vb@va" in result.stdout


def test_a_netlink_socket_gets_the_programs_pid():
    script = "import os, socket; s = socket.socket(16, 3); s.bind((0, 0)); print(s.getsockname()[0] == os.getpid())"
    assert detox("--floor", "full", *rules(*DELEGATING), sys.executable, "-c", script).stdout == "True\n"


def test_the_supervisor_sends_nothing_to_the_kernel_by_netlink(start):
    puppet = start(*DELEGATING)
    route = puppet.must("socket", socket.AF_NETLINK, socket.SOCK_RAW, 0)
    nothing = Message(struct.pack("<HHII", socket.AF_NETLINK, 0, 0, 0), struct.pack("<IHHII", 16, 1, 0, 0, 0))
    assert (Channel(puppet)("sendmsg", route, nothing, 0), puppet("sendmsg", route, nothing, 0)) == (-errno.EACCES, 16)


def test_the_supervisor_hands_out_no_copy_of_the_channel(start):
    puppet = start(*DELEGATING)
    channel = Channel(puppet)
    end = Descriptor(channel.pair()[0])

    def passing(number):
        return channel("sendmsg", end, Message(b"", b".", rights(number)), 0, lent={number: number})

    assert (passing(0), passing(channel.number)) == (1, -errno.EBADF)
