"""Prints the KiB of anonymous memory and page tables of COMMAND, a `cat`, and of any process that it leaves behind."""

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


def memory_of(pid: str) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(map(int, re.findall(r"^(?:RssAnon|VmPTE):\s*(\d+)", status, re.MULTILINE)))


def main() -> None:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        assert child.stdin and child.stdout
        child.stdin.write(b"\n")
        if child.stdout.read(1) != b"\n":
            sys.exit("the command did not start")
        own = os.getpid()
        statuses = {path.parent.name: path for path in Path("/proc").glob("[0-9]*/status")}
        print(sum(memory_of(pid) for pid, path in statuses.items() if is_child(path, own)))


def is_child(status: Path, parent: int) -> bool:
    try:
        return f"\nPPid:\t{parent}\n" in status.read_text()
    except OSError:
        return False


if __name__ == "__main__":
    main()
