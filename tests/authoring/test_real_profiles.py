"""Real programs under the policy that detox convert makes of Podman's default profile."""

import pytest
from harness import detox

pytestmark = pytest.mark.host_only("a guest has no Podman profile")

THREADS = """
from concurrent.futures import ThreadPoolExecutor
print(sum(ThreadPoolExecutor(4).map(abs, range(100))))
"""
GCC = "echo 'int main(void) { return 7; }' >a.c && gcc a.c && ./a.out; echo $?"
GIT = "git init -q && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m one && git log --format=%s"


@pytest.mark.parametrize(
    "command, output",
    [(["/usr/bin/python3", "-c", THREADS], "4950\n"), (["sh", "-c", GCC], "7\n"), (["sh", "-c", GIT], "one\n")],
    ids=["python", "gcc", "git"],
)
def test_a_program_runs_without_a_warning(policy, tmp_path, monkeypatch, command, output):
    monkeypatch.setenv("HOME", str(tmp_path))
    imported = policy(detox("convert", "--to", "pol", "/usr/share/containers/seccomp.json").stdout)
    result = detox("-p", imported, *command, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, output) and "warning" not in result.stderr
