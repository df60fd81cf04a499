"""A refused file is refused to every call, by every name, whatever other threads do."""

import os
import shutil
import socket
import sys

import pytest
from harness import DENIED, SLOWDOWN, detox, rules
from skips import require

AT_FDCWD = -100


def python(options, script, **more):
    prelude = "import errno, os, sys\ndef attempt(f, *a):\n try: f(*a); return 'ok'\n"
    prelude += " except OSError as e: return errno.errorcode[e.errno]\n"
    result = detox(*options, sys.executable, "-I", "-S", "-c", prelude + script, **more)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_every_call_through_every_spelling(program, top, refusal, rewrite):
    (top / "to_folder").symlink_to("secret")
    (top / "to_file").symlink_to(top / "to_folder/file")
    (top / "dangling").symlink_to("secret/new")
    (top / "spare").touch()
    secret, public, file = (os.open(top / name, os.O_RDONLY) for name in ("secret", "public", "secret/file"))
    names = [f"{top}/secret/file", f"/{top}//secret/./file", "secret/file", "public/../secret/file", "to_folder/file"]
    names += [f"{top}/to_folder/new", "secret/", "/proc/self/cwd/secret/file", f"/proc/self/root{top}/secret/file"]
    names += [f"/dev/fd/{secret}/file", f"/proc/thread-self/fd/{public}/../secret/file"]
    links = ["to_file", f"{top}/to_file", "dangling", f"/proc/self/fd/{file}", f"/dev/fd/{file}"]
    cases = [(AT_FDCWD, name) for name in names + links] + [(secret, "file"), (public, "../secret/file")]
    cases += [(AT_FDCWD & 0xFFFFFFFF, "secret/file")]
    for folder, name in cases:
        result = detox(
            *rewrite,
            *refusal,
            *[program("paths/refused.c"), folder, name],
            cwd=top,
            pass_fds=(secret, public, file),
            env={**os.environ, **({"FOLLOWING": "1"} if name in links else {})},
        )
        answers = dict(line.split() for line in result.stdout.splitlines())
        assert len(answers) > 20, result.stderr
        if answers["fanotify_mark"] == "ENOSYS":  # the host gave the program no fanotify
            del answers["fanotify_mark"]
        assert {call: answer for call, answer in answers.items() if answer != "EDOM"} == {}, name
    for fd in (secret, public, file):
        os.close(fd)
    assert os.listdir(top / "secret") == ["file"]
    assert (top / "secret/file").read_text() == "secret\n"


def test_a_descriptor_is_judged_as_its_file(top, refusal, rewrite):
    script = """
print(attempt(os.fchmod, 0, 0o777), attempt(os.utime, 0), attempt(os.open, "/dev/stdin", 0), attempt(os.fstat, 0))
print(attempt(os.execve, 0, ["x"], {}))
"""
    with open(top / "secret/file") as file:
        os.unlink(file.name)
        assert python([*rewrite, *refusal], script, stdin=file) == ["EDOM", "EDOM", "EDOM", "ok", "EDOM"]


def test_a_link_itself_is_not_its_target(top, refusal, rewrite):
    script = """
print(attempt(os.symlink, "secret/file", "link"), attempt(os.lstat, "link"), attempt(os.readlink, "link"))
print(attempt(os.stat, "link"), attempt(os.rename, "link", "moved"), attempt(os.unlink, "moved"))
"""
    assert python([*rewrite, *refusal], script, cwd=top) == ["ok", "ok", "ok", "EDOM", "ok", "ok"]


def test_no_link_or_rename_gives_a_refused_file_a_new_name(top, rewrite):
    script = """
print(attempt(os.link, "secret/file", "new"), attempt(os.rename, "secret/file", "new"))
print(attempt(os.rename, "secret", "new"), attempt(os.rename, "public", "new"))
"""
    options = [*rewrite, *rules(f'open("{top}/secret/file"):errno(EDOM)')]
    answers = python(options, script, cwd=top)
    assert "ok" not in answers[:3]
    assert answers[3] == "ok"
    assert (top / "secret/file").exists()


def test_a_blacklist_closes_the_escapes(refusal, rewrite):
    script = """
for path in ("/proc/self/mem", f"/proc/{os.getpid()}/task/{os.getpid()}/mem", "/proc/self/fd/../mem"):
    print(attempt(os.open, path, 0))
"""
    assert python([*rewrite, *refusal], script) == ["EPERM"] * 3


def test_its_own_folder_in_proc_has_one_name(rewrite):
    script = """
import threading
def by_thread():
    print(attempt(open, f"/proc/{threading.get_native_id()}/environ"), attempt(open, f"/proc/{os.getpid()}/environ"))
thread = threading.Thread(target=by_thread)
thread.start(), thread.join()
"""
    assert python([*rewrite, *rules('open("/proc/self/environ"):errno(EDOM)')], script) == ["EDOM"] * 2


def test_a_name_too_long_to_judge_is_refused(top, refusal, rewrite):
    script = """
for depth in range(20):
    if (answer := attempt(os.mkdir, "x" * 250)) != "ok":
        break
    os.chdir("x" * 250)
print(answer, len(os.getcwd()) > 3800)
"""
    assert python([*rewrite, *refusal], script, cwd=top) == ["ENAMETOOLONG", "True"]


def test_a_full_file_table_opens_no_way_round(top, refusal, rewrite):
    script = """
import resource
for limits in ((0, 64), (4, 4), (0, 0)):
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    print(attempt(os.stat, "secret/file"), attempt(os.unlink, "secret/file"), attempt(os.open, "secret/file", 0))
"""
    answers = python([*rewrite, *refusal], script, cwd=top)
    assert answers[:2] == ["EDOM", "EDOM"]
    assert set(answers) == {"EDOM", "EMFILE"}


def test_rules_keep_their_names_after_chroot(program, top, refusal, rewrite):
    require("user-namespaces")
    jail = top / "jail"
    (jail / "inner/private").mkdir(parents=True)
    shutil.copy(program("paths/refused.c", "-static"), jail / "inner/refused")
    script = """
outside = os.open(".", 0)
os.chroot("jail")
print(attempt(os.stat, "secret/file"), attempt(os.stat, "public/file"), attempt(os.stat, "/inner/private"))
os.chdir("/inner"), os.chroot("."), os.symlink("/private", "link")
print(attempt(os.stat, "/../private"), attempt(os.stat, "link"), attempt(os.listxattr, "refused"), os.listdir("/") > [])
print(attempt(lambda: os.stat("secret/file", dir_fd=outside)), flush=True)
os.execve("/refused", ["refused", "-100", "/link"], {"FOLLOWING": "1"})
"""
    options = [*rewrite, *refusal, *rules(f'@path-any("{jail}/inner/private/*"):errno(EDOM)'), "unshare", "-Ur"]
    answers = python(options, script, cwd=top)
    assert answers[:8] == ["EDOM", "ok", "EDOM", "EDOM", "EDOM", "ok", "True", "EDOM"]
    assert answers[8:10] == ["open", "EDOM"]
    assert "ok" not in answers[8:]


def test_a_child_that_shares_memory_has_its_own_root(program, top, refusal, rewrite):
    require("user-namespaces")
    result = detox(*rewrite, *refusal, "unshare", "-Ur", program("paths/vfork_root.c"), top)
    assert result.stdout == "child EDOM, parent EDOM\n", result.stderr


def test_after_proc_is_covered(top, refusal, rewrite):
    require("user-namespaces")
    (top / "link").symlink_to("secret")
    script = "mount -t tmpfs none /proc; cat public/../public/file; echo $?; cat link/file; cd public; "
    script += "cat ../secret/file; chmod 600 file && mkdir new; echo $?"
    options = [*rewrite, *refusal, *rules("mount, fsopen, fsconfig:allow")]
    result = detox(*options, "unshare", "-Urm", "sh", "-c", script, cwd=top)
    assert result.stdout == "0\n0\n", result.stderr
    assert result.stderr.count("out of domain") == 2


def test_a_denial_is_given_on_the_resolved_path(top, rewrite):
    (top / "secret/out").symlink_to("../public/file")
    (top / "public/in").symlink_to("../secret/file")
    options = [*rewrite, *rules(f'open("{top}/secret/*"):deny')]
    assert detox(*options, "cat", top / "secret/out").returncode == 0
    assert detox(*options, "cat", top / "public/in").returncode == DENIED


def race(program, options, top, kind, tries):
    result = detox(*options, program("paths/race.c"), kind, min(tries, 1_000_000 // SLOWDOWN**2), cwd=top, timeout=600)
    assert result.returncode == 0, result.stderr
    public, refused, secret = map(int, result.stdout.split())
    assert secret == 0
    assert public > 0 and refused > 0


@pytest.mark.parametrize(
    ("kind", "mode", "tries"),
    [("buffer", "auto", 1_000_000), ("link", "auto", 1_000_000), ("folder", "auto", 20_000)]
    + [(kind, "trap", 20_000) for kind in ("buffer", "link", "directory")],
)
def test_a_racing_thread_never_gets_the_file(program, top, kind, mode, tries):
    options = ["--rewrite", mode, *rules(*(f'{call}("{top}/secret/*"):errno(EDOM)' for call in ("open", "stat")))]
    race(program, options, top, kind, tries)


def test_a_racing_thread_never_gets_the_socket(program, top, rewrite):
    kind = socket.AF_UNIX, socket.SOCK_DGRAM
    with socket.socket(*kind) as one, socket.socket(*kind) as two:
        one.bind(f"{top}/public/socket")
        two.bind(f"{top}/secret/socket")
        race(program, [*rewrite, *rules(f'connect(*, unix("{top}/secret/*")):errno(EDOM)')], top, "address", 20_000)
