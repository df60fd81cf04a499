"""The data files against the kernel's headers for each CPU, the C library's, and systemd's sets."""

import importlib.util
import re
import sys
from pathlib import Path

import pytest
from harness import ROOT, run

pytestmark = pytest.mark.host_only("it runs none of the sandbox")

spec = importlib.util.spec_from_file_location("tables_model", ROOT / "policy/tools/tables/model.py")
model = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(model)

KERNEL_HEADERS = """asm/unistd asm/errno asm/ioctls asm/socket asm/sockios asm/termbits asm/signal linux/fcntl
    linux/mman linux/fs linux/mount linux/openat2 linux/sched linux/wait linux/futex linux/prctl linux/resource
    linux/capability linux/seccomp linux/keyctl linux/time linux/random linux/memfd linux/falloc linux/fadvise
    linux/close_range linux/inotify linux/fanotify linux/eventpoll linux/sockios linux/netlink linux/if_ether
    linux/xattr linux/shm linux/sem linux/membarrier linux/bpf linux/personality linux/in linux/in6 linux/tcp
    linux/udp linux/ptrace linux/fiemap linux/stat"""
LIBRARY_HEADERS = """errno fcntl unistd signal sched sys/socket netinet/in netinet/tcp netinet/udp sys/mman sys/shm
    sys/sem sys/stat sys/wait sys/file sys/resource sys/epoll sys/inotify sys/signalfd sys/timerfd sys/eventfd
    sys/mount time asm/prctl asm/termbits"""
STRUCTURE_HEADERS = """linux/types asm/stat asm/statfs linux/stat linux/openat2 linux/mount linux/time linux/time_types
    linux/utime linux/timex linux/uio linux/poll linux/eventpoll linux/aio_abi linux/io_uring linux/futex linux/signal
    linux/sched linux/resource linux/times linux/capability linux/sem linux/mqueue linux/utsname linux/sysinfo
    linux/kexec"""
FIRST_COMMON_NUMBER = 424


def compiler(cpu):
    if cpu == "x86_64":
        return ["gcc"]
    folder = Path(f"/usr/{cpu}-linux-gnu/include")
    assert (folder / "asm/unistd.h").exists(), f"the kernel's headers for {cpu} are not installed"
    return ["gcc", f"-I{folder}", "-D__riscv_xlen=64"]


def includes(headers):
    return "".join(f"#include <{header}.h>\n" for header in headers.split())


def declared(command, source):
    """The macros and enumerators of some headers."""
    text = run(*command, "-E", "-dD", "-P", "-", input=source).stdout
    return set(re.findall(r"^#define (\w+) ", text, re.M)) | set(re.findall(r"^\s+(\w+)\s*(?:=.*|,)$", text, re.M))


def check_values(command, source, values):
    source += "".join(f'_Static_assert({name} == {value}, "{name}");\n' for name, value in values.items())
    result = run(*command, "-fsyntax-only", "-xc", "-", input=source)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("cpu", model.CPUS)
def test_call_numbers_are_the_kernels(cpu):
    command, source = compiler(cpu), includes("asm/unistd")
    ours = {f"__NR_{call.name}": call.number for call in model.Model(cpu).calls.values() if call.number is not None}
    theirs = {name for name in declared(command, source) if name.startswith("__NR_")}
    theirs -= {"__NR_syscalls", "__NR_arch_specific_syscall"}
    assert theirs <= ours.keys()
    check_values(command, source, {name: ours[name] for name in theirs})
    assert len(set(ours.values())) == len(ours)
    newer = {name.removeprefix("__NR_") for name in ours.keys() - theirs if ours[name] < FIRST_COMMON_NUMBER}
    assert newer <= {"uretprobe", "uprobe", "riscv_hwprobe"}


def test_newer_calls_have_one_number_on_every_cpu_and_leave_no_gap():
    calls = [model.Model(cpu).calls.values() for cpu in model.CPUS]
    tables = [{c.number: c.name for c in each if (c.number or 0) >= FIRST_COMMON_NUMBER} for each in calls]
    assert tables[0] == tables[1] == tables[2]
    assert sorted(tables[0]) == list(range(FIRST_COMMON_NUMBER, max(tables[0]) + 1))


@pytest.mark.parametrize("cpu", model.CPUS)
def test_constants_are_the_kernels(cpu):
    command, source = compiler(cpu), includes(KERNEL_HEADERS)
    known = declared(command, source)
    values = {name: value for name, (value, _) in model.Model(cpu).constants.items() if name in known}
    assert len(values) > 750
    check_values(command, source, values)


def test_constants_are_the_c_librarys():
    command, source = ["gcc", "-D_GNU_SOURCE"], includes(LIBRARY_HEADERS)
    # To the C library of a 64-bit CPU, O_LARGEFILE is 0.
    known = declared(command, source) - {"O_LARGEFILE"}
    values = {name: value for name, (value, _) in model.Model("x86_64").constants.items() if name in known}
    assert len(values) > 700
    check_values(command, source, values)


@pytest.mark.parametrize("cpu", model.CPUS)
def test_items_have_the_kernels_sizes(cpu):
    source = "#include <stddef.h>\n" + includes(STRUCTURE_HEADERS)
    items = [item for item in model.Model(cpu).items.values() if item.c_type]
    assert len(items) > 45
    # The headers of the other CPUs must not be read as x86-64's, whose epoll_event is packed.
    command = [*compiler(cpu), *(["-U__x86_64__"] if cpu != "x86_64" else [])]
    for item in items:
        source += f'_Static_assert(sizeof({item.c_type}) == {item.size}, "{item.name}");\n'
    check_values(command, source, {})


def test_groups_hold_what_systemds_do():
    tables = model.Model("x86_64")
    groups = tables.groups()
    listed = re.findall(r"^@(\S+)\n((?:    .*\n)+)", run("systemd-analyze", "syscall-filter").stdout, re.M)
    assert len(listed) > 25
    for name, body in listed:
        theirs = {word for word in map(str.strip, body.splitlines()) if word in tables.calls}
        assert theirs <= set(groups[name]), name
    assert not {"ptrace", "mount", "bpf", "init_module", "reboot"} & set(groups["system-service"])
