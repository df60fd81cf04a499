"""Tracing sends every call through the slow lane. The compatibility programs must not notice."""

import os

import pytest
from compat.sandboxed import case_id, cases
from harness import detox, run

SOURCES = "sigsys.c", "waiting.c", "handlers.c", "stacks.c", "faults.c", "cancel.c", "clone.c", "descriptors.c"
SOURCES += ("threads.c", "spawn.c", "exec.c", "limits.c", "own_filter.c", "contexts.c")


@pytest.mark.parametrize(("source", "case"), cases(*SOURCES), ids=case_id)
def test_case(program, tmp_path, source, case):
    (tmp_path / "file").touch()
    command = program(source, "-Wl,-z,now"), case

    def outcome(runner, name, *prefix):
        (tmp_path / name).mkdir()
        environment = os.environ | {"REFUSED_FILE": str(tmp_path / "file"), "LC_ALL": "C"}
        result = runner(*prefix, *command, cwd=tmp_path / name, env=environment, timeout=20)
        return result.returncode, result.stdout, result.stderr

    assert outcome(detox, "traced", "trace", "-f", "-o", "/dev/null") == outcome(run, "native")
