"""-p BASE -p APP: each policy judges every call, so neither can lift what the other refuses."""

import errno
import json
import os
import random
import socket

import pytest
from full.puppet import HERE, inet
from harness import DENIED, ROOT, build, detox

EACCES = -errno.EACCES


@pytest.fixture
def layers(policy):
    """layers(lines, ...) gives the options for one policy for each list of lines."""
    return lambda *lists: [
        word for index, lines in enumerate(lists) for word in ("-p", policy(*lines, name=f"{index}.pol"))
    ]


@pytest.fixture
def files(top):
    for name in ("open", "base", "app"):
        (top / name).mkdir()
        (top / name / "file").write_text(name)
    return top


def refusing(folder, action="errno(EACCES)"):
    return "mode:blacklist", f'@path-any("{folder}/*"):{action}'


def test_native_code_gets_only_what_both_permit(start, kernel, layers, files, server):
    first, second = (inet(*server(("127.0.0.1", 0)).getsockname()) for _ in range(2))
    port = int.from_bytes(first[2:4], "big")
    base = *refusing(files / "base"), f'connect(*, inet("*", {port})):errno(EACCES)', "getpgid(1):errno(EXDEV)"
    app = f'@path-any("{files}/base/*"), connect, getpgid(1):allow', *refusing(files / "app"), "getpgid(2):errno(EXDEV)"
    puppet = start(kernel=kernel, more=layers(base, app))
    for way in (puppet, puppet.forwarding, puppet.own):
        for name in ("base", "app"):
            assert way("openat", HERE, files / name / "file", os.O_RDONLY) == EACCES
            assert way("mkdirat", HERE, files / name / "new", 0o755) == EACCES
        assert way("connect", puppet.must("socket", socket.AF_INET, socket.SOCK_STREAM, 0), first, 16) == EACCES
    assert puppet.read(puppet("openat", HERE, files / "open/file", os.O_RDONLY)) == b"open"
    assert puppet("connect", puppet.must("socket", socket.AF_INET, socket.SOCK_STREAM, 0), second, 16) == 0
    assert [puppet.own("getpgid", pid) for pid in (1, 2)] == [-errno.EPERM] * 2
    for name in ("base", "app"):
        assert puppet("renameat2", HERE, files / name, HERE, files / "moved", 0) == EACCES
    assert puppet("renameat2", HERE, files / "open/file", HERE, files / "open/moved", 0) == 0


@pytest.mark.requires("landlock-1")
def test_each_has_its_landlock_rules_under_the_plain_floor(start, layers, files):
    def whitelist(*names):
        patterns = ", ".join(f'"{files}/{name}/*"' for name in names)
        return "mode:whitelist", f"@path-read({patterns}), @basic-io, @network-io:allow", "include <harmless>"

    puppet = start(floor="on", more=layers(whitelist("open", "base"), whitelist("open", "app")))
    opened = [
        puppet.read(puppet.own("openat", HERE, files / name / "file", os.O_RDONLY)) for name in ("open", "base", "app")
    ]
    assert opened == [b"open", EACCES, EACCES]


@pytest.mark.parametrize("floor", ["on", "full"])
def test_the_strictest_verdict_wins_and_names_its_policy(layers, files, tmp_path, floor):
    base = "mode:blacklist", 'open(re"/base/f.le$") from "cat":errno(EXDEV)', f'open("{files}/app/*"):log'
    app = "mode:blacklist", 'open(re"/nothing$") from "other":deny', 'open(re"/app/f.le$") from "c*t":errno(EBUSY)'
    log = tmp_path / "log"
    result = detox(
        "--floor",
        floor,
        "--log",
        log,
        *layers(base, app),
        "cat",
        *(files / name / "file" for name in ("base", "app", "open")),
    )
    records = [json.loads(line) for line in log.read_text().splitlines()]
    assert result.stdout == "open"
    assert [(record["verdict"], record["rule"]) for record in records] == [
        ("errno(EXDEV)", f"{tmp_path}/0.pol:2"),
        ("errno(EBUSY)", f"{tmp_path}/1.pol:3"),
    ]


def test_a_later_whitelists_default_is_a_refusal(layers, files, tmp_path):
    options = layers(["mode:blacklist"], ["mode:whitelist", "include <harmless>"])
    result = detox(*options, "cat", files / "open/file")
    assert result.returncode == DENIED and f"no rule in {tmp_path}/1.pol matches (mode:whitelist)" in result.stderr
    options = layers(["mode:blacklist"], ["mode:whitelist", "default:errno(EXDEV)", "include <harmless>"])
    assert detox("--audit", *options, "cat", files / "open/file").stdout == "open"


def test_no_option_and_no_setting_lifts_the_base(layers, files, monkeypatch):
    monkeypatch.setenv("HOME", str(files))
    base = (
        "mode:blacklist",
        "floor:full",
        "guard exec:on",
        "environment:PATH, A",
        '@path-any("${HOME}/base/*"):errno(EACCES)',
    )
    app = "mode:blacklist", "floor:off", "include <jit>", "private:home", 'environment:PATH, A="1", B="2"'
    options = *layers(base, app), "-r", "@path-any(*):allow"
    result = detox(*options, "--rw", files, "sh", "-c", f'echo "$A,$B"; cat {files}/base/file')
    assert result.stdout == "1,\n" and "Permission denied" in result.stderr
    report = json.loads(detox("check", "--json", "--floor", *layers(base, app)).stdout)
    assert [each["floor"]["mode"] for each in report["policies"]] == ["full", "full"]
    assert detox("explain", *layers(base, app), "mprotect(0, 4096, PROT_WRITE | PROT_EXEC)").stdout.startswith("errno")


@pytest.mark.requires("root")
def test_a_capability_is_kept_only_if_both_keep_it(layers):
    options = layers(["mode:blacklist", "capabilities:chown, kill"], ["mode:blacklist", "capabilities:kill, setuid"])
    assert detox(*options, "grep", "CapEff", "/proc/self/status").stdout.split()[1] == f"{1 << 5:016x}"


def test_triggers_and_counters_stay_apart(layers, files):
    def ending(name, trigger):
        return "mode:blacklist", f'@path-read("{files}/{name}/*") until {trigger}:allow', refusing(files / name)[1]

    base, app = (
        (*ending("base", "chdir"), "mkdir nth 2:errno(EIO)"),
        (*ending("app", "umask"), "rmdir nth 1:errno(EIO)"),
    )
    script = "cat base/file app/file; umask 22; cat base/file app/file; cd .; cat base/file; mkdir a b c; rmdir a c"
    assert detox("--floor", "full", *layers(base, app), "sh", "-c", script, cwd=files).stdout == "baseappbase"
    assert [(files / name).exists() for name in "abc"] == [True, False, False]


def test_only_the_first_may_have_a_handler(layers, tmp_path):
    flags = f"-I{ROOT}", "-fPIC", "-ffreestanding", "-fno-stack-protector", "-shared", "-nostdlib"
    handler = build(ROOT / "tests/bench/handler.c", tmp_path / "handler.so", *flags)
    handled = "mode:blacklist", f'geteuid:handler("{handler}", "fake")'
    alone = detox(*layers(handled), "id", "-u").stdout
    assert detox(*layers(handled, ["mode:blacklist", "getpgid:deny"]), "id", "-u").stdout == alone
    assert detox(*layers(handled, ["mode:blacklist", "geteuid:return(7)"]), "id", "-u").stdout == "7\n"
    result = detox(*layers(["mode:blacklist"], handled), "true")
    assert result.returncode == 125 and "only the first may have handlers" in result.stderr


def test_errors_in_each_are_reported_and_nothing_runs(layers):
    result = detox(*layers(["mode:blacklist", "opne:deny"], ["getpid:allow"]), "echo", "ran")
    assert (result.returncode, result.stdout) == (125, "")
    assert "0.pol:2" in result.stderr and "1.pol:1:1: the policy must state its mode" in result.stderr
    assert "at most 6" in detox(*layers(*[["mode:blacklist"]] * 7), "true").stderr


def test_diff_and_test_take_a_base(layers, policy):
    base = layers(["mode:blacklist", '@path-any("/etc/shadow"):errno(EACCES)'])
    old = policy("mode:whitelist", name="old.pol")
    new = policy(
        "mode:whitelist", '@path-read("/etc/sh*"):allow', 'expect open("/etc/shadow"):errno(EACCES)', name="new.pol"
    )
    (wider,) = json.loads(detox("diff", "--json", *base, old, new).stdout)["wider"]
    assert not any('/etc/shadow"' in example for example in wider["examples"])
    assert (detox("test", *base, new).returncode, detox("test", new).returncode) == (0, 1)


@pytest.mark.parametrize("seed", range(8))
def test_the_verdict_is_the_strictest_of_each_alone(layers, policy, seed):
    chosen = random.Random(seed)
    subjects = [
        '@path-read("/etc/*")',
        '@path-any(re"^/etc/p")',
        'open(not("/usr/*"), has(O_RDWR))',
        "kill(1..9)",
        "kill",
    ]
    subjects += ['connect(*, inet("10.0.0.0/8"))', 'open from "a.so"', 'kill via "b*.so:f"', 'open in "cat"']
    actions = ["deny", "errno(EIO)", "return(3)", "log", "allow"]
    calls = [f'open("/etc/{name}", {mode})' for name in ("passwd", "group") for mode in ("O_RDONLY", "O_RDWR")]
    calls += [
        "kill(3)",
        'kill(30) via "bb.so:f"',
        'open("/usr") from "a.so"',
        'connect(3, inet("10.1.1.1", 1))',
        'open("/usr") in "/bin/cat"',
    ]
    policies = [
        [
            f"mode:{chosen.choice(['whitelist', 'blacklist', 'blacklist'])}",
            *(f"{subject}:{chosen.choice(actions)}" for subject in chosen.sample(subjects, 4)),
        ]
        for _ in range(3)
    ]
    policies = [[*lines, *(f"expect {call}:allow" for call in calls)] for lines in policies]

    def strictness(*options):
        return [
            actions.index(each["action"])
            for each in json.loads(detox("test", "--json", *options).stdout)["expectations"]
        ]

    alone = [strictness(policy(*lines)) for lines in policies]
    assert strictness(*layers(*policies)) == [min(each) for each in zip(*alone, strict=True)]


def test_a_faked_call_still_ends_another_policys_rule(layers, files):
    base = f'@path-read("{files}/base/*") until chdir:allow', *refusing(files / "base")
    script = f"cat {files}/base/file; cd /; cat {files}/base/file"
    result = detox(*layers(base, ["mode:blacklist", "chdir:return(0)"]), "sh", "-c", script)
    assert result.stdout == "base" and "Permission denied" in result.stderr


def test_no_policy_can_hide_the_notify_socket_from_another(layers, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", "/nonexistent")
    result = detox(
        *layers(["mode:blacklist", "getpid until ready:log"], ["mode:blacklist", "environment:PATH"]), "true"
    )
    assert result.returncode == 125 and "drops NOTIFY_SOCKET" in result.stderr


def test_no_policy_can_replace_anothers_private_folder(layers):
    options = layers(["mode:blacklist", "private:tmp"], ["mode:blacklist", 'environment:PATH, TMPDIR="/var/tmp"'])
    assert "/detox-" in detox(*options, "printenv", "TMPDIR").stdout
