"""What each Landlock ABI adds. The smoke tests expect what the running kernel has, so guests test the older ones."""

import errno
import json
import re
import socket
import struct

import pytest
from harness import DETOX, detox, rules, run
from skips import landlock_abi

UDP = ["mode:whitelist", "socket(AF_INET), sendto:allow"]


@pytest.fixture
def ports():
    """The ports of two UDP sockets on the loopback address."""
    with socket.socket(type=socket.SOCK_DGRAM) as first, socket.socket(type=socket.SOCK_DGRAM) as second:
        for server in (first, second):
            server.bind(("127.0.0.1", 0))
        yield first.getsockname()[1], second.getsockname()[1]


def udp(call, port, domain=socket.AF_INET):
    address = struct.pack("=H", socket.AF_INET) + struct.pack(">H4s8x", port, socket.inet_aton("127.0.0.1"))
    return ("socket", int(domain), 2), (call, "%", *(("x", 0, 0) if call == "sendto" else ()), address, 16)


def refused_from(abi):
    return -errno.EACCES if landlock_abi() >= abi else 0


@pytest.mark.parametrize("floor", ["on", "strict"])
@pytest.mark.parametrize("call", ["connect", "sendto"])
def test_udp_destinations(skip_monitor, gate, ports, landlock, call, floor):
    landlock(10)
    # The rule on bind must not keep an unbound socket from getting a port.
    policy = [*UDP, f'connect(*, inet("127.0.0.1", {ports[0]})), bind(*, inet("*", 1)):allow']
    assert skip_monitor(gate, policy, *udp(call, ports[0]), floor=floor) == 0
    assert skip_monitor(gate, policy, *udp(call, ports[1]), floor=floor) == -errno.EACCES
    assert skip_monitor(gate, policy, *udp(call, ports[1]), floor="off") == 0


def test_udp_binds(skip_monitor, gate, ports, landlock):
    landlock(10)
    policy = [*UDP, f'bind(*, inet("*", {ports[0]})):allow']
    assert skip_monitor(gate, policy, *udp("bind", ports[0])) == -errno.EADDRINUSE
    assert skip_monitor(gate, policy, *udp("bind", ports[1])) == -errno.EACCES


def test_no_datagram_leaves_where_no_port_is_permitted(skip_monitor, ports, landlock):
    landlock(10)
    policy = [*UDP, "socket, connect(*, family(AF_UNSPEC)):allow"]
    assert skip_monitor("own", policy, *udp("sendto", ports[0])) == -errno.EACCES


@pytest.mark.parametrize("call", ["connect", "sendto"])
def test_an_ipv6_socket_still_takes_an_ipv4_address(skip_monitor, ports, call):
    """glibc's getaddrinfo() does this, and Landlock would refuse it."""
    policy = [*UDP, "socket(AF_INET6):allow", f'connect(*, inet("*", {ports[0]})), bind(*, inet("*", 1)):allow']
    assert skip_monitor("own", policy, *udp(call, ports[0], socket.AF_INET6)) == 0


def test_explain_tells_of_an_ipv6_socket_from_outside(policy):
    file = policy(*UDP, 'connect(*, inet("*", 53)):allow')
    answer = json.loads(detox("explain", "--json", file, 'sendto(3, 0, 0, 0, inet("127.0.0.1", 53))').stdout)
    assert answer["action"] == "allow"
    assert ("IPv6 UDP socket" in answer.get("floor", "")) == (landlock_abi() >= 10)


@pytest.mark.needs("strace")
@pytest.mark.parametrize("floor", ["on", "strict"])
def test_the_kernel_is_asked_to_log_refusals_after_the_exec(landlock, floor):
    landlock(7)
    trace = ["strace", "-X", "raw", "-e", "trace=landlock_restrict_self", "-e", "signal=none"]
    result = run(*trace, DETOX, "--floor", floor, *rules("mode:whitelist"), "true")
    assert re.search(r"landlock_restrict_self\(\d+, (0x)?2\) += 0", result.stderr), result.stderr


@pytest.mark.smoke
def test_the_kernel_holds_what_its_abi_can(skip_monitor, ports, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("app", "agent"):
        (tmp_path / name).mkdir()
    policy = [*UDP, "socket(AF_UNIX):allow", f'connect(*, any(unix("app/*"), inet("*", {ports[0]}))):allow']
    assert skip_monitor("own", policy, *udp("sendto", ports[0])) == 0
    assert skip_monitor("own", policy, *udp("sendto", ports[1])) == refused_from(10)
    for name, result in (b"app/socket", 0), (b"agent/socket", refused_from(9)):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as server:
            server.bind(name)
            connect = ("connect", "%", struct.pack("=H", socket.AF_UNIX) + name, 2 + len(name))
            assert skip_monitor("own", policy, ("socket", 1, 2), connect) == result


@pytest.mark.smoke
def test_strict_starts_without_the_newer_abis(landlock, tmp_path):
    landlock(1)
    policy = rules("mode:whitelist", "socket, sendto:allow", f'connect(*, unix("{tmp_path}/missing/socket")):allow')
    result = detox("--floor", "strict", *policy, "true")
    assert result.returncode == 0, result.stderr


@pytest.mark.smoke
def test_check_and_doctor_say_what_this_abi_lacks(policy, landlock, tmp_path):
    landlock(1)
    file = policy(*UDP, f'connect(*, any(unix("{tmp_path}/*"), inet("*", 53))):allow')
    report = detox("check", "--floor", "--json", file).stdout
    for abi in (4, 9, 10):
        assert (f"Landlock ABI {abi}:" in report) == (landlock_abi() < abi), report
    assert ("a unix socket gets EACCES" in report) == (landlock_abi() >= 9)
    assert ("IPv6 UDP socket from outside" in report) == (landlock_abi() >= 10)
    features = json.loads(detox("doctor", "--json").stdout)["features"]
    for name, abi in ("landlock-audit", 7), ("landlock-unix", 9), ("landlock-udp", 10):
        assert features[name]["available"] == (landlock_abi() >= abi)
