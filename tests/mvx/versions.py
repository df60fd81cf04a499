"""Running several versions of a program."""

import socket
import subprocess
from contextlib import contextmanager

from daemons.serving import listening, started
from harness import DETOX, PATIENCE, run, wait_for


def mvx_command(*versions, options=()):
    return [DETOX, "mvx", *options, "--", *[word for version in versions for word in (":::", *version)][1:]]


def twice(*command, options=(), **more):
    return run(*mvx_command(command, command, options=options), **more)


@contextmanager
def serving(port, errors, *versions, options=()):
    """Its stdout and stderr go to the file `errors`."""
    command = mvx_command(*versions, options=options)
    with open(errors, "a") as file, started(*command, stdout=file, stderr=subprocess.STDOUT) as process:
        try:
            wait_for(lambda: process.poll() is not None or listening(port))
            assert process.poll() is None
            yield process
        finally:
            print(errors.read_text())


def stop(process):
    process.terminate()
    return process.wait(30 * PATIENCE)


@contextmanager
def talking(port):
    """Gives a function that sends a line on one connection, and returns the reply."""
    with socket.create_connection(("127.0.0.1", port), timeout=30 * PATIENCE) as client:

        def say(line):
            client.sendall(f"{line}\r\n".encode())
            return client.recv(4096).decode().strip()

        yield say
