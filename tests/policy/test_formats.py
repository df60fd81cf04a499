"""libdetox's policies, the files of other sandboxes, and text that could steer a terminal."""

import re
import subprocess

import pytest
from harness import DETOX, ROOT, detox


def test_old_names_take_their_old_arguments(policy):
    lines = (ROOT / "policy/tools/tables/old_names.txt").read_text().splitlines()
    names = [name for line in lines if re.match(r"\w.* = ", line) for name in line.partition("=")[0].split()]
    names += ["fadvise64", "readahead", "sync_file_range", "fallocate", "fork"]
    result = detox("check", policy("mode:whitelist", *(f"{name}(*,*,*,*,*,*):log" for name in names)))
    assert len(names) > 80 and result.returncode == 0, result.stderr
    assert (
        detox("check", policy("mode:whitelist", "sigsuspend(0, 0, 0), ipc(23, 0, 0, 0, null, 0):log")).returncode == 0
    )
    assert "too many" in detox("check", policy("mode:whitelist", "ipc(*,*,*,*,*,*,*):log")).stderr


def test_the_first_argument_of_ipc_chooses_the_call(verdicts, policy):
    verdicts(["mode:whitelist", "ipc(*,*,*,*,*,*):allow"], {"shmat()": "allow", "msgsnd()": "allow"})
    verdicts(
        ["mode:whitelist", "ipc(1,*,*,*,*,*), ipc(21):allow"],
        {"semop()": "allow", "shmat()": "allow", "msgsnd()": "deny"},
    )
    assert "no call of this number" in detox("check", policy("mode:whitelist", "ipc(7):allow")).stderr


FOREIGN = {
    "AppArmor": "#include <tunables/global>\n/usr/bin/app {\n  #include <abstractions/base>\n  /etc/app r,\n}",
    "an AppArmor": "profile app flags=(complain) {\n" + "  deny /srv/** rw,\n" * 300 + "}",
    "firejail": "# A profile\ninclude globals.local\nnoblacklist ${HOME}/.app\ncaps.drop all\nseccomp",
    "minijail": "read: 1\nwrite: arg0 == 1 || arg0 == 2\nopen: return EPERM",
    "detox convert": '{\n\t"defaultAction": "SCMP_ACT_ERRNO",\n\t"syscalls": []\n}',
    "systemd": "[Service]\nExecStart=/bin/true\nSystemCallFilter=@system-service",
    "SELinux": "policy_module(app, 1.0)\nallow app_t etc_t:file read;",
    "macOS": "(version 1)\n(deny default)",
    "nsjail": 'name: "app"\nmode: ONCE\nmount {\n  src: "/lib"\n}',
    "Markdown": "```yaml\nmode: whitelist\nrules: []\n```",
    "a program": "#!/bin/sh\necho hello",
}


@pytest.mark.parametrize("name", FOREIGN)
def test_another_format_gets_one_line(policy, name):
    file = policy(FOREIGN[name], name="theirs")
    for result, status in [
        (detox("check", file), 1),
        (detox("-p", file, "/bin/true"), 125),
        (detox("check", policy("mode:whitelist", 'include "theirs"')), 1),
    ]:
        [line] = result.stderr.splitlines()
        assert result.returncode == status and line.startswith(f"{file}: this is not") and name in line


def test_a_policy_with_a_foreign_line_keeps_its_errors(policy):
    assert ":2:" in detox("check", policy("mode:whitelist", "read: 1")).stderr


NAME = "a\x1b[2J\x9b\x07é"
COMMANDS = [
    ["-p", "FILE", "/bin/sync"],
    ["-p", "FILE", "--log", "-", "/bin/sync"],
    ["-p", "FILE", "--floor", "strict", "/bin/true"],
    ["-p", "FILE", "--log", f"/missing/{NAME}", "/bin/true"],
    ["-p", "FILE", "--user", NAME, "/bin/true"],
    ["-p", f"/missing/{NAME}", NAME],
    [f"--{NAME}"],
    ["check", "FILE", "--expand", "--floor"],
    ["check", "FILE", NAME],
    ["check", "FILE", "-r", f'include "{NAME}-missing"; {NAME}'],
    ["explain", "FILE", "sync()"],
    ["explain", "FILE", "reboot()"],
    ["test", "FILE"],
    ["diff", "FILE", "plain.pol"],
    ["convert", "--to", "pol", "FILE"],
    ["convert", "--to", "yaml", "FILE"],
    ["convert", "--to", "oci", "FILE"],
    ["convert", "--to", "systemd", "FILE"],
    ["scan", "FILE"],
    ["scan", f"{NAME}.elf"],
    ["suggest", "FILE"],
    ["learn", "-o", f"{NAME}.new", "/bin/true", NAME],
]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: ascii(" ".join(command)))
def test_no_control_character_reaches_the_terminal(policy, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VALUE", f"/{NAME}")
    lines = ["mode:whitelist", "include <stdio>", "include <locale>", '@path-read("/srv/*"):allow']
    lines += [f'@path-read("/srv/{NAME}", ${{VALUE}}), sync:deny', f'expect open("/{NAME}"):allow']
    file = policy(*lines, name=f"{NAME}.pol")
    policy("mode:whitelist", name="plain.pol")
    (tmp_path / f"{NAME}.elf").symlink_to("/bin/true")
    result = detox(*(file if word == "FILE" else word for word in command))
    output = result.stdout + result.stderr
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f]", output), output


def test_a_denial_shows_the_name_escaped(policy):
    file = policy("mode:blacklist", "sync:deny", name="é\n\x1b.pol")
    assert "/é\\x0a\\x1b.pol:2 says" in detox("-p", file, "/bin/sync").stderr


@pytest.mark.parametrize(
    "written, shown",
    [
        (b"\xc2\x9b\x9b", b"??"),
        (b"\xc3\xa9\x9b", b"\xc3\xa9?"),
        (b"\x80\x80\x80\x80", b"????"),
        ("\u201b\U0001f61b".encode(), "\u201b\U0001f61b".encode()),
    ],
)
def test_a_byte_of_c1_is_shown_only_inside_a_character(tmp_path, written, shown):
    file = tmp_path / "bytes.pol"
    file.write_bytes(b"mode:whitelist\nreed:allow # " + written + b"\n")
    result = subprocess.run([DETOX, "check", file], capture_output=True, timeout=60, check=False)
    assert b"  reed:allow # " + shown + b"\n" in result.stderr
