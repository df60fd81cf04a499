"""The base and each shipped include, with a real program that works with it and not without."""

import os
import pty
import socket
import ssl
import sys
import threading
from pathlib import Path

import pytest
from guest.debian import Archive, cached
from harness import DENIED, DETOX, detox, rules, run
from skips import require, skip_in_guest

PLAIN = {"PATH": "/usr/bin:/bin", "TZ": "Asia/Tokyo", "TERM": "xterm"}
NAMESPACES = ["unshare", "--user", "--map-root-user", "--mount", "--net"]


def confined(statements, *command, prefix=(), env=None, **options):
    environment = PLAIN | {"DETOX_SYSLOG": os.environ["DETOX_SYSLOG"]} | (env or {})
    return run(*prefix, DETOX, *rules("mode:whitelist", *statements), *command, env=environment, **options)


def needs(include, others, *command, **options):
    assert confined(others, *command, **options).returncode != 0
    result = confined([f"include <{include}>", *others], *command, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def private_network():
    require("user-namespaces")
    return [*NAMESPACES, sys.executable, Path(__file__).with_name("private_network.py")]


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
@pytest.mark.parametrize("flags", [[], ["-static"], ["-static-pie"]], ids=" ".join)
def test_the_base_reaches_main_and_leaves(program, compiler, flags):
    empty = program("policy/empty.c", *flags, compiler=compiler)
    assert confined([], empty).returncode == 0
    assert confined(["base:none"], empty).returncode == DENIED


def test_the_base_covers_the_programs_own_libraries_and_no_others(program, tmp_path):
    library = program("policy/empty.c", "-shared", "-fPIC", "-Wl,-soname,libempty.so")
    (tmp_path / "lib").mkdir()
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib/libempty.so").write_bytes(library.read_bytes())
    own = tmp_path / "bin/own"
    own.write_bytes(program("policy/empty.c", "-Wl,--no-as-needed,-rpath,$ORIGIN/../lib", library).read_bytes())
    own.chmod(0o755)
    assert confined([], own).returncode == 0
    assert confined([], "/bin/true", env={"LD_PRELOAD": str(library)}).returncode == DENIED
    assert confined(["include <stdio>"], "cat", "/usr/lib/os-release").returncode == DENIED


@pytest.mark.parametrize("include", ["threads", "time-zone", "locale", "users", "subprocess", "jit"])
def test_an_include_stands_by_itself(program, include):
    needs(include, ['@path-exec("/bin/true"):allow'], program("policy/needs.c"), include)


@pytest.mark.parametrize(
    ("include", "others", "command", "output"),
    [
        ("stdio", ['@path-read("/etc/passwd"):allow'], ["head", "-c", "5", "/etc/passwd"], "root:"),
        ("stdio", ['@path-read("/usr/share/doc"):allow'], ["ls", "-d", "/usr/share/doc"], "/usr/share/doc\n"),
        ("time-zone", [], ["date", "-d", "@0", "+%H"], "09\n"),
        ("users", [], ["id", "-un", "root"], "root\n"),
        ("users", [], ["id", "-Gn", "root"], "root"),
        ("terminal", [], ["tput", "colors"], "8\n"),
        ("subprocess", ['@path-exec("/usr/bin/tr"):allow', "stat:allow"], ["sh", "-c", "echo a | tr a b"], "b\n"),
        ("locale", [], ["iconv", "-f", "ASCII", "-t", "KOI8-R", "/dev/null"], ""),
    ],
)
def test_with_a_tool(include, others, command, output):
    others = others if include == "stdio" else ["include <stdio>", *others]
    assert needs(include, others, *command).startswith(output)


def test_threads_and_jit_serve_python():
    script = "import mmap, threading; threading.Thread(target=lambda: print(len(mmap.mmap(-1, 9, prot=7)))).start()"
    others = ["include <stdio>", "include <users>", '@path-read("/usr/*", "/etc/*"):allow']
    assert needs("threads", [*others, "include <jit>"], "/usr/bin/python3", "-ISc", script) == "9\n"
    assert "PermissionError" in confined([*others, "include <threads>"], "/usr/bin/python3", "-ISc", script).stderr


def test_terminal_sets_modes():
    controller, terminal = pty.openpty()
    with open(controller), open(terminal):
        needs("terminal", ["include <stdio>"], "stty", "-echo", "rows", "7", stdin=terminal)
        assert needs("terminal", ["include <stdio>"], "tty", stdin=terminal) == os.ttyname(terminal) + "\n"
        assert os.get_terminal_size(terminal).lines == 7


@pytest.mark.parametrize("build", [("gcc",), ("musl-gcc", "-static")], ids=["glibc", "musl"])
@pytest.mark.parametrize("part", ["dns", "interfaces"])
def test_dns(program, build, part):
    needs("dns", [], program("policy/needs.c", *build[1:], compiler=build[0]), part, prefix=private_network())


@pytest.mark.host_only("a guest has no nss-systemd")
@pytest.mark.parametrize("command", ["id", "id nobody", "getent passwd root", "getent group", "groups root"])
def test_users_where_systemd_comes_first(tmp_path, command):
    require("user-namespaces")
    assert list(Path("/usr/lib").glob("*/libnss_systemd.so.2")), "install libnss-systemd"
    (tmp_path / "order").write_text("passwd: systemd files\ngroup: systemd files\n")
    mounts = 'mount -t tmpfs none /run && mount --bind "$0" /etc/nsswitch.conf && exec "$@"'
    prefix = [*NAMESPACES, "sh", "-c", mounts, tmp_path / "order"]
    native = run(*prefix, *command.split(), env=PLAIN).stdout
    assert needs("users", ["include <stdio>"], *command.split(), prefix=prefix) == native


def test_stdio_and_subprocess_serve_timeout():
    statements = ["include <stdio>", "include <subprocess>", '@path-exec("/usr/bin/sleep"):allow']
    assert confined(statements, "timeout", "0.1", "sleep", "60").returncode == 124


def test_dns_serves_getent():
    found = needs(
        "dns", ["include <stdio>", "include <locale>"], "getent", "ahosts", "www.example.test", prefix=private_network()
    )
    assert "127.0.7.2" in found


def test_tls(tmp_path):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    made = run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", key, "-out", certificate, *subject)
    assert made.returncode == 0, made.stderr
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    def serve(server):
        with context.wrap_socket(server.accept()[0], server_side=True) as client:
            client.recv(4096)
            client.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: 6\r\n\r\nsecret")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, args=[server], daemon=True).start()
        port = server.getsockname()[1]
        others = ["include <stdio>", "include <users>", "include <threads>", "include <time-zone>"]
        others += [f'@path-read("{certificate}"):allow', f'connect(*, inet("127.0.0.1", {port})):allow']
        others += ["@network-io except connect, bind:allow"]
        assert needs("tls", others, "curl", "-qsS", "--cacert", certificate, f"https://127.0.0.1:{port}/") == "secret"
    verify = ["openssl", "verify", certificate]
    assert "self-signed" in confined(["include <tls>", *others], *verify).stderr


def test_systemd():
    """The mock has an abstract name like the one that systemd itself has used."""
    name = f"/org/freedesktop/systemd1/notify/test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as server:
        server.bind("\0" + name)
        server.settimeout(10)
        others = ["include <stdio>", '@path-read("/proc/*", "/sys/*"):allow', "prctl, setresuid, setreuid:allow"]
        others += ["pidfd_open:allow"]
        needs("systemd", others, "systemd-notify", "--no-block", "--ready", env={"NOTIFY_SOCKET": "@" + name})
        assert server.recv(100) == b"READY=1"


def test_no_network():
    script = "import socket; socket.socketpair(); print('unix'); socket.socket()"
    result = detox(*rules("include <no-network>"), "/usr/bin/python3", "-ISc", script)
    assert (result.stdout, "PermissionError" in result.stderr) == ("unix\n", True)


def test_escapes():
    command = ["head", "-c", "0", "/proc/self/mem"]
    assert detox(*rules("sync:deny"), *command).returncode == 0
    for statement in ("include <escapes>", 'open("/x"):deny'):
        assert "Operation not permitted" in detox(*rules(statement), *command, env=os.environ | {"LC_ALL": "C"}).stderr


@pytest.fixture(scope="session")
def new_glibc():
    """The folder of Debian 13's C library."""
    skip_in_guest("it runs on its own C library alone")
    root = cached("glibc-dev", "trixie amd64", lambda to: Archive("trixie", "amd64").unpack(["libc6", "libc6-dev"], to))
    return root / "usr/lib/x86_64-linux-gnu"


def test_the_base_and_the_includes_serve_a_newer_c_library(program, new_glibc):
    dynamic = f"-Wl,--dynamic-linker={new_glibc}/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath={new_glibc}"
    assert confined([], program("policy/empty.c", dynamic)).returncode == 0
    assert confined([], program("policy/empty.c", "-static", f"-B{new_glibc}", f"-L{new_glibc}")).returncode == 0
    for include in ["threads", "time-zone", "users", "subprocess"]:
        needs(include, ['@path-exec("/bin/true"):allow'], program("policy/needs.c", dynamic), include)


def test_stdio_opens_the_streams_by_name_for_no_more_than_they_are(tmp_path):
    (tmp_path / "in").write_text("word\n")
    job = "read word </dev/stdin; echo $word >/dev/stdout; echo $word >/dev/stderr; echo lost >/dev/stdin"
    with open(tmp_path / "in") as source, open(tmp_path / "out", "w") as target:
        statements = ["default:errno(EDOM)", "include <stdio>", "include <subprocess>"]
        result = confined(statements, "sh", "-c", job, stdin=source, stdout=target)
    assert result.returncode != 0 and result.stderr.startswith("word\n")
    assert (tmp_path / "in").read_text() == (tmp_path / "out").read_text() == "word\n"
