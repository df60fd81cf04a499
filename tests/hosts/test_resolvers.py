"""Real resolvers reach the permitted names, and no other."""

import subprocess
from subprocess import PIPE

import pytest
from harness import DETOX, detox, rules, run
from hosts.conftest import FOUR, OTHER, SIX, WHITELIST, permit
from hosts.network import NEEDS, SERVER, SERVER6, A, make_record
from skips import require

pytestmark = NEEDS

GO = pytest.param("go", marks=pytest.mark.host_only("it is slow to build"))
C_ARES = pytest.param("c-ares", marks=pytest.mark.needs("node"))
POLICY = [permit("four.test"), permit("six.test"), *WHITELIST]


@pytest.mark.parametrize("floor", ["on", "full"])
@pytest.mark.parametrize("client", ["glibc", "musl", GO, C_ARES])
@pytest.mark.parametrize("server", [SERVER, SERVER6])
def test_each_resolver(network, fetch, client, floor, server):
    network.serve_names(SERVER6)
    network.configure(f"nameserver {server}", "search .")
    network.names |= {"www.test": "step.test", "step.test": "four.test"}
    targets = "www.test:443", "six.test:443", "SIX.test.:443", "www.test:80", "other.test:443"
    lines = fetch([permit("www.test"), permit("six.test"), *WHITELIST], *targets, client=client, floor=floor)
    assert lines == [FOUR, SIX, SIX, "refused", "no such name"]
    assert network.asked == {"www.test", "six.test"}


# musl has had TCP only since 1.2.4.
@pytest.mark.parametrize("floor", ["on", "full"])
@pytest.mark.parametrize("client", ["glibc", GO, C_ARES])
def test_over_tcp(network, fetch, client, floor):
    network.truncates = True
    assert fetch(POLICY, "four.test:443", "six.test:443", client=client, floor=floor) == [FOUR, SIX]
    assert any(query.is_tcp for query in network.queries)


def test_tcp_alone_refuses_too(network, fetch):
    network.configure(f"nameserver {SERVER}", "search .", "options use-vc")
    assert fetch(POLICY, "four.test:443", "other.test:443") == [FOUR, "no such name"]
    assert {(query.name, query.is_tcp) for query in network.queries} == {("four.test", True)}


@pytest.mark.parametrize("floor", ["off", "on", "strict", "full"])
@pytest.mark.parametrize("client", ["glibc", "musl"])
def test_one_rule_is_enough_in_a_whitelist(network, fetch, client, floor):
    """Any call that a look-up takes and the rule does not imply would kill it, such as the sorting of addresses."""
    if floor == "strict":
        require("landlock-4")
    network.names["both.test"] = [FOUR, OTHER, SIX]
    statements = ["mode:whitelist", "include <stdio>", permit("both.test")]
    assert fetch(statements, "both.test:443", client=client, floor=floor)[0] in {FOUR, OTHER, SIX}


@pytest.mark.parametrize("client", ["glibc", "musl"])
def test_addresses_are_sorted_as_they_are_natively(network, clients, fetch, client):
    """IPv6 would come first if the probes failed."""
    assert run("ip", "route", "delete", "local", "::/0", "dev", "lo").returncode == 0
    network.names["both.test"] = [SIX, FOUR]
    first = detox(*rules(permit("both.test"), *WHITELIST), "getent", "ahosts", "both.test").stdout.split()[0]
    assert first == FOUR
    assert fetch([permit("both.test"), *WHITELIST], "both.test:443", client=client) == [FOUR]


@pytest.mark.parametrize("floor", ["off", "on", "full"])
def test_an_address_must_have_been_looked_up(fetch, floor):
    targets = f"{FOUR}:443", "four.test:443", f"{FOUR}:443", f"{OTHER}:443"
    assert fetch(POLICY, *targets, floor=floor) == ["refused", FOUR, FOUR, "refused"]


@pytest.mark.parametrize("floor", ["off", "on", "full"])
def test_a_blacklist_refuses_a_name(network, fetch, floor):
    statements = ["mode:blacklist", 'connect(*, host("*.test")):errno(EACCES)']
    network.names |= {"good.example": [SIX], "local.test": ["127.0.0.1"]}
    targets = "good.example:443", "four.test:443", "local.test:443"
    assert fetch(statements, *targets, floor=floor) == [SIX, "refused", "refused"]


@pytest.mark.parametrize("floor", ["on", "full"])
def test_a_blacklist_refuses_all_but_a_name(network, fetch, floor):
    statements = ["mode:blacklist", 'connect(*, not(host("four.test"))):errno(EACCES)']
    assert fetch(statements, "four.test:443", "other.test:443", floor=floor) == [FOUR, "no such name"]
    assert network.asked == {"four.test"}


def test_an_earlier_refusal_narrows_a_wildcard(fetch):
    statements = ['connect(*, host("other.test")):errno(EACCES)', permit("*.test"), *WHITELIST]
    assert fetch(statements, "four.test:443", "other.test:443") == [FOUR, "refused"]


def test_with_the_dns_include_any_name_may_be_looked_up(fetch):
    assert fetch([permit("four.test"), "include <dns>", *WHITELIST], "other.test:443") == ["refused"]


def test_a_name_server_that_only_some_may_use_opens_no_names(fetch):
    statements = [permit("four.test"), 'connect as "root":errno(EACCES)', "include <dns>", *WHITELIST]
    assert fetch(statements, "other.test:443") == ["no such name"]


PRIVATE = ["127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "::1"]
PRIVATE += ["fd00::1", "fe80::1", "::ffff:127.0.0.1", "64:ff9b::a00:1"]


@pytest.mark.parametrize("floor", ["on", "full"])
def test_a_wildcard_leads_to_no_private_address(network, fetch, floor):
    network.names |= {f"n{i}.wild.test": [address] for i, address in enumerate(PRIVATE)}
    network.names |= {"a.b.wild.test": [FOUR], "wild.test": [FOUR], "notwild.test": [FOUR]}
    targets = [f"n{i}.wild.test:443" for i in range(len(PRIVATE))]
    targets += ["a.b.wild.test:443", "wild.test:443", "notwild.test:443"]
    lines = fetch([permit("*.wild.test"), *WHITELIST], *targets, floor=floor)
    assert lines == ["refused"] * len(PRIVATE) + [FOUR, "no such name", "no such name"]


def test_a_whole_name_may_lead_to_a_private_address(network, fetch):
    network.names["four.test"] = ["10.1.2.3"]
    network.serve("10.1.2.3", 443)
    assert fetch(POLICY, "four.test:443") == ["10.1.2.3"]


@pytest.mark.parametrize("client", ["glibc", "musl", GO])
def test_the_hosts_file_counts(network, fetch, client):
    network.set_hosts(f"{FOUR} first listed.test # comment", f"{OTHER} unlisted.test")
    statements = [permit("listed.test"), *WHITELIST]
    assert fetch(statements, "listed.test:443", "unlisted.test:443", client=client) == [FOUR, "refused"]
    assert not network.queries


@pytest.mark.parametrize("client", ["glibc", "musl", GO])
def test_search_domains(network, fetch, client):
    network.configure(f"nameserver {SERVER}", "search none.test corp.test")
    network.names |= {"short.corp.test": [FOUR], "long.corp.test": [SIX], "secret.corp.test": [OTHER]}
    statements = [permit("short"), permit("long.corp.test"), *WHITELIST]
    assert fetch(statements, "short:443", "long:443", "secret:443", client=client) == [FOUR, SIX, "no such name"]
    assert network.asked == {"short.none.test", "short.corp.test", "long.corp.test"}


def test_records_of_another_name_in_an_answer_do_not_count(network, fetch):
    network.extra_records = [make_record("six.test", A, bytes([203, 0, 113, 9]))]
    assert fetch(POLICY, "four.test:443", f"{OTHER}:443") == [FOUR, "refused"]


def test_a_changed_answer_reaches_every_process(network, clients):
    command = ["sh", "-c", 'for round in 1 2; do "$@"; read line; done', "sh", *clients("glibc"), "four.test:443"]
    with subprocess.Popen([DETOX, "--floor=full", *rules(*POLICY), *command], stdin=PIPE, stdout=PIPE) as process:
        assert process.stdout.readline().decode() == f"{FOUR}\n"
        network.names["four.test"] = [OTHER]
        assert process.communicate(b"\n\n")[0].decode() == f"{OTHER}\n"


@pytest.mark.parametrize("client", ["glibc", GO, C_ARES])
def test_a_dead_name_server(network, fetch, client):
    network.configure("nameserver 192.0.2.99", "search .")
    assert fetch(POLICY, "four.test:443", client=client) == ["try again"]


@pytest.mark.parametrize("client", ["glibc", "musl"])
def test_a_silent_name_server(network, fetch, client):
    network.configure(f"nameserver {SERVER}", "search .", "options timeout:1 attempts:1")
    network.is_silent = True
    assert fetch(POLICY, "four.test:443", client=client) == ["try again"]


@pytest.mark.parametrize("client", ["glibc", "musl"])
def test_the_next_name_server_is_tried(network, fetch, client):
    network.configure("nameserver 2001:db8::99", f"nameserver {SERVER}", "search .")
    assert fetch(POLICY, "four.test:443", client=client) == [FOUR]
