"""What the policy allows either works, or `detox explain` says that the floor refuses it."""

import errno
import json
import os

import pytest
from harness import detox

CWD = -100
REMOVE_DIRECTORY = 0x200


@pytest.fixture
def write_policy(tmp_path, policy, landlock):
    landlock(3)
    for name in ("top/work", "top/other", "drop"):
        (tmp_path / name).mkdir(parents=True)
    for name in ("top/other/file", "drop/file"):
        (tmp_path / name).touch()
    return lambda *lines: policy("mode:whitelist", *(line.replace("X/", f"{tmp_path}/") for line in lines))


def said(file, call, floor="on"):
    answer = json.loads(detox("explain", f"--floor={floor}", "--json", file, call).stdout)
    assert answer["action"] == "allow"
    return answer.get("floor", "")


WORK = '@path-write("X/top/work/*"):allow'
FILE = '@path-write("X/drop/file"):allow'
MOVE = 'rename("X/drop/*", "X/top/work/*"):allow'
RMDIR = 'rmdir("{0}/top/work")', ("unlinkat", CWD, "{0}/top/work", REMOVE_DIRECTORY)
UNLINK = 'unlink("{0}/drop/file")', ("unlinkat", CWD, "{0}/drop/file", 0)
RENAME = 'rename("{0}/drop/file", "{0}/top/work/f")', ("renameat2", CWD, "{0}/drop/file", CWD, "{0}/top/work/f")
CREATE = (
    'open("{0}/top/work/f", O_WRONLY | O_CREAT)',
    ("openat", CWD, "{0}/top/work/f", os.O_WRONLY | os.O_CREAT, 0o600),
)


@pytest.mark.parametrize(
    ("statements", "floor", "call", "error"),
    [
        ([WORK], "on", RMDIR, None),
        ([WORK], "strict", RMDIR, "EACCES"),
        (['@path-any("X/top/other/*"):deny', WORK], "on", RMDIR, "EACCES"),
        ([FILE], "on", UNLINK, None),
        ([FILE], "strict", UNLINK, "EACCES"),
        ([MOVE], "on", RENAME, None),
        (
            [MOVE, 'open("X/top/work/*", has(O_WRONLY)):allow', 'open("X/drop/*", has(O_WRONLY)):allow'],
            "on",
            RENAME,
            None,
        ),
        ([FILE, WORK], "on", RENAME, None),
        ([MOVE, 'truncate("X/top/work/*"):allow'], "on", RENAME, "EXDEV"),
        ([WORK], "strict", CREATE, None),
    ],
)
def test_explain_agrees_with_a_run(attempt, write_policy, tmp_path, statements, floor, call, error):
    file = write_policy(*statements)
    sentence = said(file, call[0].format(tmp_path), floor)
    words = [word.format(tmp_path) if isinstance(word, str) else word for word in call[1]]
    [result] = attempt(["--floor", floor, "-p", file], [words], monitored=True)
    assert errno.errorcode.get(-result) == error
    assert sentence.startswith(f"Landlock refuses this with {error}") if error else "refuses this" not in sentence


def test_removing_a_granted_directory_lays_no_file_open(attempt, write_policy, tmp_path):
    calls = [
        ("unlinkat", CWD, tmp_path / "top/other/file", 0),
        ("renameat2", CWD, tmp_path / "top/other", CWD, tmp_path / "top/x"),
    ]
    assert attempt(["-p", write_policy(WORK)], calls) == [-errno.EACCES] * 2


@pytest.mark.parametrize(
    ("statement", "call", "floor", "words"),
    [
        (WORK, 'rmdir("X/top/work")', "on", "grant goes with it"),
        (WORK, 'mkdir("X/top/work")', "on", "refuses to make it again"),
        ("mount:allow", 'mount("none", "X/drop", "tmpfs")', "on", "change of mounts"),
        ("ptrace:allow", "ptrace(PTRACE_ATTACH, 1)", "on", "outside the sandbox"),
        ('@path-read("/proc/*"):allow', 'open("/proc/1/environ", O_RDONLY)', "on", "outside the sandbox"),
        ("include <stdio>", 'open("/dev/stdout", O_WRONLY)', "on", "open at launch"),
        ("include <threads>", "clone3(CLONE_VM | CLONE_SIGHAND | CLONE_THREAD)", "on", "ENOSYS"),
        ("socket:allow", "socket(AF_INET, SOCK_STREAM, 262)", "strict", "EPROTONOSUPPORT"),
        ("sendto:allow", "sendto(3, 0, 0, MSG_FASTOPEN)", "strict", "EOPNOTSUPP"),
    ],
)
def test_each_kind_is_said(write_policy, tmp_path, statement, call, floor, words):
    assert words in said(write_policy(statement), call.replace("X/", f"{tmp_path}/"), floor)


def test_the_plain_form_has_a_fourth_line_only_then(write_policy, tmp_path):
    file = write_policy(WORK)
    assert detox("explain", file, f'rmdir("{tmp_path}/top/work")').stdout.splitlines()[3].startswith("floor: ")
    assert len(detox("explain", file, f'mkdir("{tmp_path}/top/work/d")').stdout.splitlines()) == 3
