"""detox convert, from and to seccomp profiles, and to systemd."""

import json
import re
from pathlib import Path

import pytest
from harness import CPU, detox, run

PROFILE = Path(__file__).parent / "samples/profile.json"
DOCKER_CPU = {"x86_64": "amd64", "aarch64": "arm64"}.get(CPU, CPU)
REFUSED = "errno(EPERM)"
VERDICTS = {
    'openat("/x", O_RDWR)': "allow",
    'openat2("/x", O_RDWR)': "errno(ENOSYS)",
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
        ('["socket"]', '["chdir"]', "argument 0 of chdir is not an integer"),
        ('"value": 40', '"value": 4.5', "whole number"),
        ('"name": "sync"', '"nmae": "sync"', 'syscalls[1]: this entry has no "names"'),
        ('"name": "sync"', '"name": "sync", "names": ["kill"]', "not both"),
        ('["mount"], ', '["mount"],, ', "test.pol:15:37: bad JSON"),
        ('["socket"]', "[3]", "expected a name"),
        ('"4.14"', '"new"', "takes a version"),
        ("\n\t]\n}", "]} {}", "bad JSON"),
        ('"args": null', '"args": 3', "takes a list"),
        ("\n\t]\n}", "", "bad JSON"),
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
            "write, futex, rt_sigreturn, epoll_wait, mmap:allow",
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


@pytest.mark.parametrize(
    "rule, remedy, loss",
    [
        ("socket(AF_PACKET)", "socket(AF_INET, SOCK_PACKET)", "makes a packet socket"),
        ("unshare(has(CLONE_NEWNS))", "unshare(has(0x100000))", "makes an empty mount namespace"),
    ],
)
def test_an_export_names_the_arguments_that_get_round_a_refusal(policy, rule, remedy, loss):
    assert loss in detox("convert", "--to", "oci", policy("mode:blacklist", f"{rule}:deny")).stderr
    assert loss not in detox("convert", "--to", "oci", policy("mode:blacklist", f"{rule}, {remedy}:deny")).stderr


@pytest.mark.parametrize("target", ["pol", "yaml", "oci", "systemd"])
@pytest.mark.parametrize("text", ["", " \n", "{}", '{"ociVersion": "1.0.2", "linux": {}}'])
def test_nothing_to_convert_is_an_error(tmp_path, target, text):
    (tmp_path / "profile.json").write_text(text)
    result = detox("convert", "--to", target, tmp_path / "profile.json")
    assert (result.returncode, result.stdout) == (1, "") and "profile.json:" in result.stderr


@pytest.mark.parametrize(
    "choice, applies",
    [
        ({"includes": {"arches": [DOCKER_CPU]}}, True),
        ({"includes": {"arches": sorted({"amd64", "arm64", "riscv64"} - {DOCKER_CPU})}}, False),
        ({"excludes": {"arches": [DOCKER_CPU]}}, False),
        ({"includes": {"minKernel": "4.14", "caps": [], "arches": None}, "name": ""}, True),
        ({"includes": {"minKernel": "100.0"}}, False),
        ({"excludes": {"minKernel": "4.14"}}, False),
        ({"excludes": {"minKernel": "100.0"}}, True),
        ({"excludes": {"minKernel": None}, "includes": None}, True),
    ],
)
def test_dockers_keys_choose_entries(policy, choice, applies):
    entry = {"names": ["uname"], "action": "SCMP_ACT_ERRNO", **choice}
    profile = policy(json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [entry]}))
    result = detox("convert", "--to", "pol", profile)
    assert (result.returncode, "uname:errno(EPERM)" in result.stdout) == (0, applies)


def test_an_export_names_this_cpu(policy):
    profile = json.loads(detox("convert", "--to", "oci", policy("mode:blacklist")).stdout)
    assert profile["architectures"] == [f"SCMP_ARCH_{CPU.upper()}"]


@pytest.mark.needs("systemd-analyze")
@pytest.mark.parametrize("kept, wanted", [("net_raw", ["cap_net_raw"]), ("none", [])])
def test_a_drop_in_replaces_the_units_own_lists(policy, tmp_path, monkeypatch, kept, wanted):
    own = ["CapabilityBoundingSet=CAP_SYS_ADMIN", "SystemCallArchitectures=x86", "SystemCallFilter=reboot"]
    unit = policy("[Service]", "ExecStart=/bin/true", *own, "SystemCallErrorNumber=EDOM", name="sample.service")
    (tmp_path / "sample.service.d").mkdir()
    text = detox("convert", "--to", "systemd", policy("mode:whitelist", f"capabilities:{kept}")).stdout
    policy(text, name="sample.service.d/detox.conf")
    monkeypatch.setenv("SYSTEMD_LOG_LEVEL", "debug")
    dump = run("systemd-analyze", "verify", "--man=no", unit).stdout
    settings = {key: value.split() for key, value in re.findall(r"^\s*(\w+):(.*)$", dump, re.M)}
    assert settings["CapabilityBoundingSet"] == wanted and settings["SystemCallArchitectures"] == ["native"]
    assert "reboot" not in settings["SystemCallFilter"] and "EDOM" not in dump


SURROUNDINGS = [
    "mode:whitelist",
    "private:tmp, home",
    'environment:PATH, "LC_*", CI="1", ODD="a: #b\\"c\\$", EMPTY=""',
    "environment:TERM",
    '@path-write("${TMPDIR}/*"):allow',
    'connect(*, host("registry.example", any(80, 443))), connect(*, host(any("*.a.test", "b.test"))):allow',
    'connect(*, not(host("c.test"))):errno(EPERM)',
]


@pytest.mark.parametrize("statements", [SURROUNDINGS, ["mode:blacklist", "environment:none"]])
def test_names_variables_and_private_folders_survive_yaml(policy, tmp_path, statements):
    file = original = policy(*statements)
    for target in "yaml", "pol":
        converted = detox("convert", "--to", target, file)
        assert converted.returncode == 0, converted.stderr
        file = tmp_path / f"converted.{target}"
        file.write_text(converted.stdout)
        compared = detox("diff", original, file)
        assert (compared.returncode, compared.stdout) == (0, "")


@pytest.mark.parametrize("target", ["oci", "systemd"])
def test_an_export_says_that_it_loses_them(policy, target):
    losses = detox("convert", "--to", target, policy(*SURROUNDINGS)).stderr
    assert ":6: allowed without its conditions" in losses
    assert all(f"\n  {name}: " in losses for name in ("host()", "environment", "private"))
