"""`environment:` and --env."""

import os

import pytest
from harness import detox

GIVEN = {"PATH": os.defpath, "LC_TIME": "C", "LCX": "x", "TOKEN": "made-up", "CI": "0"}


def seen(*options):
    result = detox(*options, "env", "-0", env=GIVEN)
    assert (result.returncode, result.stderr) == (0, "")
    return dict(entry.split("=", 1) for entry in result.stdout.split("\0")[:-1])


@pytest.mark.parametrize(
    "text",
    [
        'mode:blacklist\nenvironment:PATH, "LC_*", CI="1", ABSENT, MORE="${TOKEN}\\$"',
        'mode:blacklist\nenvironment:PATH, CI="1"\nenvironment:"LC_*", "C*", MORE="${TOKEN}\\$"',
        'mode: blacklist\nenvironment: "LC_*", PATH, CI=1,\n  "LC_TIME", MORE="${TOKEN}\\$"',
        "mode: blacklist\nenvironment:\n  - PATH\n  - LC_*\n  - CI: 1\n  - MORE=${TOKEN}\\$",
        "mode: blacklist\nenvironment: [PATH, LC_*, CI=1, {MORE: '${TOKEN}\\$'}]",
    ],
    ids=["one", "two", "spaced", "yaml-block", "yaml-flow"],
)
def test_only_the_named_variables_are_kept_or_set(policy, text):
    expected = {"PATH": os.defpath, "LC_TIME": "C", "CI": "1", "MORE": "made-up$"}
    file = policy(text)
    assert seen("-p", file) == expected
    for syntax in "yaml", "pol":
        file = policy(detox("convert", "--to", syntax, file, env=GIVEN).stdout)
        assert seen("-p", file) == expected


def test_without_the_statement_all_are_kept():
    assert seen("-r", "sync:log") == GIVEN


def test_none_keeps_none():
    assert seen("-r", "environment:none") == {}


def test_a_value_wins_over_an_included_one(policy):
    policy('environment:A="inner", B="inner", CI="inner"', name="inner.pol")
    outer = policy("mode:blacklist", 'environment:A="outer", B, CI', 'include "inner.pol"')
    assert seen("-p", outer) == {"A": "outer", "B": "inner", "CI": "0"}


def test_the_standard_sandbox_drops_a_token_unless_it_is_named():
    variables = seen("--rw", ".", "--env", 'A=${PATH} "*\n', "--env", "EMPTY=")
    assert "TOKEN" not in variables and "LCX" not in variables
    assert [variables[name] for name in ("PATH", "LC_TIME", "A", "EMPTY")] == [os.defpath, "C", '${PATH} "*\n', ""]
    assert seen("--env", "TOKEN")["TOKEN"] == "made-up"


def test_proc_shows_no_dropped_variable():
    result = detox("-r", "environment:PATH", "cat", "/proc/self/environ", env=GIVEN)
    assert "PATH=" in result.stdout and "made-up" not in result.stdout


@pytest.mark.parametrize("statement", ["environment:", 'environment:"A=B"', "environment:A=b", "environment:has(A)"])
def test_a_bad_statement_is_an_error(statement):
    result = detox("-r", statement, "echo", "ran")
    assert (result.returncode, result.stdout) == (125, "") and result.stderr.startswith("--rule:1:")
