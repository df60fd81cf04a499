"""SVE's and RISC-V's vector state, which a function keeps though a system call does not."""

import signal

import pytest
from handlers.outcome import output
from harness import CPU, PROGRAMS, rules, run
from skips import require

pytestmark = pytest.mark.cpu("aarch64", "riscv64")
ASSEMBLY = PROGRAMS / "handlers/arch" / CPU / "vectors.S"


@pytest.fixture(scope="session")
def vectors(program):
    built = program("handlers/vectors.c", ASSEMBLY)
    native = run(built)
    require("long-vectors", native.returncode != -signal.SIGILL)
    assert native.stdout == "41 0\n"
    return built


@pytest.fixture(scope="session")
def wrecker(build_handler):
    return f'handler("{build_handler(PROGRAMS / "handlers/wrecker.c", ASSEMBLY, "-Wl,-Bsymbolic")}", "add_one")'


def test_a_logged_function_keeps_them(vectors, rewrite, tmp_path):
    options = [*rewrite, "--log", tmp_path / "log", *rules('function "vectors:turn":log')]
    assert output(*options, vectors) == ["41", "0"]
    assert "function:turn" in (tmp_path / "log").read_text()


def test_they_pass_a_handler_both_ways(vectors, wrecker, rewrite):
    assert output(*rewrite, *rules(f'function "vectors:turn":{wrecker}'), vectors) == ["42", "0"]


def test_a_calls_handler_keeps_what_the_kernel_does(vectors, wrecker, rewrite):
    parent, differences = run(vectors, "call").stdout.split()
    assert differences == "0"
    assert output(*rewrite, *rules(f"getppid():{wrecker}"), vectors, "call") == [str(int(parent) + 1), "0"]
