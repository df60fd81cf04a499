"""Starting servers on loopback, and talking to them."""

import http.client
import json
import os
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress

from harness import PATIENCE, ROOT, wait_for

EXAMPLES = ROOT / "examples"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def example(name, **values):
    """The arguments that name an example policy and give its variables."""
    return [EXAMPLES / f"{name}.pol", *(word for key, value in values.items() for word in ("-D", f"{key}={value}"))]


@contextmanager
def started(*command, **options):
    """A process in a session of its own, none of which outlives the block."""
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def serving(port, *command):
    """A server that listens throughout the block, and then stops cleanly when it is asked to."""
    with started(*command) as server:
        wait_for(lambda: server.poll() is not None or listening(port))
        assert server.poll() is None
        yield server
        server.terminate()
        assert server.wait(30 * PATIENCE) == 0


def fetch(port, path, method="GET", body=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=20 * PATIENCE)
    try:
        connection.request(method, path, body)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def ask(address, request):
    """Sends a request to a unix socket's path or to a port, and gives the first piece of the answer."""
    is_port = isinstance(address, int)
    with socket.socket(socket.AF_INET if is_port else socket.AF_UNIX) as client:
        client.settimeout(20 * PATIENCE)
        client.connect(("127.0.0.1", address) if is_port else str(address))
        client.sendall(request.encode())
        return client.recv(4096).decode()


def redis(port, command):
    return ask(port, f"{command}\r\n").strip()


def refusals(log):
    """One line of text for each refused call in a JSON log."""
    records = map(json.loads, log.read_text().splitlines())
    return [f"{record['call']} {record['args']}" for record in records if record["verdict"] == "errno(EACCES)"]
