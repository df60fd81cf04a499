"""Records and hints name the host that was looked up."""

import json

import pytest
from harness import DENIED, DETOX, detox, rules, run
from hosts.conftest import FOUR, OTHER, WHITELIST, permit
from hosts.network import NEEDS, SERVER

pytestmark = NEEDS

POLICY = [permit("four.test"), *WHITELIST]
GO = pytest.param("go", marks=pytest.mark.host_only("it is slow to build"))
C_ARES = pytest.param("c-ares", marks=pytest.mark.needs("node"))
REFUSED_NAME = "no rule with host() permits looking this name up"


@pytest.fixture
def connects(fetch, tmp_path):
    """As fetch, and also gives the log's lines on connects to IP addresses."""

    def run_client(statements, *targets, options=(), **others):
        statements = [f'@path-write("{tmp_path}/*"):errno(EACCES)', *statements]
        lines = fetch(statements, *targets, options=["--log", tmp_path / "log", *options], **others)
        records = (tmp_path / "log").read_text().splitlines()
        return lines, [line for line in records if json.loads(line)["call"] == "connect" and "AF_INET" in line]

    return run_client


@pytest.mark.parametrize("floor", ["on", "full"])
def test_a_refused_connect_has_its_name(connects, floor):
    lines, (named, unnamed) = connects(POLICY, "four.test:80", f"{OTHER}:80", floor=floor)
    assert lines == ["refused", "refused"]
    assert "four.test" in named and FOUR in named and ".test" not in unnamed


@pytest.mark.parametrize("floor", ["on", "full"])
@pytest.mark.parametrize("client", ["glibc", "musl", GO, C_ARES])
def test_a_refused_look_up_is_recorded_once(network, connects, client, floor):
    network.configure(f"nameserver {SERVER}", "search one.test two.test")
    lines, (record,) = connects(POLICY, "other.test:443", "four.test:443", "other.test:443", client=client, floor=floor)
    assert lines == ["no such name", FOUR, "no such name"]
    assert '"other.test"' in record and REFUSED_NAME in record


def test_an_audit_records_a_look_up_and_lets_it_pass(connects):
    lines, (lookup, connect) = connects(POLICY, "other.test:443", floor=None, options=["--audit"])
    assert lines == [OTHER]
    assert '"other.test"' in lookup and REFUSED_NAME in lookup
    assert '"other.test"' in connect and OTHER in connect


@pytest.mark.parametrize("client", ["glibc", "musl"])
def test_an_audit_knows_names_without_any_rule(connects, client):
    lines, records = connects(["mode:whitelist"], "four.test:443", client=client, floor=None, options=["--audit"])
    assert lines == [FOUR]
    assert ['"four.test"' in record for record in records if FOUR in record] == [True]


def test_a_policy_that_denies_says_which_name_it_refused(network, clients):
    policy = rules("mode:whitelist", "include <stdio>", permit("four.test"))
    result = detox(*policy, *clients("glibc"), "other.test:443")
    assert (result.returncode, result.stdout) == (0, "no such name\n")
    assert result.stderr == "detox: refused to look up other.test, which no rule with host() permits\n"
    result = detox(*policy, *clients("glibc"), "four.test:80")
    assert result.returncode == DENIED and "four.test" in result.stderr


@pytest.mark.parametrize("client", ["glibc", "musl", GO])
def test_the_standard_sandbox_names_the_host_to_permit(network, clients, tmp_path, client):
    result = detox("--ro", tmp_path, *clients(client), "four.test:443")
    assert result.stdout == "no such name\n" and "--net four.test" in result.stderr
    assert len(result.stderr.splitlines()) == 1 and not network.queries
    result = detox("--net", "four.test:443", *clients(client), "four.test:443")
    assert (result.stdout, result.stderr) == (f"{FOUR}\n", "")


def test_a_quiet_sandbox_without_names_has_no_name_server(network, clients, tmp_path):
    result = detox("--quiet", "--ro", tmp_path, *clients("glibc"), "four.test:443")
    assert (result.stdout, result.stderr, network.queries) == ("try again\n", "", [])


def test_any_host(network, clients):
    result = detox("--net", "any", *clients("glibc"), "four.test:443")
    assert (result.stdout, result.stderr) == (f"{FOUR}\n", "")


def test_another_user(network, clients, reachable):
    command = [*rules(*POLICY), "--floor=full", reachable(clients("glibc")[0]), "four.test:443"]
    assert run(reachable(DETOX), *command, user=65534, group=65534, extra_groups=[], cwd="/").stdout == f"{FOUR}\n"
    assert detox("--user", "nobody", *command).stdout == f"{FOUR}\n"
    assert "no such user" in detox("--user", "never-made", *command).stderr


def test_few_descriptors_are_enough(network, clients):
    result = run("prlimit", "--nofile=64:64", DETOX, *rules(*POLICY), *clients("glibc"), "four.test:443")
    assert result.stdout == f"{FOUR}\n"


def test_only_host_rules_need_the_resolver(network, tmp_path):
    """This limit leaves room for the runtime's image, but not for the table."""
    limited = "prlimit", "--fsize=1000000", DETOX
    result = run(*limited, *rules(*POLICY), "true")
    assert result.returncode == 125 and "cannot start the resolver" in result.stderr
    for options in ["--ro", tmp_path], ["--audit", *rules("getpgid:deny")]:
        result = run(*limited, *options, "true")
        assert (result.returncode, result.stderr) == (0, "")


def test_an_audit_without_host_rules_leaves_other_uses_of_the_name_server_alone(network):
    network.configure("nameserver 192.0.2.99", f"nameserver {SERVER}")
    script = f"""
import socket
print(socket.socket().connect_ex(("192.0.2.99", 53)))
for family, host in (socket.AF_INET, "{SERVER}"), (socket.AF_INET6, "::ffff:{SERVER}"):
    asker = socket.socket(family, socket.SOCK_DGRAM)
    asker.bind((host, 0))
    asker.connect((host, 53))
    print(asker.getsockname()[0], asker.getpeername()[:2])
"""
    native = run("/usr/bin/python3", "-Sc", script)
    assert native.stdout.startswith("111\n"), native
    assert detox("--audit", *rules("sync:deny"), "/usr/bin/python3", "-Sc", script).stdout == native.stdout


def test_a_hint_shows_the_local_address_that_a_wildcard_has_refused(network):
    network.names["local.wild.test"] = ["127.0.0.1"]
    script = "import socket; socket.create_connection(('local.wild.test', 8080))"
    result = detox("--net", "*.wild.test", "/usr/bin/python3", "-Sc", script)
    assert "may not connect to local.wild.test:8080, whose address is 127.0.0.1;" in result.stderr
