import pytest
from compat.sandboxed import Sandbox
from guest.debian import Archive, cached
from skips import skip_in_guest

MODES = {"auto": ["--rewrite", "auto"], "trap": ["--rewrite", "trap"], "full": ["--floor", "full"]}


@pytest.fixture(params=MODES)
def sandbox(request, tmp_path):
    return Sandbox(MODES[request.param], tmp_path)


@pytest.fixture
def go_program(program):
    """A static, stripped Go program."""
    return program("compat/goroutines.go", "-ldflags=-s -w", compiler="go")


@pytest.fixture(scope="session")
def new_glibc():
    """The flags that make a program run on Debian 13's C library."""
    skip_in_guest("it runs on its own C library alone")
    root = cached("glibc", "trixie amd64", lambda folder: Archive("trixie", "amd64").unpack(["libc6"], folder))
    libraries = root / "usr/lib/x86_64-linux-gnu"
    return (f"-Wl,--dynamic-linker={libraries}/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath={libraries}",)
