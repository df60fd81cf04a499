import os
import shutil

import pytest
from harness import PROGRAMS, run


@pytest.fixture(scope="session", params=["Debian's go", "another go"])
def go_program(request, tmp_path_factory):
    """hello.go, built as it comes and stripped."""
    go = "/usr/bin/go" if request.param == "Debian's go" else shutil.which("go")
    if request.param == "another go" and os.path.samefile(go, "/usr/bin/go"):
        pytest.skip("the only go on PATH is Debian's")
    plain = tmp_path_factory.mktemp("go") / "hello"
    stripped = tmp_path_factory.mktemp("go") / "hello"
    environment = {name: value for name, value in os.environ.items() if name != "GOROOT"} | {"CGO_ENABLED": "0"}
    built = run(go, "build", "-o", plain, PROGRAMS / "rewriter/hello.go", env=environment, timeout=600)
    assert built.returncode == 0, built.stderr
    run("strip", "-o", stripped, plain, check=True)
    return plain, stripped
