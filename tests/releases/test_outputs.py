"""What programs parse of detox's output keeps every key of version 1, with its type."""

import json
import re

import pytest
from harness import DENIED, detox
from releases.stored import ON_THE_RELEASES_CPU, VERSION_1, keys, records, stored

pytestmark = ON_THE_RELEASES_CPU

FEW_CALLS = "-e write,clock_gettime,exit_group"


@pytest.mark.parametrize("name", sorted(path.name for path in VERSION_1.glob("outputs/*")))
def test_a_commands_json(job, name):
    release = stored(f"outputs/{name}")
    result = detox(*release["arguments"])
    assert result.returncode == release["status"], result.stdout + result.stderr
    assert keys(release["output"]) - keys(json.loads(result.stdout)) == set()


def keys_by_call(log):
    return {(record.get("call"), *key) for record in records(log) for key in keys(record)}


@pytest.mark.parametrize(
    ("name", "command", "status"),
    [
        ("log.json", "-p logging.pol --seed 1 --log today ./job odd", DENIED),
        ("flood.json", "-p logging.pol --log today ./job flood", 0),
        ("audit.json", "-r mode:whitelist --audit --log today ./job", 0),
        ("trace.json", "trace -f -k --json -o today ./job", 0),
        ("summary.json", f"trace -f -c --json {FEW_CALLS} -o today ./job", 0),
    ],
)
def test_records(job, name, command, status):
    assert detox(*command.split()).returncode == status
    assert keys_by_call(job / name) - keys_by_call(job / "today") == set()


def line_forms(path):
    """Without numbers and padding, and without the frames that differ from one C library to the next."""
    lines = [line for line in path.read_text().splitlines() if "> libc.so" not in line]
    return {tuple(re.sub(r"0x[0-9a-f]+|\d+", "N", line).split()) for line in lines}


@pytest.mark.parametrize(
    ("name", "options"),
    [("trace.txt", f"-f {FEW_CALLS}"), ("stacks.txt", "-k -e clock_gettime"), ("summary.txt", f"-f -c {FEW_CALLS}")],
)
def test_a_trace_as_text(job, name, options):
    assert detox("trace", *options.split(), "-o", "today", "./job").returncode == 0
    assert line_forms(job / name) - line_forms(job / "today") == set()
