"""The flags are only a way to write a policy, and a bad one is an error before the program starts."""

import json

import pytest
from harness import detox

FLAGS = ["--rw", ".", "--deny", "secret", "--net", "10.0.0.0/8:443", "--listen", "8080", "--env", "CI=1"]
SCRIPT = "cat file secret ../.ssh/key; touch new ../new; id -u; id -g; echo $CI $TOKEN"


@pytest.fixture
def printed(tmp_path):
    def write(*options):
        result = detox("--print-policy", *options)
        assert (result.returncode, result.stderr) == (0, "")
        (tmp_path / "printed.pol").write_text(result.stdout)
        return tmp_path / "printed.pol"

    return write


@pytest.mark.parametrize(
    "options",
    [
        FLAGS,
        [*FLAGS, "-r", "geteuid:return(7)"],
        [*FLAGS, "-r", "floor:on"],
        [*FLAGS, "--floor", "off"],
        ["--deny", "secret"],
        ["--deny", "secret", "-p", "base.pol", "-r", "geteuid:return(8)"],
        ["-r", "geteuid:return(7)"],
    ],
    ids=range(7),
)
def test_the_program_fares_the_same_under_the_printed_policy(options, printed, project, monkeypatch):
    monkeypatch.setenv("TOKEN", "made-up")
    (project / "secret").write_text("secret\n")
    (project / "base.pol").write_text("mode:blacklist\nfloor:full\ngetegid:return(9)\n")
    file = printed(*options, "sh")
    flagged, filed = (detox(*words, "--quiet", "sh", "-c", SCRIPT) for words in (options, ["-p", file]))
    assert (flagged.stdout, flagged.stderr) == (filed.stdout, filed.stderr) and flagged.stdout.startswith("text\n")
    assert detox("check", file).stderr == ""


def test_a_rule_adds_to_the_standard_sandbox():
    result = detox("--rw", ".", "-r", "geteuid:return(7)", "sh", "-c", "id -u; cat ../.ssh/key")
    assert (result.returncode, result.stdout) == (1, "7\n")


@pytest.mark.parametrize(("options", "floor"), [([], "full"), (["--floor=on"], "on"), (["-r", "floor:off"], "off")])
def test_the_printed_policy_states_the_floor(options, floor, printed):
    assert json.loads(detox("check", "--floor", "--json", printed("--rw=.", *options)).stdout)["floor"]["mode"] == floor


def test_explain_names_the_printed_line(printed, project):
    options = [*FLAGS, "-r", "sync:log"]
    lines = printed(*options).read_text().splitlines()
    for call, action, part in ('open("secret")', "errno(EACCES)", "secret"), ('mkdir("d")', "allow", f"{project}/*"):
        said, place = detox("explain", *options, call).stdout.splitlines()[:2]
        assert said == action and part in lines[int(place.removeprefix("--print-policy:")) - 1]


def test_check_and_diff_take_the_flags(printed):
    assert "hostile native code" in detox("check", "--floor", *FLAGS).stdout
    file = printed("--ro", ".")
    same, wider = detox("diff", file, "--ro", "."), detox("diff", file, "--ro", ".", "--net", "10.0.0.1:443")
    assert (same.returncode, same.stdout) == (0, "")
    assert wider.returncode == 1 and 'inet("10.0.0.1", 443)' in wider.stdout


@pytest.mark.parametrize(
    ("option", "value", "reason"),
    [
        ("--ro", "missing", "No such file"),
        ("--rw", "file/below", "Not a directory"),
        ("--rw", "", "empty"),
        ("--deny", "", "empty"),
        ("--deny", "~/.ssh", "has not expanded"),
        ("--deny", "a" * 5000, "too long"),
        ("--net", "", "expected a host name"),
        ("--net", "host.test:0", "port"),
        ("--net", "host.test:65536", "port"),
        ("--net", "host.test:https", "port"),
        ("--net", "host.test:", "port"),
        ("--net", "https://host.test", "not a URL"),
        ("--net", "a..test", "expected a host name"),
        ("--net", "a*.test", "expected a host name"),
        ("--net", "*", "expected a host name"),
        ("--net", 'a"):allow', "port"),
        ("--net", "10.0.0.256", "IPv4"),
        ("--net", "10.0.0.0/33", "prefix"),
        ("--net", "[::1", "IPv6"),
        ("--net", "./file", "not a socket"),
        ("--net", "./missing", "No such file"),
        ("--listen", "http", "port"),
        ("--listen", "host.test:80", "ADDRESS:PORT"),
        ("--env", "=1", "name"),
        ("--env", "A B", "name"),
        ("--profile", "missing", "no such profile"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_value_is_an_error(option, value, reason):
    result = detox(option, value, "echo", "ran")
    assert (result.returncode, result.stdout) == (125, "")
    assert result.stderr.startswith(f"detox: {option} '") and reason in result.stderr
    checked = detox("check", option, value)
    assert checked.returncode == 2 and reason in checked.stderr


def test_an_error_shows_no_control_character():
    assert "\x1b" not in detox("--ro", "\x1b[2J", "true").stderr
