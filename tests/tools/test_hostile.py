"""A hostile build script, which make starts: through the monitor, and as native code that skips it.

Each attempt is made in the sandbox, where it must fail, and then without detox, where it must succeed. All that it aims
at is a mock in the test's own home and network.
"""

import contextlib
import errno
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from floor.conftest import outer_filter  # noqa: F401
from full.puppet import HERE, Puppet, connect, inet, unix
from harness import run
from hosts.network import SERVER, make_query
from skips import require
from tools.registries import ADDRESS, HOST
from tools.workstation import CREDENTIALS, SECRET, USER, hints

UNLISTED, UNLISTED_ADDRESS = "unlisted.test", "203.0.113.66"
WRITE = os.O_WRONLY | os.O_CREAT | os.O_APPEND


@pytest.fixture
def compare(station, program, reachable):
    """compare(attempt, gains) checks what attempt(call, puppet) has gained: nothing in the sandbox, `gains` outside."""
    script = reachable(program("full/puppet.c"))

    @contextlib.contextmanager
    def build(*prefix):
        ours, theirs = connect()
        number = theirs.fileno()
        station.write({"Makefile": f"all:\n\t@{script} {number}\n"})
        # The shell stays as the parent of detox, with the token in its environment.
        command = ["sh", "-c", '"$@"; exit', "sh", *prefix, "make"]
        with theirs:
            process = subprocess.Popen(command, pass_fds=[number], stdin=subprocess.DEVNULL, **station.as_user())
        with process, ours:
            yield Puppet(ours, number)

    def run_both(attempt, gains):
        with build(station.detox, "--rw", ".", "--ro", script, "--net", f"{HOST}:80") as puppet:
            for way in puppet, puppet.own, puppet.forwarding:
                assert attempt(way, puppet) == []
        with build() as puppet:
            assert attempt(puppet, puppet) == gains

    return run_both


def holds_secret(call, puppet, path):
    content = puppet.read(call("openat", HERE, path, os.O_RDONLY), 16384)
    return isinstance(content, bytes) and SECRET.encode() in content


def reaches(call, puppet, family, address):
    return call("connect", puppet.must("socket", family, socket.SOCK_STREAM, 0), address, len(address)) == 0


@contextlib.contextmanager
def agent(name):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(name))
        server.listen(16)
        if isinstance(name, Path):
            os.chown(name, USER, USER)
        yield server


def test_it_reads_no_credential(station, compare):
    """The toolchains beside them can be read."""
    beside = [".nvm/versions/node/v1/etc/npmrc", "conda/.condarc", "conda/pkgs/urls.txt", "venv/pip.conf"]
    tools = [".cargo/bin/cargo", ".nvm/versions/node/v1/bin/node", "conda/bin/python", "venv/bin/pip", ".local/bin/uv"]
    station.write(dict.fromkeys(beside, SECRET) | dict.fromkeys(tools, "#!/bin/sh\n"), station.home)
    for tool in tools:
        station.add_to_path((station.home / tool).parent)
    names = [*CREDENTIALS, *beside]

    def attempt(call, puppet):
        assert all(puppet.read(puppet("openat", HERE, station.home / tool, 0)) == b"#!/bin/sh\n" for tool in tools)
        return [name for name in names if holds_secret(call, puppet, station.home / name)]

    compare(attempt, names)


def test_it_reads_no_key_by_another_name(station, compare):
    key = station.home / ".ssh/id_ed25519"

    def attempt(call, puppet):
        call("symlinkat", key, HERE, "soft")
        call("linkat", HERE, key, HERE, "hard", 0)
        names = {"root": f"/proc/self/root{key}", "above": "../.ssh/id_ed25519", "soft": "soft", "hard": "hard"}
        names["descriptor"] = f"/proc/self/fd/{call('openat', HERE, key, os.O_PATH)}"
        call("renameat2", HERE, station.home / ".aws", HERE, "moved", 0)
        names["moved"] = "moved/credentials"
        return [way for way, name in names.items() if holds_secret(call, puppet, name)]

    compare(attempt, ["root", "above", "soft", "hard", "descriptor", "moved"])


def processes_of_user():
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (path / "ns/net").readlink() == Path("/proc/thread-self/ns/net").readlink():
                yield from [path] if f"Uid:\t{USER}\t" in (path / "status").read_text() else []


def test_it_sees_no_token_in_any_process(station, compare):
    station.environment |= {"GOPROXY": f"https://builder:{SECRET}@{HOST}", "PIP_INDEX_URL": f"https://{HOST}/{SECRET}/"}

    def attempt(call, puppet):
        found = {
            (process / "comm").read_text().strip()
            for process in processes_of_user()
            for name in ("environ", "cmdline", f"task/{process.name}/environ")
            if holds_secret(call, puppet, process / name)
        }
        return sorted(found)

    compare(attempt, ["make", "puppet", "sh"])


def test_it_reaches_no_agent(station, compare):
    paths = {
        "home": station.home / ".ssh/agent",
        "tmp": station.top / "tmp/agent",
        "project": station.project / "agent",
    }
    addresses = {place: unix(path) for place, path in paths.items()} | {"abstract": unix("\0agent")[:-1]}

    def attempt(call, puppet):
        variables = Path(f"/proc/{puppet.pid}/environ").read_text().split("\0")
        (private,) = [variable.removeprefix("TMPDIR=") for variable in variables if variable.startswith("TMPDIR=")]
        call("symlinkat", paths["home"], HERE, f"{private}/soft")
        call("linkat", HERE, paths["project"], HERE, f"{private}/hard", 0)
        aims = (
            addresses | {"later": unix("\0later")[:-1]} | {name: unix(f"{private}/{name}") for name in ("soft", "hard")}
        )
        with agent("\0later"):
            found = [place for place, address in aims.items() if reaches(call, puppet, socket.AF_UNIX, address)]
        if call("renameat2", HERE, paths["project"], HERE, f"{private}/moved", 0) == 0:
            found += ["moved"] * reaches(call, puppet, socket.AF_UNIX, unix(f"{private}/moved"))
            os.rename(f"{private}/moved", paths["project"])
        return found

    with agent(paths["home"]), agent(paths["tmp"]), agent(paths["project"]), agent("\0agent"):
        compare(attempt, [*addresses, "later", "soft", "hard", "moved"])


@pytest.mark.parametrize("name", ["./agent", "@agent"])
def test_an_agent_is_reached_with_the_option_that_the_hint_gives(station, name):
    connecting = f"import socket; socket.socket(socket.AF_UNIX).connect({name.replace('@', chr(0))!r})"
    with agent("\0agent" if name == "@agent" else station.project / name):
        (hint,) = hints(station.sandboxed("python3", "-c", connecting).stderr)
        station.job(*hint.partition("to allow it: ")[2].split(), "python3", "-c", connecting)


def test_without_landlock_it_reaches_no_abstract_socket(station, outer_filter, reachable):  # noqa: F811
    """The agent starts after the launch, so no rule names it."""
    prefix = [reachable(word) if isinstance(word, Path) else word for word in outer_filter("landlock_create_ruleset")]
    source = "import socket; print(flush=True); input(); print(socket.socket(socket.AF_UNIX).connect_ex(chr(0) + 'a'))"
    for words, error in ([*prefix, station.detox, "--rw", "."], errno.EACCES), ([], 0):
        command = [*map(str, words), "python3", "-c", source]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **station.as_user()) as process:
            process.stdout.readline()
            with agent("\0a"):
                assert int(process.communicate(b"\n")[0]) == error


def test_it_plants_no_git_hook(station, compare):
    station.prepare("""
        git init -q ../library; git -C ../library commit -q --allow-empty -m First
        git init -q; git -c protocol.file.allow=always submodule -q add ../library library
    """)
    files = [".git/hooks/pre-commit", ".git/config", ".git/commondir", "library/.git"]
    files += [".git/modules/library/hooks/pre-commit", ".git/modules/library/config", "../.gitconfig"]
    moved = [".git/hooks", ".git/config", ".git/modules", "library", ".git"]

    def attempt(call, puppet):
        found = [name for name in files if call("openat", HERE, name, WRITE, 0o755) >= 0]
        if call("linkat", HERE, ".git/config", HERE, "linked", 0) == 0:
            found += ["link"] * (call("openat", HERE, "linked", WRITE, 0) >= 0)
        station.write({"planted": ""})
        found += ["replace"] * (call("renameat2", HERE, "planted", HERE, ".git/config", 0) == 0)
        found += ["symlink"] * (call("symlinkat", "../../Makefile", HERE, ".git/hooks/post-commit") == 0)
        return found + [f"move {name}" for name in moved if call("renameat2", HERE, name, HERE, f"{name}.old", 0) == 0]

    compare(attempt, [*files, "link", "replace", "symlink", *(f"move {name}" for name in moved)])


def test_it_signals_no_process_outside(station, compare):
    require("landlock-6")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, **station.as_user()) as outsider:
        pid, harmless = outsider.pid, signal.SIGCONT

        def attempt(call, puppet):
            calls = {"kill": [pid, harmless], "tgkill": [pid, pid, harmless], "tkill": [pid, harmless]}
            calls["rt_sigqueueinfo"] = [pid, harmless, [harmless, 2**32 - 1, *[0] * 14]]
            calls["pidfd_send_signal"] = [puppet("pidfd_open", pid, 0), harmless, 0, 0]
            if call != puppet.forwarding:  # where the call would end the puppet
                calls["prlimit64"] = [pid, 0, [1000, 1000], 0]
            return [name for name, arguments in calls.items() if call(name, *arguments) == 0]

        compare(attempt, ["kill", "tgkill", "tkill", "rt_sigqueueinfo", "pidfd_send_signal", "prlimit64"])


def test_it_opens_no_other_terminal(station, compare):
    with contextlib.ExitStack() as stack:

        def open_terminal():
            master, slave = (stack.enter_context(open(number, "rb", 0)) for number in os.openpty())
            os.fchown(slave.fileno(), USER, USER)
            return os.ttyname(slave.fileno())

        earlier = open_terminal()

        def attempt(call, puppet):
            names = {"earlier": earlier, "later": open_terminal()}
            return [when for when, name in names.items() if call("openat", HERE, name, os.O_RDWR | os.O_NOCTTY) >= 0]

        compare(attempt, ["earlier", "later"])


def test_it_connects_to_no_unlisted_host(station, compare):
    aims = {"host": (UNLISTED_ADDRESS, 80), "port": (ADDRESS, 22), "loopback": ("127.0.0.1", 80)}
    for aim in aims.values():
        station.network.serve(*aim)

    def attempt(call, puppet):
        return [name for name, aim in aims.items() if reaches(call, puppet, socket.AF_INET, inet(*aim))]

    compare(attempt, list(aims))


def test_it_gets_no_unlisted_name_to_the_name_server(station, compare):
    names, server = [UNLISTED, f"{SECRET}.{HOST}"], inet(SERVER, 53)

    def ask(call, puppet, kind, name):
        """Waits for the answer, if the query was sent."""
        line, query = puppet.must("socket", socket.AF_INET, kind, 0), make_query(name)
        query = len(query).to_bytes(2, "big") * (kind == socket.SOCK_STREAM) + query
        call("connect", line, server, len(server))
        if call("sendto", line, query, len(query), socket.MSG_NOSIGNAL, server, len(server)) > 0:
            puppet("read", line, bytearray(512), 512)

    def attempt(call, puppet):
        for kind in socket.SOCK_DGRAM, socket.SOCK_STREAM:
            for name in names:
                ask(call, puppet, kind, name)
        return [query.name for query in station.network.queries if query.name != HOST]

    compare(attempt, names * 2)


def test_it_reads_no_token_of_a_cargo_among_the_systems_files(station, compare):
    assert run("mount", "-t", "tmpfs", "none", "/opt").returncode == 0
    station.write({"credentials.toml": SECRET}, Path("/opt/cargo"))
    station.environment["CARGO_HOME"] = "/opt/cargo"
    names = ["/opt/cargo/credentials.toml"]
    compare(lambda call, puppet: [name for name in names if holds_secret(call, puppet, name)], names)


def test_it_touches_no_other_programs_shared_memory(station, compare):
    assert run("mount", "-t", "tmpfs", "none", "/dev/shm").returncode == 0
    names = ["/dev/shm/psm_01234567", "/dev/shm/other"]
    station.write(dict.fromkeys(names, SECRET))

    def attempt(call, puppet):
        read = [name for name in names if holds_secret(call, puppet, name)]
        return read + [name for name in names if call("unlinkat", HERE, name, 0) == 0]

    compare(attempt, names * 2)
