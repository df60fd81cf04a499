"""A quick part of each suite of `./dev conformance`."""

import pytest
from harness import ROOT, run

pytestmark = pytest.mark.host_only("the suites are the host's packages")
HERE = ROOT / "tests/conformance"


@pytest.mark.parametrize(
    "part", ["cpython/posix", "cpython/mmap", "cpython/fcntl", "go/syscall", "stress-ng/signest", "stress-ng/spawn"]
)
@pytest.mark.requires("user-namespaces")
@pytest.mark.parametrize("floor", ["on", "full"])
def test_no_difference_from_native(part, floor):
    result = run("/usr/bin/python3", HERE / "compare.py", f"--options=--floor {floor}", part, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "pass" in result.stdout.splitlines()[0]
