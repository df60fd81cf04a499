"""Runs a command with a name server of its own. Start it in new user, mount and network namespaces."""

import socket
import struct
import subprocess
import sys
import tempfile
import threading

TYPE_A = 1


def answer(query):
    """Every name is 127.0.7.1 and 127.0.7.2, so that the resolver has addresses to sort."""
    end = query.index(0, 12) + 5
    hosts = [1, 2] if struct.unpack("!H", query[end - 4 : end - 2])[0] == TYPE_A else []
    records = b"".join(struct.pack("!HHHIH4B", 0xC00C, TYPE_A, 1, 60, 4, 127, 0, 7, host) for host in hosts)
    return query[:2] + struct.pack("!5H", 0x8180, 1, len(hosts), 0, 0) + query[12:end] + records


def serve(server):
    while True:
        query, client = server.recvfrom(512)
        server.sendto(answer(query), client)


subprocess.run(["/usr/sbin/ip", "link", "set", "lo", "up"], check=True)
with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as name_server, tempfile.NamedTemporaryFile("w") as settings:
    name_server.bind(("127.0.0.1", 53))
    threading.Thread(target=serve, args=[name_server], daemon=True).start()
    print("nameserver 127.0.0.1", file=settings, flush=True)
    subprocess.run(["mount", "--bind", settings.name, "/etc/resolv.conf"], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "none", "/run"], check=True)  # hides the host's nscd and resolved
    sys.exit(subprocess.run(sys.argv[1:]).returncode)
