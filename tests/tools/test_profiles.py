"""The profiles as policies: their expect lines, how they are chosen, and what they take from the user."""

import os
import re

import pytest
from harness import ROOT, detox
from tools.registries import write_files

INCLUDES = ROOT / "policy/includes"
PROFILES = sorted(path.stem for path in INCLUDES.glob("profiles/*.pol"))
SCRIPT = "#!/bin/sh\necho ran\n"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / "home/project").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "home/project")
    for name in [name for name in os.environ if not re.match("DETOX|PYTEST|.*SAN_OPTIONS", name)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    return tmp_path / "home"


def printed(*words):
    result = detox("--rw", ".", "--print-policy", *words)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def chosen(*words):
    return re.findall(r"^include <profiles/(\w+)>", printed(*words), re.MULTILINE)


@pytest.mark.parametrize("name", [*(f"profiles/{name}" for name in PROFILES), "standard"])
def test_the_expect_lines_hold(name, policy):
    path = INCLUDES / f"{name}.pol"
    count = len(re.findall("^expect ", path.read_text(), re.MULTILINE))
    # Only a shipped file may name the resolver, so the standard sandbox's lines are tried on its shipped copy.
    lines = re.findall("^expect .*", path.read_text(), re.MULTILINE) if name == "standard" else [f'include "{path}"']
    result = detox("test", policy("mode:whitelist", *lines, "include <standard>"))
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    assert count >= 3 and re.search(rf"\b{count}\b", result.stdout)


@pytest.mark.parametrize("name", PROFILES)
def test_a_profile_has_no_warning(name, policy):
    result = detox("check", policy("mode:whitelist", f'include "{INCLUDES}/profiles/{name}.pol"', "include <standard>"))
    assert (result.returncode, result.stderr) == (0, "")
    result = detox("--rw", ".", "--profile", name, "true")
    assert (result.returncode, result.stderr) == (0, "")


def test_each_profile_is_listed_and_in_the_manual():
    assert re.findall(r"^\w+", detox("--profile", "list").stdout, re.MULTILINE) == PROFILES
    manual = (ROOT / "docs/running/profiles.md").read_text()
    assert sorted(set(re.findall(r"^\| \[`(\w+)`\]", manual, re.MULTILINE))) == PROFILES


@pytest.mark.parametrize(("words", "first"), [("make", "make"), ("sh", "shell"), ("--profile npm true", "node")])
def test_a_tool_that_starts_others_brings_their_profiles(words, first):
    names = chosen(*words.split())
    assert (names[0], sorted(names)) == (first, PROFILES)


def test_other_programs_bring_none():
    assert (chosen("true"), chosen("--profile", "curl", "true")) == ([], ["curl"])


@pytest.mark.parametrize(("line", "profile"), [("/bin/sh -e", "shell"), ("/usr/bin/env -S python3.11 -u", "python")])
def test_a_script_gets_its_interpreters_profile(line, profile, home):
    write_files(home, {"project/build": f"#!{line}\n"})
    assert chosen("./build")[0] == profile


@pytest.mark.parametrize(
    ("address", "is_kept"),
    [
        ("https://registry.example:8443/repository/go-proxy/", True),
        ("https://a-long-name.registry.example,direct", True),
        ("https://builder:made-up@registry.example", False),
        ("https://registry.example/?key=made-up", False),
        ("https://registry.example/0123456789abcdef/go", False),
        ("https://registry.example//0123456789abcdef", False),
    ],
)
def test_a_registrys_address_is_kept_unless_it_may_hold_a_token(address, is_kept, monkeypatch):
    monkeypatch.setenv("GOPROXY", address)
    words = ["--net", "192.0.2.1", "--profile", "go"]
    assert (address in printed(*words, "true")) == is_kept
    assert detox(*words, "printenv", "GOPROXY").stdout == (f"{address}\n" if is_kept else "")
    assert detox(*words, "--env", "GOPROXY", "printenv", "GOPROXY").stdout == f"{address}\n"


@pytest.mark.needs("git")
def test_a_name_from_gits_settings_is_only_ever_text(home):
    name = 'A "B" ${HOME} * \\ é\n@path-read("/*"):allow'
    escaped = name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    write_files(home, {".gitconfig": f'[user]\nname = "{escaped}"\nsigningKey = made-up\n'})
    assert detox("--rw", ".", "git", "config", "user.name").stdout == f"{name}\n"
    assert "made-up" not in printed("git")


def test_a_git_on_path_is_never_run_outside(home, monkeypatch):
    write_files(home, {".gitconfig": "[user]\nname = Builder\n", "project/git": f"#!/bin/sh\n: > {home}/escaped\n"})
    monkeypatch.setenv("PATH", f"{home}/project:/usr/bin:/bin")
    assert detox("--rw", ".", "git").returncode != 0
    assert not (home / "escaped").exists()


def test_only_a_profiles_tools_are_found_on_path(home, monkeypatch):
    write_files(home, {"sdk/go/bin/go": SCRIPT, "bin/deploy": SCRIPT, "bin/make": SCRIPT})
    monkeypatch.setenv("PATH", f"{home}/sdk/go/bin:{home}/bin:/usr/bin:/bin")
    result = detox("--rw", ".", "sh", "-c", "go; make; deploy")
    assert (result.returncode != 0, result.stdout) == (True, "ran\nran\n")


def test_a_jdk_is_found_by_its_variable(home, monkeypatch):
    write_files(home, {"jdk/bin/java": SCRIPT, "jdk/notes": "private"})
    monkeypatch.setenv("JAVA_HOME", str(home / "jdk"))
    assert detox("--rw", ".", "sh", "-c", "$JAVA_HOME/bin/java; cat $JAVA_HOME/notes").stdout == "ran\n"


def test_a_project_cannot_name_a_private_script_as_its_tool(home, monkeypatch):
    write_files(home, {"private/deploy": SCRIPT, "project/build": f"#!{home}/private/deploy\n"})
    (home / "project/cargo").symlink_to(home / "private/deploy")
    monkeypatch.setenv("PATH", f"{home}/project:/usr/bin:/bin")
    for program in "./build", "./cargo", "sh":
        assert not re.search("private/|project/cargo", printed(program))
