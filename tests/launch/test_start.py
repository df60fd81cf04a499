"""A program starts as the kernel would start it."""

import os
import resource
import signal
import time

import pytest
from harness import DETOX, detox, rules, run

QUIET = rules('@path-any("/no/such/secret"):deny')
KINDS = {"pie": (), "fixed": ("-no-pie",), "static": ("-static",), "static-pie": ("-static-pie",)}


def odd_state():
    signal.signal(signal.SIGSYS, signal.SIG_IGN)
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGSEGV, signal.SIGSYS, signal.SIGUSR2})
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    os.close(0)


@pytest.mark.parametrize("wrapper", [(), ("env",)], ids=["launched", "executed"])
@pytest.mark.parametrize("kind", KINDS)
def test_start_state_is_native(program, rewrite, kind, wrapper):
    command = [*wrapper, program("launch/start_state.c", *KINDS[kind]), "", "two words", "é"]
    native = run(*command, preexec_fn=odd_state)
    confined = detox(*rewrite, *QUIET, *command, preexec_fn=odd_state)
    assert "kernel's auxv agrees 1" in native.stdout
    assert (confined.returncode, confined.stdout, confined.stderr) == (0, native.stdout, "")


def test_empty_environment(program):
    command = program("launch/start_state.c")
    assert detox(*QUIET, command, env={}).stdout == run(command, env={}).stdout != ""


@pytest.mark.parametrize("wrapper", [(), ("env",)], ids=["launched", "executed"])
@pytest.mark.parametrize("line", ["#!{}\n", "#! \t{}  one  two \t\nrest", "#!{}", "#!{} " + "x" * 300, "#!{} \0x\n"])
def test_script_lines_are_split_as_the_kernel_splits_them(program, tmp_path, line, wrapper):
    inner, outer = tmp_path / "inner", tmp_path / "outer"
    inner.write_text(line.format(program("launch/start_state.c")))
    outer.write_text(f"#!{inner} middle\n")
    inner.chmod(0o755)
    outer.chmod(0o755)
    native = run(*wrapper, outer, "last")
    assert f"argument {inner}\nargument middle\nargument {outer}\nargument last\n" in native.stdout
    assert detox(*QUIET, *wrapper, outer, "last").stdout == native.stdout


def test_many_long_arguments_pass_through_exec():
    words = ["x" * 100_000] * 8 + [str(number) for number in range(20_000)]
    result = detox(*QUIET, "env", "echo", *words)
    assert result.stdout == " ".join(words) + "\n"


def test_the_process_is_replaced():
    result = run("sh", "-c", 'echo $$; exec "$@"', "sh", DETOX, *QUIET, "sh", "-c", "echo $$; exit 42")
    outer, inner = result.stdout.split()
    assert (result.returncode, inner) == (42, outer)


def test_a_low_file_size_limit_is_the_programs_alone():
    def lower():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1024, resource.RLIM_INFINITY))

    assert detox(*QUIET, "sh", "-c", "exec sh -c 'ulimit -f'", preexec_fn=lower).stdout == "2\n"


def test_arguments_that_just_fit_natively_fit_in_an_exec():
    """The plans that one runtime hands the next must give way to them."""
    script = (
        "import os; room = os.sysconf('SC_ARG_MAX') - 2000\n"
        "os.execve('/bin/sh', ['sh', '-c', 'echo fits', *['x' * 991] * (room // 1000)], {})"
    )
    assert run("/usr/bin/python3", "-c", script).stdout == "fits\n"
    assert detox(*QUIET, "/usr/bin/python3", "-c", script).stdout == "fits\n"


def test_a_remembered_plan_serves_only_the_file_that_it_was_made_for(program, tmp_path):
    def sites(*command):
        result = detox("--stats", *QUIET, *command)
        assert result.returncode == 0
        return [int(word.split("=")[1]) for word in result.stderr.split()[2:4]]

    once = sites("true")
    assert sites("env", "env", "true") == [3 * count for count in once]

    # The same inode and size, with other code in it.
    first, second = (program("launch/relay.c", "-static-pie", flag).read_bytes() for flag in ("-O1", "-Os"))
    size = max(len(first), len(second))
    (tmp_path / "other").write_bytes(second.ljust(size, b"\0"))
    (tmp_path / "file").write_bytes(first.ljust(size, b"\0"))
    (tmp_path / "file").chmod(0o755)
    time.sleep(3.1)  # until the file has settled
    result = detox(*QUIET, "./file", "/bin/sh", "-c", "cat other 1<>file && exec ./file", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "ran\nran\n")


@pytest.mark.cpu("x86_64")
def test_a_program_can_single_step_itself_through_calls(program, rewrite):
    assert detox(*rewrite, *QUIET, program("launch/stepper.c"), timeout=30).stdout == "stepped\n"
