"""The launcher searches the C library in a thread of its own, and the program sees no trace of that."""

import os
import re

import pytest
from compat.sandboxed import FAKE_PARENT, FAKED_PARENT, stats
from harness import DETOX, rules, run

pytestmark = [pytest.mark.cpu("x86_64"), pytest.mark.parametrize("floor", ["on", "full"])]

ON_ONE_CPU = ["taskset", "-c", min(os.sched_getaffinity(0))]


def faking(floor):
    return [DETOX, "--floor", floor, *rules(FAKE_PARENT)]


def test_it_finds_what_the_runtime_would(floor):
    early, late = (stats(run(*host, *faking(floor), "--stats", "/bin/true")) for host in ([], ON_ONE_CPU))
    assert early == late and early["patched"] > 100


@pytest.mark.requires("second-cpu", "no-outer-filter")
def test_the_runtime_does_not_search_again(floor, tmp_path):
    """Only a search, or a walk of the stack, has the runtime map a whole library."""

    def views(*host):
        assert run(*host, "strace", "-o", tmp_path / "calls", *faking(floor), "/bin/true").returncode == 0
        return len(re.findall(r"PROT_READ, MAP_PRIVATE\|MAP_FIXED_NOREPLACE, \d", (tmp_path / "calls").read_text()))

    assert (views(), views(*ON_ONE_CPU)) == (0, 2)


def test_the_program_starts_as_it_would_natively(floor):
    command = ["grep", "-E", "^(Threads|Sig(Blk|Ign)|Cpus_allowed):", "/proc/self/status"]
    host = ["env", "--block-signal=USR1", "--ignore-signal=HUP"]
    assert run(*host, *faking(floor), *command).stdout == run(*host, *command).stdout != ""


def test_arguments_may_take_the_room_of_the_known_sites(floor):
    """Under this limit on the stack, an exec may have 256 KiB of arguments. The known sites take about 11."""
    words = ["x" * 1016] * 252
    command = ["prlimit", f"--stack={1 << 20}", *faking(floor), "/bin/sh", "-c", "echo $PPID $#", "sh", *words]
    result = run(*command, env={"PATH": "/usr/bin"})
    assert result.stdout == f"{FAKED_PARENT} {len(words)}\n", result.stderr
