"""Calls that systemd has moved from one of its sets to another."""

import pytest
from harness import detox, rules

MOVED = ["statmount()", "listmount()", 'open_tree(AT_FDCWD, "/", OPEN_TREE_CLOEXEC)']
MOUNTING = ["mount()", "move_mount()", "fsmount()", 'open_tree(AT_FDCWD, "/", OPEN_TREE_CLONE)']


@pytest.mark.parametrize(
    "lines, moved, mounting",
    [
        (["mode:whitelist", "@file-system:allow"], "allow", "deny"),
        (["mode:whitelist", "@system-service:allow"], "allow", "deny"),
        (["mode:whitelist", "@known except @file-system:allow"], None, "allow"),
        (["mode:whitelist", "@mount:allow"], "allow", "allow"),
        (["mode:blacklist", "@mount:deny"], "deny", "deny"),
    ],
)
def test_file_system_reads_mounts_but_makes_none(policy, lines, moved, mounting):
    expects = [f"expect {call}:{moved}" for call in MOVED if moved] + [f"expect {call}:{mounting}" for call in MOUNTING]
    assert detox("test", policy(*lines), *rules(*expects)).stdout == f"{len(expects)} passed, 0 failed\n"


def test_refusing_file_system_does_not_refuse_mounting(policy):
    expects = rules(*(f"expect {call}:deny" for call in MOVED), "expect mount():allow")
    assert detox("test", policy("mode:blacklist", "@file-system:deny"), *expects).stdout == "4 passed, 0 failed\n"
