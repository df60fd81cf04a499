"""Signal frames that have become read-only."""

import pytest
from harness import DENIED

SOURCE = "compat/readonly_frame.c"


def test_a_handler_returns_from_a_read_only_frame(sandbox, program):
    sandbox.check(program(SOURCE), "returns_again_and_again")


@pytest.mark.parametrize("protection", ["read-only", "writable"])
def test_a_read_only_frame_serves_only_once(sandbox, program, protection):
    command = program(SOURCE), "then_replay", protection
    assert sandbox.native(*command).stdout == "returned 1\nreturned 2\n"
    result = sandbox.run(*command)
    assert (result.returncode, result.stdout) == (DENIED, "returned 1\n")
    assert "denied rt_sigreturn" in result.stderr
