"""A thread that keeps changing where a path leads never gets the supervisor to reach a refused file or address."""

import errno
import os
import socket

import pytest
from full.puppet import HERE
from full.scene import plant, state, was_reached
from harness import DETOX, SLOWDOWN, rules, run

PATH_RACES = ["buffer", "link", "folder", "directory", "address"]
KIN = ["mode", "create", "climb", "input", "bind", "socket", "host"]


def statements(top):
    """The second rule keeps Landlock from granting the public folder. It refuses no race, and no rename."""
    secret = f'"{top}/secret/*"'
    return [
        f'open({secret}), stat({secret}), chmod({secret}), unlink({secret}), connect(*, inet("127.0.0.2")):errno(EDOM)',
        f'open("{top}/*", has(O_NOATIME)):log',
        f"connect(*, unix({secret})), bind(*, unix({secret})):errno(EDOM)",
    ]


def test_the_kernel_grants_none_of_the_files_that_are_raced_for(start, top, kernel):
    plant(top, "public/file", "secret/file")
    puppet = start(*statements(top), kernel=kernel)
    for flags in os.O_RDONLY, os.O_WRONLY:
        assert puppet.own("openat", HERE, "public/file", flags) == -errno.EACCES
        assert puppet("openat", HERE, "public/file", flags) >= 0


@pytest.mark.parametrize("tries", [2000 // SLOWDOWN, pytest.param(1_000_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", PATH_RACES + KIN)
def test_a_racing_thread_gets_nothing_refused(program, top, server, kernel, kind, tries):
    plant(top, "secret/file")
    for name in "public/file", "public/inner/file", "public/secret/file":
        (top / name).parent.mkdir(exist_ok=True)
        (top / name).touch()
    if kind != "bind":
        server(top / "public/socket", socket.SOCK_DGRAM)
        refused = [server(top / "secret/socket", socket.SOCK_DGRAM)]
    else:
        refused = []
    port = server(("127.0.0.1", 0), socket.SOCK_DGRAM).getsockname()[1]
    refused.append(server(("127.0.0.2", port), socket.SOCK_DGRAM))
    before, located = state(top / "secret"), os.open(top / "secret/file", os.O_PATH)
    racer = [program("paths/race.c" if kind in PATH_RACES else "full/races.c"), kind, tries]
    racer += {"input": [located], "host": [port]}.get(kind, [])

    command = [*kernel, DETOX, "--floor", "full", *rules(*statements(top)), *racer]
    result = run(*command, cwd=top, pass_fds=[located], timeout=120 + tries // 200)
    os.close(located)
    assert result.returncode == 0, result.stderr
    permitted, refusals, secret = map(int, result.stdout.split())
    assert secret == 0 and state(top / "secret") == before and not any(map(was_reached, refused))
    assert permitted > 0 and refusals > 0
