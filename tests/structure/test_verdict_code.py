"""The code that decides a verdict is small enough to audit, and stands without the runtime."""

import json
from pathlib import Path

import pytest
from folders import VERDICT_TREES, decides_verdicts, folder_of
from harness import BUILD, CPU, ROOT, run

pytestmark = pytest.mark.host_only("it runs none of the sandbox")

MOST_LINES = 7000


def test_it_is_small():
    files = [file for tree in VERDICT_TREES for file in (ROOT / tree).rglob("*") if file.is_file()]
    assert 0 < sum(len(file.read_text().splitlines()) for file in files) <= MOST_LINES


def freestanding_objects():
    """Each source file that the build compiles without a C library, generated ones too, and its object file."""
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        if "-ffreestanding" in entry["command"].split():
            source = (BUILD / entry["file"]).resolve()
            yield source.relative_to(BUILD if source.is_relative_to(BUILD) else ROOT), BUILD / entry["output"]


def test_it_links_with_base_alone(tmp_path):
    objects = {
        source: built
        for source, built in freestanding_objects()
        if decides_verdicts(source) or folder_of(source) == Path("base")
    }
    assert {file.relative_to(ROOT) for tree in VERDICT_TREES for file in (ROOT / tree).rglob("*.c")} <= set(objects)
    # The one function that base/ leaves to each side: the runtime makes its calls from the gate.
    raw_call = ROOT / "base/arch" / CPU / "raw_call.S"
    output = tmp_path / "monitor"
    linked = run("gcc", "-nostdlib", "-static", "-Wl,-e,monitor_call", *objects.values(), raw_call, "-o", output)
    assert (linked.returncode, linked.stderr) == (0, "")
    # A weak reference links without a definition.
    assert run("nm", "--undefined-only", output).stdout == ""
