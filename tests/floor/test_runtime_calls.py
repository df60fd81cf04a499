"""The list of the runtime's calls, against its source."""

import re

import pytest
from folders import sources
from harness import ROOT

pytestmark = pytest.mark.host_only("it runs none of the sandbox")

LIST = ROOT / "sandboxd/launch/runtime_calls.c"
# Only `detox learn` makes these, and it has no floor.
UNFILTERED = {"capget", "capset", "getppid"}


def calls_made():
    """Each call that is made by name, and a file that makes it."""
    made = re.compile(r"\b(?:RAW\(|(?:SUBSTITUTE|MAKE_INSTEAD)\([^,]+,)\s*(\w+)")
    return {
        name: path
        for path in sources("freestanding", "runtime")
        for name in made.findall(re.sub(r"/\*.*?\*/|#define.*?\n", "", (ROOT / path).read_text(), flags=re.DOTALL))
    }


def calls_granted():
    """By a grant, or as the substitute for a permitted call."""
    return set(re.findall(r"(?:^\s+GRANT\w*\(\s*|\.call = CALL_)(\w+)", LIST.read_text(), re.MULTILINE))


def test_every_call_of_the_runtime_is_granted():
    missing = {name: path for name, path in calls_made().items() if name not in calls_granted() | UNFILTERED}
    assert not missing, f"add a GRANT to {LIST.name}, as narrow as can be"


def test_no_call_is_granted_without_need():
    # These are made in assembly, or by the kernel.
    assert calls_granted() - set(calls_made()) <= {"rt_sigreturn", "riscv_flush_icache", "restart_syscall"}
