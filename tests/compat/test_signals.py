"""Signals, their contexts and stacks, and faults."""

import pytest
from compat.sandboxed import case_id, cases

SOURCES = "sigsys.c", "waiting.c", "handlers.c", "stacks.c", "faults.c", "contexts.c"


@pytest.mark.parametrize(("source", "case"), cases(*SOURCES), ids=case_id)
def test_case(sandbox, program, source, case):
    sandbox.check(program(source, "-Wl,-z,now"), case)
