"""The runtime's descriptors stay out of the program's way."""

import json

import pytest
from compat.sandboxed import case_id, cases
from harness import detox


@pytest.mark.parametrize(("source", "case"), cases("descriptors.c", "collisions.c"), ids=case_id)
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


def test_paths_work_with_a_full_table_under_equal_limits(sandbox, program):
    result = sandbox.run(program("compat/collisions.c"), "then_expect_a_limit_of_64", host=["prlimit", "--nofile=64"])
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("options", [[], ["-r", "reboot:deny"]], ids=["paths", "numbers"])
def test_every_listed_descriptor_exists(sandbox, options):
    command = ["sh", "-c", "ls -l /proc/self/fd/ /proc/$$/fd/ >/dev/null && ls /proc/self/fd"]
    result = detox(*(options or sandbox.options), *command)
    assert (result.returncode, result.stdout.split()) == (0, ["0", "1", "2", "3"]), result.stderr


def test_a_message_never_goes_into_the_programs_file(sandbox, syslog):
    own = sandbox.folder / "own"
    result = sandbox.run("sh", "-c", f"exec 2>{own}; mkdir made", options=["-r", "mkdir():deny"])
    assert result.returncode != 0
    assert "detox" not in own.read_text()
    assert b"denied mkdir" in syslog.recv(65536)
