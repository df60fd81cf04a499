"""Host names in messages, hints and logs, and in what learn, suggest and replay make of those."""

import json
import socket

import pytest
from harness import DENIED, detox, rules
from hosts.conftest import FOUR, OTHER, SIX, WHITELIST, clients, network, permit  # noqa: F401
from hosts.network import NEEDS, SERVER
from report.test_hints import Place, python

pytestmark = [NEEDS, pytest.mark.usefixtures("network")]
ANY_LOOKUP = 'connect(*, host("*.test", 1)):allow'


@pytest.fixture
def fetch(clients):  # noqa: F811
    return clients("glibc")[0]


def addresses(log):
    records = [json.loads(line) for line in log.read_text().splitlines()]
    return [record for record in records if record["call"] == "connect" and "host" in record["args"]["addr"]]


@pytest.mark.parametrize("floor", ["on", "full"])
def test_a_denial_names_the_host(fetch, floor):
    statements = [ANY_LOOKUP, 'connect(*, inet("*", 443)):deny', *WHITELIST]
    result = detox("--floor", floor, *rules(*statements), fetch, "four.test:443")
    assert result.returncode == DENIED
    assert f'inet_addr("{FOUR}") /* four.test */}}' in result.stderr
    assert f"to allow it: {permit('four.test')}\n" in result.stderr


@pytest.mark.parametrize("floor", ["on", "full"])
def test_the_log_has_the_name_and_suggest_uses_it(fetch, floor, log, policy):
    statements = [permit("four.test", 80), *WHITELIST]
    targets = "four.test:443", "six.test:443"
    detox("--floor", floor, "--log", log, *rules(*statements), fetch, *targets)
    connect, lookup = addresses(log)
    assert (connect["args"]["addr"]["name"], connect["args"]["addr"]["host"]) == ("four.test", FOUR)
    assert "name_server" not in connect["args"]["addr"]
    assert (lookup["args"]["addr"]["name"], lookup["args"]["addr"]["name_server"]) == ("six.test", True)
    assert [connect["suggest"], lookup["suggest"]] == [permit("four.test"), 'connect(*, host("six.test")):allow']

    for options in [], ["--policy", policy(*statements)]:
        suggested = [rule["rule"] for rule in json.loads(detox("suggest", "--json", log, *options).stdout)["rules"]]
        assert suggested == [connect["suggest"], lookup["suggest"]]
    assert detox(*rules(*statements, *suggested), fetch, *targets).stdout.split() == [FOUR, SIX]


def test_the_journal_has_the_name(fetch, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journal:
        journal.bind(str(tmp_path / "journal"))
        environment = {"DETOX_JOURNAL": journal.getsockname()}
        statements = [ANY_LOOKUP, 'connect(*, inet("*", 443)):log', *WHITELIST]
        detox("--log", "journal", *rules(*statements), fetch, "four.test:443", env=environment)
        journal.setblocking(False)
        while b"DETOX_VERDICT=log\n" not in (entry := journal.recv(1 << 17)):
            pass
    assert b"\nDETOX_HOST=four.test\n" in entry


@pytest.mark.parametrize("client", ["glibc", "musl", "go"])
def test_learn_writes_names_and_no_name_server(network, clients, client, tmp_path):  # noqa: F811
    file, command = tmp_path / "learned.pol", clients(client)
    network.names |= {"both.test": [FOUR, SIX], "www.test": "both.test"}
    learned = detox("learn", "-o", file, *command, "www.test:443")
    assert learned.returncode == 0 and "found no rule" not in learned.stderr
    text = file.read_text()
    assert 'host("www.test", 443)' in text
    assert not any(word in text for word in ("<dns>", SERVER, FOUR, SIX, "65535", "bind(*, inet"))

    network.names["both.test"] = [OTHER]
    network.queries.clear()
    lines = detox("-p", file, *command, "www.test:443", "four.test:443").stdout.splitlines()
    assert lines[0] == OTHER and FOUR not in lines
    assert "four.test" not in network.asked


def test_learn_keeps_a_name_that_is_only_looked_up(tmp_path):
    file = tmp_path / "learned.pol"
    command = python("print(socket.gethostbyname('other.test')); socket.create_connection(('four.test', 443))")
    detox("learn", "-o", file, *command)
    assert 'any(host("four.test", 443), host("other.test", 0))' in file.read_text()
    result = detox("-p", file, *command)
    assert (result.returncode, result.stdout) == (0, f"{OTHER}\n")


@pytest.mark.parametrize("client", ["glibc", "musl"])
@pytest.mark.parametrize(
    ("rule", "findings"),
    [
        (permit("both.test"), []),
        (permit("*.test"), []),
        ('connect(*, inet("*", 443)):allow\ninclude <dns>', []),
        (permit("both.test", 80), [permit("both.test")]),
        (permit("other.test"), ['connect(*, host("both.test")):allow', permit("both.test")]),
    ],
)
def test_replay_judges_by_the_name(network, clients, client, rule, findings, log, policy):  # noqa: F811
    network.names["both.test"] = [FOUR, SIX]
    detox("--audit", "--log", log, *rules(permit("unused.example"), *WHITELIST), *clients(client), "both.test:443")
    report = json.loads(detox("replay", "--json", policy(rule, *WHITELIST), log).stdout)
    assert [finding["suggest"] for finding in report["findings"]] == findings


@pytest.mark.parametrize("name", ['x")):allow #', "A.test", "1.2.3.4", "a..b", "*.test", "x" * 254])
def test_a_forged_name_gives_no_rule_with_it(log, name):
    address = {"bytes": "020001bbcb007105" + "00" * 8, "name": name}
    record = {"call": "connect", "verdict": "deny", "rule": "mode:whitelist", "args": {"addr": address, "addrlen": 16}}
    log.write_text(json.dumps(record) + "\n")
    suggested = [rule["rule"] for rule in json.loads(detox("suggest", "--json", log).stdout)["rules"]]
    assert suggested == ([f'connect(*, inet("{FOUR}", 443)):allow'] if len(name) < 254 else [])


@pytest.mark.parametrize(
    ("name", "options", "option"),
    [
        ("four.test", "", "--net four.test"),
        ("four.test", "--net other.test", "--net four.test"),
        ("four.test", "--net four.test:80", "--net four.test:443"),
        ("six.test", "--net '*.test:80'", "--net six.test:443"),
        ("any", "", "--net any."),
    ],
)
def test_a_hint_names_the_host(network, tmp_path, name, options, option):  # noqa: F811
    network.names["any"] = [FOUR]
    assert Place(tmp_path).paste(*python(f"socket.create_connection(('{name}', 443))"), options=options) == option


@pytest.mark.parametrize("client", ["glibc", "musl", "go"])
def test_sorting_a_names_addresses_gives_no_hint(network, clients, client, tmp_path):  # noqa: F811
    network.names["both.test"] = [FOUR, SIX]
    result = Place(tmp_path).run(*clients(client), "both.test:443", options="--net both.test:443")
    assert result.stderr == "" and result.stdout.strip() in (FOUR, SIX)
