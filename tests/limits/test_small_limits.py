"""Under a small resource limit detox does its work, or says what stops it. It never crashes."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import DETOX, rules, run

pytestmark = pytest.mark.host_only("a sweep of several hundred runs")

KIB, MIB = 1 << 10, 1 << 20
# From about the least under which the C library starts a program of detox's size. Everything works under the last.
SWEEPS = {
    "as": [size * MIB for size in (5, 6, 7, 8, 10, 12, 16, 64)],
    "data": [size * KIB for size in (512, 640, 768, 1024, 1536, 2048, 3072, 4096, 8192, 32768)],
    "stack": [size * KIB for size in (32, 64)],
    "nofile": [*range(4, 13), 32],
    "nproc": [0, 1 << 14],
    "fsize": [0, 4 * KIB, 600 * KIB, 1 << 40],
    "sigpending": [0, 1],
}
POLICY = "mode:whitelist", "include <stdio>", "include <locale>", '@path-exec(re"^/usr/bin/"):allow'
EXEC = "/usr/bin/env", "/usr/bin/true"
COMMANDS = {
    "launch": ["-p", "test.pol", "/usr/bin/true"],
    "exec": ["-p", "test.pol", *EXEC],
    "trace": ["trace", "-o", os.devnull, *EXEC],
    "learn": ["learn", "-o", "learned.pol", *EXEC],
    "check": ["check", "--floor", "test.pol"],
    "convert": ["convert", "--to", "yaml", "test.pol"],
    "diff": ["diff", "test.pol", "test.pol"],
    "doctor": ["doctor"],
    "explain": ["explain", "test.pol", "getpid()"],
    "replay": ["replay", "test.pol", "log"],
    "scan": ["scan", "/usr/bin/true"],
    "suggest": ["suggest", "log"],
    "test": ["test", "test.pol"],
}


def limited(resource, size, *command, **options):
    return run("prlimit", f"--{resource}={size}", *command, **options)


@pytest.fixture
def open_directory():
    """A working directory that any user can use, with a copy of detox."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        shutil.copy(DETOX, f"{name}/detox")
        yield Path(name)


@pytest.mark.parametrize("resource", SWEEPS)
def test_every_command_works_or_says_why_not(open_directory, resource):
    is_exempt = resource == "nproc" and os.geteuid() == 0
    user = {"user": 65534, "group": 65534, "extra_groups": []} if is_exempt else {}
    (open_directory / "test.pol").write_text("\n".join(POLICY))
    run("./detox", "--log", "log", *rules("uname:errno(EPERM)"), "uname", cwd=open_directory, **user)
    for name, words in COMMANDS.items():
        for size in SWEEPS[resource]:
            result = limited(resource, size, "./detox", *words, cwd=open_directory, **user)
            assert 0 <= result.returncode < 128, (name, size, result)
            assert result.returncode == 0 or result.stderr or result.stdout, (name, size, result)
        assert result.returncode == 0, (name, result)


@pytest.mark.parametrize("resource", SWEEPS)
def test_a_limit_that_is_set_inside_spares_the_next_exec(resource):
    for size in SWEEPS[resource]:
        result = run(DETOX, *rules("reboot:deny"), "prlimit", f"--{resource}={size}", *EXEC)
        assert 0 <= result.returncode < 128 and (result.returncode == 0 or result.stderr), (size, result)
    assert result.returncode == 0, result


@pytest.mark.parametrize("resource, size", [("as", 12 * MIB), ("data", 4 * MIB), ("stack", 32 * KIB)])
def test_a_small_program_runs_and_has_the_limit(resource, size):
    query = "prlimit", f"--{resource}", "--raw", "--noheadings", "--output=SOFT,HARD"
    result = limited(resource, size, DETOX, *rules("reboot:deny"), *query)
    assert (result.returncode, result.stdout) == (0, f"{size} {size}\n"), result.stderr


@pytest.mark.parametrize("count", [4, 5, 6])
def test_a_lack_of_descriptors_is_not_blamed_on_the_program(count):
    result = limited("nofile", count, DETOX, *rules("reboot:deny"), "/usr/bin/true")
    assert result.returncode == 125 and "Too many open files" in result.stderr


def test_an_exec_leaves_a_small_stack_to_the_program(program):
    """The kernel leaves a random gap of up to 8 KiB, so the least of several runs counts."""
    script = "sh", "-c", 'for i in $(seq 40); do "$0"; done', program("limits/stack_room.c")

    def taken(*prefix):
        return min(map(int, limited("stack", 128 * KIB, *prefix, *script).stdout.split()))

    assert taken(DETOX, *rules("reboot:deny")) - taken() < 4 * KIB
