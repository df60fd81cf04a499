"""A new system call needs one row in calls.txt and no other edit, and the generator refuses a row that lacks a part."""

import errno
import json
import shutil
import stat
import sys

import pytest
from harness import CPU, ROOT, build, detox, rules, run

pytestmark = pytest.mark.host_only("it builds detox")

# No kernel has this call. It can only work by being made as its form says.
NUMBER = 500
HEAD = f"setmode {NUMBER} {NUMBER} {NUMBER}"
ROW = f"""{HEAD}  dirfd path mode *when:in(timespec)
    | reaches path write | made link_at fchmodat(DIR, NAME, mode)
"""
MOVE = """olddirfd:dirfd oldpath:path newdirfd:dirfd newpath:path | reaches oldpath read,write entry
    | reaches newpath write entry | made entry renameat2(DIR, NAME, DIR2, NAME2)"""
CALLER = r"""
#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	return syscall(NUMBER, AT_FDCWD, argv[argc - 1], 0604, &(struct timespec){7, 9}) ? errno : 0;
}
"""


def add_row(tree, row):
    with open(tree / "policy/core/tables/calls.txt", "a") as table:
        table.write(row)


@pytest.fixture(scope="module")
def new_detox(tmp_path_factory):
    tree = tmp_path_factory.mktemp("new_row") / "source"
    shutil.copytree(ROOT, tree, ignore=lambda at, _: ["build", "tests", ".git"] if at == str(ROOT) else [])
    add_row(tree, f"{ROW}move {NUMBER + 1} {NUMBER + 1} {NUMBER + 1} {MOVE} | is rename\n")
    for command in (
        ["meson", "setup", "-Ddebug=false", "-Doptimization=1", "build"],
        ["ninja", "-C", "build", "sandboxd/cli/detox"],
    ):
        result = run(*command, cwd=tree, timeout=600)
        assert result.returncode == 0, result.stdout + result.stderr
    return tree / "build/sandboxd/cli/detox"


@pytest.fixture(scope="module")
def caller(tmp_path_factory):
    directory = tmp_path_factory.mktemp("caller")
    (directory / "caller.c").write_text(CALLER)
    build(directory / "caller.c", directory / "caller", f"-DNUMBER={NUMBER}")
    return directory / "caller"


@pytest.fixture
def files(tmp_path):
    for name in ("public", "secret"):
        (tmp_path / name).touch(0o600)
        (tmp_path / f"to_{name}").symlink_to(name)
    return tmp_path


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_without_a_row_the_call_is_refused(caller, files):
    assert detox(*rules("reboot:deny"), "--", caller, files / "public").returncode == errno.ENOSYS
    assert mode_of(files / "public") == 0o600


@pytest.mark.parametrize("rule", ['setmode(*, "{}")', '@path-write("{}")'])
def test_the_call_is_judged_on_its_resolved_path_and_made_on_the_pin(new_detox, caller, files, rule):
    command = [new_detox, *rules(rule.format(files / "secret") + ":errno(EROFS)"), "--", caller]
    assert run(*command, files / "to_secret").returncode == errno.EROFS
    assert run(*command, files / "to_public").returncode == 0
    assert (mode_of(files / "secret"), mode_of(files / "public")) == (0o600, 0o604)


def test_the_floor_grants_its_form(new_detox, caller, files):
    """The policy refuses fchmodat, so the filter lets it pass only as the new call's form."""
    policy = rules("chmod:deny", f'setmode(*, "{files}/secret"):errno(EROFS)')
    assert run(new_detox, "--floor", "on", *policy, "--", caller, files / "public").returncode == 0
    assert mode_of(files / "public") == 0o604


def test_a_new_way_to_rename_passes_landlock_and_frees_no_refused_file(new_detox, tmp_path):
    for name in ("top/secret", "other"):
        (tmp_path / name).mkdir(parents=True)
    script = "import ctypes, sys; libc = ctypes.CDLL(None, use_errno=True)\nfor name in b'top', b'other':"
    script += f" print(libc.syscall({NUMBER + 1}, -100, name, -100, name + b'2') and ctypes.get_errno())"
    policy = ["mode:whitelist", '@path-any("top/secret/*"):errno(EDOM)', '@path-write("./*"), @path-read("/*"):allow']
    policy += ["@system-service except @path-any:allow"]
    result = run(new_detox, *rules(*policy), sys.executable, "-I", "-S", "-c", script, cwd=tmp_path)
    assert result.stdout.split() == [str(errno.EDOM), "0"], result.stderr


def test_the_call_is_logged(new_detox, caller, files):
    policy = rules(f'setmode(*, "{files}/public"):log')
    assert run(new_detox, "--log", files / "log", *policy, "--", caller, files / "to_public").returncode == 0
    (record,) = (line for line in (files / "log").read_text().splitlines() if json.loads(line).get("call") == "setmode")
    assert f'"{files}/public"' in record


def test_the_call_is_traced(new_detox, caller, files):
    trace = run(new_detox, "trace", "-e", "%file", "--", caller, files / "public").stderr
    assert f'setmode(AT_FDCWD, "{files}/public", 0604, {{tv_sec=7, tv_nsec=9}})' in trace


@pytest.mark.parametrize(
    "row, complaint",
    [
        ("path | made link chroot(NAME)", "the path path needs a `reaches` clause"),
        ("old:path new:path | reaches old read | made link pivot_root(NAME, NAME2)", "the path new needs a `reaches`"),
        ("path | reaches path write", "a call with a path needs a `made` clause"),
        ("path | reaches path write | made link chroot(path)", "its form must pass the pin in place of path"),
        ("path | reaches path write | made link chroot", "the arguments do not suit the style link"),
        ("path | reaches path write | made entry unlinkat(DIR, NAME)", "the style `entry` is for"),
        ("path | reaches path write | made link nothing(NAME)", "'nothing' is unknown"),
        ("path | reaches path wirte | made link chroot(NAME)", "wirte is no list of kinds of access"),
        ("path | reaches path write nofolow | made link chroot(NAME)", "nofolow is no option of a path"),
        ("path | reaches path write flip=AT_SYMLINK_NOFOLLOW | made link chroot(NAME)", "'flags' is unknown"),
        ("dirfd path mode | reaches path write entry | made entry mkdirat(DIR, NAME, mode)", "it needs an `is` clause"),
        ("path length:long | reaches path write | made link truncate(NAME, length)", "it needs an `is` clause"),
        (MOVE, "it needs an `is` clause"),
        ("*buf", "the pointer buf needs a direction and a size"),
        ("*buf:in", "the pointer buf needs a direction and a size"),
        ("*buf:in(char)", "the pointer buf needs a count"),
        ("*buf:in(char[size])", "'size' is unknown"),
        ("*buf:in(char[name]) name:string", "name cannot give the size of buf"),
        ("fd | alters flags", "flags is no argument"),
        ("fd | reachs fd read", "`reachs` is no clause"),
    ],
)
def test_the_generator_refuses_an_incomplete_row(tmp_path, row, complaint):
    for folder in ("policy/core/tables", "policy/tools/tables"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    add_row(tmp_path, f"{HEAD} {row}\n")
    result = run(sys.executable, "policy/tools/tables/generate.py", CPU, "a.h", "b.c", "c.c", cwd=tmp_path)
    assert result.returncode == 1
    assert result.stderr.startswith(f"calls.txt: setmode: {complaint}")
    assert not (tmp_path / "b.c").exists()
