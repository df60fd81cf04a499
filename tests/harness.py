"""What every end-to-end test needs: the detox under test, and a way to run things."""

import json
import os
import shutil
import signal
import subprocess
import time
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CPU = os.uname().machine
# In a guest of ./dev guest, the folder that it shares with the host.
EXCHANGE = Path(os.environ["DETOX_GUEST"]) if "DETOX_GUEST" in os.environ else None
IN_GUEST = EXCHANGE is not None
# Emulation stretches every wait.
PATIENCE = 5 if IN_GUEST else 1
# There a long loop is this much shorter, and a fast timer slower, or its handler would leave the program no time.
SLOWDOWN = 15 if IN_GUEST else 1
# Under ./dev sanitize.
SANITIZED = "DETOX_SANITIZED" in os.environ
BUILD = ROOT / "build" / ("sanitized" if SANITIZED else CPU if IN_GUEST and CPU != "x86_64" else "")
DETOX = Path(os.environ.get("DETOX", BUILD / "sandboxd/cli/detox"))
PROGRAMS = ROOT / "tests/programs"
DENIED = -signal.SIGSYS


def run(*command, timeout=120, **options):
    """Runs a command to its end, with its output captured as text."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    words = [str(word) for word in command]
    result = subprocess.run(words, timeout=timeout * PATIENCE, errors="backslashreplace", **options)
    # A process with an environment of its own does not know where ./dev sanitize collects reports.
    assert not (SANITIZED and "Sanitizer: " in (result.stderr or "")), result.stderr
    return result


def detox(*arguments, **options):
    return run(DETOX, *arguments, **options)


def rules(*statements):
    """The options that give detox these statements."""
    return [word for statement in statements for word in ("-r", statement)]


def wait_for(condition, timeout=30):
    """Polls until condition() is true, and gives its value."""
    deadline = time.monotonic() + timeout * PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition.__qualname__}"
        time.sleep(0.02 * PATIENCE)
    return value


def process_state(pid):
    """The letter that ps shows for a process or a thread, and X for one that is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return "X"


def stop_process(pid):
    """kill() returns before the threads have stopped, so this waits until each has, or has ended."""
    os.kill(pid, signal.SIGSTOP)
    wait_for(lambda: all(process_state(thread) in "TZX" for thread in os.listdir(f"/proc/{pid}/task")))


def compile_command(compiler, source, output, flags):
    if compiler == "go":
        return ["go", "build", *flags, "-o", output, source]
    # Before version 14, gcc leaves unwind tables out on RISC-V.
    usual = ["-O1", "-g", "-fasynchronous-unwind-tables", "-D_GNU_SOURCE", "-pthread"]
    return [compiler, *usual, f"-I{PROGRAMS}", "-o", output, source, *flags]


def build_on_host(compiler, source, output, flags):
    """Has guest/toolchain.py compile for this guest, and gives its complaints."""
    job = EXCHANGE / uuid.uuid4().hex

    def shared(word):
        """The host cannot see the guest's /tmp, so it gets a copy of each file there that the command names."""
        path = Path(word)
        if not (path.is_relative_to("/tmp") and not path.is_relative_to(ROOT) and path.is_file()):
            return str(word)
        job.with_suffix(".inputs").mkdir(exist_ok=True)
        return shutil.copy(path, job.with_suffix(".inputs"))

    request = {"compiler": compiler, "source": shared(source), "name": output.name, "flags": [*map(shared, flags)]}
    job.with_suffix(".draft").write_text(json.dumps(request))
    job.with_suffix(".draft").rename(job.with_suffix(".request"))
    wait_for(job.with_suffix(".errors").exists, 120)
    errors = job.with_suffix(".errors").read_text()
    if not errors:
        shutil.copy(job / output.name, output)
    return errors


def build(source, output, *flags, compiler="gcc", locally=False):
    """Compiles one file with gcc, g++, musl-gcc or go, for the machine that runs the tests.

    A guest asks the host, unless it must build `locally`: its own gcc is slow, but has its libraries.
    """
    if compiler != "go":
        flags = (*flags, f"-I{PROGRAMS / 'arch' / CPU}", f"-DSLOWDOWN={SLOWDOWN}")
    # Debian 12's C library for RISC-V, which is the cross compiler's, cannot link a static PIE.
    locally |= (CPU, compiler) == ("riscv64", "gcc") and "-static-pie" in flags
    if IN_GUEST and not locally:
        errors = build_on_host(compiler, source, output, flags)
        assert not errors, errors
    else:
        built = run(*compile_command(compiler, source, output, flags))
        assert built.returncode == 0, built.stderr
    return output
