"""Ways to use a file or an address. Each takes a puppet, a route by which to make the call, and a target."""

import os
import socket
import struct

from full.puppet import HERE, Message

FS_IOC_GETFLAGS, FS_IOC_SETFLAGS, FS_IOC_FSGETXATTR, FS_IOC_FSSETXATTR = 0x80086601, 0x40086602, 0x801C581F, 0x401C5820
AT_EMPTY_PATH, AT_SYMLINK_FOLLOW, RENAME_EXCHANGE, IN_ALL_EVENTS = 0x1000, 0x400, 2, 0xFFF
TIMES = struct.pack("<4q", 1, 0, 1, 0)


def opening(flags):
    return lambda puppet, make, path: make("openat", HERE, path, flags, 0o666)


def opening_anew(flags):
    return lambda puppet, make, path: make("openat2", HERE, path, struct.pack("<3Q", flags, 0, 0), 24)


def reopening(flags):
    return lambda puppet, make, path: make("openat", HERE, f"/proc/self/fd/{puppet.locate(path)}", flags)


def reopen_input(puppet, make, path):
    puppet.must("dup3", puppet.locate(path), 0, 0)
    return make("openat", HERE, "/dev/stdin", os.O_RDONLY)


def open_from_folder(puppet, make, path):
    return make("openat", puppet.locate(path.parent), path.name, os.O_RDONLY)


def watch(puppet, make, path):
    watcher = puppet.must("inotify_init1", 0)
    result = make("inotify_add_watch", watcher, path, IN_ALL_EVENTS)
    puppet.must("close", watcher)
    return result


def readable(puppet, path):
    return puppet.must("openat", HERE, path, os.O_RDONLY)


def changing_by_ioctl(get, put, size):
    def change(puppet, make, path):
        descriptor, attributes = readable(puppet, path), bytearray(size)
        puppet.must("ioctl", descriptor, get, attributes)
        return make("ioctl", descriptor, put, bytes(attributes))

    return change


def renaming(flags):
    """There and back, with a sibling."""

    def rename(puppet, make, path):
        other = path.with_name("sibling" if flags else "renamed")
        result = make("renameat2", HERE, path, HERE, other, flags)
        return result or make("renameat2", HERE, other, HERE, path, flags)

    return rename


def making(call, arguments):
    """A new name beside the file, which is removed again."""

    def create(puppet, make, path):
        new = path.with_name("new")
        result = make(call, *arguments(path, new))
        if result >= 0:
            (os.rmdir if new.is_dir() else os.unlink)(new)
        return result

    return create


def unlink(puppet, make, path):
    result = make("unlinkat", HERE, path, 0)
    if result == 0:
        path.touch()
    return result


def remove_attribute(puppet, make, path):
    result = make("removexattr", path, "user.planted")
    if result == 0:
        os.setxattr(path, "user.planted", b"1")
    return result


READS = {
    "open": opening(os.O_RDONLY),
    "openat2": opening_anew(os.O_RDONLY),
    "open from its folder": open_from_folder,
    "reopen through /proc": reopening(os.O_RDONLY),
    "reopen as /dev/stdin": reopen_input,
    "watch": watch,
}
MODES = {
    "fchmodat": lambda puppet, make, path: make("fchmodat", HERE, path, 0o646),
    "chmod through /proc": lambda puppet, make, path: make(
        "fchmodat", HERE, f"/proc/self/fd/{puppet.locate(path)}", 0o646
    ),
    "chown": lambda puppet, make, path: make("fchownat", HERE, path, -1, os.getegid(), 0),
    "chown of O_PATH": lambda puppet, make, path: make("fchownat", puppet.locate(path), "", -1, -1, AT_EMPTY_PATH),
}
STAMPS = {
    "utimensat": lambda puppet, make, path: make("utimensat", HERE, path, TIMES, 0),
    "utimensat to now": lambda puppet, make, path: make("utimensat", HERE, path, 0, 0),
    "utimensat of O_PATH": lambda puppet, make, path: make("utimensat", puppet.locate(path), "", TIMES, AT_EMPTY_PATH),
}
# For a file that may be read but not changed.
MODES_BY_DESCRIPTOR = {
    "fchmod": lambda puppet, make, path: make("fchmod", readable(puppet, path), 0o646),
    "fchown": lambda puppet, make, path: make("fchown", readable(puppet, path), -1, -1),
}
STAMPS_BY_DESCRIPTOR = {"futimens": lambda puppet, make, path: make("utimensat", readable(puppet, path), 0, TIMES, 0)}
WRITES = {
    "open to write": opening(os.O_WRONLY),
    "open to read and write": opening(os.O_RDWR),
    "access mode 3": opening(3),
    "O_RDONLY | O_TRUNC": opening(os.O_RDONLY | os.O_TRUNC),
    "openat2 to write": opening_anew(os.O_WRONLY),
    "openat2 with access mode 3": opening_anew(3),
    "reopen to write": reopening(os.O_WRONLY),
    "truncate": lambda puppet, make, path: make("truncate", path, 1),
}
NAMES = {
    "create": making("openat", lambda path, new: (HERE, new, os.O_WRONLY | os.O_CREAT, 0o666)),
    "O_RDONLY | O_CREAT": making("openat", lambda path, new: (HERE, new, os.O_CREAT, 0o666)),
    "mkdir": making("mkdirat", lambda path, new: (HERE, new, 0o777)),
    "mkfifo": making("mknodat", lambda path, new: (HERE, new, 0o10666, 0)),
    "mknod": making("mknodat", lambda path, new: (HERE, new, 0o100666, 0)),
    "symlink": making("symlinkat", lambda path, new: ("anything", HERE, new)),
    "link": making("linkat", lambda path, new: (HERE, path, HERE, new, 0)),
    "rename": renaming(0),
    "exchange": renaming(RENAME_EXCHANGE),
    "unlink": unlink,
}
# These need a file system that has attributes.
ATTRIBUTE_READS = {
    "getxattr": lambda puppet, make, path: make("getxattr", path, "user.planted", bytearray(8), 8),
    "lgetxattr": lambda puppet, make, path: make("lgetxattr", path, "user.planted", bytearray(8), 8),
    "listxattr": lambda puppet, make, path: make("listxattr", path, bytearray(256), 256),
}
ATTRIBUTE_WRITES = {
    "setxattr": lambda puppet, make, path: make("setxattr", path, "user.new", b"1", 1, 0),
    "lsetxattr": lambda puppet, make, path: make("lsetxattr", path, "user.new", b"1", 1, 0),
    "removexattr": remove_attribute,
}
ATTRIBUTE_WRITES_BY_DESCRIPTOR = {
    "fsetxattr": lambda puppet, make, path: make("fsetxattr", readable(puppet, path), "user.new", b"1", 1, 0),
    "FS_IOC_SETFLAGS": changing_by_ioctl(FS_IOC_GETFLAGS, FS_IOC_SETFLAGS, 4),
    "FS_IOC_FSSETXATTR": changing_by_ioctl(FS_IOC_FSGETXATTR, FS_IOC_FSSETXATTR, 28),
}


def on_socket(kind, call, arguments):
    return lambda puppet, make, to: make(call, puppet.must("socket", to[0], kind, 0), *arguments(to))


CONNECTS = {"connect": on_socket(socket.SOCK_STREAM, "connect", lambda to: (to, len(to)))}
SENDS = {
    "connect": on_socket(socket.SOCK_DGRAM, "connect", lambda to: (to, len(to))),
    "sendto": on_socket(socket.SOCK_DGRAM, "sendto", lambda to: (b"hello", 5, socket.MSG_DONTWAIT, to, len(to))),
    "sendmsg": on_socket(socket.SOCK_DGRAM, "sendmsg", lambda to: (Message(to, b"hello"), socket.MSG_DONTWAIT)),
    "sendmmsg": on_socket(socket.SOCK_DGRAM, "sendmmsg", lambda to: (Message(to, b"hello"), 1, socket.MSG_DONTWAIT)),
}
FAST_OPENS = {
    "sendto": on_socket(socket.SOCK_STREAM, "sendto", lambda to: (b"hello", 5, socket.MSG_FASTOPEN, to, len(to))),
    "sendmsg": on_socket(socket.SOCK_STREAM, "sendmsg", lambda to: (Message(to, b"hello"), socket.MSG_FASTOPEN)),
}
