"""The kernel writes a core dump without a system call, so only Landlock and RLIMIT_CORE decide where one lands."""

import resource
from pathlib import Path

import pytest
from harness import DENIED, DETOX, rules, run
from skips import require


@pytest.fixture
def dumps(tmp_path):
    """dumps(options) has a program denied in the test's directory, and tells whether it left a core dump there."""
    pattern, limit = Path("/proc/sys/kernel/core_pattern").read_text(), resource.getrlimit(resource.RLIMIT_CORE)[1]
    require("core-files", not pattern.startswith(("|", "@")) and "/" not in pattern and limit == resource.RLIM_INFINITY)

    def leaves_dump(*options, limit=f"{1 << 16}:"):
        result = run(
            "prlimit",
            f"--core={limit}",
            DETOX,
            *options,
            "-r",
            "sync:deny",
            "sync",
            cwd=tmp_path,
            env={"PATH": "/usr/bin"},
        )
        assert result.returncode == DENIED, result.stderr
        return any(tmp_path.iterdir())

    return leaves_dump


def test_a_whitelist_keeps_it_out_of_a_directory_that_is_not_granted(dumps, landlock, tmp_path):
    landlock(1)
    assert not dumps(*rules("mode:whitelist", f'@path-read("{tmp_path}/*"):allow'))
    assert dumps(*rules("mode:whitelist", f'@path-write("{tmp_path}/*"):allow'))


def test_so_does_a_blacklist_that_refuses_all_other_writes(dumps, landlock):
    landlock(1)
    assert not dumps(*rules('@path-write("/dev/null"):allow', '@path-write("/*"):errno(EROFS)'))


def test_a_refusal_that_only_the_monitor_holds_needs_the_limit(dumps, tmp_path):
    refusal = rules(f'@path-write("{tmp_path}/*"):deny')
    assert run(DETOX, "--floor", "strict", *refusal, "true").returncode == 125
    assert not dumps(*refusal, limit="0:0")
    assert dumps(*refusal)
