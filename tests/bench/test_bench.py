"""The benchmark runs and reports. Its figures are not judged here."""

import json

import pytest
from harness import DETOX, ROOT, run

pytestmark = pytest.mark.host_only("times under emulation mean nothing")
BENCH = "/usr/bin/python3", ROOT / "tests/bench/bench.py", "--rounds", "2", "--copies", "1"


def test_every_case_gives_a_figure():
    result = run(*BENCH, "--json", "--peer", "plain=env", timeout=900)
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert all(len(case["subjects"]) > 1 for case in report["cases"].values())
    assert len(report["cases"]["compile"]["subjects"]) == 4 and len(report["cases"]["from"]["subjects"]) == 3
    assert report["cases"]["open"]["subjects"]["plain"]["ratio"]["median"] > 0
    assert "plain" not in report["cases"]["faked"]["subjects"], "a peer that fakes nothing has no figure for it"


def test_cases_are_selected_by_name():
    result = run(*BENCH, "rss")
    assert "Added resident memory" in result.stdout and "getppid" not in result.stdout
    misspelt = run(*BENCH, "rs")
    assert misspelt.returncode == 2 and "no case matches rs" in misspelt.stderr


def test_another_build_is_measured_beside_each_use_of_detox(tmp_path):
    other = tmp_path / "other"
    other.write_text(f'#!/bin/sh\necho >> {tmp_path}/runs\nexec {DETOX} "$@"\n')
    other.chmod(0o755)
    cases = json.loads(run(*BENCH, "--json", "--baseline", other, "getppid").stdout)["cases"]
    assert list(cases) == ["getppid: detox", "getppid: detox, caller:off"]
    assert all(list(case["subjects"]) == ["baseline", "detox"] for case in cases.values())
    assert (tmp_path / "runs").read_text() == "\n" * 4


@pytest.mark.parametrize("rounds, low, high", [(2, 1, 2), (6, 1, 6), (11, 2, 10), (31, 10, 22), (100, 40, 61)])
def test_intervals_are_those_of_the_sign_test(rounds, low, high):
    script = f"from bench import spread; print(*spread(list(range({rounds}, 0, -1))).values())"
    result = run("/usr/bin/python3", "-c", script, cwd=ROOT / "tests/bench")
    assert [float(word) for word in result.stdout.split()] == [(rounds + 1) / 2, low, high]
