"""The commands of the manual's worked examples succeed, and print what it shows, where ... stands for anything."""

import os
import re

import pytest
from harness import DETOX, ROOT, run


@pytest.mark.parametrize(
    "page", ["policies/tutorial.md", pytest.param("mvx.md", marks=pytest.mark.host_only("it needs a sanitizer"))]
)
def test_tutorial(tmp_path, monkeypatch, page):
    monkeypatch.setenv("PATH", f"{DETOX.parent}:{os.environ['PATH']}")
    tutorial = (ROOT / "docs" / page).read_text()
    session = "".join(re.findall(r"```console\n(.*?)```", tutorial, re.DOTALL))
    steps = re.findall(r"^\$ (.*\n(?:> .*\n)*)((?:[^$].*\n)*)", session, re.MULTILINE)
    assert len(steps) == session.count("\n$ ") + 1 > 5
    for command, shown in steps:
        result = run("sh", "-c", "exec 2>&1\n" + command.replace("\n> ", "\n"), cwd=tmp_path)
        pattern = ".*".join(map(re.escape, re.split(r"^\.\.\.\n|\.\.\.", shown, flags=re.MULTILINE)))
        assert result.returncode == 0 and re.fullmatch(pattern, result.stdout, re.DOTALL), command + result.stdout
