"""From ABI 9, Landlock holds the paths of unix sockets by directory, and refuses none that the policy permits."""

import contextlib
import errno
import os
import shutil
import socket
import struct
import subprocess

import pytest
from harness import DETOX, PATIENCE, rules, run

CWD = -100
# With no rule on connect at all, seccomp would refuse the calls before Landlock sees them.
WHITELIST = ["mode:whitelist", "socket, sendto, connect(*, family(AF_UNSPEC)):allow"]
PYTHON = ['@path-read("/usr/*", "/etc/*"):allow', "@system-service except @path-any, bind, connect:allow"]


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """serve(name) makes a datagram socket in the test's directory, which is also the working directory."""
    monkeypatch.chdir(tmp_path)
    with contextlib.ExitStack() as servers:

        def make(name):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).unlink(missing_ok=True)
            server = servers.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
            server.bind(name)
            server.settimeout(10 * PATIENCE)
            return server

        yield make


def reach(name, call="connect"):
    address = struct.pack("=H", socket.AF_UNIX) + name.encode()
    return ("socket", 1, 2), (call, "%", *(("x", 0, 0) if call == "sendto" else ()), address, len(address))


@contextlib.contextmanager
def worker(*options):
    """Gives a function that evaluates an expression in the sandbox, and returns 0 or the name of its error."""
    script = """
import errno, os, socket, sys
connect = lambda name: socket.socket(1, 2).connect(name)
for line in sys.stdin:
    try:
        eval(line)
        print(0, flush=True)
    except OSError as error:
        print(errno.errorcode[error.errno], flush=True)
"""
    command = [DETOX, *rules("mode:whitelist", "default:errno(EIO)"), *options, *rules(*PYTHON)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "/usr/bin/python3", "-ISc", script], **pipes) as child:

        def evaluate(expression):
            print(expression, file=child.stdin, flush=True)
            return child.stdout.readline().strip()

        assert evaluate("None") == "0"
        yield evaluate


@pytest.mark.parametrize("floor", ["on", "strict"])
@pytest.mark.parametrize("call", ["connect", "sendto"])
def test_only_the_directory_of_a_permitted_socket_is_reached(skip_monitor, gate, serve, landlock, call, floor):
    landlock(9)
    serve("app/socket"), serve("agent/socket")
    policy = [*WHITELIST, 'connect(*, unix("app/socket")):allow']
    assert skip_monitor(gate, policy, *reach("app/socket", call), floor=floor) == 0
    assert skip_monitor(gate, policy, *reach("agent/socket", call), floor=floor) == -errno.EACCES
    assert skip_monitor(gate, policy, *reach("agent/socket", call), floor="off") == 0


APP = 'connect(*, unix("app/*")):allow'
ONLY_INET = 'connect(*, not(inet("*"))):deny'
ONE_ROOT = "chroot, setns:errno(EPERM)"


@pytest.mark.parametrize(
    ("policy", "is_held"),
    [
        (WHITELIST, True),
        ([*WHITELIST, 'connect(*, inet("*")):allow'], True),
        ([*WHITELIST, 'connect(*, not(unix("app/*"))):deny', "connect:allow"], True),
        ([*WHITELIST, 'connect(*, unix("*")):deny', "connect:allow"], True),
        ([*WHITELIST, '@path-any("/*"):allow'], True),
        ([*WHITELIST, APP, '@path-write("agent/*"):allow'], True),
        ([*WHITELIST, APP, '@path-write("pid"):allow'], True),
        ([*WHITELIST, APP, 'chroot("app"):allow'], True),
        ([*WHITELIST, APP, "chroot:allow"], False),
        ([*WHITELIST, APP, '@path-write("agent/*", "app/*"):allow'], False),
        ([*WHITELIST, '@path-any("/*"), mount:allow'], False),
        ([*WHITELIST, 'connect(*, unix(re"app$")):allow'], False),
        ([*WHITELIST, 'connect(*, unix("/proc/self/fd/*")):allow'], False),
        ([*WHITELIST, 'connect(*, unix("*")) from "libnone.so":deny', "connect:allow"], False),
        (['connect(*, unix("agent/*")):deny'], False),
        ([ONLY_INET], False),
        ([ONLY_INET, ONE_ROOT], True),
    ],
)
def test_which_policies_keep_another_socket_out_of_reach(skip_monitor, serve, landlock, monkeypatch, policy, is_held):
    landlock(9)
    serve("app/socket"), serve("agent/socket")
    # Where files may move anywhere, a log's socket is granted with its whole mount.
    for variable in ("DETOX_SYSLOG", "DETOX_JOURNAL"):
        monkeypatch.setenv(variable, "/proc/none")
    assert skip_monitor("own", policy, *reach("agent/socket", "sendto")) == (-errno.EACCES if is_held else 0)


@pytest.mark.parametrize("floor", ["on", "strict"])
def test_a_socket_may_come_late_and_be_made_again(serve, tmp_path, floor):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    with worker("--floor", floor, "-r", 'connect(*, unix("link/late/socket")):allow') as evaluate:
        assert evaluate("connect('link/late/socket')") == "ENOENT"
        for _ in range(2):
            serve("real/late/socket")
            assert evaluate("connect('link/late/socket')") == "0"
            shutil.rmtree(tmp_path / "real/late")


def test_the_program_may_replace_the_directory_of_a_socket(serve, tmp_path):
    (tmp_path / "top/app").mkdir(parents=True)
    with worker(*rules('connect(*, unix("top/app/*")), rmdir("top/app"), mkdir("top/app"):allow')) as evaluate:
        assert evaluate("os.rmdir('top/app'), os.mkdir('top/app')") == "0"
        serve("top/app/socket")
        assert evaluate("connect('top/app/socket')") == "0"


@pytest.mark.parametrize("writable", ['"top/*"', '"top/app/*", "top/drafts/*"', '"top/app/in/*", "top/drafts/*"'])
def test_files_still_move_into_the_directory_of_a_socket(serve, tmp_path, landlock, writable):
    landlock(2)
    serve("top/drafts/socket")
    (tmp_path / "top/app/in").mkdir(parents=True)
    (tmp_path / "top/drafts/file").touch()
    with worker(*rules('connect(*, unix("top/app/*")):allow', f"@path-write({writable}):allow")) as ask:
        assert ask("os.link('top/drafts/file', 'top/app/in/file')") == "0"
        assert ask("os.rename('top/drafts/socket', 'top/app/in/socket')") == "0"
        assert ask("connect('top/app/in/socket')") == "0"


@pytest.mark.requires("user-namespaces")
@pytest.mark.parametrize("directory", ["/run/app", "/run/user/1000/app"])
def test_a_service_may_get_a_new_runtime_directory(directory):
    """The test's own /run is mounted in a namespace."""
    script = f"""
import os, shutil, socket, subprocess, sys
subprocess.run(["mount", "-t", "tmpfs", "none", "/run"], check=True)
os.makedirs("{directory}")
client = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
client.stdout.readline()
shutil.rmtree("{directory.removesuffix("/app") if "user" in directory else directory}")
os.makedirs("{directory}")
server = socket.socket(1, 2)
server.bind("{directory}/socket")
client.communicate(b"\\n")
sys.exit(client.returncode)
"""
    client = f"import socket; print(flush=True); input(); socket.socket(1, 2).connect('{directory}/socket')"
    policy = rules("mode:whitelist", *PYTHON, f'connect(*, unix("{directory}/socket")):allow')
    outside = ["unshare", "--map-root-user", "--mount", "/usr/bin/python3", "-c", script]
    result = run(*outside, DETOX, *policy, "/usr/bin/python3", "-ISc", client)
    assert result.returncode == 0, result.stderr


def test_the_journal_gets_records_after_it_restarts(serve, tmp_path, monkeypatch):
    first = serve("journal/socket")
    monkeypatch.setenv("DETOX_JOURNAL", f"{tmp_path}/journal/socket")
    with worker("--log", "journal", "-r", "getsid:log") as evaluate:
        first.close()
        second = serve("journal/socket")
        assert evaluate("os.getsid(0)") == "0"
        assert b"getsid" in second.recv(4096)


def test_syslog_gets_messages_through_a_link_that_led_nowhere_at_launch(serve, tmp_path, monkeypatch):
    for name in ("dev", "journal"):
        (tmp_path / name).mkdir()
    (tmp_path / "dev/log").symlink_to("../journal/log")
    monkeypatch.setenv("DETOX_SYSLOG", "dev/log")
    with worker("-r", "getsid:deny") as evaluate:
        server = serve("journal/log")
        evaluate("os.close(2), os.getsid(0)")
        assert b"getsid" in server.recv(4096)


@pytest.mark.requires("root")
def test_sockets_are_reached_after_a_chroot(serve, monkeypatch):
    serve("jail/app/socket")
    server = serve("jail/dev/log-of-this-test")
    monkeypatch.setenv("DETOX_SYSLOG", "/dev/log-of-this-test")
    policy = rules("capabilities:sys_chroot", 'chroot("jail"), connect(*, unix("jail/app/*")):allow', "getsid:deny")
    with worker(*policy) as evaluate:
        assert evaluate("os.chroot('jail'), connect('/app/socket')") == "0"
        evaluate("os.close(2), os.getsid(0)")
        assert b"getsid" in server.recv(4096)


def test_a_policy_that_restricts_only_sockets_still_moves_files(attempt, serve, tmp_path, landlock):
    landlock(2)
    serve("app/socket")
    (tmp_path / "file").touch()
    policy = rules(ONLY_INET, ONE_ROOT)
    assert attempt(policy, [("renameat2", CWD, "file", CWD, "app/file")], monitored=True) == [0]
    assert os.path.exists("app/file")
