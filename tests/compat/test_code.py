"""Rewritten code, code that is loaded or made later, and the vDSO."""

import shutil
from pathlib import Path

import pytest
from compat.sandboxed import FAKE_PARENT, case_id, case_names, cases, stats
from harness import CPU, PROGRAMS, rules
from skips import require

REGISTER_RULES = rules("sched_yield():errno(EDOM)", "getpgid():log", r'rmdir(re"folder-\d+$"):errno(EDOM)')
CLOCKS = [
    "clock_gettime",
    pytest.param("gettimeofday", marks=pytest.mark.cpu("x86_64", "aarch64")),
    pytest.param("time", marks=pytest.mark.cpu("x86_64")),
    "getcpu",
]
FAMILY = "arch/x86_64" if CPU == "x86_64" else "arch/risc"


def with_assembly(program, source):
    return program(source, PROGRAMS / "compat/arch" / CPU / Path(source).with_suffix(".S").name)


@pytest.mark.parametrize("case", case_names("register_cases.h", f"{FAMILY}/registers.c"))
def test_registers(sandbox, program, case):
    log = ["--log", sandbox.folder / "log"] if case == "record" else []
    sandbox.check(with_assembly(program, f"compat/{FAMILY}/registers.c"), case, options=[*REGISTER_RULES, *log])


@pytest.mark.smoke
def test_the_register_probes_are_patched(sandbox, program):
    """Or the cases above would test the trap twice. Each case makes several calls."""
    built = with_assembly(program, f"compat/{FAMILY}/registers.c")
    result = sandbox.run(built, "fake", options=["--stats", *rules(FAKE_PARENT)])
    assert (stats(result)["trapped"] < 2) == sandbox.rewrites


@pytest.mark.parametrize(("source", "case"), cases(f"{FAMILY}/branches.c"), ids=case_id)
def test_branches(sandbox, program, source, case):
    sandbox.check(with_assembly(program, source), case)


@pytest.mark.parametrize(("source", "case"), cases("jit.c"), ids=case_id)
def test_jit(sandbox, program, source, case):
    sandbox.check(program(source), case)


@pytest.fixture
def plugins(program):
    return [program("compat/plugin.c", "-shared", "-fPIC", f"-DPADDING={padding}") for padding in (0, 3)]


@pytest.mark.parametrize(("source", "case"), cases("loader.c"), ids=case_id)
def test_loader(sandbox, program, plugins, source, case):
    sandbox.check(program(source), case, *plugins)


def test_a_refused_library_does_not_load(sandbox, program, plugins):
    command = program("compat/loader.c"), "then_open", shutil.copy(plugins[0], sandbox.refused.parent)
    assert sandbox.native(*command).stdout == "loaded\n"
    assert sandbox.run(*command).stdout.endswith("cannot open shared object file: Permission denied\n")


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["dynamic", "static"])
@pytest.mark.parametrize("call", CLOCKS)
def test_a_rule_reaches_the_vdso(sandbox, program, call, flags):
    result = sandbox.run(program("compat/clocks.c", *flags), "report", options=rules(f"{call}():return(12345)"))
    faked = [line.split()[0] for line in result.stdout.splitlines() if line.endswith("faked")]
    # On RISC-V, glibc's gettimeofday is clock_gettime.
    by_clock = ["clock_gettime", "monotonic", *(["gettimeofday"] if CPU == "riscv64" else [])]
    assert faked == (by_clock if call == "clock_gettime" else [call])


def test_a_rule_tells_clocks_apart(sandbox, program):
    rule = "clock_gettime(CLOCK_MONOTONIC):errno(EPERM)"
    lines = sandbox.run(program("compat/clocks.c"), "report", options=rules(rule)).stdout.splitlines()
    assert lines[:2] == ["clock_gettime works", "monotonic Operation not permitted"]


def test_a_rule_reaches_gos_own_use_of_the_vdso(sandbox, go_program):
    log = sandbox.folder / "log"
    sandbox.same(go_program, "clock", options=["--log", log, *rules("clock_gettime(CLOCK_REALTIME):log")])
    assert "clock_gettime" in log.read_text()


@pytest.mark.needs("strace")
def test_without_a_rule_the_vdso_makes_no_call(sandbox, program):
    command = program("compat/clocks.c"), "read_often"
    require("vdso-clock", "clock_gettime" not in sandbox.native("strace", "-c", "-e", "clock_gettime", *command).stderr)
    counts = stats(sandbox.run(*command, options=["--stats"]))
    assert counts["fast"] + counts["slow"] + counts["trapped"] < 1000
