"""Runs a command as systemd would, and prints what reached the mock's sockets. Start it in new user, mount and network
namespaces: it hides the host's /run and /dev first.
"""

import os
import select
import socket
import subprocess
import sys

PASSED = 3


def serve(name: str, kind: int = socket.SOCK_DGRAM) -> socket.socket:
    server = socket.socket(socket.AF_UNIX, kind)
    server.bind("\0" + name[1:] if name.startswith("@") else name)
    if kind == socket.SOCK_STREAM:
        server.listen()
    return server


def receive(server: socket.socket) -> None:
    if server.type == socket.SOCK_STREAM:
        with server.accept()[0] as client, client.makefile() as stream:
            print(stream.read())
        return
    data, descriptors, _, _ = socket.recv_fds(server, 4096, 1)
    print(data.decode())
    for descriptor in descriptors:
        print(f"a file of {os.fstat(descriptor).st_size} bytes")
        os.close(descriptor)


def become_service(listener: socket.socket) -> None:
    os.dup2(listener.fileno(), PASSED)
    os.set_inheritable(PASSED, True)
    pid = str(os.getpid())
    identity = str(os.fstat(os.pidfd_open(os.getpid())).st_ino)
    os.environ.update(LISTEN_FDS="1", LISTEN_PID=pid, LISTEN_PIDFDID=identity, WATCHDOG_PID=pid, WATCHDOG_USEC="9")
    os.execv(sys.argv[1], sys.argv[1:])


def main() -> int:
    for directory in "/run", "/dev":
        subprocess.run(["mount", "-t", "tmpfs", "none", directory], check=True)
    os.makedirs("/run/systemd/journal")
    os.mkdir("/run/systemd/system")
    servers = [serve(os.environ["NOTIFY_SOCKET"]), serve("/dev/log"), serve("/run/systemd/journal/socket")]
    servers.append(serve("/run/systemd/journal/stdout", socket.SOCK_STREAM))
    with serve("/run/passed", socket.SOCK_STREAM) as listener, socket.socket(socket.AF_UNIX) as client:
        client.connect("/run/passed")
        if not (pid := os.fork()):
            become_service(listener)
        ended = os.pidfd_open(pid)
        while ready := [one for one in select.select([*servers, ended], [], [])[0] if isinstance(one, socket.socket)]:
            receive(ready[0])
    return 1 if os.waitpid(pid, 0)[1] else 0


sys.exit(main())
