"""A rule's result is the call's, whatever the number, and is recorded once."""

import json
import sys

import pytest
from harness import detox

SCRIPT = """
import ctypes, socket, sys
libc = ctypes.CDLL(None, use_errno=True)
path, server = sys.argv[2].encode(), socket.socket(socket.AF_UNIX)
calls = {
    "open": lambda: libc.open(path, 0),
    "mkdir": lambda: libc.mkdir(path, 0),
    "execve": lambda: libc.execve(path, (ctypes.c_char_p * 2)(path), None),
    "connect": lambda: libc.connect(server.fileno(), b"\\1\\0" + path, len(path) + 2),
}
print(calls[sys.argv[1]](), ctypes.get_errno())
"""


@pytest.mark.parametrize("call", ["open", "mkdir", "execve", "connect"])
@pytest.mark.parametrize(
    ("action", "errno"),
    [("return(-600)", 600), ("return(-601)", 601), ("return(-513)", 513), ("errno(ENOBUFS)", 105), ("errno(E2BIG)", 7)],
)
def test_no_result_is_taken_for_a_signal(top, call, action, errno):
    file, log = top / "public/file", top / "log"
    subject = f'*, unix("{file}")' if call == "connect" else f'"{file}"'
    rule = f"{call}({subject}):{action}"
    result = detox("-r", rule, "--log", log, sys.executable, "-I", "-S", "-c", SCRIPT, call, file)
    assert result.stdout == f"-1 {errno}\n", result.stderr
    assert [json.loads(line)["files"][0]["path"] for line in log.read_text().splitlines()] == [str(file)]
