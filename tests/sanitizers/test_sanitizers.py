"""Runs the tests of the hosted side again, with a detox that is built with AddressSanitizer and UBSan."""

import re

import pytest
from harness import ROOT, run

pytestmark = pytest.mark.host_only("it builds detox")

UNNOTICED_REPORT = """
import subprocess
def test_that_ignores_its_program():
    subprocess.run(["{program}"])
"""


def sanitize(*arguments):
    return run(ROOT / "dev", "sanitize", *arguments, timeout=1200)


def test_the_hosted_side():
    result = sanitize()
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"^\d{3,} passed", result.stdout, re.M)
    symbols = run("nm", ROOT / "build/sanitized/sandboxd/cli/detox").stdout
    assert "asan.module_ctor" in symbols
    assert "__ubsan_handle_" in symbols


@pytest.mark.parametrize(
    ("statement", "report"),
    [("free(words)", "AddressSanitizer"), ("count <<= 40 * count", "UndefinedBehaviorSanitizer")],
)
def test_a_report_fails_the_run_though_its_test_passes(tmp_path, statement, report):
    source = f"#include <stdlib.h>\nint main(int count, char **words) {{ {statement}; return count; }}"
    run("clang", "-fsanitize=address,undefined", "-xc", "-", "-o", tmp_path / "faulty", input=source, check=True)
    (tmp_path / "test_faulty.py").write_text(UNNOTICED_REPORT.format(program=tmp_path / "faulty"))
    result = sanitize(tmp_path / "test_faulty.py")
    assert result.returncode == 1 and "1 passed" in result.stdout and report in result.stderr
