"""What native code can get from the site cache, and put into it."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from full.channel import EMPTY_PARTS, NOT_MADE, SUBJECT, Channel
from full.puppet import HERE
from full.scene import supervisors

CODE = Path(sys.executable).resolve()
SIZE = 1 << 20


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "detox/sites"


def test_only_readable_code_within_a_settled_file_gets_an_entry(cache, start, top):
    shutil.copy(CODE, top / "fresh")
    puppet = start("reboot:deny")
    channel, before = Channel(puppet), cache.read_bytes()

    def ask(path, flags=os.O_RDONLY, offset=0, size=SIZE):
        lent = {SUBJECT: puppet.must("openat", HERE, path, flags)} if path else {}
        return channel.ask(EMPTY_PARTS, "read", offset, size, lent=lent)

    (top / "fresh").touch()
    answers = [ask("fresh"), ask(None), ask(CODE, os.O_PATH), ask("/dev/zero"), ask("/usr")]
    ranges = (0, 0), (0, 4096), (1, SIZE), (0, CODE.stat().st_size + 1), (-4096, SIZE), (4096, -4096), (1 << 62, SIZE)
    answers += [ask(CODE, offset=offset, size=size) for offset, size in ranges]
    assert set(answers) == {NOT_MADE} and cache.read_bytes() == before
    assert ask(CODE) == 0 and cache.read_bytes() != before


@pytest.mark.requires("root")  # to look into a process that is not dumpable
def test_only_the_supervisor_has_the_file(cache, start):
    puppet = start("reboot:deny")
    assert Channel(puppet).ask(EMPTY_PARTS, "read") == NOT_MADE
    (supervisor,) = supervisors(puppet)

    def holds_it(pid):
        return str(cache) in {os.path.realpath(link) for link in Path(f"/proc/{pid}/fd").iterdir()}

    assert holds_it(supervisor) and not holds_it(puppet.process.pid)
