"""detox learn, on real programs: a short policy, under which the job runs and little else does."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import pytest
from harness import DETOX, PATIENCE, detox, wait_for

REFUSED = "errno(EACCES)"
PYTHON = "/usr/bin/python3"
SCRIPT = """
import json, os, socket, subprocess, sys, tempfile, threading
with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile(suffix=".txt") as scratch:
    open(f"{folder}/copy", "w").write(open("input.json").read())
with socket.create_server(("127.0.0.1", 0)) as server:
    thread = threading.Thread(target=lambda: server.accept()[0].send(b"hello"))
    thread.start()
    answer = socket.create_connection(server.getsockname()).recv(5).decode()
open(f"job-{os.getpid()}.out", "w").write(answer)
print(answer, json.load(open("input.json")), subprocess.check_output(["/bin/echo", "child"]))
"""
NGINX = """
daemon {daemon}; pid {work}/nginx.pid; error_log {work}/error.log;
events {{}}
http {{
    access_log {work}/access.log;
    client_body_temp_path {work}/body; proxy_temp_path {work}/proxy; fastcgi_temp_path {work}/fastcgi;
    uwsgi_temp_path {work}/uwsgi; scgi_temp_path {work}/scgi;
    server {{ listen 127.0.0.1:{port}; root {work}/site; }}
}}
"""


@pytest.fixture
def work(monkeypatch):
    """A folder that nginx's workers can enter once they have changed user, as pytest's are not."""
    with tempfile.TemporaryDirectory(prefix="work-") as folder:
        os.chmod(folder, 0o755)
        monkeypatch.chdir(folder)
        yield Path(folder)


def learn(*command):
    result = detox("learn", "-o", "job.pol", "--", *command)
    assert result.returncode == 0 and "no rule" not in result.stderr, result.stderr
    return result


def enforce(*command):
    return detox("-p", "job.pol", *command)


def action(call):
    return detox("explain", "job.pol", call).stdout.split("\n")[0]


def assert_short_and_tight(work, program):
    text = (work / "job.pol").read_text()
    print(text)
    assert len(text.splitlines()) <= 80
    checked = detox("check", "job.pol")
    assert (checked.returncode, checked.stderr) == (0, "")
    for attempt, call in [(["read", "/etc/shadow"], 'openat("/etc/shadow"'), (["socket"], "socket(AF_INET6")]:
        result = enforce(program("authoring/overreach.c"), *attempt)
        assert result.stdout.strip() == "EACCES" and f"refused {call}" in result.stderr


def assert_runs_again(first, *command):
    again = enforce(*command)
    assert (again.returncode, again.stdout, again.stderr) == (0, first.stdout, "")


@pytest.mark.needs("gcc")
def test_gcc(work, program):
    (work / "hello.c").write_text('#include <stdio.h>\n#include <stdlib.h>\nint main(void) { puts("hello"); }\n')
    command = ["gcc", "-O2", "-o", "hello", "hello.c"]
    assert_runs_again(learn(*command), *command)
    assert_short_and_tight(work, program)
    assert action('open("hello.c", O_WRONLY)') == action('open("/tmp/other.s", O_WRONLY)') == REFUSED


@pytest.mark.needs("git")
def test_git(work, program, monkeypatch):
    monkeypatch.setenv("HOME", str(work))
    subprocess.run(["git", "init", "-q", "repository"], check=True)
    job = "cd repository && git add . && git -c user.name=a -c user.email=a@example.org commit -qm x && git status -s"
    (work / "repository/file").write_text("one")
    subprocess.run(["sh", "-c", job], check=True)
    (work / "repository/file").write_text("two")
    first = learn("sh", "-c", job)
    (work / "repository/file").write_text("three")
    assert_runs_again(first, "sh", "-c", job)
    assert_short_and_tight(work, program)
    assert action('open("repository/.git/hooks/pre-commit", O_WRONLY | O_CREAT)') == REFUSED


@pytest.mark.needs("python3")
def test_python(work, program):
    (work / "job.py").write_text(SCRIPT)
    (work / "input.json").write_text("[1]")
    assert_runs_again(learn(PYTHON, "job.py"), PYTHON, "job.py")
    assert_short_and_tight(work, program)
    assert action('open("input.json", O_RDWR)') == action('open("/tmp/another-name", O_WRONLY)') == REFUSED
    assert action('connect(3, inet("127.0.0.1", 22))') == REFUSED


def serve_once(port, work, *command):
    """Asks the server for a page, and then presses Ctrl-C. Gives the exit status and stderr."""

    def page():
        try:
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/").read()
        except OSError:
            return server.poll() is not None

    with subprocess.Popen([DETOX, *command], stderr=subprocess.PIPE, text=True, start_new_session=True) as server:
        try:
            assert wait_for(page) == b"welcome"
        finally:
            server.send_signal(signal.SIGINT)
        return server.wait(30 * PATIENCE), server.stderr.read() + (work / "error.log").read_text()


@pytest.mark.needs("nginx")
def test_nginx(work, program):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (work / "site").mkdir()
    (work / "site/index.html").write_text("welcome")
    command = [shutil.which("nginx", path="/usr/sbin"), "-e", work / "error.log", "-c", work / "nginx.conf"]

    (work / "nginx.conf").write_text(NGINX.format(daemon="on", work=work, port=port))
    assert serve_once(port, work, "learn", "-o", "job.pol", *command)[0] == 0
    assert not (work / "nginx.pid").exists()
    (work / "nginx.conf").write_text(NGINX.format(daemon="off", work=work, port=port))
    assert serve_once(port, work, "-p", "job.pol", *command) == (0, "")
    assert_short_and_tight(work, program)
    assert action(f'bind(3, inet("127.0.0.1", {port}))') == "allow"
    assert action(f'bind(3, inet("127.0.0.1", {port})) after accept') == REFUSED
    assert action(f'bind(3, inet("0.0.0.0", {port}))') == action('open("site/index.html", O_RDWR)') == REFUSED


def test_temporary_names_pids_and_a_child(work, rewrite):
    job = "f=$(mktemp); d=$(mktemp -d); echo a >$f; cp $f $d/x; echo b >lock.$$; "
    job += "cat /proc/self/comm /proc/$$/comm $d/x; rm -r $f $d"
    first = learn("sh", "-c", job)
    for _ in range(3):
        assert_runs_again(first, *rewrite, "sh", "-c", job)
    assert action('open("/tmp/other", O_WRONLY)') == action('open("/proc/1/environ", O_RDONLY)') == REFUSED


@pytest.mark.parametrize("unread, folds", [(None, True), ("plain", True), (".hidden", False), ("tls.key", False)])
def test_siblings_fold_only_where_that_gives_little_away(work, unread, folds):
    (work / "data").mkdir()
    names = [f"data/{number}" for number in range(8)]
    for name in [*names, *([f"data/{unread}"] if unread else [])]:
        (work / name).touch(0o644)
    learn("cat", *names)
    assert (f'"{work}/data/*"' in (work / "job.pol").read_text()) == folds
    assert action('open("data/1", O_WRONLY)') == action('open("job.pol", O_RDONLY)') == REFUSED


def test_a_folder_that_is_removed_and_made_again(work):
    command = ["sh", "-c", "rm -rf out && mkdir out && echo text >out/file && cat out/file"]
    assert_runs_again(learn(*command), *command)


def test_a_signal_still_writes_the_policy_of_a_program_that_ignores_it(work):
    job = ["sh", "-c", "trap '' TERM; touch ready; read line"]
    with subprocess.Popen(
        [DETOX, "learn", "-o", "job.pol", *job], stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as run:
        wait_for((work / "ready").exists)
        run.terminate()
        assert run.wait(30 * PATIENCE) == 0 and b"still running" in run.stderr.readline()
    assert action('open("ready", O_WRONLY)') == "allow"


def test_a_look_up_does_not_grant_reading(work):
    learn("ls", "-l", "/etc/shadow")
    assert (action('stat("/etc/shadow")'), action('open("/etc/shadow", O_RDONLY)')) == ("allow", REFUSED)


def test_the_programs_bytes_stay_data(work):
    names = [os.fsdecode(name) for name in (b"*", b'"):allow\nptrace:allow #', b"${HOME}", b"\xff\x1b\\")]
    (work / "secret").write_text("hidden")
    command = ["sh", "-c", 'touch "$@"; ln -s secret link', "\nptrace:allow", *names]
    first = learn(*command)
    (work / "link").unlink()
    assert_runs_again(first, *command)
    assert (work / "job.pol").read_text().replace("\n", "").isprintable()
    assert action("ptrace()") == action('open("secret", O_RDONLY)') == action('open("other", O_WRONLY)') == REFUSED


def test_dangerous_grants_are_marked(work):
    (work / ".ssh").mkdir()
    (work / ".ssh/id").touch()
    assert "marked REVIEW: 2" in learn("env", "sh", "-c", "read key <.ssh/id; :").stderr
    assert f'# REVIEW: this may hold secrets.\n@path-read("{work}/.ssh/id"):allow' in (work / "job.pol").read_text()


def test_a_second_run_keeps_edits_and_refusals(work):
    for name in "abc":
        (work / name).write_text(name)
    learn("cat", "a")
    policy = work / "job.pol"
    edited = '// mine\r\n@path-read("c"):errno(EACCES)\n' + policy.read_text() + "# no final newline"
    policy.write_bytes(edited.encode())
    policy.chmod(0o640)
    inode = policy.stat().st_ino
    assert 'job.pol:2 refuses openat("c"' in learn("cat", "b", "c").stderr
    extended = policy.read_bytes()
    assert extended.startswith(edited.encode()) and policy.stat().st_ino != inode
    assert policy.stat().st_mode & 0o777 == 0o640 and sorted(os.listdir()) == ["a", "b", "c", "job.pol"]
    assert enforce("cat", "a", "b", "c").stdout == "ab"
    assert "nothing to add" in learn("cat", "a", "b").stderr and policy.read_bytes() == extended


@pytest.mark.parametrize("text", ["mode:blacklist\n", "mode: whitelist\nrules: []\n", "mode:whitelist\nopne:allow\n"])
def test_a_file_that_cannot_be_extended_is_left_alone_and_nothing_runs(work, text):
    (work / "job.pol").write_text(text)
    result = detox("learn", "-o", "job.pol", "echo", "ran")
    assert (result.returncode, result.stdout, (work / "job.pol").read_text()) == (1, "", text)


@pytest.mark.parametrize(
    "words, status",
    [(["true"], 2), (["-o", "x"], 2), (["-o", "no/x", "true"], 2), (["-o", "x", "no-such-program"], 127)],
)
def test_misuse_writes_nothing(work, words, status):
    assert (detox("learn", *words).returncode, os.listdir()) == (status, [])


def test_ro_and_rw_grant_a_folder_whole(work):
    for name in ("in", "out"):
        (work / name).mkdir()
    (work / "in/first").touch()
    assert detox("learn", "-o", "job.pol", "--ro", "in", "--rw", "out", "cp", "in/first", "out/").returncode == 0
    assert "first" not in (work / "job.pol").read_text().partition("\n")[2]
    (work / "in/second").write_text("new")
    assert enforce("cp", "in/second", "out/other").returncode == 0 and (work / "out/other").read_text() == "new"
    assert action('open("in/second", O_WRONLY)') == REFUSED


@pytest.mark.needs("python3")
def test_companions_are_granted_and_unused_calls_listed(work):
    learn(PYTHON, "-S", "-c", "import socket; socket.socketpair()")
    assert action("shutdown(3)") == action("timer_delete(1)") == "allow"
    unused = (work / "job.pol").read_text().partition("which this run did not: ")[2].partition("\n")[0]
    assert {"execve", "connect", "chroot"} <= set(unused.split(", "))
    assert action('execve("/bin/sh")') == action('chroot("/")') == REFUSED


def test_a_reload_signal_reaches_the_program_and_ends_nothing(work):
    job = ["sh", "-c", "trap 'touch reloaded' HUP; touch ready; read line || read line"]
    with subprocess.Popen([DETOX, "learn", "-o", "job.pol", *job], stdin=subprocess.PIPE) as run:
        wait_for((work / "ready").exists)
        run.send_signal(signal.SIGHUP)
        wait_for((work / "reloaded").exists)
        assert run.poll() is None and not (work / "job.pol").exists()
    assert action('open("reloaded", O_WRONLY)') == "allow"


DAEMON = """
import socket, sys
with socket.create_server(("127.0.0.1", 0)) as probe:
    port = probe.getsockname()[1]
socket.create_server(("127.0.0.1", port))
open("data/state", "w")
"""


@pytest.mark.needs("python3")
@pytest.mark.parametrize(
    ("name", "mode", "owner", "outcome"),
    [
        ("older", 0o600, 0, "whole"),
        ("tls.key", 0o600, 0, "marked"),
        ("server", 0o755, 0, "single"),
        pytest.param("diary", 0o600, 4321, "single", marks=pytest.mark.requires("root")),
    ],
)
def test_a_daemons_folder_is_granted_by_what_it_holds(work, name, mode, owner, outcome):
    (work / "data").mkdir()
    (work / "data" / name).touch(mode)
    for path in ("data", f"data/{name}") if owner else ():
        os.chown(path, owner, owner)
    learn(PYTHON, "-S", "-c", DAEMON)
    is_whole = action('open("data/next", O_WRONLY | O_CREAT)') == "allow"
    is_marked = "REVIEW: it can read and change a likely secret" in (work / "job.pol").read_text()
    assert (is_whole, is_marked) == (outcome != "single", outcome == "marked")


@pytest.mark.requires("root")
def test_capabilities_whose_lack_is_silent_are_found(work):
    job = ["sh", "-c", "/usr/bin/test -w theirs && chmod 2755 shared && stat -c %a shared"]
    for name, user in (("theirs", 4321), ("shared", 0)):
        (work / name).touch(0o600)
        os.chown(name, user, 4321)
    learn(*job)
    (work / "shared").chmod(0o600)
    assert enforce(*job).stdout == "2755\n"
