"""The subcommands know host()."""

import pytest
from harness import detox, rules
from skips import require

POLICY = [
    "mode:whitelist",
    "default:errno(EACCES)",
    'connect(*, host("bad.example.test")):errno(EPERM)',
    'connect(*, host("*.example.test", 443)):allow',
    'connect(*, host(any("One.test.", "two.test"), 8000..8010)):log',
    "sendto:allow",
]
VERDICTS = {
    'connect(3, host("a.b.example.test", 443))': "allow",
    'connect(3, host("a.example.test", 80))': "errno(EACCES)",
    'connect(3, host("example.test", 443))': "errno(EACCES)",
    'connect(3, host("badexample.test", 443))': "errno(EACCES)",
    'connect(3, host("bad.example.test", 443))': "errno(EPERM)",
    'connect(3, host("ONE.test", 8010))': "log",
    'connect(3, inet("203.0.113.254", 443))': "errno(EACCES)",
    'sendto(3, 0, 0, 0, host("a.example.test", 443))': "allow",
    'sendto(3, 0, 0, 0, host("other.test", 443))': "errno(EACCES)",
}


@pytest.mark.parametrize("call", VERDICTS)
def test_explain(policy, call):
    assert detox("explain", policy(*POLICY), call).stdout.splitlines()[0] == VERDICTS[call]


def test_expect_lines_pass_in_both_syntaxes(policy):
    original = policy(*POLICY, *(f"expect {call}:{verdict}" for call, verdict in VERDICTS.items()))
    converted = policy(detox("convert", "--to", "yaml", original).stdout, name="test.yaml")
    for path in original, converted:
        assert detox("test", path).stdout == f"{len(VERDICTS)} passed, 0 failed\n"


@pytest.mark.parametrize(
    "subject, complaint",
    [
        ('connect(*, host("10.0.0.1"))', "an address goes in inet"),
        ('connect(*, host("::1"))', "an address goes in inet"),
        ('connect(*, host("a.test:443"))', "a port after a comma"),
        ('connect(*, host("a*.test"))', "a wildcard is written *.DOMAIN"),
        ('connect(*, host("*"))', "a wildcard is written *.DOMAIN"),
        ('connect(*, host("a..test"))', "1 to 63 characters"),
        (f'connect(*, host("{"a" * 64}.test"))', "1 to 63 characters"),
        (f'connect(*, host("{"a." * 127}test"))', "more than 253"),
        ('connect(*, host("bücher.test"))', "xn--"),
        ("connect(*, host(*))", "host takes a name"),
        ('connect(*, host(not("a.test")))', "host takes a name"),
        ('bind(*, host("a.test"))', "bind takes inet"),
        ("connect(*, name-server)", "a socket address"),
    ],
)
def test_a_bad_name_is_an_error(subject, complaint):
    result = detox(*rules(f"{subject}:allow"), "true")
    assert result.returncode == 125 and complaint in result.stderr


def line_with(text, word):
    return next(line for line in text.splitlines() if word in line)


def test_the_full_floor_holds_a_permit_but_not_a_refusal(policy):
    report = detox("check", "--floor=full", policy(*POLICY)).stdout
    assert line_with(report, 'host("*.example.test"').split()[0] == "exact"
    assert line_with(report, 'host("bad.example.test"').split()[:2] == ["monitor", "only"]
    assert "without looking its name up" in report
    assert "the addresses of *.example.test port 443" in line_with(report, "  reach ")
    assert "test.pol:3" not in line_with(report, "  reach ")


def test_landlock_holds_only_the_ports(policy):
    require("landlock-4")
    report = detox("check", "--floor=on", policy(*POLICY)).stdout
    assert line_with(report, 'host("*.example.test"').split()[0] == "wider"
    assert "any host on TCP port 443, 8000..8010, that of the sandbox's resolver" in line_with(report, "  reach ")
