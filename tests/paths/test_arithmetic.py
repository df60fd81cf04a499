"""The resolver moves pointers back and forth in its buffers. Only clang's sanitizer sees one wrap around."""

import pytest
from folders import sources
from harness import BUILD, ROOT, run


@pytest.mark.host_only("it compiles with clang")
def test_a_link_longer_than_its_name_wraps_no_pointer(tmp_path):
    # The archive gives the linker only what these leave undefined.
    walk = [ROOT / file for file in sources("freestanding") if file.match("walk*.c")]
    assert walk
    files = [ROOT / "tests/unit/test_resolve.c", *walk]
    folders = [f"-I{ROOT}", f"-I{BUILD}"]
    checks = ["-fsanitize=pointer-overflow", "-fsanitize-trap=all"]
    libraries = [BUILD / "sandboxd/libhosted.a", "-lcmocka"]
    built = run("clang", "-D_GNU_SOURCE", *checks, *folders, *files, *libraries, "-o", tmp_path / "resolve")
    assert built.returncode == 0, built.stderr
    result = run(tmp_path / "resolve")
    assert result.returncode == 0, result.stdout + result.stderr
