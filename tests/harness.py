"""What every end-to-end test needs: the detox under test, and a way to run things."""

import os
import signal
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
DETOX = Path(os.environ.get("DETOX", BUILD / "sandboxd/cli/detox"))
PROGRAMS = ROOT / "tests/programs"
DENIED = -signal.SIGSYS


def run(*command, timeout=120, **options):
    """Runs a command to its end, with its output captured as text."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    return subprocess.run([str(word) for word in command], timeout=timeout, errors="backslashreplace", **options)


def detox(*arguments, **options):
    return run(DETOX, *arguments, **options)


def rules(*statements):
    """The options that give detox these statements."""
    return [word for statement in statements for word in ("-r", statement)]
