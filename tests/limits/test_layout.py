"""A program is laid out in memory as the kernel would do it."""

import mmap
import shutil
import struct
from pathlib import Path

import pytest
from harness import CPU, DETOX, rules, run

ANY = [DETOX, *rules("reboot:deny")]
HEADER = struct.Struct("<IIQQQQQQ")
PT_LOAD, PT_NOTE, PT_GNU_STACK = 1, 4, 0x6474E551
READ_WRITE, EXECUTE = 6, 1
LINKINGS = [("-pie", "-fPIE"), ("-no-pie",), ("-static",)]


def with_header(source, target, header, last):
    """A copy of the program with this program header, first or last, in place of a note."""
    data = bytearray(source.read_bytes())
    (offset,), (count,) = struct.unpack_from("<Q", data, 32), struct.unpack_from("<H", data, 56)
    headers = [HEADER.unpack_from(data, offset + index * HEADER.size) for index in range(count)]
    headers.remove(next(each for each in headers if each[0] == PT_NOTE))
    headers.insert(len(headers) if last else 0, header)
    data[offset : offset + count * HEADER.size] = b"".join(HEADER.pack(*each) for each in headers)
    target.write_bytes(data)
    shutil.copymode(source, target)
    return target


def report(*command):
    result = run(*command)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


@pytest.mark.parametrize("linking", LINKINGS, ids=lambda flags: flags[0])
def test_the_heap_starts_anywhere_in_a_gibibyte(program, linking):
    script = 'for i in $(seq 16); do "$0"; done'
    gaps = [*map(int, report(*ANY, "sh", "-c", script, program("limits/layout.c", *linking))[1::4])]
    assert len(gaps) == 16 and max(gaps) - min(gaps) > 1 << 28
    assert max(gaps) < (1 << 30) + (1 << 28)


@pytest.mark.guest_only("it changes vm.mmap_rnd_bits")
def test_a_wider_spread_of_programs_is_kept(program):
    setting, bits = Path("/proc/sys/vm/mmap_rnd_bits"), {"x86_64": 32, "aarch64": 24, "riscv64": 22}[CPU]
    layout, usual = program("limits/layout.c", "-pie", "-fPIE"), setting.read_text()
    setting.write_text(str(bits))
    try:
        bases = [int(report(*ANY, layout)[0]) for _ in range(12)]
    finally:
        setting.write_text(usual)
    assert max(bases) - min(bases) > (mmap.PAGESIZE << bits) // 8


def test_a_debugger_gets_a_fixed_layout(program):
    command = "setarch", "-R", *ANY, program("limits/layout.c")
    assert report(*command) == report(*command)


@pytest.mark.parametrize(
    "address, offset, last",
    [
        pytest.param(0x2000_0010, 0x123, True, id="unaligned offset"),
        pytest.param(0x2000_0000, 1 << 40, True, id="offset beyond the file"),
        pytest.param(0x2000_0000, 0, False, id="out of order"),
        pytest.param(0x6000_0000_0000 if CPU == "x86_64" else 0x30_0000_0000, 0, True, id="far from the rest"),
    ],
)
def test_a_segment_without_file_bytes(program, tmp_path, address, offset, last):
    header = PT_LOAD, READ_WRITE, offset, address, address, 0, 100, 0x1000
    changed = with_header(program("limits/layout.c", "-static"), tmp_path / "changed", header, last)
    limited = "prlimit", f"--as={128 << 20}"
    assert report(*limited, changed, address)[3] == report(*limited, *ANY, changed, address)[3] == "1"


@pytest.mark.parametrize("last", [False, True])
def test_the_last_stack_header_counts(program, tmp_path, last):
    header = PT_GNU_STACK, READ_WRITE | EXECUTE, 0, 0, 0, 0, 0, 16
    changed = with_header(program("limits/layout.c", "-static"), tmp_path / "changed", header, last)
    assert report(changed)[2] == report(*ANY, changed)[2] == ("rwx" if last else "rw-")
