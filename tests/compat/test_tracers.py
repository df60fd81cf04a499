"""Tracers, debuggers and translators that run inside the sandbox."""

import re

import pytest
from compat.sandboxed import FAKE_PARENT, FAKED_PARENT, case_id, cases
from harness import CPU, detox, rules

TRACING = rules(FAKE_PARENT, "ptrace, process_vm_readv:allow")
NOTE = "detox: a tracer inside the sandbox finds detox's runtime at /proc/PID/exe"
OBEYED = f"parent {FAKED_PARENT}\nopened\nPermission denied\n"


@pytest.fixture
def obey(sandbox, program):
    return program("compat/obey.c"), "/dev/null", sandbox.refused


def check_case(sandbox, *command):
    native = sandbox.native(*command)
    assert native.returncode == 0, native.stderr
    result = sandbox.run(*command, options=TRACING, timeout=30)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(("source", "case"), cases("tracer.c"), ids=case_id)
def test_case(sandbox, program, source, case):
    check_case(sandbox, program(source), case)


@pytest.mark.cpu("x86_64", "aarch64")
def test_single_steps_skip_the_runtime(sandbox, program):
    check_case(sandbox, program("compat/tracer.c", "-Wl,-z,now"), "then_step")


@pytest.mark.cpu("x86_64", "aarch64")
def test_call_emulation_is_refused_with_its_cause(sandbox, program):
    result = sandbox.run(program("compat/tracer.c"), "then_emulate", options=TRACING)
    assert result.stdout == "Input/output error\n" and "refused PTRACE_SYSEMU" in result.stderr


@pytest.mark.needs("gdb")
def test_gdb_stops_only_at_its_breakpoint(sandbox, obey):
    commands = "-ex=break main", "-ex=run", "-ex=backtrace", "-ex=continue"
    result = sandbox.run("gdb", "-nx", "-batch", *commands, "--args", *obey, options=TRACING, timeout=30)
    assert re.search(r"(?m)^Breakpoint 1, main ", result.stdout), result
    assert OBEYED in result.stdout and "exited normally" in result.stdout and "signal" not in result.stdout


@pytest.mark.needs("strace")
def test_strace_follows_children(sandbox, obey):
    log = sandbox.folder / "log"
    result = sandbox.run("strace", "-fo", log, "sh", "-c", '"$@" && true', "sh", *obey, options=TRACING, timeout=30)
    assert (result.returncode, result.stdout) == (0, OBEYED), result
    assert result.stderr.count(NOTE) == 1
    assert log.read_text().count('write(1, "parent ') == 1 and "SIGSYS {" not in log.read_text()


@pytest.mark.needs("ltrace")
def test_ltrace_is_told_why_it_finds_no_symbols(sandbox, obey):
    assert NOTE in sandbox.run("ltrace", *obey, options=TRACING, timeout=30).stderr


@pytest.mark.needs("valgrind")
def test_valgrind(sandbox, obey):
    result = sandbox.run("valgrind", "-q", *obey, options=rules(FAKE_PARENT))
    assert (result.returncode, result.stdout, result.stderr) == (0, OBEYED, "")


@pytest.mark.needs(f"qemu-{CPU}")
def test_qemu(sandbox, obey):
    result = sandbox.run(f"qemu-{CPU}", *obey, options=rules(FAKE_PARENT))
    assert (result.returncode, result.stdout, result.stderr) == (0, OBEYED, "")


@pytest.mark.needs("strace")
def test_a_tracer_is_told_why_a_path_rule_stops_it():
    command = ["-r", '@path-any("/srv/private/*"):deny', "strace", "-o", "/dev/null", "true"]
    refused = detox(*command)
    assert refused.returncode != 0 and "the rule ptrace():allow permits it" in refused.stderr
    assert detox("-r", "ptrace():allow", *command).returncode == 0
