"""--net with addresses and sockets, and --listen. tests/hosts has the names."""

import socket

import pytest
from harness import detox

PYTHON = "/usr/bin/python3"


def connects(options, address, family=socket.AF_INET):
    return (
        detox(*options, PYTHON, "-Sc", f"import socket; socket.socket({family:d}).connect({address!r})").returncode == 0
    )


def listens(options, address):
    return detox(*options, PYTHON, "-Sc", f"import socket; socket.create_server({address!r})").returncode == 0


@pytest.mark.parametrize(
    ("destination", "reaches"),
    [
        ("127.0.0.1", True),
        ("127.0.0.1:{port}", True),
        ("127.0.0.0/8:{port}", True),
        ("any", True),
        ("127.0.0.1:1", False),
        ("127.0.0.2", False),
        ("[::1]:{port}", False),
    ],
)
def test_net_names_an_address(destination, reaches):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        assert connects(["--net", destination.format(port=address[1])], address) == reaches


@pytest.mark.parametrize(
    ("destination", "rule"),
    [
        ("::1", 'inet("::1")'),
        ("[::1]:80", 'inet("::1", 80)'),
        ("[2001:db8::/32]:80", 'inet("2001:db8::/32", 80)'),
        ("[2001:db8::]/32:80", 'inet("2001:db8::/32", 80)'),
        ("registry.example:443", 'host("registry.example", 443)'),
        ("*.example.test", 'host("*.example.test")'),
    ],
)
def test_net_writes_a_rule(destination, rule):
    assert f"connect(*, {rule}):allow\n" in detox("--net", destination, "--print-policy").stdout


def test_net_names_a_unix_socket(home, monkeypatch):
    monkeypatch.chdir(home)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("agent")
        server.listen()
        assert connects(["--net", "./agent"], "agent", socket.AF_UNIX)
        assert not connects(["--net", "any"], "agent", socket.AF_UNIX)
        assert not connects(["--rw", "."], "agent", socket.AF_UNIX)


def test_listen_is_on_loopback_unless_it_names_an_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    assert listens(["--listen", port], ("127.0.0.1", port))
    assert listens(["--listen", f"127.0.0.2:{port}"], ("127.0.0.2", port))
    assert not listens(["--listen", f"127.0.0.2:{port}"], ("127.0.0.1", port))
    assert not listens(["--listen", port], ("127.0.0.1", 0))
    assert detox("explain", "--listen", port, f'bind(3, inet("0.0.0.0", {port}))').stdout.startswith("errno(EACCES)")


def test_the_flags_give_a_policy_file_the_calls_that_they_need(policy):
    file = policy("mode:whitelist", "default:errno(EACCES)", "@system-service except @network-io:allow")
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert connects(["-p", file, "--net", "127.0.0.1"], server.getsockname())
        assert not connects(["-p", file], server.getsockname())
