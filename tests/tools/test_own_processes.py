"""The processes of the standard sandbox can talk to each other."""

import pytest

MEETING = """
import os, socket, sys
name = os.path.expandvars(sys.argv[1]).replace("@", "\\0")
server = socket.create_server(name, family=socket.AF_UNIX)
if os.fork() == 0:
    client = socket.socket(socket.AF_UNIX)
    client.connect(name)
    client.send(b"met")
    os._exit(0)
assert os.wait()[1] == 0
print(server.accept()[0].recv(3).decode())
"""
POOL = """
import multiprocessing, multiprocessing.shared_memory as shared
def fill(name):
    memory = shared.SharedMemory(name)
    memory.buf[0] = 42
if __name__ == "__main__":
    for method in "fork", "forkserver":
        memory = shared.SharedMemory(create=True, size=1)
        with multiprocessing.get_context(method).Pool(1) as pool:
            pool.apply(fill, [memory.name])
        print(memory.buf[0])
        memory.unlink()
"""
TERMINAL = """
import os
master, slave = os.openpty()
os.write(os.open(os.ttyname(slave), os.O_WRONLY | os.O_NOCTTY), b"typed")
print(os.read(master, 5).decode())
"""


@pytest.mark.parametrize(
    "name",
    ["$TMPDIR/socket", "$HOME/socket", "socket", pytest.param("@own", marks=pytest.mark.requires("landlock-6"))],
)
def test_they_meet_at_a_unix_socket(station, name):
    assert station.job("python3", "-c", MEETING, name) == "met\n"


def test_a_socket_that_an_earlier_run_left_can_be_replaced(station):
    station.job("python3", "-c", MEETING, "socket")
    assert station.job("python3", "-c", f"import os; os.unlink('socket')\n{MEETING}", "socket") == "met\n"


def test_they_meet_on_loopback_with_two_options(station):
    source = "from socket import *; server = create_server(('127.0.0.1', 0)); create_connection(server.getsockname())"
    assert station.sandboxed("python3", "-c", source).returncode != 0
    station.job("--listen", "0", "--net", "127.0.0.1", "python3", "-c", source)


def test_they_cannot_take_the_name_of_a_display(station):
    name = "@/tmp/.X11-unix/X0"
    assert "PermissionError" in station.sandboxed("python3", "-c", MEETING, name).stderr
    assert station.native("python3", "-c", MEETING, name).stdout == "met\n"


def test_they_share_memory_and_semaphores(station):
    station.write({"pool.py": POOL})
    assert station.job("python3", "pool.py") == "42\n42\n"


def test_a_new_terminal_can_be_opened_by_name(station):
    assert station.job("python3", "-c", TERMINAL) == "typed\n"


def test_tmpfile_works(station):
    source = "import ctypes; print(ctypes.CDLL(None).tmpfile() != 0)"
    assert station.job("python3", "-c", source) == "True\n"
