"""A guest gives the tests what they count on."""

import pytest
from harness import CPU, run

pytestmark = pytest.mark.guest_only("it is about the guest")


@pytest.mark.parametrize(
    "compiler, flags",
    [
        pytest.param("gcc", (), marks=pytest.mark.smoke),
        ("gcc", ("-static",)),
        ("g++", ()),
        ("musl-gcc", ()),
        ("musl-gcc", ("-static",)),
    ],
)
def test_the_host_compiles_for_the_guest(program, compiler, flags):
    assert run(program("guest/hello.c", *flags, compiler=compiler)).stdout == f"{CPU}\n"


def test_the_host_compiles_go_for_the_guest(program):
    assert run(program("guest/hello.go", compiler="go")).stderr == "hello\n"


def test_a_compile_error_reaches_the_test(program):
    with pytest.raises(AssertionError, match="no-such-library"):
        program("guest/hello.c", "-lno-such-library")


@pytest.mark.parametrize("command", ["nmap --version", "nginx -v", "busybox true", "dd --version", "id nobody"])
def test_debians_programs_run(command):
    result = run(*command.split())
    assert result.returncode == 0, result.stderr
