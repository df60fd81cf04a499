"""detox convert against Debian's runc: one program makes the same calls under a profile and under its policy."""

import errno
import itertools
import json
import random
import signal
import uuid
from pathlib import Path

import pytest
from harness import CPU, ROOT, detox, run

pytestmark = [pytest.mark.requires("root", "mount-namespaces"), pytest.mark.needs("runc")]

PODMAN = Path("/usr/share/containers/seccomp.json")
COLUMN = 1 + ["x86_64", "aarch64", "riscv64"].index(CPU)
ROWS = [line.split() for line in (ROOT / "policy/core/tables/calls.txt").read_text().splitlines()]
NUMBERS = {row[0]: int(row[COLUMN]) for row in ROWS if len(row) > 3 and row[0] != "#" and row[COLUMN].isdigit()}
DOCKER_CPU, SECCOMP_CPU = {"x86_64": "amd64", "aarch64": "arm64"}.get(CPU, CPU), f"SCMP_ARCH_{CPU.upper()}"
# What runc and the probe need themselves.
STARTING = """arch_prctl brk close epoll_ctl epoll_pwait execve exit_group fcntl fstatfs futex getdents64 getpid
    getrandom madvise mmap mprotect nanosleep openat prlimit64 rseq rt_sigreturn sched_yield set_robust_list
    set_tid_address tgkill write"""
# The kernel lets uprobe and uretprobe past seccomp. Calls above 450 are unknown to Debian 12's libseccomp.
OTHERS = sorted(
    {name for name, number in NUMBERS.items() if number <= 450} - {*STARTING.split(), "uretprobe", "uprobe"}
)
KILLED = "killed"
SOCKETS = [("socket", *rest) for rest in itertools.product([1, 2, 10, 16, 40], [1, 2, 3, 0x80001], [0, 6, 9])]


def entry(names, action, *comparisons, **more):
    """An action is a name, or an errno. A comparison is (index, op, value[, valueTwo])."""
    keys = ["index", "op", "value", "valueTwo"]
    args = [dict(zip(keys, (index, f"SCMP_CMP_{op}", *values), strict=False)) for index, op, *values in comparisons]
    verdict = (
        {"action": f"SCMP_ACT_{action}"}
        if isinstance(action, str)
        else {"action": "SCMP_ACT_ERRNO", "errnoRet": action}
    )
    return {"names": names.split(), **verdict, "args": args, **more}


def profile(default, *entries, **more):
    start = [] if default == "ALLOW" else [entry(STARTING, "ALLOW")]
    whole = {"defaultAction": f"SCMP_ACT_{default}", "architectures": [SECCOMP_CPU], "syscalls": [*start, *entries]}
    return json.dumps(whole | more)


def outcomes(calls, result):
    """Each call with its errno, up to the one that ended the program."""
    errors = [*map(int, result.stdout.split())]
    if result.returncode in (128 + signal.SIGSYS, -signal.SIGSYS):
        errors.append(KILLED)
    else:
        assert (result.returncode, len(errors)) == (0, len(calls)), result.stderr
    return dict(zip(calls, errors, strict=False))


def words(calls):
    return [",".join(map(str, [NUMBERS[name], *arguments])) for name, *arguments in calls]


@pytest.fixture
def probe(program):
    return program("authoring/verdicts.c", "-static")


@pytest.fixture
def under_runc(probe, tmp_path):
    (tmp_path / "root").mkdir()

    def start(text, calls):
        config = {
            "ociVersion": "1.0.2",
            "root": {"path": "root"},
            "process": {"cwd": "/", "args": ["/probe", *words(calls)], "noNewPrivileges": True, "capabilities": {}},
            "mounts": [
                {"destination": "/proc", "type": "proc", "source": "proc"},
                {"destination": "/probe", "type": "bind", "source": str(probe), "options": ["bind", "ro"]},
            ],
            "linux": {"namespaces": [{"type": kind} for kind in ["mount", "pid", "network"]], "seccomp": "PROFILE"},
        }
        (tmp_path / "config.json").write_text(json.dumps(config).replace('"PROFILE"', text))
        name = f"detox-test-{uuid.uuid4().hex}"
        return outcomes(calls, run("runc", "--root", tmp_path / "state", "run", "--no-new-keyring", name, cwd=tmp_path))

    return start


@pytest.fixture
def under_detox(probe):
    """As in the container, the program has no capabilities."""
    return lambda path, calls: outcomes(calls, detox("-r", "capabilities:none", "-p", path, probe, *words(calls)))


@pytest.fixture
def compare_import(under_runc, under_detox, policy):
    def compare(text, calls, for_runc=None):
        imported = detox("convert", "--to", "pol", policy(text, name="profile.json"))
        assert (imported.returncode, imported.stderr) == (0, "")
        expected = under_runc(for_runc or text, calls)
        assert under_detox(policy(imported.stdout), calls) == expected, text
        return list(expected.values())

    return compare


@pytest.mark.parametrize("default", [{}, {"defaultErrnoRet": errno.EDOM}])
def test_calls_newer_than_the_profile_seem_not_to_exist(compare_import, default):
    errors = compare_import(profile("ERRNO", **default), [(name,) for name in OTHERS])
    assert set(errors) == {default.get("defaultErrnoRet", errno.EPERM), errno.ENOSYS}


def test_an_entry_with_the_default_action_still_dates_the_profile(compare_import):
    text = profile("ERRNO", entry("clone3", "ERRNO"))
    assert compare_import(text, [("io_uring_setup",), ("clone3",), ("faccessat2",)]) == [1, 1, errno.ENOSYS]


def test_a_default_that_kills_spares_newer_calls(compare_import):
    text = profile("KILL_PROCESS", entry("readlink readlinkat", "ALLOW"))
    assert compare_import(text, [("clone3",), ("uname",)]) == [errno.ENOSYS, KILLED]


def test_podmans_profile_call_by_call(compare_import):
    """Each permit becomes an errno of its own, so that no call is made."""
    podman = json.loads(PODMAN.read_text())
    marked = {"action": "SCMP_ACT_ERRNO", "errnoRet": errno.EDOM}
    entries = [one | marked if one["action"] == "SCMP_ACT_ALLOW" else one for one in podman["syscalls"]]
    # Podman chooses the entries before runc sees them.
    chosen = [
        one
        for one in entries
        if not one["includes"].get("caps") and DOCKER_CPU in one["includes"].get("arches", [DOCKER_CPU])
    ]
    calls = [(name,) for name in OTHERS] + SOCKETS + [("personality", value) for value in (1, 8, 0xFFFFFFFF)]
    texts = [profile("ERRNO", *some, defaultErrnoRet=podman["defaultErrnoRet"]) for some in (entries, chosen)]
    assert set(compare_import(texts[0], calls, texts[1])) == {errno.EDOM, errno.EPERM, errno.EINVAL, errno.ENOSYS}


# shutdown takes two integers, and changes nothing where no descriptor is a socket.
PAIRS = [("shutdown", fd, how) for fd in range(7) for how in range(5)]
ENTRIES = {
    "the first unconditional entry wins": [entry("shutdown", 201), entry("shutdown", "KILL_PROCESS")],
    "even if it is a log": [entry("shutdown", "LOG"), entry("shutdown", 201)],
    "and over conditions": [entry("shutdown", 201, (0, "EQ", 1)), entry("shutdown", 202)],
    "the default is no exception": [entry("shutdown", "ALLOW"), entry("shutdown", 201, (0, "GT", 2))],
    "a later argument": [entry("shutdown", 201, (0, "EQ", 2)), entry("shutdown", 202, (1, "EQ", 3))],
    "equality before a bound": [entry("shutdown", 201, (0, "LT", 5)), entry("shutdown", 202, (0, "EQ", 2))],
    "the tighter lower bound": [entry("shutdown", 201, (0, "GT", 2)), entry("shutdown", 202, (0, "GT", 4))],
    "the tighter upper bound": [entry("shutdown", 201, (0, "LT", 5)), entry("shutdown", 202, (0, "LT", 2))],
    "opposite bounds": [entry("shutdown", 201, (0, "GT", 2)), entry("shutdown", 202, (0, "LT", 5))],
    "masks": [entry("shutdown", 201, (0, "MASKED_EQ", 1, 1)), entry("shutdown", 202, (0, "MASKED_EQ", 2, 2))],
    "one argument twice": [entry("shutdown", 201, (0, "EQ", 1), (0, "EQ", 4), (1, "EQ", 2))],
    "too wide a value": [entry("shutdown", 201, (0, "EQ", 2**32 + 1)), entry("shutdown", 202, (1, "EQ", 1))],
    "the widest mask": [entry("shutdown", 201, (0, "MASKED_EQ", 2**64 - 1, 3))],
    "errno 0": [entry("shutdown", 0, (0, "GE", 3)), entry("shutdown", 201, (0, "LE", 2))],
    "odd names": [entry("SHUTDOWN", 201), entry("", 202), entry("shutdown", 203, name="", comment="\U0001f642")],
}


@pytest.mark.parametrize("entries", ENTRIES.values(), ids=ENTRIES)
def test_entries_that_meet(compare_import, entries):
    assert max(compare_import(profile("ALLOW", *entries), PAIRS)) > 200 or entries[0]["action"] == "SCMP_ACT_LOG"


def test_exact_flags_are_exact(compare_import):
    text = profile("ALLOW", entry("socket", 201, (1, "EQ", 1)))
    assert compare_import(text, [("socket", 1, 1), ("socket", 1, 0x80001)]) == [201, 0]


@pytest.mark.parametrize(
    "keys",
    [
        '"names": ["uname"], "action": "SCMP_ACT_ALLOW", "action": "SCMP_ACT_ERRNO", "errnoRet": 9, "errnoRet": 201',
        '"names": ["sync"], "Names": ["un\\u0061me"], "ACTION": "SCMP_ACT_ERRNO", "errnoret": 201',
        '"name\\u017f": ["uname"], "action": "SCMP_ACT_ERRNO", "errnoRet": 201, "comment": "\\ud83d\\ude42\\ud800"',
        '"names": ["uname"], "action": "SCMP_ACT_ERRNO", "errnoRet": 201, "excludes": {"minKernel": null}',
    ],
)
def test_json_is_read_as_go_reads_it(compare_import, keys):
    assert compare_import(profile("ALLOW", "KEYS").replace('"KEYS"', f"{{{keys}}}"), [("uname",)]) == [201]


@pytest.fixture
def compare_export(under_runc, under_detox, policy):
    def compare(lines, calls):
        path = policy(*lines)
        exported = detox("convert", "--to", "oci", path)
        assert exported.returncode == 0, exported.stderr
        expected = under_detox(path, calls)
        assert under_runc(exported.stdout, calls) == expected, lines
        return list(expected.values())

    return compare


@pytest.mark.parametrize("include", ["", "include <stdio>"])
def test_an_exported_whitelist_starts_and_refuses(compare_export, include):
    lines = ["mode:whitelist", include]
    assert compare_export(lines, []) == []
    assert compare_export(lines, [("socket", 1, 1)]) == [KILLED]
    assert compare_export(lines, [("process_mrelease",)]) == [KILLED]
    calls = [("socket", 1, 1), ("setuid", 1), ("landlock_restrict_self",)]
    assert compare_export([*lines, "default:errno(EDOM)", "write(1):allow"], calls) == [errno.EDOM] * 3


def test_a_blacklist_of_what_runc_needs_starts(under_runc, policy):
    lines = ["mode:blacklist", "getdents, fstatfs, getpid, epoll_ctl, execve:deny", "write(9), open:errno(EDOM)"]
    exported = detox("convert", "--to", "oci", policy(*lines))
    assert "getdents64 is allowed" in exported.stderr and "getpid gets EPERM" in exported.stderr
    calls = [("write", 9), ("openat", 0, 0, 2), ("getpid",)]
    assert [*under_runc(exported.stdout, calls).values()] == [errno.EDOM, errno.EDOM, errno.EPERM]


WHITELIST = ["mode:whitelist", "default:errno(200)", "write:allow"]


@pytest.mark.parametrize(
    "lines",
    [
        ["mode:blacklist", "socket(AF_INET, SOCK_RAW):errno(201)", "socket(AF_INET):errno(202)"],
        ["mode:blacklist", "socket(AF_INET):errno(201)", "socket(*, SOCK_RAW):errno(202)"],
        ["mode:blacklist", "socket(AF_INET):errno(201)", "socket:errno(202)"],
        ["mode:blacklist", "socket(AF_UNIX):allow", "socket:errno(201)"],
        [*WHITELIST, "socket(AF_INET, SOCK_STREAM):allow", "socket(AF_INET):log", "socket(*, SOCK_DGRAM):allow"],
        [*WHITELIST, "socket(AF_INET, SOCK_STREAM):allow", "socket(AF_INET):allow"],
        [*WHITELIST, "socket(AF_INET, SOCK_DGRAM):errno(201)", "socket:allow"],
    ],
)
def test_overlapping_rules_are_exported_exactly(compare_export, lines):
    assert len(set(compare_export(lines, SOCKETS))) > 1


@pytest.mark.parametrize("seed", range(10))
def test_random_rules_are_exported_exactly(compare_export, seed):
    pick = random.Random(seed).choice
    forms = [["*", "1", "2", "any(2, 10)"], ["*", "*", "SOCK_DGRAM", "has(SOCK_CLOEXEC)"], ["*", "*", "6"]]
    actions = ["allow", "errno(200)", "errno(201)"]
    rules = [f"socket({', '.join(map(pick, forms))}):{pick(actions)}" for _ in range(2)]
    compare_export([*pick([WHITELIST, ["mode:blacklist"]]), *rules], SOCKETS)


def test_refusals_too_tangled_to_separate_still_refuse(under_runc, policy):
    rules = ["socket(AF_INET):deny", "socket(*, SOCK_RAW):errno(201)", "socket:errno(202)"]
    exported = detox("convert", "--to", "oci", policy("mode:blacklist", *rules))
    assert "test.pol:2: refused with the action of another rule" in exported.stderr
    assert set(under_runc(exported.stdout, SOCKETS).values()) == {202}


def test_rules_too_many_for_a_filter_are_reported(under_runc, policy):
    rules = [f"socket({domain}, SOCK_DGRAM, {domain}):errno(1)" for domain in range(1, 700)]
    exported = detox("convert", "--to", "oci", policy("mode:blacklist", *rules))
    assert "test.pol:700: not refused" in exported.stderr and "test.pol:2:" not in exported.stderr
    assert [*under_runc(exported.stdout, [("socket", 1, 2, 1)]).values()] == [1]
