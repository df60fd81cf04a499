"""What a service manager or a shell sees of a program is the same with detox in between."""

import os
import select
import signal
import socket
import struct
import subprocess
import termios

import pytest
from daemons.serving import ask, started
from harness import DETOX, PATIENCE, rules, run, wait_for


@pytest.fixture
def sandbox(rewrite):
    return [DETOX, *rewrite, *rules('@path-any("/etc/shadow"):errno(EXDEV)')]


def test_notification_comes_from_the_launched_process(sandbox, program, top):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(top / "notify"))
        manager.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        manager.settimeout(20 * PATIENCE)
        environment = os.environ | {"NOTIFY_SOCKET": top / "notify", "RUNTIME_DIRECTORY": top}
        with started(*sandbox, program("daemons/service.c"), env=environment) as service:
            state, [(_, _, credentials)], _, _ = manager.recvmsg(64, 64)
            assert (state, struct.unpack("3i", credentials)[0]) == (b"READY=1", service.pid)
            assert ask(top / "socket", "read /etc/shadow") == "EXDEV"


@pytest.mark.needs("systemd-socket-activate")
def test_passed_sockets_arrive(sandbox, program, top):
    path = top / "passed"
    activate = "systemd-socket-activate", "--listen", path, "--setenv", "DETOX_SYSLOG"
    with started(*activate, *sandbox, program("daemons/service.c"), stderr=subprocess.PIPE) as service:
        assert b"Listening" in service.stderr.readline()
        assert ask(path, "pid") == str(service.pid)
        assert ask(path, "read /etc/shadow") == "EXDEV"


@pytest.mark.parametrize("name", ["TERM", "KILL", "SEGV", "ABRT", "SYS", "PIPE"])
def test_death_by_signal(sandbox, name):
    result = run(*sandbox, "sh", "-c", f"kill -{name} $$; echo survived")
    assert (result.returncode, result.stdout, result.stderr) == (-signal.Signals[f"SIG{name}"], "", "")


class Terminal:
    """The keyboard and screen of an interactive shell."""

    def __init__(self, descriptor):
        self.descriptor, self.screen = descriptor, ""

    def shows(self, text):
        while select.select([self.descriptor], [], [], 0)[0]:
            self.screen += os.read(self.descriptor, 4096).decode()
        return text in self.screen

    def type(self, keys, until):
        self.screen = ""
        os.write(self.descriptor, keys.encode())
        wait_for(lambda: self.shows(until))


@pytest.fixture
def terminal():
    master, slave = os.openpty()
    modes = termios.tcgetattr(slave)
    modes[3] &= ~termios.ECHO
    termios.tcsetattr(slave, termios.TCSANOW, modes)
    shell = "setsid", "--ctty", "bash", "--norc", "--noediting", "-i"
    environment = os.environ | {"PS1": "status $?> ", "HISTFILE": "", "LC_ALL": "C"}
    with subprocess.Popen(shell, stdin=slave, stdout=slave, stderr=slave, env=environment):
        try:
            yield Terminal(master)
        finally:
            os.close(master)
            os.close(slave)


def test_job_control(sandbox, terminal):
    command = " ".join(f"'{word}'" for word in [*sandbox, "cat", "-n"])
    terminal.type(f"{command}\none\n", until="1\tone")
    terminal.type("\x1a", until=f"status {128 + signal.SIGTSTP}>")
    terminal.type("fg\ntwo\n", until="2\ttwo")
    terminal.type("\x03", until=f"status {128 + signal.SIGINT}>")
