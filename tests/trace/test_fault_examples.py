"""Each policy of examples/faults lets a real program start, and makes it report the fault."""

import json

import pytest
from harness import ROOT, detox, run

EXAMPLES = ROOT / "examples/faults"
CONNECT = """
import socket
server = socket.create_server(("127.0.0.1", 0), backlog=200)
for _ in range(100):
    socket.create_connection(server.getsockname()).close()
"""
CASES = {
    "memory": (["dd", "if=/dev/zero", "of=/dev/null", "bs=256K", "count=1"], "memory exhausted"),
    "descriptors": (["cat", *["/dev/null"] * 100], "Too many open files"),
    "disk": (["dd", "if=/dev/zero", "of=copy", "count=200"], "No space left on device"),
    "network": (["/usr/bin/python3", "-c", CONNECT], "Connection refused"),
    "processes": (["sh", "-c", "for i in $(seq 60); do (:); done"], "Cannot fork"),
}


def test_every_example_has_a_case_and_no_warning():
    assert sorted(path.stem for path in EXAMPLES.iterdir()) == sorted(CASES)
    for path in EXAMPLES.iterdir():
        result = detox("check", path)
        assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("name", CASES)
def test_example(name, tmp_path):
    command, complaint = CASES[name]
    assert run(*command, cwd=tmp_path).returncode == 0

    def attempt(seed):
        log = tmp_path / "log"
        log.unlink(missing_ok=True)
        result = detox("-p", EXAMPLES / f"{name}.pol", "--seed", seed, "--log", log, *command, cwd=tmp_path)
        assert result.returncode not in (125, 126, 127), result.stderr
        faults = [json.loads(line) for line in log.read_text().splitlines()]
        return complaint in result.stderr, [(fault["call"], fault["rule"], fault["ordinal"]) for fault in faults]

    # malloc has to fail twice running, in mmap and then in brk, before a program hears of it.
    seed = next(seed for seed in range(2000) if attempt(seed)[0])
    complained, faults = attempt(seed)
    assert complained and faults and attempt(seed) == (True, faults)


def test_examples_combine():
    includes = [word for path in EXAMPLES.iterdir() for word in ("-r", f'include "{path}"')]
    assert detox(*includes, "--seed", 1, "/bin/true").returncode == 0
