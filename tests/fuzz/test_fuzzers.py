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


def test_a_seed_pattern_that_matches_nothing_is_an_error(tmp_path):
    """In a made-up checkout, where building is left out."""
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/sanitized_build.sh").write_text(
        "set -eu; build_sanitized() { :; }; need() { :; }; gcc() { :; }; musl-gcc() { :; }; strip() { :; }"
    )
    (tmp_path / "tests/fuzz").mkdir(parents=True)
    (tmp_path / "tests/fuzz/target.c").write_text(" * Seeds: scripts/?*.sh moved/?*.pol\n")
    result = run(ROOT / "scripts/fuzz.sh", "target", cwd=tmp_path)
    assert result.returncode == 1 and "tests/fuzz/target.c: no seed matches moved/?*.pol" in result.stderr
