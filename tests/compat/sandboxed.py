"""Runs a command natively and under detox, always with a path rule in force."""

import os
import re
import shlex
import tempfile
from itertools import pairwise
from pathlib import Path

import pytest
from harness import DETOX, PROGRAMS, rules, run

FAKED_PARENT = 7654321
FAKE_PARENT = f"getppid():return({FAKED_PARENT})"


def case_names(*sources):
    """The cases in files that use check.h. One named then_* is a step of another."""
    text = "".join((PROGRAMS / "compat" / source).read_text() for source in sources)
    return re.findall(r"^CASE\((?!then_)(\w+)\)", text, re.MULTILINE)


def cases(*sources):
    """The (source, case) pairs of programs that use check.h."""
    return [pytest.param(f"compat/{source}", name) for source in sources for name in case_names(source)]


def case_id(value):
    return Path(value).stem


def stats(result):
    """The figures of the last `--stats` line."""
    line = re.findall(r"^detox: stats: (.*)$", result.stderr, re.MULTILINE)[-1]
    return {name: int(value) for name, value in (field.split("=") for field in line.split())}


class Sandbox:
    """Every compatibility test takes its options from here. DETOX_OPTIONS adds to them."""

    def __init__(self, options, folder):
        self.folder = folder
        self.rewrites = "trap" not in options
        self.is_supervised = "full" in options
        self.refused = folder / "refused" / "file"
        self.refused.parent.mkdir()
        self.refused.write_text("refused content\n")
        path_rule = f'@path-any("{self.refused.parent}/*"):errno(EACCES)'
        self.options = [*options, *shlex.split(os.environ.get("DETOX_OPTIONS", "")), *rules(path_rule)]

    def prefix(self, *options):
        """The full floor warns of a log that the program could write."""
        logs = [path for option, path in pairwise(options) if option == "--log" and self.is_supervised]
        return [DETOX, *options, *rules(*(f'@path-write("{log}"):errno(EACCES)' for log in logs)), *self.options, "--"]

    def native(self, *command, environment=None, **keywords):
        """Each run starts in an empty folder."""
        environment = os.environ | {"REFUSED_FILE": str(self.refused), "LC_ALL": "C"} | (environment or {})
        return run(*command, env=environment, cwd=tempfile.mkdtemp(dir=self.folder), **keywords)

    def run(self, *command, options=(), host=(), **keywords):
        environment = {"CONFINED": "1"} | ({"SUPERVISED": "1"} if self.is_supervised else {})
        return self.native(*host, *self.prefix(*options), *command, environment=environment, **keywords)

    def same(self, *command, options=()):
        """Asserts that the command succeeds natively, and does just the same under detox."""
        native = self.native(*command)
        assert native.returncode == 0, f"the native run failed: {native.stderr}"
        result = self.run(*command, options=options)
        assert (result.returncode, result.stderr, result.stdout) == (0, native.stderr, native.stdout), (result, native)
        return result

    def check(self, *command, options=()):
        """Runs a case of a program that uses check.h, which itself checks that the rules bite."""
        return self.same(*command, options=[*options, *rules(FAKE_PARENT)])
