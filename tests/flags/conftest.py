import os

import pytest


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A mock of the user's home, with a made-up key."""
    (tmp_path / "home/.ssh").mkdir(parents=True)
    (tmp_path / "home/.ssh/key").write_text("made-up key\n")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """Where detox makes the private folders."""
    (tmp_path / "t").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "t"))
    return tmp_path / "t"


@pytest.fixture(autouse=True)
def project(home, temporary, monkeypatch):
    """The working directory, which lies in the home."""
    (home / "project").mkdir()
    (home / "project/file").write_text("text\n")
    monkeypatch.chdir(home / "project")
    monkeypatch.setenv("PWD", str(home / "project"))
    monkeypatch.setenv("PATH", os.defpath)
    return home / "project"
