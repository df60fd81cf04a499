"""detox convert, from and to seccomp profiles, and to systemd."""

import json
from pathlib import Path

import pytest
from harness import detox, run

PROFILE = Path(__file__).parent / "samples/profile.json"
REFUSED = "errno(EPERM)"
VERDICTS = {
    'openat("/x", O_RDWR)': "allow",
    'openat2("/x", O_RDWR)': REFUSED,
    "sync()": "deny",
    "clone3()": "errno(ENOSYS)",
    "mount()": REFUSED,
    "getppid()": REFUSED,
    "getsid()": "log",
    "clone(CLONE_VM | SIGCHLD)": "allow",
    "clone(CLONE_NEWUSER | SIGCHLD)": REFUSED,
    "socket(AF_INET)": "allow",
    "socket(AF_VSOCK)": REFUSED,
    "personality(8)": "allow",
    "personality(0xffffffff)": "allow",
    "personality(0)": REFUSED,
    "kill(2, 8)": "allow",
    "kill(-1, 8)": "allow",
    "kill(1, 8)": REFUSED,
    "kill(2, 9)": REFUSED,
    "socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC)": "allow",
    "socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC)": "allow",
    "socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC)": REFUSED,
    "socketpair(AF_UNIX, SOCK_STREAM)": REFUSED,
    "socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK)": REFUSED,
}


@pytest.mark.parametrize("syntax", ["pol", "yaml"])
def test_a_profile_keeps_its_verdicts(policy, syntax):
    imported = policy(detox("convert", "--to", syntax, PROFILE).stdout)
    expects = [word for call, action in VERDICTS.items() for word in ("-r", f"expect {call}:{action}")]
    assert detox("test", imported, *expects).stdout == f"{len(VERDICTS)} passed, 0 failed\n"
    assert detox("-p", imported, "uname").stdout == "Linux\n"


def test_an_import_says_what_it_leaves_out():
    text = detox("convert", "--to", "pol", PROFILE).stdout
    assert "socketcall mmap2" in text and "for containers with CAP_SYS_ADMIN" in text


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("SCMP_ACT_KILL", "SCMP_ACT_KIL", "did you mean 'SCMP_ACT_KILL'"),
        ("SCMP_CMP_NE", "SCMP_CMP_XOR", "unknown op"),
        ('"index": 1, "value": 9', '"index": 9, "value": 9', "from 0 to 5"),
        ('"value": 40', '"value": -4', "whole number"),
        ('["socket"]', '["chdir"]', "argument 0 of chdir is no integer"),
        ('"args"', '"Args"', 'write this key as "args"'),
        ('"args": null', '"args": 3', "takes a list"),
        ("\n\t]\n}", "", "bad YAML"),
    ],
)
def test_a_bad_profile_gives_no_policy(policy, old, new, message):
    result = detox("convert", "--to", "pol", policy(PROFILE.read_text().replace(old, new)))
    assert (result.returncode, result.stdout) == (1, "") and message in result.stderr


@pytest.mark.parametrize(
    "lines",
    [
        [
            "mode:blacklist",
            "ptrace:deny",
            "mkdir:errno(EROFS)",
            "socket(any(AF_PACKET, 40..41), has(SOCK_RAW)):errno(EPERM)",
        ],
        [
            "mode:whitelist",
            "base:none",
            "guard exec:off",
            "default:errno(EPERM)",
            "sync:deny",
            "getsid:log",
            "getuid:return(0)",
            "@file-system, execve, name_to_handle_at:allow",
            "ioctl(*, any(FIONREAD, TCGETS)), kill(*, 1..3):allow",
        ],
    ],
)
def test_what_a_profile_can_express_comes_back_the_same(policy, lines):
    original = policy(*lines)
    exported = detox("convert", "--to", "oci", original)
    assert "test.pol" not in exported.stderr
    back = detox("convert", "--to", "pol", policy(exported.stdout, name="profile.json")).stdout
    assert detox("diff", original, policy(back, name="back.pol")).stdout == ""


@pytest.mark.parametrize("mode", ["whitelist", "blacklist"])
def test_an_export_refuses_nothing_that_the_policy_allows_and_lists_the_rest(policy, mode):
    original = policy(
        f"mode:{mode}",
        '@path-any("/srv/private/*"):errno(EACCES)',
        '@path-write("/srv/*"):allow',
        "kill(1):allow; kill(*, SIGKILL):deny; getppid:return(7)",
        *(f"include <{name}>" for name in ["stdio", "dns", "subprocess"]),
    )
    exported = detox("convert", "--to", "oci", original)
    assert exported.returncode == 0 and "test.pol:2: not refused" in exported.stderr and "faked" in exported.stderr
    back = detox("convert", "--to", "pol", policy(exported.stdout, name="profile.json")).stdout
    report = json.loads(detox("diff", "--json", original, policy(back, name="back.pol")).stdout)
    assert report["wider"] and report["narrower"] == []


@pytest.mark.needs("systemd-analyze")
@pytest.mark.parametrize(
    "lines, wanted",
    [
        (
            ["mode:whitelist", "default:errno(EPERM)", "capabilities:net_raw", 'mkdir("/x"):allow'],
            [
                "SystemCallErrorNumber=1\n",
                "CapabilityBoundingSet=CAP_NET_RAW\n",
                " mkdirat",
                "test.pol:4: allowed without",
            ],
        ),
        (
            ["mode:blacklist", "ptrace:deny", "sync:errno(EROFS)", "kill(1):deny"],
            ["SystemCallFilter=~", "ptrace:kill", "sync:30", "test.pol:4: not refused"],
        ),
    ],
)
def test_a_drop_in(policy, lines, wanted):
    text = detox("convert", "--to", "systemd", policy(*lines)).stdout
    assert [part for part in wanted if part not in text] == []
    unit = policy(text, "ExecStart=/bin/true", name="sample.service")
    complaints = run("systemd-analyze", "verify", "--man=no", unit).stderr.splitlines()
    # An older systemd passes over the calls that are newer than it.
    assert [line for line in complaints if "sample.service" in line and "system call" not in line.lower()] == []


def test_an_errno_by_its_name_is_kept(policy):
    profile = policy('{"defaultAction": "SCMP_ACT_ERRNO", "defaultErrno": "ENOSYS"}')
    assert "default:errno(ENOSYS)" in detox("convert", "--to", "pol", profile).stdout


@pytest.mark.parametrize("target", ["oci", "systemd"])
@pytest.mark.parametrize(
    "lines, loss",
    [
        (["mode:blacklist", "connect:deny"], "a send may name any destination"),
        (["mode:blacklist", "bind:deny"], "listen may bind"),
        (["mode:blacklist", "kill(1):log"], "test.pol:2: not recorded"),
        (["mode:whitelist", "base:none"], "every file may be opened"),
    ],
)
def test_an_export_loses_nothing_in_silence(policy, target, lines, loss):
    assert loss in detox("convert", "--to", target, policy(*lines)).stderr
