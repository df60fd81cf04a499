"""The policies that detox ships or writes run without a warning."""

import re
import shutil

import pytest
from harness import ROOT, build, detox

EXAMPLES = sorted((ROOT / "examples").rglob("*.pol"))
VALUES = {
    "PORT": "8080",
    "BACKEND_PORT": "80",
    "BACKENDS": "10.0.0.0/24",
    "SERVER": "127.0.0.1",
    "BYTES": "1000",
    "SECONDS": "60",
}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example(example, tmp_path):
    text = example.read_text()
    for name in set(re.findall(r'handler\("(\w+)\.so"', text)):
        flags = [f"-I{ROOT / 'include'}", f"-I{example.parent}", "-fPIC", "-shared", "-nostdlib"]
        build(example.with_name(f"{name}.c"), tmp_path / f"{name}.so", *flags)
        example = type(example)(shutil.copy(example, tmp_path))
    options = []
    for name in set(re.findall(r"\$\{(\w+)\}", text)):
        (tmp_path / name).mkdir()
        options += ["-D", f"{name}={VALUES.get(name, tmp_path / name)}"]
    result = detox("-p", example, *options, "/bin/true", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("name", ["job.pol", "job.yaml"])
def test_a_learned_policy_and_its_extension(tmp_path, name):
    jobs = [
        "mkdir -p 'a [1]' '$HOME'; echo >'a [1]/x?'; ln -sf /etc/passwd '$HOME/link'; ls -lR >/dev/null",
        "id >/dev/null; date >/dev/null; rm $(mktemp); cat '$HOME/link' >/dev/null; kill -0 $$",
    ]
    for job in jobs:
        assert detox("learn", "-o", name, "sh", "-ec", job, cwd=tmp_path).returncode == 0
        result = detox("-p", name, "sh", "-ec", job, cwd=tmp_path)
        assert (result.returncode, result.stderr) == (0, "")
