"""Installs the Debian package with dpkg, and a clone with meson, and uses them. The machine is left as it was."""

import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from harness import DENIED, ROOT, run

pytestmark = pytest.mark.host_only("it builds detox")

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
    f"{MANUAL}/running/systemd.md",
    f"{MANUAL}/examples/systemd/nginx.service.d/detox.conf",
]


def succeed(*command, **options):
    result = run(*command, timeout=1800, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def assert_runs_the_examples(prefix, enter=()):
    """`enter` is the command that leads to where the prefix is."""
    command, examples = prefix / "bin/detox", prefix / MANUAL / "examples"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        scan = *enter, command, "-p", examples / "nmap.pol", "nmap", "-sT", "-n", "-Pn", "-p", port
        assert f"{port}/tcp open" in succeed(*scan, "127.0.0.1", cwd="/")
        assert run(*scan, "--excludefile", examples / "nmap.pol", "127.0.0.1", cwd="/").returncode == DENIED
    search = f"PKG_CONFIG_PATH={prefix}/lib/x86_64-linux-gnu/pkgconfig"
    succeed(*enter, "env", search, "make", "-C", examples / "handlers")
    year = succeed(*enter, command, "-p", examples / "handlers/clock.pol", "-D", "SECONDS=4000000000", "date", "+%Y")
    assert int(year) > 2140


@pytest.fixture
def private_root(tmp_path):
    """The command that enters a throwaway copy of this machine's root, and the path of that root."""
    command = [Path(__file__).with_name("private_root.sh"), tmp_path, "sh", "-c", "echo ready; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "ready\n"
        root = Path(f"/proc/{holder.pid}/root")
        assert not root.samefile("/")
        yield ["nsenter", f"--target={holder.pid}", "--mount", "--root", "--wd"], root


@pytest.mark.requires("root", "mount-namespaces")
def test_the_package(private_root):
    enter, root = private_root
    on_the_machine = Path("/usr/bin/detox").exists()
    package = succeed(ROOT / "dev", "package").splitlines()[-1]
    fields = succeed("dpkg-deb", "--field", package, "Package", "Conflicts", "Depends").splitlines()
    assert fields[:2] == ["Package: detox-sandbox", "Conflicts: detox"] and "libc6" in fields[2]
    shutil.copy(package, root / "detox.deb")

    # A container's dpkg may be set to leave out manuals.
    succeed(*enter, "dpkg", "--path-include=*", "--install", "/detox.deb")
    assert succeed(*enter, "dpkg-query", "--show", "--showformat=${db:Status-Status}", "detox-sandbox") == "installed"
    assert succeed(*enter, "dpkg", "--verify", "detox-sandbox") == ""
    assert [name for name in SHIPPED if not (root / "usr" / name).is_file()] == []
    assert succeed(*enter, "man", "--where", "detox-policy") == "/usr/share/man/man5/detox-policy.5.gz"
    assert_runs_the_examples(Path("/usr"), enter)
    assert (root / "usr/bin/detox").exists() and Path("/usr/bin/detox").exists() == on_the_machine

    succeed(*enter, "dpkg", "--purge", "detox-sandbox")
    assert [name for name in ["bin/detox", *SHIPPED] if (root / "usr" / name).exists()] == []


def test_a_clone(tmp_path):
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    succeed("git", "clone", "--depth=1", ROOT.as_uri(), clone)
    succeed("meson", "setup", "build/release", f"--prefix={prefix}", cwd=clone)
    succeed("meson", "install", "-C", "build/release", cwd=clone)
    shutil.rmtree(clone)
    assert_runs_the_examples(prefix)
