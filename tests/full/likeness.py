"""Calls whose results depend on who makes them, and the changes by which a process becomes someone else."""

import os
import socket
import struct

from full.attempts import TIMES
from full.puppet import HERE, Message, inet, unix

NEW_MOUNTS, NEW_USER, NEW_PIDS, NEW_NETWORK = 0x20000, 0x10000000, 0x20000000, 0x40000000
CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH, CAP_FOWNER = (1 << bit for bit in range(4))
WRITE_FILE, READ_FILE, READ_DIR, MAKE_DIR, MAKE_REG, MAKE_SOCK = (1 << bit for bit in (1, 2, 3, 7, 8, 9))
STRANGER, CLUB = 4242, 4343
# Name, mode, owner and group. None is whoever starts the program.
LAYOUT = [
    ("open/", 0o777, None, None),
    ("open/file", 0o666, None, None),
    ("mine/", 0o700, None, None),
    ("mine/file", 0o600, None, None),
    ("theirs/", 0o755, STRANGER, STRANGER),
    ("theirs/file", 0o600, STRANGER, STRANGER),
    ("club/", 0o2770, 0, CLUB),
    ("club/file", 0o660, 0, CLUB),
    ("sticky/", 0o1777, 0, 0),
    ("sticky/file", 0o644, 0, 0),
    ("locked/", 0o500, None, None),
    ("locked/file", 0o000, None, None),
]
FOLDERS = [name[:-1] for name, *_ in LAYOUT if name.endswith("/")]


def lay_out(top, user, server):
    for name, *_ in LAYOUT:
        if name.endswith("/"):
            (top / name).mkdir(parents=True)
            server(top / name / "socket", socket.SOCK_DGRAM)
        else:
            (top / name).write_text(name)
    for name, mode, owner, group in LAYOUT:
        for path in [top / name, *[top / name.replace("file", "socket")] * name.endswith("file")]:
            if os.geteuid() == 0:
                os.chown(path, user if owner is None else owner, user if group is None else group)
            path.chmod(mode)
    (top / "absolute").symlink_to("/open/file")


def with_socket(puppet, family, call, *arguments):
    client = puppet.must("socket", family, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK, 0)
    result = puppet(call, client, *arguments)
    puppet.must("close", client)
    return result


def observe(puppet, port):
    """What each call gives. The working directory holds LAYOUT."""

    def read(path, flags=os.O_RDONLY):
        return puppet.read(puppet("openat", HERE, path, flags, 0o666))

    # Tests that run side by side must not bind to the same address.
    seen, own_host = {}, f"127.1.{port // 256}.{port % 256}"
    for folder in FOLDERS:
        file, new, peer = f"{folder}/file", f"{folder}/new", unix(f"{folder}/socket")
        seen[folder] = {
            "read": read(file),
            "list": read(folder),
            "write": read(file, os.O_RDWR),
            "no atime": read(file, os.O_NOATIME),
            "create": read(new, os.O_RDWR | os.O_CREAT),
            "mkdir": puppet("mkdirat", HERE, f"{new}-folder", 0o777),
            "mkfifo": puppet("mknodat", HERE, f"{new}-fifo", 0o10666, 0),
            "symlink": puppet("symlinkat", "file", HERE, f"{new}-symlink"),
            "link": puppet("linkat", HERE, file, HERE, f"{new}-link", 0),
            "bind": with_socket(puppet, socket.AF_UNIX, "bind", unix(f"{new}-socket"), len(unix(f"{new}-socket"))),
            "connect": with_socket(puppet, socket.AF_UNIX, "connect", peer, len(peer)),
            "send": with_socket(puppet, socket.AF_UNIX, "sendmsg", Message(peer, b"hello"), 0),
            "truncate": puppet("truncate", file, 3),
            "times": puppet("utimensat", HERE, file, TIMES, 0),
            "attribute": puppet("setxattr", file, "user.new", b"1", 1, 0),
            "trusted attribute": puppet("setxattr", file, "trusted.new", b"1", 1, 0),
            "chmod": puppet("fchmodat", HERE, file, 0o2755),
            "chgrp": puppet("fchownat", HERE, file, -1, CLUB, 0),
            "chown": puppet("fchownat", HERE, file, STRANGER, -1, 0),
            "rename": puppet("renameat2", HERE, file, HERE, f"{new}-name", 0),
            "unlink": puppet("unlinkat", HERE, f"{folder}/socket", 0),
        }
    status = read("/proc/self/status")
    seen["elsewhere"] = {
        "absolute link": read("absolute"),
        "above": read("../../../../../../../open/../beside"),
        "mounted": read("mounted/file"),
        "status": status if isinstance(status, int) else f"\nPid:\t{puppet.pid}\n".encode() in status,
        "uid map": read("/proc/self/uid_map"),
        "network setting": read("/proc/sys/net/ipv4/conf/lo/forwarding"),
        "loopback": with_socket(puppet, socket.AF_INET, "sendto", b"hello", 5, 0, inet("127.0.0.1", port), 16),
        "port in use": with_socket(puppet, socket.AF_INET, "bind", inet("127.0.0.1", port), 16),
        "low port": with_socket(puppet, socket.AF_INET, "bind", inet(own_host, 997), 16),
    }
    return {(place, name): result for place, results in seen.items() for name, result in results.items()}


def keep_capabilities(puppet, effective):
    sets = bytearray(24)
    puppet.must("capget", [0x20080522], sets)
    sets[0:4], sets[12:16] = struct.pack("<I", effective), bytes(4)
    puppet.must("capset", [0x20080522], bytes(sets))


def become(puppet, user, group, groups=()):
    puppet.must("setgroups", len(groups), struct.pack(f"<{len(groups)}I", *groups))
    puppet.must("setresgid", group, group, group)
    puppet.must("setresuid", user, user, user)


def enter_users(puppet, others=0):
    """Becomes root in a new user namespace, as `unshare --map-root-user` does."""
    user, group = puppet("geteuid"), puppet("getegid")
    puppet.must("unshare", NEW_USER | others)
    for name, text in ("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1"):
        file = puppet.must("openat", HERE, f"/proc/self/{name}", os.O_WRONLY)
        puppet.must("write", file, text.encode(), len(text))
        puppet.must("close", file)


def unshare(puppet, flags):
    if puppet("geteuid"):
        enter_users(puppet, flags)
    else:
        puppet.must("unshare", flags)


def change_root(puppet):
    unshare(puppet, 0)
    puppet.must("chroot", ".")


def restrict(puppet, handled, **grants):
    """Enforces a Landlock ruleset, and then widens it, which must change nothing."""

    def grant(folder, rights):
        puppet.must(
            "landlock_add_rule",
            ruleset,
            1,
            struct.pack("<Qi", rights, puppet.must("openat", HERE, folder, os.O_PATH)),
            0,
        )

    ruleset = puppet.must("landlock_create_ruleset", [handled], 8, 0)
    for folder, rights in grants.items():
        grant(folder, rights)
    puppet.must("prctl", 38, 1)  # PR_SET_NO_NEW_PRIVS
    puppet.must("landlock_restrict_self", ruleset, 0)
    grant("/", handled)
