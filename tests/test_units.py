"""Runs each cmocka program of tests/unit."""

import pytest
from harness import BUILD, CPU, ROOT, run

SOURCES = [*ROOT.glob("tests/unit/test_*.c"), *ROOT.glob(f"tests/unit/arch/{CPU}/test_*.c")]


@pytest.mark.parametrize("name", sorted(path.stem for path in SOURCES))
def test_unit(name):
    result = run(BUILD / "tests/unit" / name)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "PASSED" in result.stderr
