"""Loading a program skips what is seldom needed. These are the files and the execs that need it."""

import os
import shutil
import struct
import sys

import pytest
from compat.sandboxed import FAKE_PARENT, FAKED_PARENT, stats
from harness import DETOX, rules, run
from skips import require

FAKING = [DETOX, *rules(FAKE_PARENT)]
HEADER = struct.Struct("<IIQQQQQQ")
PT_INTERP = 3
CALLS = 1000


def headers_of(data):
    (offset,), (count,) = struct.unpack_from("<Q", data, 32), struct.unpack_from("<H", data, 56)
    return range(offset, offset + count * HEADER.size, HEADER.size)


def with_headers_last(source, target):
    data = bytearray(source.read_bytes())
    data += bytes(-len(data) % 8)
    table = headers_of(data)
    struct.pack_into("<Q", data, 32, len(data))
    target.write_bytes(data + data[table.start : table.stop])
    return target


def late_site(program, *flags):
    return program("rewriter/arch/x86_64/late_site.S", "-shared", "-nostartfiles", *flags)


@pytest.mark.cpu("x86_64")
@pytest.mark.parametrize("headers", ["first", "last"])
def test_a_site_after_many_false_matches_is_rewritten(program, tmp_path, headers):
    library = late_site(program)
    if headers == "last":
        library = with_headers_last(library, tmp_path / "moved.so")
    result = run(*FAKING, "--stats", program("rewriter/call_parent.c"), library, CALLS)
    assert result.stdout == f"{FAKED_PARENT}\n" and stats(result)["trapped"] < CALLS, result


@pytest.mark.cpu("x86_64")
@pytest.mark.host_only("the linker reads files that the test makes")
@pytest.mark.parametrize("needed", [0, 62, 63, 64, 200])
def test_a_soname_is_found_anywhere_in_the_dynamic_section(program, tmp_path, needed):
    """The linker puts it after the libraries that are needed, which here are one file under many names."""
    names = [tmp_path / f"{index}.so" for index in range(needed)]
    for name in names:
        name.symlink_to(late_site(program))
    words = tmp_path / "libraries"
    words.write_text("\n".join(["--no-as-needed", *map(str, names)]))
    library = late_site(program, "-nostdlib", "-Wl,-soname,libnamed.so.1", f"-Wl,@{words}")
    rule = f'getppid() from "libnamed.so.1":return({FAKED_PARENT})'
    result = run(DETOX, *rules(rule), program("rewriter/call_parent.c"), library, 1)
    assert result.stdout == f"{FAKED_PARENT}\n", result


@pytest.mark.cpu("x86_64")
@pytest.mark.parametrize("offset", [1000, 1023, 1024, None])
def test_the_loaders_path_may_lie_anywhere_in_the_file(program, tmp_path, offset):
    """The first 1,024 bytes are read at once. A page of zeros after the ELF header leaves room around that boundary."""
    source = program("limits/layout.c", "-Wl,--section-start=.interp=0x402000", "-no-pie")
    data = bytearray(source.read_bytes())
    at = next(at for at in headers_of(data) if HEADER.unpack_from(data, at)[0] == PT_INTERP)
    header = list(HEADER.unpack_from(data, at))
    path = data[header[2] : header[2] + header[5]]
    header[2] = offset or len(data)
    assert not any(data[header[2] : header[2] + len(path)])
    data[header[2] : header[2] + len(path)] = path
    HEADER.pack_into(data, at, *header)
    changed = tmp_path / "changed"
    changed.write_bytes(data)
    shutil.copymode(source, changed)
    assert run(changed).returncode == run(*FAKING, "env", changed).returncode == 0


def test_known_code_is_left_alone_once_it_could_not_be_made_executable_again(program):
    """The shell hands on the C library's sites, and the restriction comes after that."""
    host = program("compat/hardened_host.c"), "mdwe"
    require("memory-deny-write-execute", run(*host, "/bin/true").returncode != 77)
    result = run(*FAKING, "sh", "-c", '"$@"', "sh", *host, "/bin/sh", "-c", "echo $PPID")
    assert (result.returncode, result.stdout) == (0, f"{FAKED_PARENT}\n"), result


def test_names_of_every_length_and_byte_survive_an_exec(tmp_path):
    """A script is told the name that it was executed by, which travels in the handover."""
    usable = bytes(byte for byte in range(255, 0, -1) if byte not in b"/\n")
    names = [b"./" + usable[-length:] for length in range(1, 14)] + [b"./" + usable]
    for name in names:
        script = tmp_path / os.fsdecode(name)
        script.write_text('#!/bin/sh\nprintf "%s\\n" "$0" >> names\n')
        script.chmod(0o755)
    result = run(*FAKING, "sh", "-c", 'for name; do "$name"; done', "sh", *map(os.fsdecode, names), cwd=tmp_path)
    assert result.returncode == 0, result
    assert (tmp_path / "names").read_bytes() == b"".join(name + b"\n" for name in names)


def test_an_exec_inherits_nothing_from_one_that_failed():
    code = """if True:
        import os
        for count in 500, 30000, 500:
            try:
                os.execve("/etc/passwd", ["old"] * count, {f"OLD{index}": "1" for index in range(count)})
            except PermissionError:
                pass
        os.execve("/usr/bin/env", ["env", "ADDED=1"], {"NEW": "1"})
    """
    assert run(*FAKING, sys.executable, "-c", code).stdout == "NEW=1\nADDED=1\n"
