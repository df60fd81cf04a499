"""nmap under examples/nmap.pol, from the checkout and as installed."""

import os
import pty
import re
import shutil
import socket
import tempfile
from pathlib import Path

import pytest
from compat.sandboxed import stats
from harness import BUILD, DENIED, DETOX, ROOT, detox, run

pytestmark = pytest.mark.needs("nmap")
POLICY = ROOT / "examples/nmap.pol"


@pytest.fixture
def scan():
    """nmap's command, but for the target, for two ports of ours: one open, one closed."""
    with socket.create_server(("127.0.0.1", 0)) as listening, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield ["nmap", "-sT", "-n", "-Pn", "-p", f"{listening.getsockname()[1]},{closed.getsockname()[1]}"]


def findings(result):
    """The report without its times."""
    assert (result.returncode, result.stderr) == (0, "")
    assert sorted(re.findall(r"/tcp +(\w+)", result.stdout)) == ["closed", "open"]
    return re.sub(r"at \d{4}-.*|\(.* latency\)|in [\d.]+ seconds", "", result.stdout)


def test_the_result_is_native(scan, rewrite):
    assert findings(detox(*rewrite, "--policy", POLICY, *scan, "127.0.0.1")) == findings(run(*scan, "127.0.0.1"))


def test_on_a_terminal(scan):
    controller, terminal = pty.openpty()
    with open(controller, "rb", buffering=0) as screen, open(terminal):
        result = run("setsid", "-cw", DETOX, "-p", POLICY, *scan, "127.0.0.1", stdin=terminal, stdout=terminal)
        assert (result.returncode, result.stderr) == (0, "")
        assert b"Starting Nmap" in screen.read(4096)


def test_reading_an_unlisted_file_ends_it(scan, rewrite, tmp_path):
    targets = tmp_path / "targets"
    targets.write_text("127.0.0.1\n")
    result = detox(*rewrite, "--policy", POLICY, *scan, "-iL", targets)
    assert result.returncode == DENIED and "/tcp" not in result.stdout
    assert f'detox: denied openat("{targets}", O_RDONLY) in nmap[' in result.stderr
    assert "called from nmap" in result.stderr
    assert f'to allow it: open("{targets}", readonly):allow' in result.stderr


def test_writing_a_report_ends_it(scan, tmp_path):
    assert detox("--policy", POLICY, *scan, "-oN", tmp_path / "report", "127.0.0.1").returncode == DENIED
    assert not (tmp_path / "report").exists()


def test_the_policy_is_clean_and_meets_its_expectations():
    check = detox("check", POLICY)
    assert check.returncode == 0 and "warning" not in check.stdout + check.stderr
    expectations = detox("test", POLICY)
    assert expectations.returncode == 0, expectations.stdout + expectations.stderr


@pytest.mark.host_only("it needs the build")
def test_installed_and_without_root(scan):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        installed = run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", folder, umask=0o022)
        assert installed.returncode == 0, installed.stdout
        binary = next(folder.rglob("bin/detox"))
        user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        result = run(binary, "--policy", shutil.copy(POLICY, folder), *scan, "127.0.0.1", cwd=folder, **user)
        assert findings(result) == findings(run(*scan, "127.0.0.1", cwd=folder, **user))


@pytest.mark.smoke
def test_dd_makes_no_trap_in_its_loop():
    few, many = (
        stats(detox("--stats", "-r", "reboot():deny", "dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={count}"))
        for count in (1, 10001)
    )
    assert many["trapped"] == few["trapped"]
    assert many["fast"] - few["fast"] >= 20000


@pytest.mark.host_only("it needs the build")
def test_the_demo():
    result = run(ROOT / "dev", "demo", timeout=600)
    assert result.returncode == 0, result.stderr
    assert "/tcp open" in re.sub(" +", " ", result.stdout) and "exit status 159" in result.stdout
    assert "detox: denied openat" in result.stderr
    assert "built and run" in result.stdout and "TOKEN is not set" in result.stdout
    assert "made-up key" not in result.stdout and "--ro " in result.stderr
