"""Path rules as their authors mean them, and a program's view of itself."""

import os
import sys

import pytest
from harness import DENIED, DETOX, build, detox, rules, run

IDENTITY = """
import os, subprocess, sys
print(open("/proc/self/comm").read(), open("/proc/self/cmdline").read().split("\\0")[:3])
for path in ("/proc/self/exe", f"/proc/{os.getpid()}/exe", "/proc/thread-self/exe", "/proc/self/fd/../exe"):
    print(os.readlink(path), os.stat(path).st_ino, os.fstat(os.open(path, 0)).st_ino, oct(os.lstat(path).st_mode))
print(os.readlink("exe", dir_fd=os.open("/proc/self", 0)), os.path.realpath("/proc/self/exe"), flush=True)
subprocess.run(["/proc/self/exe", "-c", "import os; print(os.readlink('/proc/self/exe'))"], check=True)
os.execv("/proc/self/exe", ["again", "-c", "print('again')"])
"""


@pytest.fixture(params=["no path rule", "path rule"])
def any_policy(request, refusal):
    return refusal if request.param == "path rule" else rules("acct:deny")


def test_identity(any_policy, rewrite):
    command = [sys.executable, "-I", "-S", "-c", IDENTITY]
    native, confined = run(*command), detox(*rewrite, *any_policy, *command)
    assert native.stdout.endswith("again\n")
    assert confined.stdout == native.stdout, confined.stderr


def test_a_library_is_found_through_origin(tmp_path, any_policy, rewrite):
    (tmp_path / "library.c").write_text("int answer(void) { return 42; }")
    (tmp_path / "main.c").write_text("int answer(void); int main(void) { return answer(); }")
    library = build(tmp_path / "library.c", tmp_path / "libanswer.so", "-shared", "-Wl,-soname,libanswer.so")
    build(tmp_path / "main.c", tmp_path / "main", library, "-Wl,-rpath,$ORIGIN")
    assert detox(*rewrite, *any_policy, tmp_path / "main").returncode == 42


def test_the_runtimes_descriptors_cannot_be_reached(tmp_path, any_policy, rewrite):
    script = """
import os, select
def is_open(fd):
    poll = select.poll()
    poll.register(fd)
    return not any(events & select.POLLNVAL for _, events in poll.poll(0))
ours = [fd for fd in range(3, 4200) if is_open(fd)]
print(len(ours))
for path in [f"{folder}/{name}" for folder in ("/proc/self/fd", "/dev/fd", "/proc/thread-self/fd") for name in ours]:
    for use in (open, os.stat, os.readlink, os.chdir, lambda path: os.truncate(path, 0)):
        try:
            print(path, use(path))
        except FileNotFoundError:
            pass
"""
    result = detox(*rewrite, *any_policy, "--log", tmp_path / "log", sys.executable, "-I", "-S", "-c", script)
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) >= 3


def test_old_names_serve_a_new_libc(program, policy, top, rewrite):
    """Also the width of AT_FDCWD: drift.c passes it zero-extended and sign-extended."""
    lines = ["mode:whitelist", "default:errno(EDOM)", "fstat, clone, wait4, write:allow"]
    path = policy(*lines, f'access("{top}/public/*"):allow')
    result = detox(*rewrite, "-p", path, program("paths/drift.c"), cwd=top)
    assert result.stdout == "ok ok EDOM EDOM ok EDOM ok\n", result.stderr


@pytest.mark.parametrize("in_rule", ["secret", "alias"])
@pytest.mark.parametrize("in_call", ["secret", "alias"])
def test_aliases(top, rewrite, in_rule, in_call):
    (top / "alias").symlink_to("secret")
    result = detox(*rewrite, *rules(f'open("{top}/{in_rule}/*"):deny'), "cat", top / in_call / "file")
    assert (result.returncode, result.stdout) == (DENIED, "")


def whitelist(policy, *lines):
    system = '@path-exec("/bin/*", "/lib/*", "/usr/*"):allow', '@path-read("/etc/*", "/proc/*", "/sys/*"):allow'
    return ["-p", policy("mode:whitelist", *lines, *system, "@system-service except @path-any:allow")]


def test_a_replaced_file_is_still_readable(policy, top, rewrite):
    options = whitelist(policy, f'@path-read("{top}/public/file"):allow')
    os.mkfifo(top / "go")
    script = f"cat {top}/public/file; echo ready; read line; cat {top}/public/file"
    driver = """exec 3<>go; "$@" <&3 | { read line; echo new >new; mv new public/file; echo >&3; cat; }"""
    result = run("sh", "-c", driver, "-", DETOX, *rewrite, *options, "sh", "-c", script, cwd=top)
    assert result.stdout == "new\n", result.stderr


def test_deny_inside_allow(policy, top, rewrite):
    options = whitelist(policy, f'@path-any("{top}/secret/*"):errno(EACCES)', f'@path-write("{top}/*"):allow')
    script = "mkdir made; for folder in public made secret; do echo $folder >$folder/new; cat $folder/new; done"
    result = detox(*rewrite, *options, "sh", "-c", script, cwd=top, env={**os.environ, "PWD": str(top)})
    assert result.stdout == "public\nmade\n", result.stderr
    assert not (top / "secret/new").exists()


def test_harmless_probes_do_not_kill(policy, top, rewrite):
    options = [*rewrite, *whitelist(policy, f'@path-read("{top}/public/file"):allow')]
    missing = detox(*options, "cat", top / "secret/nothing")
    assert (missing.returncode, "No such file" in missing.stderr) == (1, True)
    assert detox(*options, "stat", top, top / "public").returncode == 0
    assert detox(*options, "stat", top / "secret").returncode == DENIED
    assert detox(*options, "touch", top / "secret/nothing").returncode == DENIED


@pytest.mark.parametrize("rule", ["acct:deny", 'open("/nothing"):log'])
def test_no_policy_lets_process_memory_be_written(top, rewrite, rule):
    script = """
import errno, os
os.symlink("/proc/self/mem", "link"), os.symlink("/proc/thread-self", "folder")
own, readable = os.open("/proc/self", 0), os.open("/proc/self/mem", os.O_RDONLY)
names = ["/proc/self/mem", f"/proc/{os.getpid()}/mem", "link", os.path.abspath("link"), "folder/mem"]
for name, folder in [(name, None) for name in names + [f"/dev/fd/{readable}"]] + [("mem", own), ("", readable)]:
    for flags in (os.O_WRONLY, os.O_RDWR | os.O_CREAT):
        try:
            print(name, os.open(name, flags | (0 if name else 1 << 26), dir_fd=folder))
        except OSError as error:
            print(errno.errorcode[error.errno])
os.close(os.open("mem", os.O_RDWR | os.O_CREAT))
"""
    result = detox(*rewrite, *rules(rule), sys.executable, "-I", "-S", "-c", script, cwd=top)
    assert result.stdout.split() == ["EACCES"] * 16, result.stderr
    assert (top / "mem").exists()
