"""The only ways to skip a test. As a pytest plugin, this turns any other skip into a failure.

A test may be skipped for another CPU, inside or outside a guest, for being slow, or because the host lacks one of
CAPABILITIES. A missing program or a failed download is no such reason.
"""

import ctypes
import functools
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import CPU, IN_GUEST, run

MARKERS = [
    "guest_only(reason): needs what only a guest of ./dev guest is sure to give, such as page zero",
    "host_only(reason): too slow under emulation, or of no use there",
    "cpu(name, ...): for these of x86_64, aarch64 and riscv64 alone",
    "needs(program, ...): a guest that lacks one of these programs skips the test",
    "requires(capability, ...): a host that lacks one of these, which skips.py names, skips the test",
    "systemd: needs ./dev guest x86_64 --systemd",
    "slow: runs only when -m names this marker",
]


def can_unshare(*options):
    return run("unshare", *options, "true").returncode == 0


def landlock_abi():
    """The kernel is asked, since a detox that misjudged it would have its own tests skipped."""
    create_ruleset, version = 444, 1
    return ctypes.CDLL(None).syscall(create_ruleset, None, ctypes.c_size_t(0), version)


def kernel_version():
    return tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))


# A pattern for the name, and a probe that takes the numbers in it. Where there is no probe, the test tries its own
# program without detox and passes the outcome to require().
CAPABILITIES = {
    "root": lambda: os.geteuid() == 0,
    "user-namespaces": lambda: can_unshare("--map-root-user", "--mount", "--net", "--pid", "--fork", "--mount-proc"),
    "mount-namespaces": lambda: can_unshare("--mount", "--ipc"),
    "network-namespaces": lambda: can_unshare("--net"),
    "second-cpu": lambda: len(os.sched_getaffinity(0)) > 1,
    "no-outer-filter": lambda: "Seccomp:\t0" in Path("/proc/self/status").read_text(),
    r"landlock-(\d+)": lambda abi: landlock_abi() >= abi,
    r"linux-(\d+)\.(\d+)": lambda *version: kernel_version() >= version,
    "32-bit-entry": None,
    "branch-target-identification": None,
    "chroot": None,
    "core-files": None,
    "device-files": None,
    "file-attributes": None,
    "file-capabilities": None,
    "long-vectors": None,
    "low-addresses": None,
    "memory-deny-write-execute": None,
    "protection-keys": None,
    "sanitizer-address-space": None,
    "set-id-bits": None,
    "vdso-clock": None,
}


def declared_skip(reason, **options):
    skip = pytest.skip.Exception(reason, **options)
    skip.declared = True
    return skip


@functools.cache
def host_has(capability):
    """None if the capability has no probe."""
    for pattern, probe in CAPABILITIES.items():
        if match := re.fullmatch(pattern, capability):
            return probe and probe(*map(int, match.groups()))
    pytest.fail(f"skips.py names no capability {capability!r}", pytrace=False)


def require(capability, present=None):
    """Skips the test if the host lacks the capability. `present` is for one that has no probe."""
    __tracebackhide__ = True
    probed = host_has(capability)
    assert (probed is None) != (present is None), f"{capability} is judged either by its probe or by the test"
    if not (probed or present):
        raise declared_skip(f"this host lacks the capability {capability}")


def skip_in_guest(why):
    """As the marker host_only, for a fixture or the rest of a test."""
    __tracebackhide__ = True
    if IN_GUEST:
        raise declared_skip(f"does not run in a guest: {why}")


def skip_on(cpu, why):
    __tracebackhide__ = True
    if cpu == CPU:
        raise declared_skip(f"does not run on {cpu}: {why}")


def reason_to_skip(marker, config):
    why = "".join(f": {reason}" for reason in (*marker.args, *marker.kwargs.values()))
    match marker.name:
        case "guest_only" if not IN_GUEST:
            return f"runs in ./dev guest only{why}"
        case "host_only" if IN_GUEST:
            return f"does not run in a guest{why}"
        case "cpu" if CPU not in marker.args:
            return f"for {' and '.join(marker.args)} only"
        case "needs" if IN_GUEST and (missing := [name for name in marker.args if not shutil.which(name)]):
            return f"this guest has no {' or '.join(missing)}"
        case "systemd" if not (IN_GUEST and os.path.isdir("/run/systemd/system")):
            return "runs in ./dev guest x86_64 --systemd only"
        case "slow" if "slow" not in config.option.markexpr:
            return "slow: ./dev test -m slow runs it"
    return None


def pytest_configure(config):
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for marker in item.iter_markers():
        if reason := reason_to_skip(marker, item.config):
            raise declared_skip(reason, _use_item_location=True)
    for marker in item.iter_markers("requires"):
        for capability in marker.args:
            require(capability)


def fail_undeclared(report):
    reason = vars(report).pop("wasxfail", None) or report.longrepr
    report.outcome = "failed"
    report.longrepr = f"skipped for a reason that tests/skips.py does not declare: {reason}"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if not report.skipped or hasattr(call.excinfo.value, "declared"):
        return
    # A strict xfail is no skip: the test runs, and must fail.
    strict = any(marker.kwargs.get("strict") for marker in item.iter_markers("xfail"))
    if not strict or call.excinfo.errisinstance((pytest.skip.Exception, pytest.xfail.Exception)):
        fail_undeclared(report)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    report = (yield).get_result()
    if report.skipped:
        fail_undeclared(report)
