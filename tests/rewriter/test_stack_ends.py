"""A walk ends only where the stack does, or a refusing rule would miss the frames beyond."""

from harness import detox, rules


def test_a_functions_name_does_not_end_it(program):
    built = program("rewriter/namesake.c", "-static", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
    assert detox(*rules('getppid() via "*:untrusted":errno(EPERM)'), built).returncode == 1
