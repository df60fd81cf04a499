"""`private:` makes fresh folders, which are gone once the last process has left."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import DETOX, detox, run, wait_for

PRIVATE = ["-r", "private:tmp, home"]


def wait_until_empty(folder):
    wait_for(lambda: not any(folder.iterdir()))


@pytest.mark.smoke
@pytest.mark.parametrize("options", [["--rw", "."], PRIVATE], ids=["standard", "blacklist"])
def test_the_folders_are_fresh_and_private(options, temporary):
    script = 'ls -A ~ $TMPDIR | grep -c "^[^/]"; stat -c "%a %n" ~ $TMPDIR && touch ~/a $TMPDIR/b'
    first, second = (detox(*options, "sh", "-c", script) for _ in range(2))
    count, *lines = first.stdout.splitlines()
    assert (first.returncode, count) == (0, "0") and first.stdout != second.stdout
    assert [line.startswith(f"700 {temporary}/") for line in lines] == [True, True]
    wait_until_empty(temporary)


@pytest.mark.parametrize("text", ["mode:blacklist\nprivate:tmp", "mode: blacklist\nprivate: [tmp]"])
def test_one_folder_may_be_private_alone(policy, text, home, temporary):
    shown, tmp = detox("-p", policy(text), "sh", "-c", "echo $HOME $TMPDIR").stdout.split()
    assert shown == str(home) and Path(tmp).parent.parent == temporary


def test_the_variables_name_the_folders_wherever_the_statement_stands(policy, home):
    policy("private:home", name="later.pol")
    rules = ['@path-write("${HOME}/a", "${USER_HOME}/b"):errno(EDOM)', 'include "later.pol"']
    result = detox("-p", policy("mode:blacklist", *rules), "sh", "-c", f"touch ~/a ~/b {home}/a {home}/b")
    refused = [line.split("'")[1] for line in result.stderr.splitlines()]
    assert [Path(path).name for path in refused] == ["a", "b"] and refused[0] != f"{home}/a" and (home / "a").exists()


def test_a_whitelist_permits_their_use(policy):
    file = policy("mode:whitelist", "private:tmp", "include <stdio>", "default:errno(EACCES)")
    assert detox("-p", file, "sh", "-c", "echo a >$TMPDIR/f && read x <$TMPDIR/f && echo $x").stdout == "a\n"


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_they_are_gone_after_sigkill(temporary, kill):
    command = [DETOX, "--rw", ".", "sh", "-c", "touch ~/file; echo; read line"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        assert list(temporary.glob("*/home/file"))
        kill(process.pid, signal.SIGKILL)
    wait_until_empty(temporary)


def test_they_last_while_a_daemon_runs(temporary, project):
    os.mkfifo("go")
    daemon = "import os; os.closerange(0, 65536); open('go').read(); os.rename(os.environ['HOME'] + '/file', 'moved')"
    script = f'touch ~/file; setsid /usr/bin/python3 -Sc "{daemon}" >/dev/null 2>&1 &'
    assert detox("--rw", ".", "sh", "-c", script).returncode == 0
    (project / "go").write_text("")
    wait_until_empty(temporary)
    assert (project / "moved").exists()


def test_they_are_gone_after_a_failed_launch(temporary):
    assert detox("--rw", ".", "--log", "/missing/log", "true").returncode == 125
    wait_until_empty(temporary)


def test_removing_follows_no_link(temporary, home):
    before = (home / ".ssh").stat().st_mode
    script = f"ln -s {home} ~/link; mkdir ~/d; ln -s {home}/.ssh ~/d/link; rmdir $TMPDIR; ln -s {home}/.ssh $TMPDIR"
    assert detox(*PRIVATE, "sh", "-ec", script).returncode == 0
    wait_until_empty(temporary)
    assert (home / ".ssh/key").exists() and (home / ".ssh").stat().st_mode == before


def test_removing_follows_no_link_in_the_place_of_their_parent(temporary, home):
    script = f'cd $TMPDIR/..; touch home/file; mv "$PWD" {home}/moved; ln -s {home}/.ssh "$PWD"'
    assert detox(*PRIVATE, "sh", "-ec", script).returncode == 0
    wait_until_empty(home / "moved")
    assert (home / ".ssh/key").exists()


def test_they_are_gone_if_the_directory_above_was_renamed(project, monkeypatch):
    (project / "first").mkdir()
    monkeypatch.setenv("TMPDIR", str(project / "first"))
    assert detox("--rw", ".", "mv", "first", "second").returncode == 0
    wait_until_empty(project / "second")


def test_a_deep_and_locked_tree_is_removed(temporary):
    """A whitelist keeps no capability, so modes bind root too."""
    script = (
        "import os\nos.chdir(os.environ['HOME'])\nfor _ in range(200): os.mkdir('d'); os.chdir('d'); os.chmod('..', 0)"
    )
    assert detox("--rw", ".", "/usr/bin/python3", "-Sc", script).returncode == 0
    wait_until_empty(temporary)


@pytest.mark.requires("user-namespaces")
def test_removing_enters_no_mount(temporary, home):
    script = f"touch ~/file; mkdir ~/m; mount --bind {home}/.ssh ~/m"
    assert run("unshare", "-Urm", DETOX, *PRIVATE, "sh", "-ec", script).returncode == 0
    wait_for(lambda: not list(temporary.glob("*/home/file")) and not list(temporary.glob("*/tmp")))
    assert (home / ".ssh/key").exists()


def test_a_missing_place_is_an_error(monkeypatch):
    monkeypatch.setenv("TMPDIR", "/missing")
    result = detox("--rw", ".", "echo", "ran")
    assert (result.returncode, result.stdout) == (125, "") and "/missing" in result.stderr


def test_an_unknown_folder_is_an_error():
    result = detox("-r", "private:hom", "true")
    assert result.returncode == 125 and "did you mean 'home'" in result.stderr
