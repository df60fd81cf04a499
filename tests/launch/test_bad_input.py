"""What cannot be run under a whole sandbox is not run at all."""

import struct
from pathlib import Path

import pytest
from harness import CPU, DETOX, detox, rules

ANY = rules("getppid():return(1)")
LOADERS = "/lib64" if CPU == "x86_64" else "/lib"
TOUCH = Path("/usr/bin/touch").read_bytes()


def edited(offset, data):
    return TOUCH[:offset] + data + TOUCH[offset + len(data) :]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "no policy for 'touch'"),
        (["--polcy", "x"], "unknown option '--polcy'"),
        (["--rewrite", "fast", *ANY], "--rewrite takes auto|trap"),
        (["-p", "missing.pol"], "missing.pol"),
        (["-p", "a.pol", "-p", "b.pol"], "a.pol"),
        (["--log", "no/such/folder/log", *ANY], "cannot open the log no/such/folder/log"),
        (rules("opne():deny"), "open"),
    ],
)
def test_bad_options(tmp_path, options, message):
    result = detox(*options, "touch", "ran", cwd=tmp_path)
    assert result.returncode == 125
    assert message in result.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("line", "place"), [("opne():allow", "test.pol:2:1:"), ('open("/etc/passwd):allow', "test.pol:2:6:")]
)
def test_bad_policy(tmp_path, policy, line, place):
    result = detox("-p", policy("mode:blacklist", line), "touch", tmp_path / "ran")
    assert result.returncode == 125
    assert place in result.stderr
    assert not (tmp_path / "ran").exists()


def test_nothing_to_run():
    assert [detox(*options).returncode for options in ([], ANY, ["-p"])] == [125] * 3


def test_help_and_version():
    assert "--policy FILE" in detox("--help").stdout
    assert detox("--version").stdout.startswith("detox ")


def test_options_end_at_the_program():
    assert detox(*ANY, "echo", "-p", "--stats").stdout == "-p --stats\n"


BAD_PROGRAMS = {
    "empty": (b"", 126, "neither an ELF file nor a #! script"),
    "text": (b"touch ran\n", 126, "neither an ELF file nor a #! script"),
    "cut in the header": (TOUCH[:40], 126, "truncated: its header"),
    "cut in the program headers": (TOUCH[:200], 126, "truncated: its program headers"),
    "cut in the code": (TOUCH[:20000], 126, "truncated: a segment"),
    "32-bit": (edited(4, b"\1"), 126, "32-bit"),
    "foreign": (edited(18, struct.pack("<H", 21)), 126, "for another CPU"),
    "object": (edited(16, struct.pack("<H", 1)), 126, "not a program"),
    "too many headers": (edited(56, b"\xff\xff"), 126, "malformed"),
    "no loader": (TOUCH.replace(b"/ld-linux", b"/no-linux", 1), 127, f"its interpreter {LOADERS}/no-linux"),
    "no interpreter": (b"#!/no/such/shell\n", 127, "its interpreter /no/such/shell: No such file"),
    "CRLF script": (b"#!/bin/sh\r\ntouch ran\r\n", 127, "its interpreter /bin/sh\\r: No such file"),
    "bare #!": (b"#!  \n", 126, "names no interpreter"),
    "endless script": (b"#!./bad\n", 126, "Too many levels"),
}


@pytest.mark.parametrize("kind", BAD_PROGRAMS)
def test_bad_program(tmp_path, kind):
    content, status, message = BAD_PROGRAMS[kind]
    (tmp_path / "bad").write_bytes(content)
    (tmp_path / "bad").chmod(0o755)
    result = detox(*ANY, "./bad", "ran", cwd=tmp_path)
    assert result.returncode == status
    assert result.stderr.startswith("detox: ./bad: ")
    assert message in result.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "status", "message"),
    [
        ("no-such-command", 127, "command not found"),
        ("", 127, "command not found"),
        ("/no/such/file", 127, "No such file"),
        ("/etc/passwd", 126, "Permission denied"),
        ("/etc/", 126, "Permission denied"),
    ],
)
def test_missing_program(name, status, message):
    result = detox(*ANY, name)
    assert result.returncode == status
    assert message in result.stderr


def test_detox_inside_detox_is_refused():
    result = detox(*ANY, DETOX, *ANY, "echo", "ran")
    assert (result.returncode, result.stdout) == (125, "")
    assert "already" in result.stderr
