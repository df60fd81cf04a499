"""What a team needs to keep many policies: include directories, check in CI, and the schema of the YAML form."""

import json
import re

import pytest
from harness import BUILD, DETOX, ROOT, detox, run

FRAGMENT = '@path-any("/etc/shadow"):errno(EXDEV)'


def test_includes_are_searched_for_in_order(policy, tmp_path):
    for folder, action in [("first", "errno(EXDEV)"), ("second", "errno(EBUSY)")]:
        (tmp_path / folder / "team").mkdir(parents=True)
        (tmp_path / folder / "team/web.pol").write_text(f"getpgid:{action}\n")
        (tmp_path / folder / "stdio.pol").write_text("getppid:deny\n")
    (tmp_path / "second/only.yaml").write_text("rules: [{call: getsid, action: log}]\n")
    file = policy("mode:blacklist", "include <team/web>", "include <only>", "include <stdio>")
    options = "-I", tmp_path / "first", "-I", tmp_path / "second"

    def action(call):
        return detox("explain", *options, file, call).stdout.split()[:2]

    assert action("getpgid()") == ["errno(EXDEV)", f"{tmp_path}/first/team/web.pol:1"]
    assert (action("getsid()")[0], action("getppid()")[0]) == ("log", "allow")
    assert detox(*options, "-p", file, "true").returncode == 0
    missing = detox("-p", file, "true")
    assert missing.returncode == 125 and "unknown include '<team/web>'" in missing.stderr


def test_a_cycle_of_installed_includes_is_an_error(policy, tmp_path):
    policy("include <again>", name="again.pol")
    assert "include cycle" in detox("check", "-I", tmp_path, "-r", "include <again>").stderr


@pytest.mark.requires("user-namespaces")
def test_the_sites_directory_is_last(policy, tmp_path):
    (tmp_path / "etc/detox/include").mkdir(parents=True)
    (tmp_path / "etc/detox/include/site.pol").write_text("getpgid:log\n")
    script = 'mount --bind "$0"/etc /etc && "$1" explain -r "include <site>" "getpgid()"'
    result = run("unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path, DETOX)
    assert result.stdout.split()[:2] == ["log", "/etc/detox/include/site.pol:1"]


def test_check_takes_several_files(policy):
    good, bad = policy("mode:blacklist", name="good.pol"), policy("mode:blacklist", "opne:deny", name="bad.pol")
    assert detox("check", good, good).returncode == 0
    result = detox("check", "--json", bad, good)
    assert result.returncode == 1
    assert [(each["file"], each["ok"]) for each in map(json.loads, result.stdout.splitlines())] == [
        (str(bad), False),
        (str(good), True),
    ]
    assert detox("check", "--expand", good, good).stdout.count(f"==> {good} <==") == 2


def test_check_takes_rules_alone():
    assert detox("check", "-r", FRAGMENT).returncode == 0
    assert detox("check", "-r", "opne:deny").returncode == 1
    assert detox("check").returncode == 2


@pytest.mark.parametrize("lines", [[FRAGMENT], ["default:errno(EPERM)", "getpid:allow"]])
def test_a_fragment_needs_no_mode(policy, lines):
    assert (detox("check", policy(*lines)).returncode, detox("check", "--fragment", policy(*lines)).returncode) == (
        1,
        0,
    )
    assert detox("check", "--fragment", policy(*lines, "opne:deny")).returncode == 1


def test_a_warning_can_fail_the_check(policy):
    file = policy("mode:whitelist", 'open("/etc/passwd"):allow')
    assert (detox("check", file).returncode, detox("check", "--fail-on-warning", file).returncode) == (0, 1)
    assert detox("check", "--fail-on-warning", policy("mode:whitelist")).returncode == 0
    assert "hostile native code" in detox("check", "--f", file).stdout


def test_a_file_without_expectations_is_told(policy):
    result = detox("test", policy("mode:blacklist"))
    assert (result.returncode, result.stdout) == (0, "0 passed, 0 failed\n") and "has no expect line" in result.stderr


@pytest.mark.host_only("a guest has no validator")
class TestSchema:
    @pytest.fixture(scope="class")
    def validator(self):
        import jsonschema

        schema = json.loads((BUILD / "policy/tools/tables/policy.schema.json").read_text())
        jsonschema.Draft7Validator.check_schema(schema)
        return jsonschema.Draft7Validator(schema)

    @staticmethod
    def load(text):
        import yaml

        return yaml.safe_load(text)

    def test_every_shipped_policy_fits_as_yaml(self, validator):
        files = [*(ROOT / "examples").glob("*.pol"), *(ROOT / "policy/includes").glob("*.pol")]
        # The standard rules have a matcher that no user's policy may have.
        files.remove(ROOT / "policy/includes/standard.pol")
        assert len(files) > 20
        for file in files:
            validator.validate(self.load(detox("convert", "--to", "yaml", file).stdout))
        validator.validate(
            self.load(re.search(r"```yaml\n(.*?)```", (ROOT / "docs/policies/policy.md").read_text(), re.S)[1])
        )

    @pytest.mark.parametrize(
        "mistake",
        [
            "mod: whitelist",
            "floor: high",
            "capabilities: [setiud]",
            "rules: [{call: opne, action: allow}]",
            "rules: [{call: open, action: permit}]",
            "rules: [{call: open}]",
            "rules: [{call: open, args: {file: /x}, action: allow}]",
            "rules: [{call: open, untill: accept, action: allow}]",
        ],
    )
    def test_both_reject(self, validator, policy, mistake):
        text = f"mode: blacklist\n{mistake}\n"
        assert not validator.is_valid(self.load(text))
        assert detox("check", policy(text, name="test.yaml")).returncode == 1

    def test_it_has_the_parsers_keys(self, validator, policy):
        def keys(text):
            listed = re.search(r"expected (.*)", detox("check", policy(text, name="test.yaml")).stderr)[1]
            return set(re.split(r", | or ", listed))

        assert keys("mode: blacklist\nzzzzzz: 1") == set(validator.schema["properties"])
        assert keys("mode: blacklist\nrules: [{zzzzzz: 1}]") == set(
            validator.schema["definitions"]["rule"]["properties"]
        )
