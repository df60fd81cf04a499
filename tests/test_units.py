"""Runs each cmocka program of tests/unit."""

import pytest
from harness import BUILD, ROOT, run


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests/unit").glob("test_*.c")))
def test_unit(name):
    result = run(BUILD / "tests/unit" / name)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "PASSED" in result.stderr
