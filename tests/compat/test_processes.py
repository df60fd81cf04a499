"""Threads, spawning, cancellation and exec, on each C library."""

import resource

import pytest
from compat.sandboxed import FAKE_PARENT, FAKED_PARENT, case_id, cases
from harness import rules
from skips import require


@pytest.mark.parametrize(("source", "case"), cases("threads.c", "spawn.c", "cancel.c"), ids=case_id)
@pytest.mark.parametrize("libc", ["glibc", "glibc-2.41", "musl"])
def test_on_each_libc(sandbox, program, request, libc, source, case):
    if libc == "musl":
        built = program(source, "-static", compiler="musl-gcc")
    else:
        built = program(source, *(request.getfixturevalue("new_glibc") if libc == "glibc-2.41" else ()))
    sandbox.check(built, case)


@pytest.mark.parametrize(("source", "case"), cases("unwinding.cc"), ids=case_id)
@pytest.mark.parametrize("libc", ["glibc", "glibc-2.41", "static"])
def test_unwinding(sandbox, program, request, libc, source, case):
    flags = request.getfixturevalue("new_glibc") if libc == "glibc-2.41" else ["-static"] * (libc == "static")
    sandbox.check(program(source, "-fnon-call-exceptions", *flags, compiler="g++"), case)


def test_the_sysroot_has_the_newer_glibc(sandbox, program, new_glibc):
    assert sandbox.check(program("compat/exec.c", *new_glibc), "then_name_the_c_library").stdout == "2.41\n"


@pytest.mark.parametrize(("source", "case"), cases("clone.c", "exec.c", "limits.c"), ids=case_id)
def test_case(sandbox, program, source, case):
    sandbox.check(program(source), case)


def test_exec_after_chroot(sandbox, program):
    built = program("compat/exec.c", "-static")
    require("chroot", "chroot" not in sandbox.native(built, "then_chroot_and_exec").stderr)
    result = sandbox.check(built, "then_chroot_and_exec", options=rules("chroot, unshare:allow"))
    assert result.stdout == "in the new root\n"


def test_exec_with_a_missing_loader(sandbox, program):
    orphan = program("compat/obey.c", "-Wl,--dynamic-linker=/no/such/loader")
    assert sandbox.check(program("compat/exec.c"), "then_exec_the_argument", orphan).stdout == "ENOENT\n"


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("gcc", ["-static"]), ("gcc", ["-static-pie"]), ("gcc", ["-no-pie"]), ("musl-gcc", ["-static"]), ("musl-gcc", [])],
    ids=["static", "static-pie", "no-pie", "static-musl", "musl"],
)
@pytest.mark.parametrize("launcher", [[], ["env", "-i"]], ids=["directly", "env"])
def test_every_kind_of_program_obeys(sandbox, program, compiler, flags, launcher):
    built = program("compat/obey.c", "-s", *flags, compiler=compiler)
    result = sandbox.run(*launcher, built, "/dev/null", sandbox.refused, options=rules(FAKE_PARENT))
    assert (result.returncode, result.stdout) == (0, f"parent {FAKED_PARENT}\nopened\nPermission denied\n")


@pytest.mark.parametrize("launcher", [[], ["env", "-i"]], ids=["directly", "env"])
def test_stripped_go_obeys(sandbox, go_program, launcher):
    result = sandbox.run(*launcher, go_program, "parent", "/dev/null", sandbox.refused, options=rules(FAKE_PARENT))
    assert result.stdout == f"parent {FAKED_PARENT}\nopened\nopen {sandbox.refused}: permission denied\n"


def test_a_live_thread_costs_eight_pages_or_nine_under_the_full_floor(sandbox, program):
    command = program("compat/thread_memory.c"), "measure"
    native, result = sandbox.native(*command), sandbox.run(*command, options=rules(FAKE_PARENT))
    assert result.returncode == 0, result.stderr
    pages = 9 if "full" in result.args else 8
    assert (int(result.stdout) - int(native.stdout)) / 2000 <= pages * resource.getpagesize() // 1024
