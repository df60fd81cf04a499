"""The examples of docs/policies/policy.md load without a warning, and do what they say."""

import re
from pathlib import Path

import pytest
from harness import ROOT, detox

MANUAL = (ROOT / "docs/policies/policy.md").read_text()
EXAMPLES = re.findall(r"```(?:pol|yaml)\n(.*?)```", MANUAL, re.DOTALL)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_example(policy, example):
    file = policy(example)
    assert detox("check", file).stderr == ""
    assert detox("test", file).stdout == f"{example.count('expect ')} passed, 0 failed\n"


def test_the_first_example_runs_the_command_below_it(policy, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    assert "detox --policy app.pol cat /etc/hosts" in MANUAL
    result = detox("--policy", policy(EXAMPLES[0]), "cat", "/etc/hosts")
    assert (result.returncode, result.stdout, result.stderr) == (0, Path("/etc/hosts").read_text(), "")


def test_the_error_is_shown_as_it_is_printed(policy, tmp_path):
    policy("mode:whitelist", "", "", 'open("/etc/hosts", O_RDONYL):allow', name="app.pol")
    assert f"```\n{detox('check', 'app.pol', cwd=tmp_path).stderr}```" in MANUAL


def test_every_shipped_include_is_listed():
    shipped = {path.stem for path in (ROOT / "policy/includes").glob("*.pol")}
    assert set(re.findall(r"`<([a-z-]+)>`", MANUAL)) == shipped
