"""Under random rules on a random tree, native code gets only what the evaluator permits, and a program all of that.

The evaluator's answers are those of a run with the floor off, on the same tree. Look-ups and the conditions on callers
stay with the monitor, so no step and no rule has them.
"""

import contextlib
import errno
import os
import random
import re
import shutil
import socket

import pytest
from full.attempts import RENAME_EXCHANGE, TIMES
from full.channel import direct_routes
from full.puppet import HERE, Descriptor, Message, unix
from full.scene import OTHER_CALLS, WHITELIST
from harness import IN_GUEST

SEEDS = int(os.environ.get("DETOX_FULL_SEEDS", 2 if IN_GUEST else 8))
STEPS = 300
NAMES = ["a", "b", "k.key"]
PATTERNS = ['"{0}/{1}/*"'] * 3 + ['"{0}/{1}"', '"{0}/{1}/{2}"', '"{0}/{1}/{2}/*"', '"{0}/*"', '"{0}/*/{1}"']
PATTERNS += ['"{0}/**.key"', '"{0}/{1}/**/{2}"', 're"^{0}/{1}/(a|b)$"', '"{0}/{1}/{2}/{1}"']
SUBJECTS = [
    *["@path-read(P)", "@path-write(P)", "@path-any(P)"] * 4,
    *["@path-write(P) except chmod, unlink", "open(P)", "open(P, readonly)", "open(P, O_WRONLY)"],
    *["open(P, has(O_TRUNC))", "open(P, lacks(O_CREAT))", "truncate(P)", "chmod(P)", "chmod(P, 0600)", "utime(P)"],
    *["mkdir(P)", "rmdir(P)", "unlink(P)", "mknod(P)", "symlink(*, P)", "rename(P, P)", "link(P, P)"],
    *["connect(*, unix(P))", "bind(*, unix(P))", "setxattr(P)"],
]
OPEN_FLAGS = [os.O_RDONLY, os.O_WRONLY, os.O_RDWR, 3, os.O_TRUNC, os.O_CREAT, os.O_WRONLY | os.O_CREAT | os.O_TRUNC]
OPEN_FLAGS += [os.O_DIRECTORY, os.O_WRONLY | os.O_TMPFILE, os.O_RDWR | os.O_NOFOLLOW]
SOCKET = "a new socket"


def random_path(dice):
    return "/".join(dice.choices(NAMES, k=dice.choice([1, 2, 2, 2, 3, 3])))


def random_rules(dice, root):
    def pattern(_):
        return dice.choice(PATTERNS).format(root, *dice.choices(NAMES, k=2))

    is_whitelist = dice.random() < 0.5
    actions = ["allow"] * (4 if is_whitelist else 1) + ["errno(EDOM)"] * 2
    chosen = [f"{re.sub('P', pattern, subject)}:{dice.choice(actions)}" for subject in dice.choices(SUBJECTS, k=6)]
    chosen += [f'@path-any("{root}/{dice.choice(NAMES)}/{dice.choice(NAMES)}/*"):errno(EDOM)']
    if not is_whitelist:
        return chosen
    # The filter kills for a call that no rule permits at all.
    chosen += [f'@path-write("{root}/a/*", "{root}/b/b/*"), bind(*, unix("{root}/a/*")):allow']
    return [*WHITELIST, *chosen, f'connect(*, unix("{root}/b/*")):allow', OTHER_CALLS]


def random_step(dice):
    one, other = random_path(dice), random_path(dice)
    flags = dice.choice(OPEN_FLAGS) | os.O_NONBLOCK
    return dice.choice(
        [
            *[("openat", HERE, one, flags, 0o666)] * 8,
            ("openat2", HERE, one, flags.to_bytes(24, "little"), 24),
            ("mkdirat", HERE, one, 0o777),
            ("mknodat", HERE, one, 0o100666, 0),
            ("symlinkat", dice.choice(NAMES), HERE, one),
            ("unlinkat", HERE, one, dice.choice([0, 0x200])),
            ("renameat2", HERE, one, HERE, other, dice.choice([0, RENAME_EXCHANGE])),
            ("linkat", HERE, one, HERE, other, 0),
            ("truncate", one, 1),
            ("fchmodat", HERE, one, dice.choice([0o700, 0o777])),
            ("utimensat", HERE, one, TIMES, 0),
            ("setxattr", one, "user.new", b"1", 1, 0),
            ("listxattr", one, 0, 0),
            ("bind", SOCKET, unix(one), len(unix(one))),
            ("sendmsg", SOCKET, Message(unix(one), b""), socket.MSG_DONTWAIT),
        ]
    )


def grow(folder, dice, sockets, depth=0):
    """Links lead only down or sideways, so that no move makes one lead out of the tree."""
    folder.mkdir()
    for path in (folder / name for name in NAMES):
        kind = dice.choice([["folder"], ["folder"] * 4 + ["file", "file", "link", "socket", None]][depth > 0])
        if kind == "folder" and depth < 2:
            grow(path, dice, sockets, depth + 1)
        elif kind == "link":
            path.symlink_to(random_path(dice))
        elif kind == "socket":
            sockets.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)).bind(str(path))
        elif kind and dice.random() < 0.8:
            path.write_text("content")


def take(puppet, make, step):
    call, *arguments = step
    if arguments[0] == SOCKET:
        arguments[0] = puppet.must("socket", socket.AF_UNIX, socket.SOCK_DGRAM, 0)
    result = make(call, *arguments)
    for descriptor in {arguments[0], result}:
        if isinstance(descriptor, Descriptor):
            puppet.must("close", descriptor)
    return min(result, 0)


@pytest.fixture
def trial(start, top, kernel, seed):
    """trial(floor, steps, routes) gives the steps' results on a fresh tree, and then that tree."""
    root = top / "root"
    statements = random_rules(random.Random(seed), root)
    print(*statements, sep="\n")

    def run(floor, steps, routes=None):
        with contextlib.ExitStack() as sockets:
            grow(root, random.Random(seed), sockets)
            puppet = start(*statements, floor=floor, kernel=kernel, cwd=root)
            ways = [*routes(puppet).values()] if routes else [puppet]
            # The first route that succeeds ends the step, and each step starts with another.
            turns = [ways[i % len(ways) :] + ways[: i % len(ways)] for i in range(len(steps))]
            results = [first_success(puppet, turn, step) for turn, step in zip(turns, steps, strict=True)]
        found = {path: path.lstat() for path in root.rglob("*")}
        shutil.rmtree(root)
        return results, {path: (status.st_mode, status.st_nlink, status.st_size) for path, status in found.items()}

    return run


def first_success(puppet, ways, step):
    for make in ways:
        if (result := take(puppet, make, step)) == 0:
            break
    return result


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_evaluator_permits_whatever_native_code_achieves(trial, seed):
    dice = random.Random(seed)
    steps = [random_step(dice) for _ in range(STEPS)]
    results, tree = trial("full", steps, direct_routes)
    achieved = [step for step, result in zip(steps, results, strict=True) if result == 0]

    verdicts, judged_tree = trial("off", achieved)
    assert [step for step, verdict in zip(achieved, verdicts, strict=True) if verdict][:1] == []
    assert tree == judged_tree
    assert 0 < len(achieved) < STEPS or trial("off", steps)[0].count(0) == 0


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_program_achieves_as_much_as_under_the_usual_floor(trial, kernel, seed):
    dice = random.Random(seed)
    steps = [random_step(dice) for _ in range(STEPS)]
    results, tree = trial("full", steps)
    # The listed exception: a move that would take a grant along. It changes nothing, so the other run leaves it out.
    kept = [(step, result) for step, result in zip(steps, results, strict=True) if result != -errno.EXDEV]
    steps = [step for step, _ in kept]
    assert len(kept) == STEPS or not kernel

    # Without Landlock, `on` gives exactly the evaluator's answers.
    usual, usual_tree = trial("on", steps)
    assert kept == [*zip(steps, usual, strict=True)] and tree == usual_tree
