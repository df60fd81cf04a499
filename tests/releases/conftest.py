import shutil

import pytest
from releases.stored import VERSION_1


@pytest.fixture
def job(tmp_path, program, monkeypatch):
    """Makes the current directory a copy of the release's /tmp/job, with its policies moved there too."""
    for directory in ("in", "out"):
        (tmp_path / directory).mkdir()
    (tmp_path / "in/data").write_text("hello\n")
    (tmp_path / "in/link").symlink_to("data")
    (tmp_path / "out/copy").touch()
    shutil.copy(program("releases/job.c"), tmp_path / "job")
    shutil.copytree(VERSION_1 / "logs", tmp_path, dirs_exist_ok=True)
    for policy in VERSION_1.glob("policies/*"):
        (tmp_path / policy.name).write_text(policy.read_text().replace("/tmp/job", str(tmp_path)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OUT", str(tmp_path / "out"))
    return tmp_path
