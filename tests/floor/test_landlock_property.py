"""Under random rules on paths, random work on files fares the same with the floor as without it."""

import random
import re
import shutil

import pytest
from harness import IN_GUEST, detox, rules

FOLDERS = ["a", "a/deep", "b", "c"]
NAMES = [f"{folder}/{name}" for folder in FOLDERS for name in ("old", "new", "new/inner")]
PATTERNS = [
    *(f'"{{}}/{folder}/*"' for folder in ["a", "a/deep", "b", "b/new"]),
    *(f'"{{}}/{name}"' for name in NAMES[:8]),
]
PATTERNS += ['"{}/a/*/old"', '"{}/a/n*"', '"{}/b/**/new"', 're"^{}/b/(old|new)$"', 'not("{}/a/*")']
SUBJECTS = [
    *["@path-read(P)", "@path-write(P)", "@path-any(P)"] * 3,
    *[
        "open(P)",
        "open(P, readonly)",
        "open(P, O_WRONLY)",
        "open(P, has(O_WRONLY))",
        "open(P, lacks(O_CREAT))",
        "truncate(P)",
    ],
    *["mkdir(P)", "rmdir(P)", "unlink(P)", "mknod(P)", "symlink(*, P)", "rename(P, Q)", "link(P, Q)"],
]
STEPS = [
    *(f"os.close(os.open(P, os.{flags}))" for flags in ("O_RDONLY", "O_RDWR", "O_TRUNC", "O_WRONLY | os.O_CREAT")),
    *["os.ftruncate(os.open(P, os.O_WRONLY), 1)", "os.truncate(P, 1)", "os.listdir(os.path.dirname(P))"],
    *["os.mkdir(P)", "os.rmdir(P)", "os.unlink(P)", "os.mkfifo(P + '-pipe')", "os.symlink('old', P)"],
    *["os.rename(P, Q)", "os.link(P, Q)"],
]
WORKER = """
import os, sys
for step in sys.stdin:
    try:
        eval(step)
        print(step.strip(), "done")
    except OSError as error:
        print(step.strip(), error.strerror)
"""
# These say nothing of the test's folder.
PYTHON = ['@path-read("/usr/*", "/etc/*"):allow', "@system-service except @path-any, bind, connect:allow"]


def fill(template, choices, dice):
    return re.sub(r"\b[PQ]\b", lambda _: dice.choice(choices), template)


def outcomes(floor, root, statements, steps):
    shutil.rmtree(root, ignore_errors=True)
    for folder in FOLDERS:
        (root / folder).mkdir(parents=True)
        (root / folder / "old").write_text("content")
    policy = rules("mode:whitelist", "default:errno(EIO)", *PYTHON, *statements)
    result = detox("--floor", floor, *policy, "/usr/bin/python3", "-ISc", WORKER, input="\n".join(steps), cwd=root)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


@pytest.mark.parametrize("subject", sorted(set(SUBJECTS)))
def test_landlock_refuses_nothing_that_the_policy_allows(tmp_path, subject):
    dice, root = random.Random(subject), tmp_path / "root"
    patterns = [pattern.format(root) for pattern in PATTERNS]
    actions = ["allow", "allow", "allow", "errno(EIO)"]
    statements = [f"{fill(dice.choice(SUBJECTS), patterns, dice)}:{dice.choice(actions)}" for _ in range(5)]
    # In one folder a single rule has to bring every right that it needs, with no other to cover for it.
    statements.insert(0, fill(subject, [f'"{root}/c/*"'], dice) + ":allow")
    steps = [fill(dice.choice(STEPS), [repr(name) for name in NAMES], dice) for _ in range(400 if IN_GUEST else 2000)]

    without, above = (outcomes(floor, root, statements, steps) for floor in ("off", "on"))
    # After the listed exception for a move that would gain rights, the two runs have different files.
    moves = [index for index, line in enumerate(above) if line.endswith("cross-device link")]
    end = min(moves, default=len(steps))
    assert above[:end] == without[:end], statements
    assert len(without) == len(steps)
