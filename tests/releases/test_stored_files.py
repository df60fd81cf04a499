"""The policies, logs and traces of version 1 open whole, and get the verdicts that their release gave."""

import json

import pytest
from harness import DENIED, detox
from releases.stored import ON_THE_RELEASES_CPU, VERSION_1, records, stored

pytestmark = ON_THE_RELEASES_CPU

VERDICTS = {policy: group["verdicts"] for group in stored("verdicts.json") for policy in group["policies"]}


@pytest.mark.parametrize("policy", VERDICTS)
def test_a_policy_gives_the_same_verdicts(job, policy):
    def action(call):
        result = detox("explain", "--json", policy, call.replace("/tmp/job", str(job)))
        assert result.returncode == 0, result.stdout + result.stderr
        return json.loads(result.stdout)["action"]

    assert {call: action(call) for call in VERDICTS[policy]} == VERDICTS[policy]


@pytest.mark.parametrize("policy", ["every-statement.pol", "every-statement.yaml", "from-yaml.pol"])
def test_its_expect_lines_pass(job, policy):
    result = json.loads(detox("test", "--json", policy).stdout)
    assert (result["passed"], result["failed"]) == (3, 0)


@pytest.mark.parametrize("policy", ["learned.pol", "learned.yaml"])
def test_a_learned_policy_still_runs_its_program_and_no_more(job, policy):
    result = detox("-p", policy, "./job")
    assert (result.returncode, result.stderr, (job / "out/copy").read_text()) == (0, "", "hello\n")
    assert detox("-p", policy, "cat", "job").returncode == DENIED


def test_learn_extends_a_stored_policy_and_keeps_its_lines(job):
    before = (job / "learned.pol").read_text().splitlines()
    assert detox("learn", "-o", "learned.pol", "cat", "learned.yaml").returncode == 0
    assert set(before) < set((job / "learned.pol").read_text().splitlines())
    assert detox("-p", "learned.pol", "cat", "learned.yaml").returncode == 0


@pytest.mark.parametrize("replay", stored("replays.json"), ids=lambda replay: f"{replay['log']}-{replay['policy']}")
def test_replay_judges_each_record_as_before(replay):
    files = VERSION_1 / "policies" / replay["policy"], VERSION_1 / "logs" / replay["log"]
    result = json.loads(detox("replay", "--json", "-D", "OUT=/tmp/job/out", *files).stdout)
    assert {str(finding["line"]): finding["action"] for finding in result["findings"]} == replay["findings"]
    counts = "calls", "refused", "answered", "skipped"
    assert [result[count] for count in counts] == [replay[count] for count in counts]


@pytest.mark.parametrize("name", ["log.json", "flood.json", "audit.json", "trace.json"])
def test_suggest_reads_every_system_call(name):
    log = VERSION_1 / "logs" / name
    hooks = sum(record["call"].startswith("function:") for record in records(log))
    result = json.loads(detox("suggest", "--json", log).stdout)
    assert (result["records"], result["skipped"]) == (len(records(log)) - hooks, hooks)


@pytest.mark.parametrize("name", ["audit.json", "trace.json"])
def test_what_suggest_prints_allows_the_stored_calls(name, policy):
    log = VERSION_1 / "logs" / name
    assert detox("replay", policy("mode:whitelist"), log).returncode == 1
    assert detox("replay", policy("mode:whitelist", detox("suggest", log).stdout), log).returncode == 0
