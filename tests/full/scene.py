"""Files and policies that several tests use, and ways to see from outside what a sandbox has done."""

import contextlib
import errno
import os
import select
from pathlib import Path

from full.channel import NOT_MADE

# A whitelist that says nothing of files or addresses.
WHITELIST = ["mode:whitelist", "default:errno(EDOM)"]
OTHER_CALLS = "@system-service except @path-any, bind, connect:allow"
# ENOSYS is for openat2, and EXDEV for a move that would take a grant along.
REFUSALS = {NOT_MADE, *(-number for number in (errno.EACCES, errno.EPERM, errno.EDOM, errno.ENOSYS, errno.EXDEV))}
# Refusals that concern no test's files or addresses, but leave the kernel certain of nothing.
DELEGATING = [
    '@path-any(re"never-made$"):errno(EDOM)',
    'connect(*, inet("127.0.0.9")), bind(*, inet("127.0.0.9")):errno(EDOM)',
]


def plant(top, *names):
    """Makes files that hold their own names, which any user may change."""
    for name in names:
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(name)
        (top / name).chmod(0o666)


def state(top):
    """All that a call could have changed at and below a path. The kernel stamps each change of an inode."""
    found = {}
    for path in [top, *top.rglob("*")]:
        status = path.lstat()
        stamps = status.st_ino, status.st_mode, status.st_nlink, status.st_mtime_ns, status.st_ctime_ns
        found[path] = (*stamps, status.st_size, os.listxattr(path, follow_symlinks=False))
    return found


def was_reached(server):
    return bool(select.select([server], [], [], 0)[0])


def supervisors(puppet):
    """The PIDs of this run's supervisor and its children. They keep the launcher's command line."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (folder / "comm").read_text() == "sandboxd\n" and puppet.mark in (folder / "cmdline").read_text():
                found.append(int(folder.name))
    return found
