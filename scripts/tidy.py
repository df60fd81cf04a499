"""Runs clang-tidy on the named C files in parallel, each once, with the flags that the build gives it."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path("build").resolve()
HOST = os.uname().machine
# The flags that change what the source means. Others may be gcc's alone.
MEANINGFUL = ("-I", "-D", "-U", "-std=", "-isystem", "-ffreestanding", "-pthread")
# For files that the tests compile themselves.
UNBUILT_FLAGS = ["-D_GNU_SOURCE", "-DSLOWDOWN=10", "-I.", "-I..", "-I../include", "-I../tests/programs"]
# A test program faults, leaks and misuses calls on purpose.
TEST_PROGRAM_CHECKS = "-clang-analyzer-*,-bugprone-signal-handler,-performance-*"


def built_flags() -> dict[Path, list[str]]:
    return {
        (BUILD / entry["file"]).resolve(): [
            word for word in shlex.split(entry["command"]) if word.startswith(MEANINGFUL)
        ]
        for entry in json.loads((BUILD / "compile_commands.json").read_text())
    }


def unbuilt_flags(file: Path, built: dict[Path, list[str]]) -> list[str]:
    """A file for another CPU is read as that CPU's compiler would; one that two share, as AArch64's."""
    cpu = "aarch64" if file.parent.name == "risc" else file.parent.name
    if cpu not in ("aarch64", "riscv64"):
        return [*UNBUILT_FLAGS, f"-I../tests/programs/arch/{HOST}"]
    for_host = {flag for flags in built.values() for flag in flags if flag.endswith(f"/arch/{HOST}")}
    folders = [*sorted(flag.removesuffix(HOST) + cpu for flag in for_host), f"-I../tests/programs/arch/{cpu}"]
    return [*UNBUILT_FLAGS, *folders, f"--target={cpu}-linux-gnu", "-isystem", f"/usr/{cpu}-linux-gnu/include"]


def tidy(file: Path, flags: list[str]) -> bool:
    checks = [f"--checks={TEST_PROGRAM_CHECKS}"] if file.is_relative_to(BUILD.parent / "tests/programs") else []
    command = ["clang-tidy", "--quiet", *checks, str(file), "--", *flags]
    result = subprocess.run(command, cwd=BUILD, capture_output=True, text=True)
    if result.returncode:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    flags = built_flags()
    files = sorted((Path(name).resolve() for name in sys.argv[1:]), key=lambda file: -file.stat().st_size)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = list(pool.map(lambda file: tidy(file, flags.get(file) or unbuilt_flags(file, flags)), files))
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
