"""check --floor and doctor claim what the host gives, and no more."""

import json

import pytest
from harness import DETOX, detox, run


def floor_of(file, host=()):
    result = run(*host, DETOX, "check", "--floor", "--json", file)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["floor"]


def marks(floor, file):
    return [rule["floor"] for rule in floor["rules"] if rule["rule"].startswith(f"{file}:")]


def test_each_rule_is_marked(policy, tmp_path, landlock):
    landlock(4)
    expected = {
        "getppid:allow": "exact",
        "kill(*, SIGKILL):deny": "exact",
        "kill(1..99):allow": "exact",
        "getpid:deny": "monitor only",  # the runtime makes it too
        "restart_syscall:deny": "monitor only",
        "socket(AF_INET):deny": "exact",  # the runtime's are unix sockets
        "socket(AF_UNIX):deny": "wider",
        "write(7):deny": "wider",  # a run with --log writes to any descriptor
        'setuid(0) via "libc.so*":allow': "wider",
        "setuid(0..1):errno(EPERM)": "wider",
        'sync() in "/usr/bin/sync":allow': "monitor only",
        f'open("{tmp_path}/secret/*"):deny': "wider",
        f'open("{tmp_path}/hidden", readonly):deny': "monitor only",
        f'open("{tmp_path}/*", readonly):allow': "exact",
        'open("/etc/passwd", readonly):allow': "wider",
        'stat("/srv/*"):allow': "monitor only",
        'connect(*, inet("127.0.0.1", 80)):allow': "wider",
        'bind(*, inet("127.0.0.1")):allow': "monitor only",
    }
    file = policy("mode:whitelist", *expected)
    assert dict(zip(expected, marks(floor_of(file), file), strict=True)) == expected
    assert f"  exact         {file}:2  getppid:allow\n" in detox("check", "--floor", file).stdout
    assert detox("check", "--floor=strict", file).returncode == 1


@pytest.mark.parametrize("mode", ["whitelist", "blacklist"])
@pytest.mark.parametrize("subject", ["stat", "readlink", 'stat("/srv/*")', 'readlink("/srv/*")'])
def test_a_look_up_is_not_held_by_refusing_its_older_spellings(policy, mode, subject):
    file = policy(f"mode:{mode}", "base:none" * (mode == "whitelist"), f"{subject}:deny")
    [rule] = [rule for rule in floor_of(file)["rules"] if rule["rule"].startswith(f"{file}:")]
    assert (rule["floor"], rule["strict"]) == ("monitor only", True)


@pytest.mark.cpu("x86_64")
def test_a_refusal_of_an_older_spelling_alone_is_held(policy):
    file = policy("mode:blacklist", "raw.lstat:deny", "raw.readlink, sync:deny")
    assert marks(floor_of(file), file) == ["exact", "exact"]


def test_own_calls_and_exceptions_follow_the_policy(policy):
    def own_calls(floor):
        return {call["call"] for call in floor["own_calls"]}

    bare = floor_of(policy("mode:whitelist"))
    wide = floor_of(policy("mode:whitelist", "include <threads>", "execve, listen:allow"))
    assert own_calls(wide) - own_calls(bare) >= {"execveat", "getsockname"} and "openat" in own_calls(bare)
    assert ["clone3" in " ".join(floor["exceptions"]) for floor in (bare, wide)] == [False, True]


@pytest.mark.smoke
def test_what_the_kernel_lacks_is_not_claimed(policy, landlock):
    file = policy("mode:whitelist", 'connect(*, inet("*", 80)):allow')
    floor = floor_of(file)
    assert marks(floor, file) == ["wider" if landlock.abi >= 4 else "monitor only"]
    assert any("TCP ports" in lack for lack in floor["lacks"]) == (landlock.abi < 4)


def test_without_landlock_no_path_is_claimed(policy, outer_filter):
    file = policy("mode:whitelist", 'open("/usr/*", readonly):allow')
    floor = floor_of(file, outer_filter("landlock_create_ruleset"))
    assert marks(floor, file) == ["monitor only"]
    assert floor["lacks"] == ["Landlock: files, TCP ports and scopes are left to the monitor"]
    assert floor["exceptions"] == []


def features(*host):
    result = run(*host, DETOX, "doctor", "--json")
    return result.returncode, json.loads(result.stdout)["features"]


@pytest.mark.smoke
def test_doctor_agrees_with_a_run():
    status, found = features()
    assert status == 0 and found["seccomp"]["available"]
    assert found["page-zero"]["available"] == (detox("--rewrite", "zpoline", "-r", "sync:deny", "true").returncode == 0)
    assert detox("doctor").stdout.count("\nmissing ") == sum(not feature["available"] for feature in found.values())


@pytest.mark.cpu("x86_64")
def test_doctor_finds_execute_only_memory_where_the_cpu_has_keys():
    with open("/proc/cpuinfo") as cpu:
        assert features()[1]["execute-only"]["available"] == ("ospke" in cpu.read().split())


@pytest.mark.parametrize("how", ["errno", "kill"])
@pytest.mark.parametrize(
    ("call", "feature", "status"),
    [
        ("landlock_create_ruleset", "landlock-files", 0),
        ("landlock_restrict_self", "landlock-ports", 0),
        ("openat2", "openat2", 0),
        ("seccomp", "seccomp", 1),
        ("memfd_create", "memfd-exec", 1),
    ],
)
def test_doctor_tries_things(outer_filter, call, feature, status, how):
    result, found = features(*outer_filter(call, how))
    assert (result, found[feature]["available"], found["proc"]["available"]) == (status, False, True)


def test_misuse(policy):
    assert detox("doctor", "now").returncode == 2
    assert detox("check", "--floor=maybe", policy("mode:blacklist")).returncode == 2
    assert detox("--floor", "maybe", "-r", "sync:deny", "true").returncode == 125
