"""A network of a test's own, with a mock name server.

Inside `with private_network(folder) as network:` the calling thread, and every thread, socket and process that it
makes, is in a new network and mount namespace. There every address is local, so a mock can listen on any, and
/etc/resolv.conf, /etc/hosts and /etc/nsswitch.conf are files in `folder`. It takes root: mark the test with NEEDS.

    network.names["registry.example"] = ["203.0.113.5", "2001:db8::5"]
    network.names["www.example"] = "registry.example"    # a CNAME
    network.serve("203.0.113.5", 443)                    # sends its address to each client
"""

import contextlib
import ctypes
import os
import socket
import socketserver
import struct
import threading
from dataclasses import dataclass

import pytest
from harness import run

NEEDS = pytest.mark.requires("root", "mount-namespaces", "network-namespaces")
SERVER, SERVER6 = "192.0.2.53", "2001:db8::53"
A, CNAME, TXT, AAAA = 1, 5, 16, 28
NO_SUCH_NAME, TRUNCATED = 3, 0x200
CLONE_NEWNS, CLONE_NEWNET = 0x20000, 0x40000000
IP_FREEBIND = 15
LIBC = ctypes.CDLL(None, use_errno=True)


def family_of(address):
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def encode_name(name):
    return b"".join(bytes([len(label)]) + label.encode() for label in name.split(".")) + b"\0"


def make_query(name, kind=A, ident=0x1234, flags=0x100, counts=(1, 0, 0, 0), rest=b""):
    return struct.pack(">6H", ident, flags, *counts) + encode_name(name) + struct.pack(">2H", kind, 1) + rest


def make_record(name, kind, data):
    return encode_name(name) + struct.pack(">2HIH", kind, 1, 0, len(data)) + data


@dataclass
class Query:
    """One that has reached the name server."""

    packet: bytes
    is_tcp: bool

    def __post_init__(self):
        labels, at = [], 12
        while size := self.packet[at]:
            labels.append(self.packet[at + 1 : at + 1 + size].decode("latin-1"))
            at += size + 1
        self.name, self.question = ".".join(labels), self.packet[12 : at + 5]
        (self.kind,) = struct.unpack_from(">H", self.packet, at + 1)


class Network:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.names = {}  # each has a list of addresses, or the target of its CNAME
        self.queries = []
        self.is_silent = False
        self.truncates = False  # every answer over UDP, so that the client must use TCP
        self.extra_records = []  # added to every answer

    @property
    def asked(self):
        return {query.name for query in self.queries}

    def configure(self, *lines):
        """Replaces /etc/resolv.conf."""
        (self.folder / "resolv.conf").write_text("".join(f"{line}\n" for line in lines))

    def set_hosts(self, *lines):
        (self.folder / "hosts").write_text("".join(f"{line}\n" for line in ("127.0.0.1 localhost", *lines)))

    def answer(self, query):
        self.queries.append(query)
        if self.is_silent:
            return None
        name, records = query.name.lower(), []
        while isinstance(target := self.names.get(name), str):
            records.append(make_record(name, CNAME, encode_name(target)))
            name = target
        for address in self.names.get(name, []):
            if query.kind == (AAAA if ":" in address else A):
                records.append(make_record(name, query.kind, socket.inet_pton(family_of(address), address)))
        flags, records = 0x8180 | (0 if name in self.names else NO_SUCH_NAME), records + self.extra_records
        if self.truncates and not query.is_tcp:
            flags, records = flags | TRUNCATED, []
        return query.packet[:2] + struct.pack(">5H", flags, 1, len(records), 0, 0) + query.question + b"".join(records)

    def start(self, address, port, handler, base=socketserver.ThreadingTCPServer):
        """Runs a server of `socketserver` or `http.server` until the network ends."""

        class Server(base):
            address_family, daemon_threads = family_of(address), True

            def server_bind(self):
                self.socket.setsockopt(socket.SOL_IP, IP_FREEBIND, 1)
                socketserver.TCPServer.server_bind(self)

        server = self.stack.enter_context(Server((address, port), handler))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self.stack.callback(server.shutdown)
        return server

    def serve(self, address, port):
        class Greeter(socketserver.BaseRequestHandler):
            def handle(self):
                self.request.sendall(address.encode())

        return self.start(address, port, Greeter)

    def serve_names(self, address):
        network = self

        class Datagrams(socketserver.BaseRequestHandler):
            def handle(self):
                if answer := network.answer(Query(self.request[0], False)):
                    self.request[1].sendto(answer, self.client_address)

        class Stream(socketserver.StreamRequestHandler):
            def handle(self):
                while size := self.rfile.read(2):
                    if answer := network.answer(Query(self.rfile.read(int.from_bytes(size, "big")), True)):
                        self.wfile.write(struct.pack(">H", len(answer)) + answer)

        self.start(address, 53, Datagrams, socketserver.UDPServer)
        self.start(address, 53, Stream)


def must(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextlib.contextmanager
def new_namespaces():
    with contextlib.ExitStack() as stack:
        # To enter a mount namespace changes the working directory.
        stack.callback(os.chdir, os.getcwd())
        for name, flag in ("net", CLONE_NEWNET), ("mnt", CLONE_NEWNS):
            old = stack.enter_context(open(f"/proc/thread-self/ns/{name}"))
            must(LIBC.unshare(flag))
            stack.callback(return_to, old, flag)
        yield


def return_to(namespace, flag):
    """Threads that were made meanwhile share this one's root, which the kernel will not change under them."""
    clone_fs = 0x200
    must(LIBC.unshare(clone_fs))
    must(LIBC.setns(namespace.fileno(), flag))


def set_up(folder):
    bind, recursive, private = 0x1000, 0x4000, 0x40000
    must(LIBC.mount(None, b"/", None, ctypes.c_ulong(recursive | private), None))
    for name in "resolv.conf", "hosts", "nsswitch.conf":
        (folder / name).chmod(0o644)
        must(LIBC.mount(bytes(folder / name), f"/etc/{name}".encode(), None, ctypes.c_ulong(bind), None))
    # With an address of each family that is no loopback one, AI_ADDRCONFIG asks for both.
    commands = """
        link set lo up
        address add 192.0.2.1/32 dev lo
        address add 2001:db8::1/128 dev lo nodad
        route add local 0.0.0.0/0 dev lo
        route add local ::/0 dev lo
    """
    result = run("ip", "-batch", "-", input=commands.strip())
    assert result.returncode == 0, result.stderr


@contextlib.contextmanager
def private_network(folder):
    with new_namespaces(), contextlib.ExitStack() as stack:
        network = Network(folder, stack)
        network.configure(f"nameserver {SERVER}", "search .")
        network.set_hosts()
        (folder / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files dns\n")
        set_up(folder)
        network.serve_names(SERVER)
        yield network
