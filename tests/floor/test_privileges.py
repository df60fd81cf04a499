"""`capabilities:` and --user."""

import os
import pwd
import re
import sys

import pytest
from harness import DETOX, ROOT, detox, rules, run
from skips import require

pytestmark = pytest.mark.requires("root")
NOBODY = pwd.getpwnam("nobody")
NET_BIND_SERVICE, NET_RAW = 1 << 10, 1 << 13
SETS = ("CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb")
BLACKLIST = rules("sync:deny")
AS_SERVICE = ["setpriv", f"--reuid={NOBODY.pw_uid}", "--inh-caps=+net_raw,+chown", "--ambient-caps=+net_raw,+chown"]
# In a network namespace of its own, with a listener and a closed port of its own.
SCAN = """
import fcntl, socket, struct, subprocess, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS: up
with socket.create_server(("127.0.0.1", 0)) as listening, socket.socket() as closed:
    closed.bind(("127.0.0.1", 0))
    ports = f"{listening.getsockname()[1]},{closed.getsockname()[1]}"
    sys.exit(subprocess.call([*sys.argv[1:], "nmap", "--privileged", "-sS", "-n", "-Pn", "-p", ports, "127.0.0.1"]))
"""


def status(*prefix):
    """Of a grandchild, so that it has come through an exec inside the sandbox too."""
    result = run(*prefix, "env", "cat", "/proc/self/status", cwd="/", env={"PATH": os.defpath})
    assert result.returncode == 0, result.stderr
    return dict(re.findall(r"(\w+):\s*(.*)", result.stdout.replace("\t\n", "\t-\n")))


def capabilities(*prefix):
    found = status(*prefix)
    return [int(found[name], 16) for name in SETS]


def test_a_blacklist_keeps_all_and_a_whitelist_none():
    assert capabilities(DETOX, *BLACKLIST) == capabilities()
    assert capabilities(DETOX, *rules("mode:whitelist", "default:allow")) == [0] * 5


@pytest.mark.parametrize("floor", ["on", "off"])
def test_only_the_named_are_kept(floor):
    named = rules("capabilities:net_raw, net_bind_service")
    assert capabilities(DETOX, "--floor", floor, *named) == [NET_RAW | NET_BIND_SERVICE] * 5


def test_being_root_gives_nothing_back():
    assert "noroot,noroot_locked" in detox(*rules("capabilities:none"), "setpriv", "-d").stdout


@pytest.mark.smoke
@pytest.mark.parametrize("name", ["nobody", str(NOBODY.pw_uid)])
def test_another_user_with_one_capability(name):
    found = status(DETOX, "--user", name, *rules("capabilities:net_raw"))
    assert found["Uid"].split() == [str(NOBODY.pw_uid)] * 4 and found["Gid"].split() == [str(NOBODY.pw_gid)] * 4
    assert set(map(int, found["Groups"].split())) == set(os.getgrouplist("nobody", NOBODY.pw_gid))
    assert [int(found[name], 16) for name in SETS] == [NET_RAW] * 5 and found["NoNewPrivs"] == "1"


def test_another_user_does_not_get_roots_capabilities_from_a_blacklist():
    assert capabilities(DETOX, "--user", "nobody", *BLACKLIST) == [0] * 5


def test_the_same_user_loses_groups_that_are_not_its_own():
    found = status("setpriv", "--groups=6,4242", DETOX, "--user", "root", *BLACKLIST)
    assert set(map(int, found["Groups"].split())) == set(os.getgrouplist("root", 0))


def test_ambient_capabilities_survive_or_narrow():
    with open(DETOX, "rb") as binary:  # by its descriptor, since nobody may not reach the checkout

        def effective(*options):
            command = [*AS_SERVICE, f"/proc/self/fd/{binary.fileno()}", *options, "cat", "/proc/self/status"]
            return int(re.search(r"CapEff:\s*(\w+)", run(*command, pass_fds=[binary.fileno()]).stdout)[1], 16)

        assert effective(*BLACKLIST) == NET_RAW | 1
        assert effective(*rules("capabilities:net_raw, sys_admin")) == NET_RAW


def test_nothing_is_set_that_is_so_already(outer_filter):
    none = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    assert run(*none, *outer_filter("capset", "kill"), DETOX, *rules("mode:whitelist"), "true").returncode == 0
    root = ["setpriv", "--reuid=0", "--regid=0", "--init-groups"]
    assert run(*root, *outer_filter("setgroups", "kill"), DETOX, "--user", "root", *BLACKLIST, "true").returncode == 0


def test_a_user_that_cannot_be_had(tmp_path):
    result = detox("--user", "no-such-user", *BLACKLIST, "true")
    assert (result.returncode, result.stderr) == (125, "detox: --user no-such-user: no such user\n")
    result = run("setpriv", "--bounding-set=-setuid", DETOX, "--user", "nobody", *BLACKLIST, "true")
    assert result.returncode == 125 and "cannot become the user" in result.stderr
    private = tmp_path / "private"
    private.write_text("#!/bin/sh\n")
    private.chmod(0o700)
    assert detox("--user", "nobody", *BLACKLIST, private).returncode == 126


@pytest.mark.needs("nmap")
def test_a_syn_scan_as_nobody():
    require("network-namespaces")

    def scan(*options):
        return run("unshare", "--net", sys.executable, "-c", SCAN, DETOX, "--user", "nobody", *options, cwd="/")

    result = scan("-p", ROOT / "examples/nmap-syn.pol")
    assert (result.returncode, result.stderr) == (0, "")
    assert sorted(re.findall(r"/tcp +(\w+)", result.stdout)) == ["closed", "open"]
    powerless = scan(*BLACKLIST)
    assert powerless.returncode == 1 and "/tcp" not in powerless.stdout
    assert detox("test", ROOT / "examples/nmap-syn.pol").returncode == 0
