"""docs/running/debugging.md's two ways into a sandboxed program."""

import os
import re
import subprocess
import time

import pytest
from harness import DETOX, ROOT, process_state, rules, run

GDB = ["gdb", "-nx", "-batch", "-x", ROOT / "contrib/detox.gdb"]
QUIET = rules('@path-any("/no/such/secret"):deny')


def test_start(program, rewrite):
    waiter = program("launch/waiter.c")
    commands = [f"detox-start {waiter}", "break waiter", "continue", "backtrace", "continue"]
    result = run(*GDB, *(f"-ex={command}" for command in commands), "--args", DETOX, *rewrite, *QUIET, waiter)
    assert re.search(r"#0 +waiter .*\n#1 .* in main ", result.stdout), result.stdout + result.stderr
    assert "exited normally" in result.stdout


@pytest.mark.parametrize(("argument", "function"), [("-", "read"), ("fifo", "open")], ids=["fast lane", "slow lane"])
def test_attach(program, tmp_path, argument, function):
    waiter = program("launch/waiter.c")
    os.mkfifo(tmp_path / "fifo")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([DETOX, *QUIET, waiter, argument], cwd=tmp_path, **pipes) as process:
        try:
            assert process.stdout.readline() == b"waiting\n"
            while process_state(process.pid) == "R":
                time.sleep(0.01)
            result = run(*GDB, f"-ex=attach {process.pid}", "-ex=backtrace", waiter)
        finally:
            process.kill()
    # Since glibc 2.41, the site is in a function without a name.
    frames = rf"(?s)#1 [^\n]*({function}|libc\.so).* in waiter .* in main "
    assert re.search(frames, result.stdout), result.stdout + result.stderr
