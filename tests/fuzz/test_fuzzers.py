"""A short run of each fuzzer, from its seeds and with a fixed random seed."""

import re

import pytest
from harness import ROOT, run

pytestmark = pytest.mark.host_only("it builds the fuzzers")

RUNS = 5000


def test_each_fuzzer_finds_nothing():
    result = run(ROOT / "dev", "fuzz", "--runs", RUNS, timeout=1200)
    assert result.returncode == 0, result.stdout + result.stderr
    finished = re.findall(rf"^(\w+): nothing found in {RUNS} runs and \d+ CPU seconds$", result.stdout, re.M)
    assert sorted(finished) == sorted(path.stem for path in ROOT.glob("tests/fuzz/*.c"))


@pytest.mark.parametrize("arguments", [["--jobs", "0"], ["--runs"], ["--seconds", "soon"], ["no-such-target"]])
def test_misuse(arguments):
    result = run(ROOT / "dev", "fuzz", *arguments)
    assert result.returncode == 2 and "usage: ./dev fuzz" in result.stderr
