"""detox scan on AArch64's and RISC-V's binaries, with their objdump as its oracle."""

import json
import re
import shutil
from pathlib import Path

import pytest
from guest import parts
from harness import PROGRAMS, ROOT, detox, run

pytestmark = pytest.mark.host_only("it needs the cross binutils")

LOADERS = {"aarch64": "ld-linux-aarch64.so.1", "riscv64": "ld-linux-riscv64-lp64d.so.1"}
LEAST_PATCHED = {"aarch64": 0.99, "riscv64": 0.95}


@pytest.fixture(params=LOADERS)
def cpu(request):
    return request.param


def scan(path):
    return json.loads(detox("scan", "--json", path, check=True).stdout)


def guests_library(cpu, name):
    return (parts.sysroot(parts.CPUS[cpu]) / f"usr/lib/{cpu}-linux-gnu" / name).resolve()


@pytest.mark.parametrize("release", ["Debian 12", "Debian 13"])
@pytest.mark.parametrize("library", ["libc", "loader"])
def test_system_libraries(cpu, release, library):
    name = "libc.so.6" if library == "libc" else LOADERS[cpu]
    path = Path(f"/usr/{cpu}-linux-gnu/lib/{name}") if release == "Debian 12" else guests_library(cpu, name)
    listing = run(f"{cpu}-linux-gnu-objdump", "-d", "--no-show-raw-insn", path, check=True).stdout
    expected = [int(address, 16) for address in re.findall(r"^ *([0-9a-f]+):\t(?:svc|ecall)\b", listing, re.M)]
    found = scan(path)
    assert [int(site["address"], 16) for site in found["sites"]] == expected != []
    assert found["patched"] / found["found"] >= (LEAST_PATCHED[cpu] if library == "libc" else 0.85)


def test_routes(cpu, tmp_path):
    source = PROGRAMS / "compat/arch" / cpu / "branches.S"
    flags = ["-shared", "-nostdlib", "-Wl,-Bsymbolic", f"-I{PROGRAMS}"]
    run(f"{cpu}-linux-gnu-gcc", *flags, "-o", tmp_path / "x", source, check=True)
    routes = [(site["function"], site.get("reason")) for site in scan(tmp_path / "x")["sites"]]
    assert [route for route in routes if route[1] != "not proven to be code"] == [
        ("before_load", None),
        ("first_of_two", None),
        ("first_of_two", None),
        ("past_a_pool", None),
        ("far_from_both_ends", "no island in reach" if cpu == "riscv64" else None),
        ("near_the_end", None),
    ]


def test_musls_exit_without_a_stack_stays_on_the_trap(cpu):
    sites = scan(parts.sysroot(parts.CPUS[cpu]) / f"usr/lib/{cpu}-linux-musl/libc.so")["sites"]
    assert "the thread's stack may be gone" in [site.get("reason") for site in sites]
    assert sum(site["patch"] == "jump" for site in sites) / len(sites) > 0.9


@pytest.mark.slow
def test_every_host_gives_the_same_list(cpu):
    files = [shutil.copy("/lib/ld-musl-x86_64.so.1", ROOT / "build/x86_64.so")]
    for other in LOADERS:
        files.append(shutil.copy(guests_library(other, "libc.so.6"), ROOT / f"build/{other}.so"))
    command = "; ".join(f"build/{cpu}/sandboxd/cli/detox scan {file}" for file in files)
    in_guest = run(ROOT / "dev", "guest", cpu, "--run", command, timeout=1800).stdout
    assert "".join(detox("scan", file).stdout for file in files) in in_guest
