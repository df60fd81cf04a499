import os

import pytest
from compat.sandboxed import Sandbox
from harness import BUILD, PROGRAMS, ROOT, run


@pytest.fixture
def sandbox(rewrite, tmp_path):
    return Sandbox(rewrite, tmp_path)


@pytest.fixture(scope="session")
def go_program(tmp_path_factory):
    """A static, stripped Go program."""
    output = tmp_path_factory.mktemp("go") / "goroutines"
    environment = {"PATH": os.defpath, "CGO_ENABLED": "0", "GOCACHE": BUILD / "go-cache", "HOME": output.parent}
    built = run("go", "build", "-ldflags=-s -w", "-o", output, PROGRAMS / "compat/goroutines.go", env=environment)
    assert built.returncode == 0, built.stderr
    return output


@pytest.fixture(scope="session")
def new_glibc():
    """The flags that make a program run on Debian 13's C library."""
    unpacked = run(ROOT / "dev", "sysroot", "trixie", "amd64", "libc6", timeout=600)
    if unpacked.returncode:
        pytest.skip(f"cannot download Debian 13's C library: {unpacked.stderr}")
    libraries = f"{unpacked.stdout.strip()}/usr/lib/x86_64-linux-gnu"
    return (f"-Wl,--dynamic-linker={libraries}/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath={libraries}",)
