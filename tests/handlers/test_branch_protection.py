"""AArch64's BTI and pointer authentication stay in force, and rules on callers and functions work under them."""

import signal

import pytest
from handlers.outcome import output
from harness import detox, rules, run
from skips import require

pytestmark = pytest.mark.cpu("aarch64")
SOURCE = "handlers/arch/aarch64/protected.c"
FLAGS = ["-mbranch-protection=standard", "-nostartfiles"]
CALLERS = ['getppid() via "protected:middle":return(1)', "getppid():return(2)", "guard stack:on"]


@pytest.fixture(scope="session")
def protected(program):
    library = program(SOURCE, *FLAGS, "-DLIBRARY", "-shared", "-fPIC", "-Wl,-soname,protected")
    return program(SOURCE, *FLAGS, library, f"-Wl,-rpath,{library.parent}")


def require_bti(*command):
    require("branch-target-identification", run(*command).returncode == -signal.SIGILL)


def test_a_walk_reads_signed_return_addresses(protected, rewrite):
    assert output(*rewrite, *rules(*CALLERS), protected) == ["1101", "102"]


def test_hooks_on_functions_that_sign_their_return(protected, rewrite, probe):
    hooks = [f'function "*:{name}":{probe("add_one")}' for name in ("middle", "ask")]
    assert output(*rewrite, *rules(*CALLERS, *hooks), protected) == ["1103", "103"]


@pytest.mark.parametrize("place", ["program", "library", "loader"])
@pytest.mark.parametrize("hooks", [[], ["middle", "ask"]], ids=["plain", "hooked"])
def test_a_branch_to_no_landing_pad_faults(protected, place, hooks):
    require_bti(protected, place)
    result = detox(*rules(*CALLERS, *(f'function "*:{name}":return(7)' for name in hooks)), protected, place)
    assert (result.returncode, result.stdout) == (-signal.SIGILL, "7 7\n" if hooks else "1101 102\n")


def test_it_faults_in_a_static_program_that_asks(program):
    alone = ["-DALONE", "-static", "-nostdlib"]
    assert detox(*rules("getppid():deny"), program(SOURCE, "-mbranch-protection=none", *alone)).returncode == 0
    require_bti(program(SOURCE, *FLAGS, *alone))
    assert detox(*rules("getppid():deny"), program(SOURCE, *FLAGS, *alone)).returncode == -signal.SIGILL
