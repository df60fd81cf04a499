"""The package, and a clone, each run the nmap example far from this checkout. Nothing is installed on this machine."""

import socket

import pytest
from harness import DENIED, ROOT, run

pytestmark = [pytest.mark.slow, pytest.mark.host_only("it builds detox")]

MANUAL = "share/doc/detox-sandbox"
SHIPPED = [
    "share/man/man1/detox.1.gz",
    "share/man/man5/detox-policy.5.gz",
    "share/bash-completion/completions/detox",
    "share/zsh/vendor-completions/_detox",
    "share/vim/vimfiles/syntax/detox.vim",
    "share/vim/vimfiles/ftdetect/detox.vim",
    "share/detox/detox.gdb",
    f"{MANUAL}/copyright",
    f"{MANUAL}/systemd.md",
    f"{MANUAL}/examples/systemd/nginx.service.d/detox.conf",
]


def succeed(*command, **options):
    result = run(*command, timeout=1800, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def assert_runs_the_nmap_example(prefix):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        scan = prefix / "bin/detox", "-p", prefix / MANUAL / "examples/nmap.pol", "nmap", "-sT", "-n", "-Pn", "-p", port
        assert f"{port}/tcp open" in succeed(*scan, "127.0.0.1", cwd=prefix)
        (prefix / "targets").write_text("127.0.0.1\n")
        assert run(*scan, "-iL", "targets", cwd=prefix).returncode == DENIED


def test_the_package(tmp_path):
    package = succeed(ROOT / "dev", "package")
    fields = succeed("dpkg-deb", "--field", package, "Package", "Conflicts", "Depends").splitlines()
    assert fields[:2] == ["Package: detox-sandbox", "Conflicts: detox"] and "libc6" in fields[2]
    succeed("dpkg-deb", "-x", package, tmp_path)
    assert [name for name in SHIPPED if not (tmp_path / "usr" / name).is_file()] == []
    assert_runs_the_nmap_example(tmp_path / "usr")


def test_a_clone(tmp_path):
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    succeed("git", "clone", ROOT.as_uri(), clone)
    succeed("meson", "setup", "build", f"--prefix={prefix}", cwd=clone)
    succeed("meson", "install", "-C", "build", cwd=clone)
    clone.rename(tmp_path / "gone")
    assert_runs_the_nmap_example(prefix)
