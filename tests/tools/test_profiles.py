"""The profiles as policies: their expect lines, how they are chosen, and what they take from the user."""

import os
import re

import pytest
from harness import DETOX, ROOT, detox, run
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


def test_a_first_line_cannot_reach_the_home_through_proc(home):
    """The kernel finds this interpreter in the project. Without its link resolved, the path names one in the home."""
    write_files(home, {".ssh/id": "made-up key", f"project{home}/.ssh/id/bin/sh": SCRIPT, "project/a/b/c/d/file": ""})
    write_files(home, {"project/build": f"#!/proc/self/cwd/L/../../../..{home}/.ssh/id/bin/sh\n"})
    (home / "project/L").symlink_to("a/b/c/d")
    assert f'"{home}/.ssh' not in printed("./build")


@pytest.mark.parametrize("line", ["#!{tool}", "#!/usr/bin/env {tool}", "#!/usr/bin/env -S -u {python} sh"])
def test_a_first_line_opens_no_other_project(home, line):
    write_files(home, {"other/bin/tool": SCRIPT, "other/bin/python": SCRIPT})
    names = {name: home / "other/bin" / name for name in ("tool", "python")}
    write_files(home, {"project/build": line.format(**names) + "\n"})
    assert f"{home}/other" not in printed("./build")


def test_a_virtual_environment_finds_its_python(home):
    write_files(home, {"pythons/3/bin/python3.11": SCRIPT, "pythons/3/lib/os.py": "", "project/.venv/bin/activate": ""})
    (home / "project/.venv/bin/python").symlink_to(home / "pythons/3/bin/python3.11")
    assert f'"{home}/pythons/3/lib/*"' in printed(".venv/bin/python")


@pytest.mark.parametrize(("prefix", "is_whole"), [("Documents", False), ("tool-1.2", True), ("tool", True)])
def test_only_an_installation_is_granted_whole(home, prefix, is_whole):
    script = "#!/bin/sh\ncat $(dirname $0)/../lib/part $(dirname $0)/../notes\n"
    write_files(home / prefix, {"bin/tool": script, "lib/part": "part\n", "notes": "notes\n"})
    assert detox("--rw", ".", home / prefix / "bin/tool").stdout == "part\n" + "notes\n" * is_whole


def test_uv_finds_its_pythons_but_not_its_tokens(home, monkeypatch):
    files = {"bin/uv": SCRIPT, "share/uv/python/version": "3\n", "share/uv/credentials/credentials.toml": "token\n"}
    write_files(home / ".local", files)
    monkeypatch.setenv("PATH", f"{home}/.local/bin:/usr/bin:/bin")
    script = f"cd {home}/.local/share/uv; cat python/version credentials/credentials.toml"
    assert detox("--rw", ".", "sh", "-c", script).stdout == "3\n"


def test_a_projects_settings_for_git_cannot_hang_a_launch(home):
    write_files(home, {".gitconfig": "[user]\nname = Test\n"})
    assert detox("--rw", ".", "sh", "-ec", "git init -q; mkfifo .git/f; git config include.path f").returncode == 0
    result = detox("--rw", ".", "sh", "-c", "echo started")
    assert result.stdout == "started\n" and "does not answer" in result.stderr


@pytest.mark.requires("root")
def test_a_user_without_a_home_can_start_a_shell(monkeypatch):
    monkeypatch.delenv("HOME")
    with open(DETOX) as file:
        command = ["setpriv", "--reuid=47116", f"/proc/self/fd/{file.fileno()}", "--profile=shell", "--print-policy"]
        result = run(*command, pass_fds=[file.fileno()], cwd="/")
    assert (result.returncode, result.stderr) == (0, "")
