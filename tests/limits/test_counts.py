"""How many system calls and page faults the sandbox adds to a start and to an exec. Unlike times, these are steady.

Each figure is the excess over a native run, so that the C library's and the kernel's own needs cancel out. A limit is
about a quarter above today's count, for other kernels and hosts. Lower it when a change saves more than that.
"""

import os
import re

import pytest
from harness import DETOX, run

pytestmark = [
    pytest.mark.cpu("x86_64"),
    pytest.mark.host_only("the limits are for Debian 12's own C library and file system"),
    pytest.mark.requires("landlock-1"),
]

EXECS = 20
# By floor: system calls, page faults.
START_LIMITS = {"on": (450, 370), "full": (700, 400)}
EXEC_LIMITS = {"on": (185, 165), "full": (185, 165)}


def environment():
    return {"PATH": "/usr/bin", "XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"]}


@pytest.fixture(params=["on", "full"])
def floor(request):
    return request.param


@pytest.fixture
def sandbox(floor, policy, tmp_path):
    """The words before a command, for a whitelist that refuses one folder inside a permitted one."""
    top = tmp_path / "top"
    (top / "secret").mkdir(parents=True)
    path = policy(
        "mode:whitelist",
        "default:errno(EACCES)",
        f'@path-any("{top}/secret/*"):errno(EACCES)',
        f'@path-write("{top}/*", "/dev/null"):allow',
        '@path-exec("/usr/*", "/etc/*"):allow',
        "@system-service except @path-any:allow",
    )
    return [DETOX, "--floor", floor, "-p", path, "--"]


def system_calls(command, log):
    """strace shows a trapped call twice, and the trap's return as well, which is a fair measure of its cost."""
    result = run("strace", "-f", "-o", log, *command, env=environment())
    assert result.returncode == 0, result.stderr
    return len(re.findall(r"^(?:\d+ +)?\w+\(", log.read_text(errors="replace"), re.MULTILINE))


def page_faults(command):
    """The least of several runs, since random addresses and a cold page cache add a few."""
    words, counts = [str(word) for word in command], []
    for _ in range(5):
        _, status, usage = os.wait4(os.posix_spawn(words[0], words, environment()), 0)
        assert status == 0
        counts.append(usage.ru_minflt)
    return min(counts)


def test_a_start(sandbox, floor, tmp_path):
    """Counts from the launcher's first instruction to the program's last, and the supervisor's system calls too."""
    native, confined, log = ["/usr/bin/true"], [*sandbox, "/usr/bin/true"], tmp_path / "calls"
    calls = system_calls(confined, log) - system_calls(native, log)
    faults = page_faults(confined) - page_faults(native)
    most_calls, most_faults = START_LIMITS[floor]
    assert 0 < calls <= most_calls and 0 < faults <= most_faults, (calls, faults)


def test_an_exec(sandbox, floor, tmp_path):
    """Counts the shell's part too, and the supervisor's system calls."""

    def added_by_each(count):
        few, many = (["/usr/bin/dash", "-c", "/usr/bin/true; " * execs + "exit"] for execs in (1, 1 + EXECS))
        return (count([*sandbox, *many]) - count([*sandbox, *few]) - (count(many) - count(few))) / EXECS

    calls = added_by_each(lambda command: system_calls(command, tmp_path / "calls"))
    faults = added_by_each(page_faults)
    most_calls, most_faults = EXEC_LIMITS[floor]
    assert 0 < calls <= most_calls and 0 < faults <= most_faults, (calls, faults)
