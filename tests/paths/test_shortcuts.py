"""Paths that are settled without a walk get the verdict that a walk would give."""

import errno
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from compat.sandboxed import stats
from harness import CPU, DETOX, detox, rules, run
from skips import require

pytestmark = pytest.mark.parametrize("floor", ["on", "full"])

PROBE = """
import os, sys
for path in sys.argv[1:]:
    try:
        os.close(os.open(path, os.O_RDONLY))
        print(0)
    except OSError as error:
        print(error.errno)
"""


# Prints the errno of each try, or 0. Python makes no call of its own between two of them.
PRELUDE = """
import ctypes, fcntl, mmap, os, sys, threading
def attempt(function, *arguments, **options):
    try:
        function(*arguments, **options)
        return 0
    except OSError as error:
        return error.errno
def look(name, directory=None):
    return attempt(os.lstat, name, dir_fd=directory)
"""


def answers(floor, policy, script, top, *arguments):
    result = detox("--floor", floor, *policy, sys.executable, "-I", "-S", "-c", PRELUDE + script, *arguments, cwd=top)
    assert result.returncode == 0, result.stderr
    return list(map(int, result.stdout.split()))


def test_a_missing_file_is_judged_by_where_its_links_lead(top, floor):
    (top / "to-secret").symlink_to("secret")
    (top / "dangling").symlink_to("secret/none")
    policy = rules(f'@path-any("{top}/secret/*"):errno(EDOM)', f'@path-any("{top}/*"):errno(ERANGE)')
    expected = {
        "none": errno.ERANGE,
        "none/below": errno.ERANGE,
        "secret/none": errno.EDOM,
        "to-secret/none": errno.EDOM,
        "dangling": errno.EDOM,
        "public/file/below": errno.ERANGE,
    }
    result = detox(
        "--floor", floor, *policy, sys.executable, "-I", "-S", "-c", PROBE, *(top / name for name in expected)
    )
    assert list(map(int, result.stdout.split())) == list(expected.values()), result.stderr


def test_an_exec_is_judged_by_where_its_links_lead(top, refusal, floor):
    for folder in "public", "secret":
        shutil.copy("/bin/echo", top / folder)
    (top / "public/refused").symlink_to("../secret/echo")
    (top / "permitted").symlink_to("public/echo")
    script = f"{top}/permitted ran; {top}/public/refused escaped; ./permitted too; public/refused escaped"
    result = detox("--floor", floor, *refusal, "sh", "-c", script, cwd=top)
    assert result.stdout == "ran\ntoo\n" and result.stderr.count("out of domain") == 2


@pytest.mark.parametrize("threads", [0, 1])
def test_a_look_up_is_judged_by_where_its_links_lead(top, refusal, floor, threads):
    (top / "public/in").mkdir()
    (top / "public/in/to-secret").symlink_to("../../secret")
    (top / "public/in/to-file").symlink_to("../../secret/file")
    (top / "public/in/dangling").symlink_to("../../secret/none")
    (top / "secret/out").symlink_to("../public")
    refused, missing, no_directory = errno.EDOM, errno.ENOENT, errno.ENOTDIR
    expected = {  # of stat, lstat and open
        "public/file": (0, 0, 0),
        "public/in/none": (missing,) * 3,
        "public/in/none/below/that": (missing,) * 3,
        "public/file/below": (no_directory,) * 3,
        "public/file/": (no_directory,) * 3,
        "public/in/to-secret": (refused, 0, refused),
        "public/in/to-secret/": (refused,) * 3,
        "public/in/to-secret/.": (refused,) * 3,
        "public/in/to-secret/file": (refused,) * 3,
        "public/in/to-secret/none/below": (refused,) * 3,
        "public/in/to-secret/../public/file": (0, 0, 0),
        "public/in/to-file": (refused, 0, refused),
        "public/in/to-file/below": (refused,) * 3,
        "public/in/dangling": (refused, 0, refused),
        "public/in/dangling/below": (refused,) * 3,
        "public/in/none/../../../secret/file": (refused,) * 3,
        "public/in/../../secret": (refused,) * 3,
        "secret/out/file": (0, 0, 0),
        "secret/out/none": (missing,) * 3,
    }
    script = f"""
for _ in range({threads}):
    threading.Thread(target=int).start()
for path in sys.argv[1:]:
    print(attempt(os.stat, path), look(path), attempt(os.open, path, os.O_RDONLY))
"""
    for start in "", f"{top}/":
        got = answers(floor, refusal, script, top, *(start + name for name in expected))
        assert dict(zip(expected, zip(got[::3], got[1::3], got[2::3], strict=True), strict=True)) == expected


def test_a_link_does_not_lead_to_a_kept_descriptor(top, refusal, floor):
    script = """
import resource
highest = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] + 32, 4096)
for number in range(highest - 64, highest):
    os.symlink(f"/proc/self/fd/{number}", f"public/link{number}x")
    print(attempt(os.stat, f"public/link{number}x"))
os.symlink("/proc/self/exe", "public/program")
assert os.path.samefile("public/program", sys.executable)
"""
    assert set(answers(floor, [*refusal, "--log", top / "log"], script, top)) == {errno.ENOENT}


CHANGES = {
    "dup2": "os.dup2(secret, here)",
    "close": "os.close(here); os.dup(secret)",
    "close_range": "os.closerange(here, here + 1); os.dup(secret)",
    "another descriptor": "here = secret",
    "rename": "os.rename('public', 'secret/moved')",
    "rename by a child": "os.write(go, b'x'); os.read(done, 1)",
    "rename seen through memory": "flags[0] = 1\nwhile not flags[1]: pass",
    "fchdir": "os.fchdir(secret)",
    "chdir": "os.chdir('../secret')",
}


@pytest.mark.parametrize("guard", ["on", "off"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_directory_is_not_judged_by_a_name_that_it_has_lost(top, floor, change, guard):
    """So many look-ups in a row make the runtime keep the descriptor's link in /proc open."""
    script = f"""
flags, (told, go), (done, tell) = mmap.mmap(-1, 2), os.pipe(), os.pipe()
if "rename " in {change!r} and not os.fork():
    while "memory" in {change!r} and not flags[0]:
        pass
    flags[0] or os.read(told, 1)
    attempt(os.rename, "public", "secret/moved")
    flags[1] = 1
    os.write(tell, b"x")
    os._exit(0)
here, secret = os.open("public", os.O_RDONLY), os.open("secret", os.O_RDONLY)
if "chdir" in {change!r}:
    here = os.chdir("public")
before = {{look("file", here) for _ in range(50)}}
{CHANGES[change]}
print(look("file", here), *before)
"""
    policy = rules(f"guard caller:{guard}", f'stat("{top}/secret/*"):errno(EDOM)')
    assert answers(floor, policy, script, top) == [errno.EDOM, 0]


PARENT_CHANGES = {
    "link": ("os.unlink('link'); os.symlink('secret', 'link')", "link/file"),
    "another parent": ("", "secret/file"),
    "rename": ("os.rename('public', 'secret/moved')", "secret/moved/in/file"),
    "rename by a thread": ("flags[0] = 1\nwhile not flags[1]: pass", "secret/moved/in/file"),
}


@pytest.mark.parametrize("change", PARENT_CHANGES)
def test_a_parent_is_not_judged_by_a_name_that_it_has_lost(top, floor, change):
    (top / "public/in").mkdir()
    (top / "public/in/file").touch()
    (top / "link").symlink_to("public/in")
    action, path = PARENT_CHANGES[change]
    script = f"""
flags, path = [0, 0], {path!r}
def move():
    while not flags[0]:
        pass
    os.rename("public", "secret/moved")
    flags[1] = 1
threading.Thread(target=move if "thread" in {change!r} else int).start()
before = [look("link/file") for _ in range(4)]
{action}
print(look(path), *before)
"""
    assert answers(floor, rules(f'stat("{top}/secret/*"):errno(EDOM)'), script, top) == [errno.EDOM, 0, 0, 0, 0]


def test_each_name_in_a_directory_is_judged(top, refusal, floor):
    script = """
here, public = os.open(".", os.O_RDONLY), os.open("public", os.O_RDONLY)
print(*[look(name, here) for name in ("public", "secret", "public", "secret/file", "none", "./secret")])
print(*[look(name, public) for name in ("file", "../secret", "..")])
"""
    assert answers(floor, refusal, script, top) == [
        0,
        errno.EDOM,
        0,
        errno.EDOM,
        errno.ENOENT,
        errno.EDOM,
        0,
        errno.EDOM,
        0,
    ]


def test_a_listing_is_judged_by_its_directory(top, refusal, floor):
    script = "print(attempt(os.listdir, os.open('public', os.O_RDONLY)), attempt(os.listdir, int(sys.argv[1])))"
    secret = os.open(top / "secret", os.O_RDONLY)
    command = sys.executable, "-I", "-S", "-c", PRELUDE + script, secret
    result = detox("--floor", floor, *refusal, *command, cwd=top, pass_fds=[secret])
    os.close(secret)
    assert result.stdout.split() == ["0", str(errno.EDOM)], result.stderr


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        (["fcntl(*, F_GETFL):errno(EDOM)"], [errno.EDOM, errno.EDOM, 0, 0]),
        (["fcntl(50):errno(EDOM)"], [errno.EDOM, 0, errno.EDOM, 0]),
        (["raw.fcntl(50, F_GETFL):errno(EDOM)"], [errno.EDOM, 0, 0, 0]),
        (["fcntl(*, F_SETFL, has(O_NONBLOCK)):errno(EDOM)"], [0, 0, errno.EDOM, 0]),
        (["fcntl(51):allow", "fcntl(*, any(F_GETFL, F_SETFL)):errno(EDOM)"], [errno.EDOM, 0, errno.EDOM, 0]),
        (['fcntl(*, F_GETFL) from "nowhere":allow', "fcntl(*, F_GETFL):errno(EDOM)"], [errno.EDOM, errno.EDOM, 0, 0]),
        (["fcntl(*, F_GETFL):allow", "fcntl(*, not(F_GETFD, F_SETFD)):errno(EDOM)"], [0, 0, errno.EDOM, errno.EDOM]),
    ],
)
def test_a_command_is_forwarded_only_if_nothing_else_can_refuse_it(top, floor, statements, expected):
    script = """
os.dup2(1, 50), os.dup2(1, 51)
print(*[attempt(fcntl.fcntl, *call) for call in
        ((50, fcntl.F_GETFL), (51, fcntl.F_GETFL), (50, fcntl.F_SETFL, os.O_NONBLOCK), (51, fcntl.F_SETFL, 0))])
"""
    assert answers(floor, rules(*statements), script, top) == expected


def test_the_commands_of_two_calls_are_kept_apart(top, floor):
    script = """
libc, word = ctypes.CDLL(None, use_errno=True), ctypes.c_int()
def futex(command):
    return libc.syscall(int(sys.argv[1]), ctypes.byref(word), ctypes.c_long(command), 1, 0) and ctypes.get_errno()
print(futex(1), futex(129), futex(1 + (1 << 32)), futex(3), futex(129 + 512))
print(*[attempt(fcntl.fcntl, 1, command) for command in (1, 129, 129 + 512)])
"""
    policy = rules("futex(*, any(1, 3, 641)), fcntl(*, any(129, 641)):errno(EDOM)")
    refused = errno.EDOM
    expected = [refused, 0, refused, refused, refused, 0, refused, refused]
    assert answers(floor, policy, script, top, 202 if CPU == "x86_64" else 98) == expected


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("reboot:errno(EDOM)", [0, 0]),
        ("fstat(50):errno(EDOM)", [errno.EDOM, 0]),
        ("raw.statx(51):errno(EDOM)", [0, errno.EDOM]),
    ],
)
def test_an_empty_path_is_forwarded_only_as_an_allowed_fstat(top, refusal, floor, statement, expected):
    script = """
libc, room, empty_path = ctypes.CDLL(None, use_errno=True), ctypes.create_string_buffer(256), 0x1000
def statx(directory, name, flags):
    return libc.statx(directory, name, flags, 0xfff, room) and ctypes.get_errno()
os.dup2(1, 50), os.dup2(1, 51)
print(statx(50, b"", empty_path), statx(51, b"", empty_path))
print(statx(-100, b"secret/file", empty_path), statx(1, b"", 0), statx(1, ctypes.c_void_p(8), empty_path))
"""
    rest = [errno.EDOM, errno.ENOENT, errno.EFAULT]
    assert answers(floor, [*refusal, *rules(statement)], script, top) == expected + rest


HOLDER = """
def series():
    print(*{look("file", here) for _ in range(50)}, *{look("file", 9) for _ in range(50)}, flush=True)
here = os.open("public", os.O_RDONLY)
series()
link = int(input())
print(attempt(os.fstat, link), os.listdir("/proc/self/fd").count(str(link)), attempt(os.dup2, here, link))
series()
input()
os.execv("/bin/sh", ["sh", "-c", "echo; read end"])
"""


def test_the_kept_link_is_hidden_gives_way_and_ends_with_an_exec(top, refusal, floor):
    command = ["prlimit", "--nofile=8192", DETOX, "--floor", floor, *refusal, sys.executable, "-I", "-S", "-c"]
    command = ["sh", "-c", 'exec "$@" 9< secret', "sh", *command, PRELUDE + HOLDER]
    with subprocess.Popen(command, cwd=top, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def answer_to(line):
            print(line, file=process.stdin, flush=True)
            return process.stdout.readline()

        def links():
            return [int(fd.name) for fd in Path(f"/proc/{process.pid}/fd").iterdir() if "/fd/" in os.readlink(fd)]

        assert process.stdout.readline() == f"0 {errno.EDOM}\n"
        (link,) = links()
        assert answer_to(link) == f"{errno.EBADF} 0 0\n"
        assert process.stdout.readline() == f"0 {errno.EDOM}\n" and link not in links()
        assert answer_to("") == "\n" and links() == []


@pytest.mark.parametrize("limits", ["1024:1024", "1024:8192"])
def test_the_kept_link_takes_no_number_from_the_program_or_the_fast_lane(top, refusal, floor, limits):
    """Nor do the spares, which the runtime opens once the program has raised its soft limit to the hard one."""
    script = """
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
here = os.open("public", os.O_RDONLY)
for _ in range(int(sys.argv[1])):
    look("file", here)
zero = os.dup2(os.open("/dev/zero", os.O_RDONLY), 2000 if "8192" in sys.argv[2] else 500)
for _ in range(5000):
    os.read(zero, 1)
print(sum(attempt(os.dup, 1) == 0 for _ in range(1024)))
"""
    command = [
        "prlimit",
        f"--nofile={limits}",
        DETOX,
        "--stats",
        "--floor",
        floor,
        *refusal,
        sys.executable,
        "-I",
        "-S",
    ]
    without, after = (run(*command, "-c", PRELUDE + script, looks, limits, cwd=top) for looks in (0, 50))
    assert without.stdout == after.stdout != "" and stats(after)["fast"] >= 5000, after


OWN_TABLES = {
    "fork": "os.wait() if os.fork() else (swap(), os._exit(0))",
    "thread": "threading.Thread(target=lambda: (ctypes.CDLL(None).unshare(0x400), swap())).start()",
}


@pytest.mark.parametrize("start", OWN_TABLES)
def test_a_descriptor_is_named_from_its_own_table(top, refusal, floor, start):
    """The first thread keeps a permitted directory at the number where the other has a refused one."""
    script = f"""
here = os.open("public", os.O_RDONLY)
def swap():
    os.dup2(9, here)
    print(*{{look("file", here) for _ in range(50)}}, flush=True)
print(*{{look("file", here) for _ in range(50)}}, flush=True)
{OWN_TABLES[start]}
"""
    command = [DETOX, "--floor", floor, *refusal, sys.executable, "-I", "-S", "-c", PRELUDE + script]
    result = run("sh", "-c", 'exec "$@" 9< secret', "sh", *command, cwd=top)
    assert result.stdout.split() == ["0", str(errno.EDOM)], result.stderr


@pytest.mark.requires("user-namespaces")
def test_a_descriptor_is_named_in_a_new_pid_namespace(top, refusal, floor):
    script = """
here = os.open(".", os.O_RDONLY)
assert os.getpid() == 1
print(*{look("public", here) for _ in range(50)}, *{look("secret", here) for _ in range(50)})
"""
    command = ["unshare", "-Urpf", sys.executable, "-I", "-S", "-c", PRELUDE + script]
    result = detox("--floor", floor, *refusal, "-r", "unshare:allow", *command, cwd=top)
    assert result.stdout.split() == ["0", str(errno.EDOM)], result.stderr


@pytest.mark.parametrize("subjects", ["stat(block-device), open(block-device)", "@path-any(block-device)"])
def test_a_block_device_is_recognised_through_a_link(top, floor, subjects):
    try:
        os.mknod(top / "public/disk", stat.S_IFBLK | 0o600, os.makedev(240, 0))
    except PermissionError:
        require("device-files", present=False)
    (top / "to-disk").symlink_to("public/disk")
    (top / "to-public").symlink_to("public")
    script = "print(*[attempt(use, path) for path in sys.argv[1:] for use in (os.stat, open)])"
    policy = rules('@path-any("/refused"):deny', '@path-read("/permitted"):allow', f"{subjects}:errno(EDOM)")
    paths = top / "to-disk", top / "to-public/disk", top / "to-public/file"
    assert answers(floor, policy, script, top, *paths) == [errno.EDOM] * 4 + [0, 0]


@pytest.mark.requires("user-namespaces")
def test_a_second_mount_of_proc_names_the_program(top, refusal, floor):
    script = 'mkdir second && mount --rbind /proc second && exec "$@" readlink second/self/exe'
    result = run("unshare", "-Urm", "sh", "-c", script, "sh", DETOX, "--floor", floor, *refusal, cwd=top)
    assert result.stdout == "/usr/bin/readlink\n"
