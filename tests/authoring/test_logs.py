"""detox suggest and detox replay."""

import json
import os

import pytest
from harness import detox, rules

ODD_NAME = os.fsdecode(b'a"b\\c*${X}\n\xff\xc3\xa9\xee\xbe\x80\xf0\x9f\x99\x82')


@pytest.fixture
def file(tmp_path):
    (tmp_path / ODD_NAME).write_text("text")
    return tmp_path / ODD_NAME


def trace(log, *command, **options):
    assert detox("trace", "-f", "--json", "-o", log, *command, **options).returncode == 0


@pytest.mark.parametrize("with_policy", [False, True])
def test_suggestions_mend_an_audit(policy, log, file, with_policy):
    path = policy("mode:whitelist")
    detox("--audit", "-p", path, "--log", log, "cat", file)
    result = detox("suggest", log, *(["--policy", path] if with_policy else []))
    assert (result.returncode, result.stderr) == (0, "")
    policy("mode:whitelist", result.stdout)
    assert detox("-p", path, "cat", file).stdout == "text"
    assert detox("suggest", log, "--policy", path).stdout == ""


def test_a_deliberate_refusal_is_pointed_out(log):
    detox(*rules("uname:errno(EPERM)"), "--log", log, "uname")
    (rule,) = json.loads(detox("suggest", "--json", "-", input=log.read_text()).stdout)["rules"]
    assert rule["rule"] == "uname():allow" and "--rule:1 refuses this" in rule["review"]


def test_replay_judges_files_as_they_were(policy, log, file, tmp_path):
    trace(log, "cat", file.name, cwd=tmp_path)
    file.unlink()
    lines = ["mode:whitelist", "include <stdio>", "include <locale>"]
    result = detox("replay", "--json", policy(*lines), log)
    (finding,) = json.loads(result.stdout)["findings"]
    assert (result.returncode, finding["action"]) == (1, "deny")
    assert json.loads(log.read_text().splitlines()[finding["line"] - 1])["call"] == "openat"
    mended = detox("replay", policy(*lines, finding["suggest"]), log)
    assert (mended.returncode, mended.stderr) == (0, "") and ": 0 refused" in mended.stdout


def test_replay_agrees_with_a_run_on_every_kind_of_call(policy, program, log, tmp_path):
    detox(
        "--audit", "-p", policy("mode:whitelist"), "--log", log, program("report/probe.c"), "kinds", "x", cwd=tmp_path
    )
    denied = [record for record in map(json.loads, log.read_text().splitlines()) if record["verdict"] == "deny"]
    report = json.loads(detox("replay", "--json", policy("mode:whitelist"), log).stdout)
    assert report["refused"] == len(denied) > 15
    assert {finding["suggest"] for finding in report["findings"]} == {r["suggest"].replace("\n", "; ") for r in denied}


@pytest.mark.parametrize(
    "condition, refused",
    [('in "uname"', 1), ('in "cat"', 0), (f"as {os.geteuid()}", 1), ('from "uname"', 1), ('via "libz*"', 0)],
)
def test_replay_knows_the_caller(policy, log, condition, refused):
    trace(log, "-k", "uname")
    result = detox("replay", policy("mode:blacklist", f"uname() {condition}:deny"), log)
    assert (result.returncode, result.stderr) == (refused, "")


def test_replay_says_when_it_lacks_the_stack(policy, log):
    trace(log, "uname")
    result = detox("replay", policy("mode:blacklist", 'uname() via "libz*":deny'), log)
    assert result.returncode == 1 and "trace -k" in result.stderr


DAMAGE = [
    b'{"version":1,"call":"ope',
    b"\0\xff\xfe",
    b"[" * 5000,
    b'{"version":2,"call":"uname","args":{}}',
    b'{"call":"opne","args":{}}',
    b'{"call":"connect","args":{"addr":{"bytes":"zz"}}}',
    b'{"call":"open","args":{"flags":"O_WHAT"}}',
    b'{"call":"open","args":{},"files":[{},{},{}]}',
]


@pytest.mark.parametrize("command", ["suggest", "replay"])
def test_damage_costs_only_its_line(policy, log, command):
    detox(*rules("uname:deny"), "--log", log, "uname")
    good = log.read_bytes()
    pointers = (
        b'{"call":"sendmsg","args":{"msg":"0x10"}}\n{"call":"openat2","args":{"path":8,"how":"0x10","size":24}}\n'
    )
    log.write_bytes(b"\n".join(DAMAGE) + b"\n" + good[:40] + good + pointers + good[:-9])
    result = detox(command, *([policy("mode:blacklist", "uname:deny")] if command == "replay" else []), log)
    assert "uname():allow" in result.stdout
    lines = [*range(1, len(DAMAGE) + 2), len(DAMAGE) + 4]
    assert [message.split(": ")[0] for message in result.stderr.splitlines()] == [f"{log}:{line}" for line in lines]


def test_a_log_that_is_missing_or_of_no_use_is_no_success(policy, log):
    commands = [["suggest", log], ["replay", policy("mode:blacklist"), log]]
    assert [detox(*command).returncode for command in commands] == [2, 2]
    log.write_text("detox: denied uname()\n")
    assert [detox(*command).returncode for command in commands] == [1, 1]


@pytest.mark.parametrize("carrier", ["uname", "function:libc.so.6:puts"])
@pytest.mark.parametrize("command", ["suggest", "replay"])
def test_records_that_the_log_says_were_lost_are_mentioned(policy, log, command, carrier):
    detox(*rules("uname:errno(EPERM)"), "--log", log, "uname")
    record = json.loads(log.read_text())
    arguments = [command, *([policy("mode:blacklist")] if command == "replay" else []), log]
    log.write_text(f"{json.dumps(record | {'dropped': 4})}\n")
    stderr = detox(*arguments).stderr
    assert "dropped 4 records" in stderr and "were lost" not in stderr
    log.write_text(f"{log.read_text()}{json.dumps(record | {'call': carrier, 'dropped': 3, 'lost': 2})}\n")
    stderr = detox(*arguments).stderr
    assert f"detox {command}: the run dropped 7 records" in stderr
    assert f"detox {command}: 2 of them were lost because the log could not be written" in stderr
