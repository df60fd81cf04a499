"""Boots each guest for its short set of tests."""

import re

import pytest
from harness import ROOT, run

pytestmark = pytest.mark.host_only("it starts guests")


@pytest.mark.parametrize(
    "arguments", ["x86_64 --smoke --kernel bookworm", "aarch64 --smoke", "riscv64 --smoke", "x86_64 --systemd"]
)
def test_guest(arguments):
    result = run(ROOT / "dev", "guest", *arguments.split(), "--timeout=600", timeout=1800)
    assert re.search(r"^[1-9]\d* passed, 0 failed\n\Z", result.stdout, re.M), result.stdout + result.stderr
    assert result.returncode == 0
