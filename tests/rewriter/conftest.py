import os
import shutil

import pytest
from guest.debian import Archive, cached
from harness import IN_GUEST, PROGRAMS, build, run

SOURCE = PROGRAMS / "rewriter/hello.go"


def another_go():
    """The go on PATH, or Debian 13's if that is this machine's Debian package."""
    if not os.path.samefile(shutil.which("go"), "/usr/bin/go"):
        return shutil.which("go")
    packages = ["golang-1.24-go", "golang-1.24-src"]
    return cached("go", packages, lambda to: Archive("trixie", "amd64").unpack(packages, to)) / "usr/lib/go-1.24/bin/go"


def build_with(which, output):
    go = "/usr/bin/go" if which == "Debian's go" else another_go()
    environment = {name: value for name, value in os.environ.items() if name != "GOROOT"} | {"CGO_ENABLED": "0"}
    built = run(go, "build", "-o", output, SOURCE, env=environment, timeout=600)
    assert built.returncode == 0, built.stderr


@pytest.fixture(scope="session", params=["the host's go"] if IN_GUEST else ["Debian's go", "another go"])
def go_program(request, tmp_path_factory):
    """hello.go, built as it comes and stripped."""
    plain = tmp_path_factory.mktemp("go") / "hello"
    stripped = tmp_path_factory.mktemp("go") / "hello"
    if IN_GUEST:
        build(SOURCE, plain, compiler="go")
    else:
        build_with(request.param, plain)
    run("strip", "-o", stripped, plain, check=True)
    return plain, stripped
