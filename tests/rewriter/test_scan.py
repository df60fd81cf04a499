"""detox scan, with objdump as its oracle."""

import json
import os
import re
from pathlib import Path

import pytest
from harness import detox, run

pytestmark = pytest.mark.cpu("x86_64")

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
LIBC = LIBRARIES / "libc.so.6"


def scan(path):
    result = detox("scan", "--json", path)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


def scanned_addresses(path):
    return [int(line.split()[0], 16) for line in detox("scan", path, check=True).stdout.splitlines()]


def objdump_addresses(path):
    listing = run("objdump", "-d", "--no-show-raw-insn", path, check=True).stdout
    return [int(address, 16) for address in re.findall(r"^ *([0-9a-f]+):\tsyscall\b", listing, re.M)]


def stripped_copy(path, folder):
    run("strip", "-o", folder / "stripped", path, check=True)
    return folder / "stripped"


def share_patched(path):
    sites = scan(path)["sites"]
    return sum(site["patch"] in ("jump", "hop") for site in sites) / len(sites)


def patches_of(path, function):
    return [site["patch"] for site in scan(path)["sites"] if site.get("function", "").endswith(function)]


@pytest.mark.parametrize(
    "path, share", [(LIBC, 0.99), (LIBRARIES / "ld-linux-x86-64.so.2", 0.9), ("/lib/ld-musl-x86_64.so.1", 0.9)]
)
def test_system_libraries(path, share):
    assert scanned_addresses(path) == objdump_addresses(path) != []
    assert share_patched(path) >= share


@pytest.mark.parametrize("function", ["read", "write"])
def test_both_paths_of_read_and_write_are_patched(function):
    sites = [site["patch"] for site in scan(LIBC)["sites"] if site.get("function") == function]
    assert sites
    assert set(sites) <= {"jump", "hop"}


@pytest.mark.parametrize("compiler, linking", [("gcc", "-static"), ("gcc", "-static-pie"), ("musl-gcc", "-static")])
def test_static_programs(program, tmp_path, compiler, linking):
    path = program("rewriter/threads.c", linking, compiler=compiler)
    expected = objdump_addresses(path)
    for variant in path, stripped_copy(path, tmp_path):
        assert scanned_addresses(variant) == expected != []
        assert share_patched(variant) > 0.85
    assert patches_of(path, "__restore_rt") == ["trap"]
    if compiler == "musl-gcc":
        assert patches_of(path, "__syscall_cp_asm") == ["jump"]


def test_go_programs(go_program):
    expected = objdump_addresses(go_program[0])
    for variant in go_program:
        assert scanned_addresses(variant) == expected != []
        assert patches_of(variant, ".Syscall6") in (["hop"], ["jump"])
        assert share_patched(variant) > 0.9


def test_go_table_alone_names_and_proves(program, tmp_path):
    path = stripped_copy(program("rewriter/go_table.S", "-nostdlib", "-static"), tmp_path)
    assert [(site["function"], site["patch"]) for site in scan(path)["sites"]] == [
        ("main.first", "jump"),
        ("main.second", "jump"),
    ]


def test_libcrypto_has_the_bytes_but_no_site():
    path = LIBRARIES / "libcrypto.so.3"
    assert b"\x0f\x05" in path.read_bytes()
    assert scan(path) == {"sites": [], "found": 0, "patched": 0}


@pytest.mark.parametrize("compiler, flags", [("gcc", ()), ("musl-gcc", ("-static",))])
def test_tables_that_read_as_code_are_not_patched(program, tmp_path, compiler, flags):
    path = program("rewriter/text_data.S", *flags, compiler=compiler)
    symbols = {words[-1]: words[0] for words in map(str.split, run("nm", path).stdout.splitlines())}
    low, site = int(symbols["referenced"], 16), int(symbols["site"], 16)
    for variant in path, stripped_copy(path, tmp_path):
        patched = [int(found["address"], 16) for found in scan(variant)["sites"] if found["patch"] != "trap"]
        assert [address for address in patched if low <= address <= site] == [site]


def test_text_relocations_leave_all_on_the_trap(program):
    found = scan(program("rewriter/text_data.S", "-DTEXT_RELOCATION", "-pie", "-Wl,-z,notext"))
    assert found["patched"] == 0
    assert found["sites"][-1]["reason"] == "text relocations"


def test_names_are_escaped(program, tmp_path):
    path = tmp_path / "renamed"
    original = program("rewriter/go_table.S", "-nostdlib", "-static").read_bytes()
    path.write_bytes(original.replace(b"main.first", b'a\x1b\n"\\\xffirst'))
    assert scan(path)["sites"][0]["function"] == 'a\x1b\n"\\\xffirst'
    assert detox("scan", path).stdout.split()[2] == r'a\x1b\x0a"\\\xffirst+0x9'


@pytest.mark.parametrize(
    "damage, fault",
    [
        (lambda whole: b"", "empty"),
        (lambda whole: b"#!/bin/sh\n", "not an ELF file"),
        (lambda whole: whole[:40], "the ELF header is cut off"),
        (lambda whole: whole[:100], "the program headers are cut off"),
        (lambda whole: whole[:9000], "a segment is cut off"),
        (lambda whole: whole[:-1], "the section headers are cut off"),
        (lambda whole: whole[:4] + b"\1" + whole[5:], "not a 64-bit"),
        (lambda whole: whole[:18] + b"\x15" + whole[19:], "another CPU"),
        (lambda whole: whole[:16] + b"\1" + whole[17:], "neither a program nor a shared library"),
    ],
)
def test_bad_files_are_named(tmp_path, damage, fault):
    path = tmp_path / "bad"
    path.write_bytes(damage(Path("/usr/bin/true").read_bytes()))
    result = detox("scan", path)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith(f"detox scan: {path}: ")
    assert fault in result.stderr


def test_what_is_no_file_is_named(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, fault in ("pipe", "not a regular file"), (".", "not a regular file"), ("missing", "No such file"):
        result = detox("scan", name, cwd=tmp_path)
        assert result.returncode == 1
        assert f"{name}: {fault}" in result.stderr


@pytest.mark.parametrize("arguments", [(), ("a", "b"), ("--jsno", "a")])
def test_misuse(arguments):
    result = detox("scan", *arguments)
    assert result.returncode == 2
    assert "usage: detox scan" in result.stderr
