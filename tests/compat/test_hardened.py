"""Hosts that restrict detox, programs that restrict themselves, and what detox refuses."""

import os
import shutil

import pytest
from compat.sandboxed import FAKE_PARENT, FAKED_PARENT, case_id, cases, stats
from harness import DENIED, rules
from skips import require

UNSUPPORTED = "compat/arch/x86_64/unsupported.c"


@pytest.mark.parametrize(("source", "case"), cases("own_filter.c"), ids=case_id)
def test_own_filter(sandbox, program, source, case):
    sandbox.check(program(source), case)


def run_on_host(sandbox, program, restriction, *options):
    """Forks, execs, and then tries both kinds of rule."""
    host = program("compat/hardened_host.c"), restriction
    if restriction == "mdwe":
        require("memory-deny-write-execute", sandbox.native(*host, "/bin/true").returncode != 77)
    command = "sh", "-c", '"$@" && true', "sh", program("compat/obey.c"), "/usr/bin/../../dev/null", sandbox.refused
    return sandbox.run(*command, host=host, options=[*options, *rules(FAKE_PARENT)])


def assert_enforced(result):
    assert (result.returncode, result.stdout) == (0, f"parent {FAKED_PARENT}\nopened\nPermission denied\n"), result


@pytest.mark.parametrize("restriction", ["mdwe", "mdwe-filter"])
def test_without_writable_code_it_runs_on_traps_and_says_so(sandbox, program, restriction):
    result = run_on_host(sandbox, program, restriction, "--stats")
    assert_enforced(result)
    assert stats(result)["patched"] == 0
    notes = [line for line in result.stderr.splitlines() if not line.startswith("detox: stats:")]
    assert any("trap" in line for line in notes) == sandbox.rewrites


@pytest.mark.parametrize("call", ["openat2", "clone3", "faccessat2", "close_range", "process_vm_readv"])
def test_it_enforces_without_a_newer_call(sandbox, program, call):
    assert_enforced(run_on_host(sandbox, program, f"no-{call}"))


@pytest.mark.parametrize(("call", "word"), [("memfd_create", "memfd"), ("execveat", "exec"), ("seccomp", "seccomp")])
def test_it_refuses_to_start_without_a_call_that_it_needs(sandbox, program, call, word):
    result = run_on_host(sandbox, program, f"no-{call}")
    assert (result.returncode, result.stdout) == (125, "")
    assert result.stderr.startswith("detox: ") and word in result.stderr


@pytest.mark.parametrize(("case", "word"), [("ia32_entry", "32-bit"), ("x32_entry", "x32")])
@pytest.mark.cpu("x86_64")
def test_a_foreign_entry_is_denied(sandbox, program, case, word):
    require("32-bit-entry", sandbox.native(program(UNSUPPORTED), case).returncode == 0)
    result = sandbox.run(program(UNSUPPORTED), case)
    assert (result.returncode, result.stdout) == (DENIED, "")
    assert word in result.stderr


@pytest.mark.cpu("x86_64")
def test_high_bits_are_no_way_round_a_rule(sandbox, program):
    sandbox.check(program(UNSUPPORTED), "high_bits_in_the_number")


@pytest.mark.cpu("x86_64")
def test_setting_gs_is_refused(sandbox, program):
    assert sandbox.native(program(UNSUPPORTED), "set_gs").stdout == "0\n"
    result = sandbox.run(program(UNSUPPORTED), "set_gs", options=rules(FAKE_PARENT))
    assert (result.returncode, result.stdout) == (0, "-1\n")
    assert "GS" in result.stderr


@pytest.mark.parametrize("launcher", [[], ["env"]], ids=["directly", "by-exec"])
@pytest.mark.parametrize("abi", ["-m32", "-mx32"])
@pytest.mark.cpu("x86_64")
def test_a_32_bit_program_is_refused(sandbox, program, abi, launcher):
    result = sandbox.run(*launcher, program("compat/arch/x86_64/ia32.S", abi, "-nostdlib", "-static"))
    assert result.returncode == 126
    assert "detox: " in result.stderr and "32-bit" in result.stderr


@pytest.mark.parametrize("launcher", [[], ["env"]], ids=["directly", "by-exec"])
def test_an_unreadable_program_is_refused(sandbox, launcher):
    hidden = shutil.copy("/bin/true", sandbox.folder / "hidden")
    hidden.chmod(0o111)
    # Without its capabilities, root is bound by the mode too.
    host = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    assert sandbox.native(*host, hidden).returncode == 0
    result = sandbox.run(*launcher, hidden, host=host)
    assert result.returncode == 126
    assert any(line.startswith("detox: ") and "read" in line for line in result.stderr.splitlines())
