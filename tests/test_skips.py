"""Runs small suites under skips.py, and has ./dev's installer fail."""

import os
import re
import shutil
import sys

import pytest
from harness import CPU, ROOT, run

pytestmark = pytest.mark.host_only("it runs none of the sandbox")

PRELUDE = "import pytest, unittest\nfrom skips import *\n"
OTHER_CPU = "riscv64" if CPU != "riscv64" else "x86_64"


def outcomes(tmp_path, text, *options):
    (tmp_path / "test_it.py").write_text(PRELUDE + text)
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    result = run(sys.executable, "-m", "pytest", "-q", "-p", "skips", *options, cwd=tmp_path, env=environment)
    counts = re.findall(r"\d+ (?:passed|failed|skipped|error|xfailed|xpassed)", result.stdout.splitlines()[-1])
    return result.returncode == 0, ", ".join(counts)


def marked(marker, body="pass"):
    return f"@pytest.mark.{marker}\ndef test(): {body}"


def in_fixture(body):
    """Two tests share it, and the second gets its remembered outcome."""
    return f"@pytest.fixture(scope='session')\ndef shared(): {body}\ndef test(shared): pass\ndef test_2(shared): pass"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (marked(f"cpu('{OTHER_CPU}')"), "1 skipped"),
        (marked("guest_only('why')"), "1 skipped"),
        (marked("systemd"), "1 skipped"),
        (marked("slow"), "1 skipped"),
        (marked("requires('linux-999.0')"), "1 skipped"),
        ("def test(): require('landlock-999')", "1 skipped"),
        ("def test(): require('long-vectors', False)", "1 skipped"),
        (f"def test(): skip_on('{CPU}', 'why')", "1 skipped"),
        (in_fixture("require('linux-999.0')"), "2 skipped"),
        (marked("xfail(strict=True)", "assert False"), "1 xfailed"),
        (marked(f"cpu('{CPU}')"), "1 passed"),
        (marked("needs('no-such-program')"), "1 passed"),
        (f"def test(): require('linux-3.0'); skip_on('{OTHER_CPU}', 'why'); skip_in_guest('why')", "1 passed"),
    ],
)
def test_a_declared_reason_is_accepted(tmp_path, text, expected):
    assert outcomes(tmp_path, text) == (True, expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("def test(): pytest.skip('not installed')", "1 failed"),
        ("def test(): pytest.importorskip('no_such_module')", "1 failed"),
        ("def test(): raise unittest.SkipTest('not installed')", "1 failed"),
        ("def test(): pytest.xfail('not installed')", "1 failed"),
        ("def test(): require('nmap', False)", "1 failed"),
        ("def test(): require('linux-3.0', False)", "1 failed"),
        (marked("skip"), "1 error"),
        (marked("skipif(True, reason='not installed')"), "1 error"),
        (marked("xfail", "assert False"), "1 failed"),
        (marked("xfail(strict=True, run=False)"), "1 error"),
        (marked("xfail(strict=True)", "pytest.skip('not installed')"), "1 failed"),
        (marked("parametrize('found', [])").replace("test()", "test(found)"), "1 error"),
        (in_fixture("pytest.skip('cannot download')"), "2 error"),
        ("pytest.importorskip('no_such_module')", "1 error"),
    ],
)
def test_any_other_skip_fails(tmp_path, text, expected):
    assert outcomes(tmp_path, text) == (False, expected)


def test_that_holds_in_parallel_too(tmp_path):
    text = marked("slow") + "\ndef test_2(): pytest.skip('not installed')"
    assert outcomes(tmp_path, text, "-n", "1") == (False, "1 failed, 1 skipped")


@pytest.mark.parametrize("failing", ["update", "install"])
def test_a_failed_download_stops_a_verb(tmp_path, failing):
    """apt-get and sudo are mocks. Like the real one, this apt-get passes over a failed update unless told not to."""
    fails = {"update": "*update*--error-on=any*", "install": "*install*"}[failing]
    (tmp_path / "apt-get").write_text(f'#!/bin/sh\ncase "$*" in {fails}) exit 100;; esac\n')
    (tmp_path / "apt-get").chmod(0o755)
    (tmp_path / "sudo").symlink_to(shutil.which("env"))
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    result = run("bash", "-c", "source scripts/common.sh; need no-such-package; echo on", cwd=ROOT, env=environment)
    assert (result.returncode, result.stdout) == (100, "")
