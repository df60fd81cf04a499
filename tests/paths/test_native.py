"""Under a path rule, what the rule does not refuse happens exactly as it does natively."""

import os
import sys
import textwrap

import pytest
from harness import DETOX, IN_GUEST, detox, rules, run
from skips import require

NOBODY = 65534


def differences(native, confined):
    assert confined.returncode == native.returncode == 0, native.stderr + confined.stderr
    pairs = zip(native.stdout.splitlines(), confined.stdout.splitlines(), strict=True)
    # The kernel does not know that the program's file is running, so it never says ETXTBSY.
    unequal = [(ours, theirs) for theirs, ours in pairs if ours != theirs and not theirs.endswith("exe: ETXTBSY")]
    return [f"{ours}, natively {theirs.rpartition(': ')[2]}" for ours, theirs in unequal]


def test_every_call_on_every_odd_path(program, top, refusal):
    command = [program("paths/matrix.c"), top]
    native = run(*command, timeout=600)
    assert native.stdout.count("\n") > (6000 if IN_GUEST else 9000)
    for options in (refusal, rules("acct:deny")):
        assert differences(native, detox(*options, *command, timeout=600))[:40] == []


def test_every_call_trapped_threaded_and_after_setuid(program, top, refusal, monkeypatch):
    monkeypatch.setenv("THREADED", "1")
    command = [program("paths/matrix.c"), top, *([NOBODY] if os.geteuid() == 0 else [])]
    confined = detox("--rewrite", "trap", *refusal, *command, timeout=600)
    assert differences(run(*command, timeout=600), confined)[:40] == []


def test_opens_where_an_outer_filter_knows_no_openat2(program, top, refusal):
    old = program("paths/old_kernel.c")
    command = [program("paths/matrix.c"), top]
    # Without openat2 a final link is kept out by O_NOFOLLOW and O_DIRECTORY, which F_GETFL then shows.
    environment = {**os.environ, "IGNORE_FLAGS": "1", "READ_ONLY": "1"}
    native = run(old, *command, env=environment)
    assert differences(native, run(old, DETOX, *refusal, *command, env=environment))[:40] == []


PRELUDE = """
import ctypes, errno, fcntl, os, resource, sys, threading
libc = ctypes.CDLL(None, use_errno=True)
def attempt(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except OSError as error:
        return errno.errorcode[error.errno]
def size(path, **options):
    return attempt(lambda: os.stat(path, **options).st_size)
os.symlink("public", "link")
"""

SCRIPTS = {
    "lowest descriptor": """
        held = [os.open("link/file", os.O_RDONLY) for _ in range(6)]
        os.close(held[1]), os.close(held[4])
        print(held, [os.open(path, os.O_RDONLY) for path in ("link/../link/file", "/dev/fd/3", "link/.")])
    """,
    "locks survive": """
        fd = os.open("public/file", os.O_RDWR)
        fcntl.lockf(fd, fcntl.LOCK_EX)
        os.stat("link/file"), os.truncate("link/file", 0), os.chmod("link/file", 0o644), os.listxattr("link/file")
        os.open("link/file", os.O_RDONLY), os.open(f"/dev/fd/{fd}", os.O_RDONLY)
        if os.fork() == 0:
            print(attempt(fcntl.lockf, fd, fcntl.LOCK_EX | fcntl.LOCK_NB), flush=True)
            os._exit(0)
        os.wait()
    """,
    "soft limit of zero": """
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, hard))
        print(size("link/file"), attempt(os.rename, "link/file", "link/new"), attempt(os.open, "link/new", 0))
        print(resource.getrlimit(resource.RLIMIT_NOFILE)[0])
    """,
    "last descriptor": """
        resource.setrlimit(resource.RLIMIT_NOFILE, (8, 64))
        print([attempt(os.open, "link/file", 0) for _ in range(7)])
        resource.setrlimit(resource.RLIMIT_NOFILE, (12, 12))
        print([attempt(os.open, path, 0) for path in ["public/file", "/dev/null"] * 3])
    """,
    "not dumpable": """
        libc.prctl(4, 0, 0, 0, 0)
        folder = os.open("link", os.O_RDONLY)
        print(size("file", dir_fd=folder), attempt(os.chmod, "link/file", 0o644), os.listdir(folder))
    """,
    "thread with its own files and folder": """
        def alone():
            print(libc.unshare(0x600))
            os.chdir("link")
            fd = os.open("file", os.O_RDWR)
            os.write(fd, b"abc")
            print(size("file"), size(f"/proc/thread-self/fd/{fd}"), size(f"/proc/self/fd/{fd}"), os.fchmod(fd, 0o644))
        thread = threading.Thread(target=alone)
        thread.start(), thread.join()
        print(size("file"))
    """,
    "removed working directory": """
        os.mkdir("gone"), os.chdir("gone"), os.rmdir("../gone")
        print(os.listdir("."), attempt(os.mkdir, "x"), size("../link/file"))
    """,
    "closed folder above": """
        os.makedirs("above/below"), os.chdir("above/below"), os.chmod(".", 0o777), os.chmod("..", 0)
        if os.geteuid() == 0:
            os.setuid(65534)
        print(os.open("new", os.O_CREAT | os.O_WRONLY), size("new"), size("../below/new"), os.unlink("new"))
    """,
    "a blocked open is interrupted": """
        import signal
        os.mkfifo("public/fifo")
        signal.signal(signal.SIGALRM, lambda *_: None)
        for path in (b"public/fifo", b"link/fifo"):
            signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
            print(libc.open(path, 0), errno.errorcode[ctypes.get_errno()], os.dup(0))
        signal.setitimer(signal.ITIMER_REAL, 0)
    """,
    "real and effective user": """
        os.makedirs("above/below"), os.chmod("above", 0o700)
        if os.geteuid() == 0:
            os.setreuid(65534, 0)
        print(os.access("above/below", os.R_OK), os.access("above/below", os.R_OK, effective_ids=True))
    """,
    "reopening by an empty path": """
        fd = os.open("link/file", os.O_PATH)
        print(attempt(os.open, "", os.O_RDWR | 1 << 26, dir_fd=fd))
    """,
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_corner(top, refusal, rewrite, name):
    command = [sys.executable, "-I", "-S", "-c", PRELUDE + textwrap.dedent(SCRIPTS[name])]
    for side in ("native", "confined"):
        (top / side / "public").mkdir(parents=True)
        (top / side / "public/file").touch()
    native = run(*command, cwd=top / "native")
    assert native.stdout, native.stderr
    assert differences(native, detox(*rewrite, *refusal, *command, cwd=top / "confined")) == []


def test_mounts(top, refusal, rewrite):
    require("user-namespaces")
    script = """
        mount -t tmpfs none covered; cd covered; echo below >file; cat file
        mount -t tmpfs none "$PWD"; cat file; cat "$PWD/file" 2>&1; cd ..
        mount --bind link covered; ls covered; umount covered
        mount -t tmpfs -o nosymfollow none covered; ln -s ../public covered/link; cat covered/link/file 2>&1; true
    """
    (top / "covered").mkdir()
    (top / "link").symlink_to("public")
    options = [*rewrite, *refusal, *rules("mount, fsopen, fsconfig, umount2, unshare:allow")]
    command = ["unshare", "-Urm", "sh", "-c", script]
    native = run(*command, cwd=top)
    assert native.stdout.startswith("below\nbelow\n")
    assert differences(native, detox(*options, *command, cwd=top)) == []
