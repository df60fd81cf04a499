"""No hang, crash, missed call or growth under load. `./dev soak` runs it for longer."""

import os

from compat.sandboxed import FAKE_PARENT
from harness import rules


def test_soak(sandbox, program):
    seconds = int(os.environ.get("SOAK_SECONDS", "3"))
    result = sandbox.run(program("compat/soak.c"), "soak", seconds, options=rules(FAKE_PARENT), timeout=seconds + 60)
    print(" ".join(sandbox.options[:2]), result.stdout, end="")
    assert (result.returncode, result.stderr) == (0, "")
    counts = {name: int(value) for name, value in (field.split("=") for field in result.stdout.split())}
    assert counts.pop("added_descriptors") == 0
    assert counts.pop("added_kib") < 512
    assert min(counts.values()) > 2
