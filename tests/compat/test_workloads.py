"""Everyday programs give their native results, and a rule bites in each."""

import contextlib
import os
import socket
import subprocess
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PROGRAMS, SLOWDOWN, rules, run
from skips import require, skip_on

PIPE = 'seq 20000 | sort -r | gzip | gunzip | sha256sum; (cd /usr && ls -d bin lib); cat "$0" 2>&1; true'
PYTHON = """
import hashlib, multiprocessing, subprocess, sys
from concurrent.futures import ThreadPoolExecutor

def work(number):
    return subprocess.run(["expr", str(number), "+", "1"], capture_output=True, check=True).stdout

def read(name):
    try:
        return open(name).read()
    except OSError as error:
        return error.strerror

with multiprocessing.Pool(2) as processes:
    print(processes.map(abs, range(-3, 3)))
with ThreadPoolExecutor(4) as threads:
    print(hashlib.sha256(b"".join(threads.map(work, range(24)))).hexdigest())
    print(threads.submit(read, sys.argv[1]).result().strip())
"""
NODE = """
const fs = require("fs"), { Worker } = require("worker_threads"), { execFileSync } = require("child_process");
let sum = 0;
for (let i = 0; i < 5e6; i++) sum = (sum * 31 + i) % 1000003;
console.log(sum, execFileSync("echo", ["child"]).toString());
new Worker("require('worker_threads').parentPort.postMessage(6 * 7)", { eval: true }).on("message", (answer) => {
  console.log(answer);
  fs.readFile(process.argv[1], "utf8", (error, text) => console.log(error ? error.message : text.trim()));
});
"""
NGINX = """
daemon off;
worker_processes 2;
pid nginx.pid;
{user}
events {{}}
http {{
    access_log off;
    sendfile on;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    server {{ listen 127.0.0.1:{port}; root {root}; }}
}}
"""


def assert_native_but_for_the_rule(sandbox, *command, refusal="permission denied"):
    """The command's last argument is a file, and its last line says how reading that went."""
    native = sandbox.native(*command, sandbox.refused)
    result = sandbox.run(*command, sandbox.refused)
    assert (native.returncode, result.returncode, result.stderr) == (0, 0, native.stderr)
    *native_work, native_reading = native.stdout.splitlines()
    *work, reading = result.stdout.splitlines()
    assert work and work == native_work
    assert native_reading in ("refused content", "opened") and refusal in reading.lower()


def test_static_go_with_ten_thousand_goroutines(sandbox, go_program):
    assert_native_but_for_the_rule(sandbox, go_program, "crowd")


def test_static_musl(sandbox, program):
    assert_native_but_for_the_rule(sandbox, program("compat/obey.c", "-static", compiler="musl-gcc"), "/dev/null")


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_shell_pipe(sandbox, shell):
    assert_native_but_for_the_rule(sandbox, shell, "-c", PIPE)


def test_python(sandbox):
    assert_native_but_for_the_rule(sandbox, "/usr/bin/python3", "-c", PYTHON)


@pytest.mark.needs("node")
def test_node(sandbox):
    assert_native_but_for_the_rule(sandbox, "node", "-e", NODE)


@pytest.fixture(scope="session")
def java_classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("java")
    built = run("javac", "-J-XX:TieredStopAtLevel=1", "-d", folder, PROGRAMS / "compat/Workload.java")
    assert built.returncode == 0, built.stderr
    return folder


@pytest.mark.needs("javac")
def test_java(sandbox, java_classes):
    assert_native_but_for_the_rule(sandbox, "java", "-cp", java_classes, "Workload", refusal="accessdenied")


@pytest.mark.needs("gcc")
def test_gcc(sandbox):
    sandbox.same("sh", "-c", 'gcc -O2 -o obey "$0" && sha256sum obey', PROGRAMS / "compat/obey.c")
    command = "gcc", "-E", "-P", "-xc", "-include", sandbox.refused, "/dev/null"
    assert sandbox.native(*command).stdout == "refused content\n"
    assert f"{sandbox.refused}: Permission denied" in sandbox.run(*command).stderr


@contextlib.contextmanager
def serving(command, family, address, folder):
    """Starts a server, waits until it listens, and asserts in the end that SIGTERM stops it cleanly."""
    with subprocess.Popen([str(word) for word in command], cwd=folder, stdin=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 60
            while True:
                with socket.socket(family) as probe:
                    if probe.connect_ex(address) == 0:
                        break
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.02)
            yield
            server.terminate()
            assert server.wait(60) == 0
        finally:
            server.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                server.wait(5)
            server.kill()


def fetch(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60) as response:
            return response.read()
    except urllib.error.HTTPError as error:
        return error.code


@pytest.mark.needs("nginx")
def test_nginx(sandbox):
    page = os.urandom(100_000)
    (sandbox.folder / "page").write_bytes(page)
    # Bound but not listening: the port stays ours, and nginx, which also sets SO_REUSEADDR, can take it.
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        configuration = NGINX.format(port=port, root=sandbox.folder, user="user root;" * (os.geteuid() == 0))
        (sandbox.folder / "nginx.conf").write_text(configuration)
        command = "/usr/sbin/nginx", "-p", sandbox.folder, "-c", "nginx.conf", "-e", "error.log"
        for prefix, refused in (([], b"refused content\n"), (sandbox.prefix(), 403)):
            with serving([*prefix, *command], socket.AF_INET, ("127.0.0.1", port), sandbox.folder):
                with ThreadPoolExecutor(4) as clients:
                    assert set(clients.map(fetch, [f"http://127.0.0.1:{port}/page"] * 40)) == {page}
                assert fetch(f"http://127.0.0.1:{port}/missing") == 404
                assert fetch(f"http://127.0.0.1:{port}/refused/file") == refused


@pytest.mark.needs("redis-server")
def test_redis_under_load(sandbox):
    path, requests = sandbox.folder / "redis", str(10000 // SLOWDOWN)

    def ask(*words):
        return run("redis-cli", "-s", path, *words).stdout.strip()

    def session(prefix):
        options = "--port 0 --appendonly no --logfile log --enable-protected-configs yes --enable-debug-command yes"
        command = [*prefix, "redis-server", "--save", "", "--unixsocket", path, *options.split()]
        with serving(command, socket.AF_UNIX, str(path), sandbox.folder):
            ask("flushall")
            assert ask("bgsave") == "Background saving started"
            assert run("redis-benchmark", "-s", path, "-n", requests, "-c", "20", "-t", "incr,lpush").returncode == 0
            state = ask("get", "counter:__rand_int__"), ask("llen", "mylist"), ask("debug", "digest")
            assert "rdb_last_bgsave_status:ok" in ask("info", "persistence")
            return state, ask("config", "set", "dir", sandbox.refused.parent)

    (native_state, native_move), (state, move) = session([]), session(sandbox.prefix())
    assert state == native_state and state[:2] == (requests, requests)
    assert native_move == "OK" and "Permission denied" in move


@pytest.mark.parametrize(
    ("sanitizer", "case", "finding"),
    [
        ("address", "clean", ""),
        ("address", "leak", "LeakSanitizer: detected memory leaks"),
        ("address", "overflow", "AddressSanitizer: heap-buffer-overflow"),
        ("address", "wild_pointer", "AddressSanitizer: SEGV on unknown address 0x000000001000"),
        ("thread", "clean", ""),
        ("thread", "race", "ThreadSanitizer: data race"),
    ],
)
def test_sanitizer(sandbox, program, sanitizer, case, finding):
    skip_on("riscv64", "AddressSanitizer crashes even natively, and gcc 12 has no ThreadSanitizer")
    if sanitizer == "thread":
        skip_on("aarch64", "ThreadSanitizer leaves too few addresses for the runtime's zone")
    command = program("compat/sanitized.c", f"-fsanitize={sanitizer}"), case
    native = sandbox.native(*command)
    require("sanitizer-address-space", "unexpected memory mapping" not in native.stderr)
    # LeakSanitizer stops threads by ptrace, which a path rule takes away unless a rule names it.
    result = sandbox.run(*command, options=rules("ptrace():allow"))
    assert (result.returncode, result.stdout) == (native.returncode, native.stdout), result.stderr
    assert finding in native.stderr and finding in result.stderr
    assert finding or result.stderr == ""
