"""strace is the oracle, for which calls are made and for how they are written."""

import re
from collections import defaultdict

import pytest
from harness import CPU, SLOWDOWN, run

pytestmark = pytest.mark.needs("strace")
# Whether these are made depends on which thread or process is faster.
RACY = {"futex", "rt_sigreturn", "wait4"}
# AArch64's libraries are aligned to 64 KiB, and their address decides whether the loader has slack to give back.
BY_CHANCE = {"munmap"} if CPU == "aarch64" else set()


@pytest.fixture
def strace(tmp_path):
    def run_traced(*arguments, **options):
        assert run("strace", "-o", tmp_path / "strace", *arguments, **options).returncode == 0
        return (tmp_path / "strace").read_text().splitlines()

    return run_traced


def calls_by_thread(lines, left_out):
    calls = defaultdict(list)
    for line in lines:
        if (match := re.match(r"(\d+) +(\w+)\(", line)) and match[2] not in left_out and "(vDSO)" not in line:
            calls[match[1]].append(match[2])
    return sorted(calls.values())


@pytest.mark.parametrize(
    "command, threads",
    [
        (["ls", "-n", "/usr"], 1),
        (["dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={3000 // SLOWDOWN}"], 1),
        (["SUBJECT", "threads", "100"], 5),
        (["sh", "-c", "echo one two | tr o 0 | wc -c"], 4),
    ],
    ids=["ls", "dd", "threads", "pipeline"],
)
def test_the_calls_are_straces(trace, strace, subject, command, threads):
    command = [subject if word == "SUBJECT" else word for word in command]
    left_out = BY_CHANCE | (RACY if threads > 1 else set())
    ours = calls_by_thread(trace("-f", *command), left_out)
    assert len(ours) == threads and ours == calls_by_thread(strace("-f", *command), left_out)


def test_the_lines_are_straces(trace, strace, subject, tmp_path):
    def scene(tracer, name):
        (tmp_path / name).mkdir()
        lines = tracer(subject, "decode", cwd=tmp_path / name)
        # Newer versions of strace shorten this.
        lines = [line.replace("data=0x7}", "data={u32=7, u64=7}}") for line in lines]
        return lines[next(at for at, line in enumerate(lines) if line.startswith("close(999)")) :]

    ours = scene(trace, "ours")
    assert len(ours) > 30 and ours == scene(strace, "theirs")


def test_the_counts_are_straces(trace, strace, subject):
    def counts(table):
        rows = {row.split()[-1]: row.split()[3:-1] for row in table if row[0] not in "%-"}
        for name in BY_CHANCE & rows.keys():
            rows["total"][0] = str(int(rows["total"][0]) - int(rows.pop(name)[0]))
        return rows

    ours, theirs = trace("-c", subject, "count", "1234"), strace("-c", subject, "count", "1234")
    assert counts(ours)["lseek"] == ["1234", "1234"]
    assert ours[:2] == theirs[:2] and counts(ours) == counts(theirs)
