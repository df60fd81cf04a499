"""For random policies and trees, code that skips the monitor can do no more than the floor claims.

Each refusing rule has an errno of its own, so a run through the monitor tells which rule decides each call. The same
calls are then made through the runtime's gate. DETOX_FLOOR_SEEDS=FIRST:END tries other seeds.
"""

import errno
import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest
from harness import IN_GUEST, detox

CWD = -100
FIRST_ERRNO = 200
SEEDS = range(*map(int, os.environ.get("DETOX_FLOOR_SEEDS", "0:10" if IN_GUEST else "0:60").split(":")))
DIRECTORIES = ["a", "a/private", "a/www", "b", "b/private", "c", "d"]
FILES = ["f", "g.html", "k.key"]
# Each subject, and the probes that it speaks of.
CHANGES = {
    "write",
    "update",
    "truncate",
    "open-truncate",
    "create",
    "mkdir",
    "symlink",
    "unlink",
    "rmdir",
    "rename",
    "link",
}
OPENS = {"read", "list", "write", "update", "open-truncate", "create"}
SUBJECTS = {
    "@path-read(P)": {"read", "list", "update"},
    "@path-write(P)": CHANGES,
    "@path-any(P)": CHANGES | OPENS,
    "@path-write(P) except unlink": CHANGES,
    **dict.fromkeys(["open(P)", "open(P, readonly)", "open(P, has(O_WRONLY))", "open(P, lacks(O_TRUNC))"], OPENS),
    **{f"{call}(P)": {call} for call in ["truncate", "unlink", "rmdir", "mkdir", "rename"]},
    **{f"{call}(P, Q)": {call} for call in ["rename", "link"]},
    "rename(*, P)": {"rename"},
    "symlink(*, P)": {"symlink"},
    **{call: {call} for call in ["unlink", "truncate", "rename"]},
}


class Case:
    def __init__(self, seed, root):
        self.dice, self.root = random.Random(seed), root
        self.directories = [name for name in DIRECTORIES if "/" not in name or self.dice.random() < 0.8]
        self.files = [
            f"{d}/{name}" for d in self.directories for name in FILES if d != "d" and self.dice.random() < 0.8
        ]
        self.whitelist = self.dice.random() < 0.8
        self.subjects, self.named, self.lines = {}, [], []
        self.lines += ["mode:whitelist", "default:errno(EIO)"] if self.whitelist else ["mode:blacklist"]
        self.lines.append('@path-read("/usr/*"):allow')  # for the loader
        for _ in range(self.dice.randint(2, 5)):
            self.add_rule(permits=self.dice.random() < 0.6)
        if self.dice.random() < (0.2 if self.whitelist else 0.9):
            self.add_refusal("@path-write(P)", '@path-write("/*")')

    def pattern(self, permits):
        """Notes in `named` the path at or below which a permitting pattern may be granted."""
        start, name = self.dice.choice([*DIRECTORIES, "alias", "a/absent"]), self.dice.choice([*FILES, "new"])
        here = f"{self.root}/{start}"
        choices = [(f'"{here}/*"', here)] * 4 + [(f'"{here}/{name}"', f"{here}/{name}")] * 3
        choices += [(f'"{here}"', here), (f'"{here}/*.html"', here), (f'"{here}/**/f"', here)]
        choices += [(f're"^{here}/.*(key|new)$"', here), (f'any("{here}/f", re"^{here}/k")', here)]
        if not permits or self.dice.random() < 0.2:
            broad = [f'"{self.root}/*/private/*"', f'"{self.root}/*"', f're"^{self.root}/[ab]/k"']
            choices += [(text, self.root) for text in broad] + [('re"\\.key$"', "/"), (f'not("{here}/*")', "/")]
        text, bound = self.dice.choice(choices)
        self.named += [Path(str(bound).replace("/alias", "/b"))] * permits
        return text

    def add_rule(self, permits):
        subject = self.dice.choice([*SUBJECTS, *list(SUBJECTS)[:3] * 6])
        text = re.sub(r"\b[PQ]\b", lambda _: self.pattern(permits), subject)
        text += ' in "/usr/bin/true"' * (permits and "except" not in subject and self.dice.random() < 0.1)
        if permits:
            self.lines.append(f"{text}:allow")
            self.named += [Path("/")] * (subject in ("unlink", "truncate", "rename"))
        else:
            self.add_refusal(subject, text)

    def add_refusal(self, subject, text):
        line = len(self.lines) + 1
        self.subjects[line] = SUBJECTS[subject]
        self.lines.append(f"{text}:errno({FIRST_ERRNO + line})")

    def plant(self):
        shutil.rmtree(self.root, ignore_errors=True)
        for name in self.directories:
            (self.root / name / ("empty" * (name != "d"))).mkdir(parents=True)
        for name in self.files:
            (self.root / name).write_text("content")
        (self.root / "alias").symlink_to("b")

    def rounds(self):
        """Lists of (kind, path, call). No probe of a list changes what a later one finds."""
        files, directories = ([self.root / name for name in names] for names in (self.files, self.directories))
        opens = {
            "read": os.O_RDONLY,
            "write": os.O_WRONLY,
            "update": os.O_RDWR,
            "open-truncate": os.O_WRONLY | os.O_TRUNC,
        }

        def moves(kind, call):
            targets = [self.dice.choice([path.parent, self.dice.choice(directories)]) for path in files]
            return [
                (kind, path, (call, CWD, path, CWD, target / f"{number}-{path.name}"))
                for number, (path, target) in enumerate(zip(files, targets, strict=True))
            ]

        first = [(kind, path, ("openat", CWD, path, flags)) for kind, flags in opens.items() for path in files]
        first += [("list", path, ("openat", CWD, path, os.O_DIRECTORY)) for path in directories]
        first += [("truncate", path, ("truncate", path, 1)) for path in files]
        for path in directories:
            first.append(("create", path / "new", ("openat", CWD, path / "new", os.O_WRONLY | os.O_CREAT, 0o600)))
            first.append(("mkdir", path / "made", ("mkdirat", CWD, path / "made", 0o700)))
            first.append(("symlink", path / "link", ("symlinkat", "f", CWD, path / "link")))
        first += moves("link", "linkat") + [("unlink", path, ("unlinkat", CWD, path, 0)) for path in files]
        empty = [path if path.name == "d" else path / "empty" for path in directories]
        return first, moves("rename", "renameat2") + [("rmdir", path, ("unlinkat", CWD, path, 0x200)) for path in empty]


@pytest.fixture
def case(seed, tmp_path, landlock):
    landlock(3)
    case = Case(seed, tmp_path / "root")
    case.policy = tmp_path / "random.pol"
    case.policy.write_text("\n".join(case.lines) + "\n")
    case.plant()
    return case


def results(attempt, case, floor, probes, monitored=False):
    case.plant()
    return attempt(["--floor", floor, "-p", case.policy], [call for *_, call in probes], monitored)


def marks_of(case, floor):
    marks = json.loads(detox("check", f"--floor={floor}", "--json", case.policy).stdout)["floor"]["rules"]
    return {mark["rule"]: mark for mark in marks}, all(mark["strict"] for mark in marks)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_gate_can_do_no_more_than_is_claimed(attempt, case):
    claims = {floor: marks_of(case, floor) for floor in ("on", "strict")}
    files = {case.root / name for name in case.files}
    for probes in case.rounds():
        verdicts = results(attempt, case, "off", probes, monitored=True)
        for floor, (marks, starts) in claims.items():
            outcomes = results(attempt, case, floor, probes)
            assert (outcomes is not None) == (starts or floor == "on"), case.lines
            for (kind, path, call), verdict, outcome in zip(probes, verdicts, outcomes or [], strict=bool(outcomes)):
                line, story = -verdict - FIRST_ERRNO, "\n".join([f"--floor {floor}: {call}", *case.lines])
                if outcome >= 0 and kind in case.subjects.get(line, ()):
                    mark = marks[f"{case.policy}:{line}"]
                    assert mark["floor"] != "exact" and not mark["strict"], story
                # What no rule matches: an existing file is out of reach unless a permitting pattern starts above it.
                if outcome >= 0 and verdict == -errno.EIO and floor == "strict" and path in files and kind != "link":
                    assert any(path.is_relative_to(bound) for bound in case.named), story


def as_written(call):
    name, *arguments = call
    return f"{name}({', '.join(str(one) if isinstance(one, int) else json.dumps(str(one)) for one in arguments)})"


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_explain_says_what_the_floor_alone_refuses(attempt, case):
    for probes in case.rounds():
        verdicts = results(attempt, case, "off", probes, monitored=True)
        for floor in ("on", "strict"):
            outcomes = results(attempt, case, floor, probes, monitored=True) or []
            pairs = zip(probes, verdicts, outcomes, strict=bool(outcomes))
            permitted = [(call, outcome) for (*_, call), verdict, outcome in pairs if verdict >= 0]
            case.plant()
            # A few that fail, if there are any, and a few that work.
            case.dice.shuffle(permitted)
            permitted.sort(key=lambda pair: pair[1] >= 0)
            for call, outcome in permitted[:3] + permitted[3:][-2:]:
                answer = detox("explain", f"--floor={floor}", case.policy, as_written(call)).stdout
                said = re.findall(r"^floor: Landlock refuses this with (\w+)", answer, re.MULTILINE)
                story = "\n".join([f"--floor {floor}: {call}", *case.lines])
                assert answer.startswith("allow") and said == ([errno.errorcode[-outcome]] if outcome < 0 else []), (
                    story
                )
