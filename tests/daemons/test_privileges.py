"""Privilege that a program was given survives; privilege that its file would give does not, and detox says so."""

import os
import shutil

import pytest
from harness import DETOX, rules, run
from skips import require

pytestmark = pytest.mark.requires("root")

NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
NET_RAW = 1 << 13
NOTICE = "runs without its"
LAUNCHES = pytest.mark.parametrize("launcher", [[], ["env"]], ids=["launched", "executed later"])


@pytest.fixture
def sandbox(top, rewrite):
    """With a copy of detox, since nobody may be unable to reach the checkout."""
    return [shutil.copy(DETOX, top), *rewrite, *rules("ptrace:deny")]


def field(name, *command):
    """A line of the command's /proc/self/status, and its stderr."""
    result = run(*command, f"^{name}:", "/proc/self/status", cwd="/")
    assert result.returncode == 0, result.stderr
    return result.stdout.split()[1:], result.stderr


@LAUNCHES
def test_ambient_capabilities_survive(sandbox, launcher):
    ambient = *AS_NOBODY, "--inh-caps=+net_raw", "--ambient-caps=+net_raw"
    for name in ("CapEff", "CapAmb"):
        assert field(name, *ambient, *sandbox, *launcher, "grep") == ([f"{NET_RAW:016x}"], "")


@LAUNCHES
@pytest.mark.parametrize("name, mode", [("Uid", 0o4755), ("Gid", 0o2755)])
def test_a_set_id_program_keeps_its_callers_identity(sandbox, top, launcher, name, mode):
    grep = shutil.copy(shutil.which("grep"), top)
    os.chown(grep, NOBODY, NOBODY)
    os.chmod(grep, mode)
    require("set-id-bits", field(name, grep)[0][1] == str(NOBODY))
    identities, notice = field(name, *sandbox, *launcher, grep)
    assert identities == ["0"] * 4
    assert NOTICE in notice and grep in notice


@LAUNCHES
def test_file_capabilities_are_not_gained(sandbox, top, launcher):
    grep = shutil.copy(shutil.which("grep"), top)
    run("/sbin/setcap", "cap_net_raw=ep", grep)
    require("file-capabilities", int(field("CapEff", *AS_NOBODY, "env", grep)[0][0], 16) == NET_RAW)
    [effective], notice = field("CapEff", *AS_NOBODY, *sandbox, *launcher, grep)
    assert int(effective, 16) == 0
    assert NOTICE in notice and grep in notice
