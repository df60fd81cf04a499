"""Rare things that programs do come out as they do natively."""

import os
import resource

import pytest
from harness import DETOX, detox, rules, run
from skips import require

QUIET = rules('@path-any("/no/such/secret"):deny', "pidfd_getfd:allow")

EXPECTED = {
    "pass_hidden_descriptors": "passed 2, length 1\n",
    "raise_fault_again": "first handler returns\nsecond handler: 11 at ",
    "send_sigbus": "received 300\n",
    "open_under_a_fast_timer": "open done\n" * 5,
    "reserve_terabytes": "mmap ",
    "kill_children_that_share_memory": "munmap done\n",
    "move_text": "mremap done\nmprotect done\n",
    "forbid_exec": "exec",
}


@pytest.mark.parametrize("case", EXPECTED)
def test_native_result(program, rewrite, tmp_path, case):
    if case == "forbid_exec":
        require("linux-6.8")  # Before that, the kernel cannot be asked whether Landlock would refuse an exec.
    command = program("launch/corners.c", "-static"), case
    native = run(*command, cwd=tmp_path, timeout=30)
    confined = detox(*rewrite, *QUIET, "--log", tmp_path / "log", *command, cwd=tmp_path, timeout=30)
    assert native.stdout.startswith(EXPECTED[case])
    assert (confined.returncode, confined.stdout) == (0, native.stdout)
    run("rm", "-rf", tmp_path / "deep")


@pytest.mark.cpu("x86_64")
@pytest.mark.parametrize(
    ("source", "output"), [("green", "switched 2\n"), ("page_edge", "edited 1\n"), ("split_site", "kept 39\n")]
)
def test_native_result_on_x86(program, rewrite, source, output):
    command = program(f"launch/{source}.c")
    assert run(command).stdout == detox(*rewrite, *QUIET, command, timeout=30).stdout == output


def test_a_small_program_can_lock_itself_within_the_usual_limit(program):
    def limit():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (8 << 20, 8 << 20))

    unprivileged = ["setpriv", "--bounding-set=-ipc_lock"] if os.geteuid() == 0 else []
    result = run(*unprivileged, DETOX, *QUIET, program("launch/corners.c"), "lock_memory", preexec_fn=limit)
    assert result.stdout == "mlockall done\n"


def test_guard_exec_keeps_code_in_every_child(program):
    command = program("launch/corners.c", "-static"), "leave_code_out_of_a_child"
    assert detox(*QUIET, *command).stdout == "madvise done\n"
    assert detox(*rules("guard exec:on"), *command).stdout == "madvise EPERM\n"


@pytest.mark.smoke
def test_an_argument_is_not_taken_for_a_restart_code(program):
    result = detox("--rewrite", "trap", *QUIET, program("launch/corners.c", "-static"), "pass_restart_codes")
    assert result.stdout == "22 774\n22 775\n22 776\n22 777\n22 0\n"


@pytest.mark.smoke
def test_go_starts_its_threads(program):
    result = detox(*rules("getppid():return(7)"), program("launch/parent.go", compiler="go"))
    assert (result.returncode, result.stdout) == (0, "7\n")
