"""Sites that a jump cannot take past either end of their file."""

import json
import re
import struct
import subprocess
from pathlib import Path

import pytest
from compat.sandboxed import FAKE_PARENT, case_id, cases, stats
from harness import DETOX, PROGRAMS, ROOT, detox, process_state, rules, run, wait_for
from skips import require

pytestmark = pytest.mark.cpu("aarch64", "riscv64")
FOLDER = PROGRAMS / "compat/arch/risc"


@pytest.fixture
def far(program):
    return lambda *flags: program(FOLDER / "far.c", FOLDER / "far.S", f"-Wl,-T,{FOLDER / 'far.ld'}", *flags)


def patches(file):
    return [site["patch"] for site in json.loads(detox("scan", "--json", file, check=True).stdout)["sites"]]


@pytest.mark.parametrize(("source", "case"), cases("arch/risc/far.c"), ids=case_id)
def test_relays(sandbox, far, source, case):
    sandbox.check(far(), case)


def test_the_relays_lie_in_the_last_page(sandbox, far):
    result = sandbox.run(far(), "then_print_whether_the_last_page_is_used")
    assert result.stdout == ("used\n" if sandbox.rewrites else "unused\n")


def test_relays_spare_program_headers_that_follow_the_code(far, tmp_path):
    image = bytearray(far().read_bytes())
    start, count = struct.unpack_from("<Q", image, 32)[0], struct.unpack_from("<H", image, 56)[0]
    headers = [list(header) for header in struct.iter_unpack("<IIQQQQQQ", image[start : start + 56 * count])]
    code = [header for header in headers if header[:2] == [1, 5]][-1]
    # The segment and its one section grow, until the rest of their last page just holds the headers.
    section = image.rindex(struct.pack("<QQQ", code[3], code[2], code[5]))
    code[5] = code[6] = code[5] + -(code[2] + code[5]) % 4096 - 56 * count
    struct.pack_into("<Q", image, section + 16, code[5])
    for place, patch in ((start, "hop"), (code[2] + code[5], "trap")):
        image[place : place + 56 * count] = b"".join(struct.pack("<IIQQQQQQ", *header) for header in headers)
        struct.pack_into("<Q", image, 32, place)
        (tmp_path / "moved").write_bytes(image)
        assert patches(tmp_path / "moved") == [patch, patch]


@pytest.mark.parametrize("case", ["by_every_way_in", "after_calls_that_change_nothing"])
@pytest.mark.parametrize("flags", [[], ["-no-pie"]], ids=["pie", "fixed"])
def test_a_relayed_call_makes_no_trap(sandbox, far, flags, case):
    assert patches(far(*flags)) == ["hop", "hop"]
    result = sandbox.run(far(*flags), case, options=["--stats", *rules(FAKE_PARENT)])
    assert result.returncode == 0, result.stderr
    assert (stats(result)["trapped"] < 10) == sandbox.rewrites


def test_a_hook_outlasts_the_relays(sandbox, far):
    log = sandbox.folder / "log"
    sandbox.check(far(), "the_last_page_is_unmapped", options=["--log", log, *rules('function "far:far_enter":log')])
    assert log.read_text().count("function:far_enter") == 4


@pytest.mark.cpu("riscv64")
def test_go_goes_by_relays(sandbox, go_program):
    assert patches(go_program).count("hop") > 25
    counts = stats(sandbox.run(go_program, "clock", options=["--stats"]))
    assert (counts["trapped"] < counts["fast"] + counts["slow"]) == sandbox.rewrites


@pytest.mark.cpu("riscv64")
@pytest.mark.parametrize(("flags", "patch"), [(["-falign-functions=4096"], "hop"), ([], "jump")])
def test_the_start_of_a_large_static_program(sandbox, program, flags, patch):
    """It has relays if there is a gap after its headers, and otherwise an island below 64 KiB."""
    if patch == "jump":
        require("low-addresses", int(Path("/proc/sys/vm/mmap_min_addr").read_text()) <= 32768)
    built = program(FOLDER / "branches.c", PROGRAMS / "compat/arch/riscv64/branches.S", "-static", *flags)
    assert patches(built)[0] == patch
    result = sandbox.run(built, "then_near_the_start", options=["--stats", *rules(FAKE_PARENT)])
    assert result.returncode == 0, result.stderr
    assert (stats(result)["trapped"] < 100) == sandbox.rewrites


@pytest.mark.needs("gdb")
def test_gdb_finds_a_relayed_site(far):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([DETOX, *rules(FAKE_PARENT), far("-no-pie"), "then_wait"], **pipes) as process:
        try:
            assert process.stdout.readline() == b"waiting\n"
            wait_for(lambda: process_state(process.pid) == "S")
            commands = f"-ex=attach {process.pid}", "-ex=backtrace"
            result = run("gdb", "-nx", "-batch", "-x", ROOT / "contrib/detox.gdb", *commands, far("-no-pie"))
        finally:
            process.kill()
    assert re.search(r"^#1 .* in far_call ", result.stdout, re.M), result.stdout + result.stderr
