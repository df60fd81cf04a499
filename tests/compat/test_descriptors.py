"""The runtime's descriptors stay out of the program's way."""

import json

import pytest
from compat.sandboxed import case_id, cases


@pytest.mark.parametrize(("source", "case"), cases("descriptors.c"), ids=case_id)
def test_case(sandbox, program, source, case):
    sandbox.check(program(source), case)


@pytest.mark.parametrize(
    ("case", "refusals"),
    [("none_but_its_own_can_be_closed", 1), ("close_range_spares_the_sandbox", 1), ("dup2_onto_every_number", 2)],
)
def test_a_refusal_is_still_logged(sandbox, program, case, refusals):
    log = sandbox.folder / "log"
    sandbox.check(program("compat/descriptors.c"), case, options=["--log", log])
    records = [json.loads(line) for line in log.read_text().splitlines()]
    assert sum(str(sandbox.refused) in str(record["args"]) for record in records) == refusals


def test_a_message_never_goes_into_the_programs_file(sandbox, syslog):
    own = sandbox.folder / "own"
    result = sandbox.run("sh", "-c", f"exec 2>{own}; mkdir made", options=["-r", "mkdir():deny"])
    assert result.returncode != 0
    assert "detox" not in own.read_text()
    assert b"denied mkdir" in syslog.recv(65536)
