"""--ro, --rw and --deny."""

import os
import shutil
from pathlib import Path

import pytest
from harness import DETOX, detox, run


def works(options, script):
    return detox(*options, "sh", "-c", script).returncode == 0


@pytest.mark.smoke
def test_rw_changes_its_folder_and_nothing_beside_it(project, home):
    result = detox("--rw", ".", "sh", "-c", "mkdir d && cp /bin/true d && d/true && mv file d && chmod 600 d/file")
    assert (result.returncode, result.stderr) == (0, "") and (project / "d/file").read_text() == "text\n"
    for script in f"cat {home}/.ssh/key", "ls ..", "touch ../new", "cat /etc/shadow", "touch /etc/new":
        assert not works(["--rw", "."], script), script


def test_ro_reads_and_runs(project):
    shutil.copy("/bin/true", project)
    assert works(["--ro", "."], "cat file && ls && ./true")
    for script in "echo >>file", "touch new", "rm file", "chmod 600 file", "touch file":
        assert not works(["--ro", "."], script), script


def test_a_file_is_granted_without_its_neighbours(project):
    (project / "other").touch()
    assert works(["--rw", "file"], "echo more >>file") and works(["--ro", "file"], "cat file")
    assert not works(["--rw", "file"], "cat other")


@pytest.mark.parametrize("order", [1, -1])
def test_the_deepest_path_decides(project, order):
    (project / "kept/open").mkdir(parents=True)
    options = ["--rw=.", "--ro=kept", "--rw=kept/open"][::order]
    assert works(options, "touch new kept/open/new && ls kept")
    assert not works(options, "touch kept/new") and not works(options, "mv kept moved")


@pytest.mark.parametrize("name", ["a*b", 'a"b', "a\\b", "${HOME}", "a b;c#d", "a\nb", "é", "-x", "\udcff"])
def test_a_path_is_literal(project, name, tmp_path):
    for folder in name, "axb":
        (project / folder).mkdir()
    (tmp_path / "printed.pol").write_text(detox(f"--rw={name}", "--print-policy").stdout)
    for options in [f"--rw={name}"], ["-p", tmp_path / "printed.pol"]:
        assert detox(*options, "touch", f"./{name}/new").returncode == 0
        assert detox(*options, "touch", "axb/new").returncode == 1


def test_a_folder_may_be_named_by_a_link(project, tmp_path):
    (tmp_path / "link").symlink_to(project)
    assert works(["--rw", tmp_path / "link"], f"cd {tmp_path}/link && touch new {project}/newer")


@pytest.mark.parametrize("order", [1, -1])
def test_deny_wins_wherever_it_stands(home, order):
    key = f"{home}/.ssh/key"
    options = [f"--deny={home}/.ssh", f"--rw={home}", f"--ro={key}", f'--rule=@path-read("{key}"):allow'][::order]
    assert works(options, "cat file")
    for script in f"cat {key}", "ls ../.ssh", "touch ../.ssh/new", "mv ../.ssh ../moved", f"ln {key} key":
        assert not works(options, script), script


def test_deny_alone_leaves_all_else_as_it_is(home, monkeypatch):
    monkeypatch.setenv("TOKEN", "kept")
    options = ["--deny", home / ".ssh", "--deny", home / ".aws"]
    result = detox(*options, "sh", "-c", "touch ~/new && echo $HOME $TOKEN")
    assert (result.stdout, result.stderr) == (f"{home} kept\n", "")
    assert not works(options, "cat ~/.ssh/key") and not works(options, "mkdir ~/.aws")
    assert detox(*options, "--print-policy").stdout.startswith("mode:blacklist\nfloor:full\n")


def test_deny_follows_the_links_that_lead_out(home):
    (home / "dotfiles/more").mkdir(parents=True)
    for name in "config", "open", "second":
        (home / "dotfiles" / name).touch()
    (home / ".ssh/config").symlink_to("../dotfiles/config")
    (home / ".ssh/more").symlink_to("../dotfiles/more")
    (home / "dotfiles/more/link").symlink_to("../second")
    (home / ".ssh/known_hosts").symlink_to("/dev/null")
    result = detox("--deny", home / ".ssh", "cat", home / "dotfiles/open", "/dev/null")
    assert (result.returncode, result.stderr) == (0, "")
    for name in ".ssh/config", "dotfiles/config", "dotfiles/second":
        assert detox("--deny", home / ".ssh", "cat", home / name).returncode == 1


def test_deny_of_a_link_refuses_its_target(home):
    (home / "keys").symlink_to(".ssh")
    assert not works(["--deny", home / "keys"], "cat ~/.ssh/key")


@pytest.fixture
def git():
    def command(*words):
        settings = ["-c", "user.name=test", "-c", "user.email=test@example.test", "-c", "protocol.file.allow=always"]
        result = run("git", *settings, *words)
        assert result.returncode == 0, result.stderr

    command("init", "-q")
    command("commit", "-q", "--allow-empty", "-m", "first")
    return command


@pytest.mark.needs("git")
def test_what_git_obeys_stays_read_only(git, project):
    git("clone", "-q", ".", "nested/clone")
    git("submodule", "add", "-q", str(project), "module")
    git("worktree", "add", "-q", "tree")
    (project / "check.sh").touch()
    (project / ".git/hooks/pre-push").symlink_to("../../check.sh")
    for name in [
        ".git/hooks/pre-commit",
        ".git/config",
        ".git/commondir",
        "check.sh",
        "nested/clone/.git/hooks/pre-commit",
        "module/.git",
        ".git/modules/module/config",
        ".git/worktrees/tree/commondir",
    ]:
        assert not works(["--rw", "."], f"echo >>{name}"), name
    assert not works(["--rw", "."], "mv .git moved") and not works(["--rw", "."], "rm -r .git/hooks")
    assert works(["--rw", "."], "cat .git/config && touch .git/description && git init -q new")


@pytest.mark.needs("git")
def test_rw_may_name_what_git_obeys(git):
    options = ["--rw", ".", "--rw", ".git/hooks", "--rw", ".git/config"]
    assert works(options, "touch .git/hooks/pre-commit && git config a.b c")
    assert "b = c" in Path(".git/config").read_text()


@pytest.mark.needs("git")
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("chmod 0 .git", "chmod 755 .git; touch .git/hooks/pre-commit"),
        ("chmod 0 nested", "chmod 755 nested; touch nested/clone/.git/hooks/pre-commit"),
        ("chmod 100 nested", "chmod 755 nested; touch nested/clone/.git/hooks/pre-commit"),
        ("mv .git/HEAD .git/H", "echo copy >.git/commondir"),
        ("true", "cp .git/HEAD HEAD"),
    ],
)
def test_an_earlier_run_cannot_uncover_what_git_obeys(git, first, second):
    git("clone", "-q", ".", "nested/clone")
    # Modes do not bind a root that has its capabilities.
    plain = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    statuses = [run(*plain, DETOX, "--rw", ".", "sh", "-c", script).returncode for script in (first, second)]
    run("chmod", "755", ".git", "nested")
    assert statuses[0] == 0 and statuses[1] in (1, 2)


@pytest.mark.parametrize("target", [".", ".ssh", ".."])
@pytest.mark.parametrize("option", ["--ro", "--rw"])
def test_a_projects_link_does_not_open_the_home(project, home, option, target):
    (project / "out").symlink_to(home / target)
    result = detox("--rw", ".", option, "out", "echo", "ran")
    assert (result.returncode, result.stdout) == (125, "") and f"{project}/out leads out to" in result.stderr


def test_a_projects_link_to_another_place_is_followed_with_a_warning(project, tmp_path):
    (tmp_path / "data").mkdir()
    (project / "out").symlink_to(tmp_path / "data")
    result = detox("--rw", ".", "--rw", "out", "touch", "out/new")
    assert result.returncode == 0 and result.stderr.count(f"leads out to {tmp_path}/data") == 1
