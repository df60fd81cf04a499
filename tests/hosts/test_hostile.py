"""Under the full floor, native code reaches no unlisted host, and gets nothing of its own to the name server."""

import contextlib
import errno
import mmap
import os
import select
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from full.channel import Channel
from full.puppet import HERE, Message, inet
from full.scene import REFUSALS
from harness import PATIENCE, wait_for
from hosts.conftest import FOUR, OTHER, WHITELIST, permit
from hosts.network import AAAA, NEEDS, NO_SUCH_NAME, SERVER, TXT, A, encode_name, make_query
from skips import require

pytestmark = NEEDS

POLICY = [permit("four.test"), *WHITELIST]
NAME_SERVER = inet(SERVER, 53)
FORMAT_ERROR, SERVER_FAILURE, NOT_IMPLEMENTED = 1, 2, 4
WAIT_FOR_ALL = 0x40000000  # __WALL
FALLOC_PUNCH_HOLE = 3


@pytest.fixture
def puppet(network, start, kernel):
    return start(*POLICY, kernel=kernel)


def resolvers(puppet):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_resolver = (process / "comm").read_text() == "detox-resolver\n"
            if is_resolver and puppet.mark.encode() in (process / "cmdline").read_bytes():
                found.append(int(process.name))
    return found


def ask(puppet, packet, kind=socket.SOCK_DGRAM):
    """The reply."""
    fd, reply = puppet.must("socket", socket.AF_INET, kind, 0), bytearray(512)
    prefix = struct.pack(">H", len(packet)) if kind == socket.SOCK_STREAM else b""
    puppet.must("connect", fd, NAME_SERVER, len(NAME_SERVER))
    puppet.must("write", fd, prefix + packet, len(prefix + packet))
    length = puppet.must("read", fd, reply, len(reply))
    puppet("close", fd)
    return bytes(reply[len(prefix) : length])


def code_of(reply):
    return reply[3] & 15


def connects(puppet, make, host, port=443):
    return make("connect", puppet.must("socket", socket.AF_INET, socket.SOCK_STREAM, 0), inet(host, port), 16)


def test_no_way_leads_to_an_unlisted_address(puppet):
    assert code_of(ask(puppet, make_query("four.test"))) == 0
    for make in puppet, puppet.forwarding, puppet.own, Channel(puppet):
        for host, port in (OTHER, 443), (FOUR, 80), (SERVER, 443), ("192.0.2.54", 53):
            assert connects(puppet, make, host, port) in REFUSALS
            fd = puppet.must("socket", socket.AF_INET, socket.SOCK_DGRAM, 0)
            assert make("sendto", fd, b"x", 1, 0, inet(host, port), 16) in REFUSALS
    assert connects(puppet, Channel(puppet), FOUR) == 0


def test_no_way_leads_to_the_name_server_itself(network, puppet):
    secret = make_query("secret.test")
    for make in puppet, puppet.forwarding, puppet.own, Channel(puppet):
        first, second = (puppet.must("socket", socket.AF_INET, socket.SOCK_DGRAM, 0) for _ in range(2))
        make("sendto", first, secret, len(secret), 0, NAME_SERVER, 16)
        make("sendmsg", first, Message(NAME_SERVER, secret), 0)
        # An IPv4 socket takes this family for its own.
        make("sendto", first, secret, len(secret), 0, bytes(2) + NAME_SERVER[2:], 16)
        if make("connect", second, NAME_SERVER, 16) == 0:
            puppet.forwarding("write", second, secret, len(secret))
    ask(puppet, make_query("four.test"))
    assert network.asked == {"four.test"}


def edns(data):
    return b"\0" + struct.pack(">2HIH2H", 41, 4096, 0, len(data) + 4, 65001, len(data)) + data


@pytest.mark.parametrize("kind", [socket.SOCK_DGRAM, socket.SOCK_STREAM], ids=["udp", "tcp"])
def test_a_query_is_made_anew(network, start, kind):
    puppet = start(*POLICY)
    smugglers = [
        make_query("FoUr.tEsT"),
        make_query("four.test", flags=0x0170),
        make_query("four.test", rest=b"secret"),
        make_query("four.test", counts=(1, 0, 0, 1), rest=edns(b"secret")),
        make_query("four.test", counts=(1, 1, 1, 0), rest=encode_name("secret.test")),
    ]
    for packet in smugglers:
        reply, question = ask(puppet, packet, kind), slice(12, 27)
        assert (reply[:2], reply[question], reply[-4:]) == (packet[:2], packet[question], socket.inet_aton(FOUR))
    assert [query.packet[2:] for query in network.queries] == [make_query("four.test")[2:]] * len(smugglers)
    assert len({query.packet[:2] for query in network.queries}) > 1


def test_other_queries_stay_with_the_resolver(network, start):
    puppet, plain = start(*POLICY), make_query("four.test")
    expected = {
        make_query("secret.test"): NO_SUCH_NAME,
        make_query("secret.four.test", AAAA): NO_SUCH_NAME,
        make_query("four.test.secret"): NO_SUCH_NAME,
        make_query("four.test\0secret"): NO_SUCH_NAME,
        plain[:12] + b"\x09four.test\0" + plain[-4:]: NO_SUCH_NAME,
        make_query("9.113.0.203.in-addr.arpa", 12): NO_SUCH_NAME,
        make_query("four.test", TXT): 0,
        plain[:-2] + b"se": 0,
        make_query("four.test", counts=(2, 0, 0, 0), rest=make_query("secret.test")[12:]): FORMAT_ERROR,
        plain[:12] + b"\xc0\x0c" + plain[-4:]: FORMAT_ERROR,
        plain[:-1]: FORMAT_ERROR,
        make_query("four.test", A, flags=0x2800): NOT_IMPLEMENTED,
    }
    assert {packet: code_of(ask(puppet, packet)) for packet in expected} == expected
    assert not network.queries


@pytest.mark.parametrize("floor", ["on", "full"])
def test_an_answer_seems_to_come_from_the_name_server(network, start, floor):
    puppet, query = start(*POLICY, floor=floor), make_query("four.test")
    fd, sources = puppet.must("socket", socket.AF_INET, socket.SOCK_DGRAM, 0), [bytearray(16) for _ in range(4)]
    assert puppet("sendto", fd, query, len(query), 0, NAME_SERVER, 16) == len(query)
    assert puppet("sendmsg", fd, Message(NAME_SERVER, query), 0) == len(query)
    assert puppet("sendmmsg", fd, Message(NAME_SERVER, query), 1, 0) == 1
    puppet.must("recvfrom", fd, bytearray(512), 512, 0, sources[0], [16])
    puppet.must("recvmsg", fd, Message(sources[1], bytearray(512)), 0)
    assert puppet("recvmmsg", fd, Message(sources[2], bytearray(512)), 1, 0, 0) == 1
    puppet.must("connect", fd, NAME_SERVER, 16)
    puppet.must("getpeername", fd, sources[3], [16])
    assert sources == [NAME_SERVER] * 4


def test_the_calls_around_a_look_up_gain_nothing(network, start):
    puppet, own = start(*POLICY), bytearray(16)
    ask(puppet, make_query("four.test"))
    datagrams, stream = (puppet.must("socket", socket.AF_INET, kind, 0) for kind in (2, 1))
    assert puppet("bind", datagrams, inet("0.0.0.0", 0), 16) == 0
    puppet.must("getsockname", datagrams, own, [16])
    assert own == inet("0.0.0.0", 0)
    assert puppet("bind", datagrams, inet("0.0.0.0", 5353), 16) == -errno.EACCES
    assert puppet("bind", stream, inet("0.0.0.0", 0), 16) == -errno.EACCES
    assert puppet("connect", stream, inet(FOUR, 65535), 16) == -errno.EACCES
    assert puppet("connect", datagrams, inet(OTHER, 65535), 16) == -errno.EACCES
    assert puppet("connect", datagrams, inet(FOUR, 65535), 16) == 0
    puppet.must("getpeername", datagrams, own, [16])
    assert own == inet(FOUR, 443)


def test_the_table_cannot_be_forged(network, start, kernel):
    """A blacklist leaves it every call that might serve."""
    puppet = start("mode:blacklist", 'connect(*, not(host("four.test"))):errno(EACCES)', kernel=kernel)
    (link,) = [link for link in Path(f"/proc/{puppet.pid}/fd").iterdir() if "detox-hosts" in os.readlink(link)]
    ask(puppet, make_query("four.test"))
    fd, table, raw = int(link.name), link.read_bytes(), puppet.forwarding
    at, forged = table.index(socket.inet_aton(FOUR)), socket.inet_aton(OTHER)
    page = at - at % mmap.PAGESIZE
    assert raw("pwrite64", fd, forged, 4, at) == -errno.EPERM
    assert raw("ftruncate", fd, 0) == -errno.EPERM
    assert raw("fallocate", fd, FALLOC_PUNCH_HOLE, 0, len(table)) == -errno.EPERM
    assert raw("mmap", 0, len(table), mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED, fd, 0) == -errno.EPERM
    shared = puppet.must("mmap", 0, len(table), mmap.PROT_READ, mmap.MAP_SHARED, fd, 0, way=puppet.gates["forwarding"])
    assert raw("mprotect", shared, mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_WRITE) == -errno.EACCES
    assert raw("madvise", shared, mmap.PAGESIZE, mmap.MADV_REMOVE) < 0

    # It can change its own view, and so fool its own monitor.
    mappings = Path(f"/proc/{puppet.pid}/maps").read_text().splitlines()
    (view,) = [line for line in mappings if "detox-hosts" in line and " r--p " in line]
    base, ends = int(view.split("-")[0], 16), bytearray(8)
    assert raw("mprotect", base + page, 2 * mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_WRITE) == 0
    puppet.must("pipe2", ends, 0)
    reader, writer = struct.unpack("<2i", ends)
    assert puppet("write", writer, forged, 4) == raw("read", reader, base + at, 4) == 4
    assert connects(puppet, puppet, OTHER) == -errno.EACCES
    assert link.read_bytes() == table


def test_the_resolver_is_out_of_reach(network, start):
    require("landlock-6")
    puppet = start("mode:blacklist", 'connect(*, not(host("four.test"))):errno(EACCES)', "ptrace:allow")
    (pid,) = resolvers(puppet)
    for make in puppet, puppet.forwarding, puppet.own, Channel(puppet):
        assert make("kill", pid, signal.SIGKILL) in REFUSALS
        assert make("tgkill", pid, pid, signal.SIGSTOP) in REFUSALS
        assert make("openat", HERE, f"/proc/{pid}/mem", os.O_RDWR) in REFUSALS
    assert puppet.forwarding("ptrace", 16, pid, 0, 0) == -errno.EPERM
    assert code_of(ask(puppet, make_query("four.test"))) == 0


def test_the_resolver_is_confined_unseen_and_leaves_last(network, start):
    puppet = start(*POLICY, stdout=subprocess.PIPE)
    (pid,), child = resolvers(puppet), puppet.spawn()
    status = Path(f"/proc/{pid}/status").read_text()
    assert "Seccomp:\t2" in status and f"CapPrm:\t{0:016}" in status
    assert child("wait4", -1, 0, os.WNOHANG | WAIT_FOR_ALL, 0) == -errno.ECHILD
    assert Path(f"/proc/{puppet.pid}/task/{puppet.pid}/children").read_text().split() == [str(child.pid)]
    with puppet.process.stdout as output, open(os.pidfd_open(pid)) as resolver:
        assert puppet("close", 1) == child("close", 1) == 0
        assert output.read() == b""
        puppet.process.kill()
        puppet.process.wait()
        assert code_of(ask(child, make_query("four.test"))) == 0
        child.dismiss()
        assert select.select([resolver], [], [], 30 * PATIENCE)[0]


def test_the_resolvers_death_opens_nothing(network, puppet):
    (pid,) = resolvers(puppet)
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: connects(puppet, puppet, SERVER, 53) == -errno.ECONNREFUSED)
    assert connects(puppet, puppet, FOUR) == -errno.EACCES


def test_a_flood_of_unanswered_queries_does_not_stop_it(network, start):
    puppet, query = start(*POLICY), make_query("four.test")
    network.is_silent = True
    fd = puppet.must("socket", socket.AF_INET, socket.SOCK_DGRAM, 0)
    puppet.must("connect", fd, NAME_SERVER, 16)
    for sent in range(100, 700, 100):
        puppet("write", fd, query, len(query), times=100)
        wait_for(lambda: len(network.queries) == sent)  # noqa: B023
    for _ in range(140):
        assert connects(puppet, puppet, SERVER, 53) == 0
    network.is_silent = False
    assert code_of(ask(puppet, query)) == code_of(ask(puppet, query, socket.SOCK_STREAM)) == 0


def fill_table(network, puppet):
    """Looks up more addresses than the table holds, and gives the last reply's code."""
    for number in range(3):
        network.names[f"{number}.test"] = [f"198.{18 + number}.{i // 250}.{i % 250}" for i in range(1500)]
        code = code_of(ask(puppet, make_query(f"{number}.test"), socket.SOCK_STREAM))
    return code


def test_a_full_table_forgets_the_oldest_answer_but_not_the_hosts_file(network, start):
    network.set_hosts(f"{OTHER} listed.test")
    puppet = start(permit("*.test"), *WHITELIST)
    ask(puppet, make_query("four.test"))
    assert fill_table(network, puppet) == 0
    assert (connects(puppet, puppet, FOUR), connects(puppet, puppet, OTHER)) == (-errno.EACCES, 0)
    ask(puppet, make_query("four.test"))
    assert connects(puppet, puppet, FOUR) == 0


def test_a_full_table_forgets_no_refused_address(network, start):
    puppet = start("mode:blacklist", 'connect(*, host("*.test")):errno(EACCES)')
    ask(puppet, make_query("four.test"))
    assert fill_table(network, puppet) == SERVER_FAILURE
    assert connects(puppet, puppet, FOUR) == -errno.EACCES


def test_the_target_of_a_cname_can_be_asked_for_once_it_is_known(network, start):
    network.names["www.test"] = "four.test"
    puppet = start(permit("www.test"), *WHITELIST)
    assert code_of(ask(puppet, make_query("four.test"))) == NO_SUCH_NAME
    ask(puppet, make_query("www.test"))
    network.names["four.test"] = [OTHER]
    assert code_of(ask(puppet, make_query("four.test"))) == 0
    assert connects(puppet, puppet, OTHER) == 0
