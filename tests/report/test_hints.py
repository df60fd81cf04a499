"""The hints of the standard sandbox. Each option that one names is pasted back, through a shell."""

import errno
import json
import os
import shlex
import socket
import struct
import subprocess
import sys
import uuid

import pytest
from full.channel import Channel, part
from full.puppet import Puppet, connect
from harness import DETOX, run

ADVICE = "; to allow it: "


class Place:
    """A work directory that `--rw .` grants, a directory outside it, and a home."""

    def __init__(self, root):
        self.work, self.outside, self.home = root / "work", root / "outside", root / "users/home"
        for directory in self.work, self.outside / "sub", self.home:
            directory.mkdir(parents=True)
        (self.outside / "file").write_text("text\n")

    def run(self, *command, options="", **more):
        line = f'exec "$0" --rw . {options} "$@"'
        environment = {"PATH": "/usr/bin:/bin", "HOME": str(self.home), "LC_ALL": "C"}
        return run("bash", "-c", line, DETOX, *command, cwd=self.work, env=environment, **more)

    def hints(self, *command, options=""):
        return hints_in(self.run(*command, options=options).stderr)

    def paste(self, *command, options=""):
        """The option of the command's one hint, once it has been seen to help."""
        refused = self.run(*command, options=options)
        assert refused.returncode != 0
        (hint,) = hints_in(refused.stderr)
        assert ADVICE in hint and hint.isascii() and hint.isprintable()
        option = hint.rpartition(ADVICE)[2]
        allowed = self.run(*command, options=f"{options} {option}")
        assert (allowed.returncode, allowed.stderr) == (0, "")
        return option


def hints_in(text):
    return [line for line in text.splitlines() if line.startswith("detox: ")]


def python(code):
    return sys.executable, "-ISBc", f"import os, socket\n{code}"


@pytest.fixture
def place(tmp_path):
    return Place(tmp_path)


def test_a_hint_is_one_line_before_the_programs_own(place):
    file = place.outside / "file"
    assert place.run("cat", file).stderr.splitlines() == [
        f"detox: cat may not read {file}; to allow it: --ro {file}",
        f"cat: {file}: Permission denied",
    ]
    assert place.hints("cat", file, options="--quiet") == []


@pytest.mark.parametrize("floor", ["full", "on", "off"])
@pytest.mark.parametrize(
    ("code", "option"),
    [
        ("open('@/file')", "--ro @/file"),
        ("os.stat('@/file')", "--ro @/file"),
        ("os.listdir('@/sub')", "--ro @/sub"),
        ("os.chdir('@/sub')", "--ro @/sub"),
        ("open('../outside/file', 'a')", "--rw @/file"),
        ("os.chmod('@/file', 0o600)", "--rw @/file"),
        ("os.unlink('@/file')", "--rw @/file"),
        ("os.rmdir('@/sub')", "--rw @"),
        ("os.rename('@/sub', 'new')", "--rw @"),
        ("open('@/sub/new', 'x')", "--rw @/sub"),
        ("os.mkdir('@/new')", "--rw @"),
        ("os.symlink('x', '@/sub/new')", "--rw @/sub"),
        ("os.rename('@/file', '@/new')", "--rw @"),
        ("os.rename('@/file', '@/sub/new')", "--rw @/sub --rw @/file"),
        ("os.rename('@/file', 'new')", "--rw @/file"),
        ("open('mine', 'w'); os.rename('mine', '@/file')", "--rw @/file"),
        ("os.link('@/file', 'new')", "--rw @/file"),
    ],
)
def test_a_hint_for_a_file_can_be_pasted(place, floor, code, option):
    code, option = (text.replace("@", str(place.outside)) for text in (code, option))
    assert place.paste(*python(code), options=f"--floor {floor}") == option


def test_a_hint_for_a_program_can_be_pasted(place):
    script = place.outside / "script"
    script.write_text("#!/bin/sh\n")
    script.chmod(0o755)
    assert place.paste("env", script) == f"--ro {script}"


def test_the_hint_for_a_deep_directory_names_the_one_that_exists(place):
    assert place.hints("mkdir", place.outside / "sub/a/b")[0].endswith(f"--rw {place.outside}/sub")


@pytest.mark.parametrize(
    "name",
    [b"a b", b"it's", b"$(touch x)`y`!*", b"a\x1b[2Jb\n", b"\\'; touch x; '", "é\u202e".encode(), b"\xff", b"~#="],
)
def test_any_name_can_be_pasted(place, name):
    path = os.fsencode(place.outside) + b"/" + name
    open(path, "w").close()
    option = place.paste(*python(f"open({path!r})"))
    # A shell without $'...' gets the name wrong, but runs no part of it.
    run("dash", "-c", f"true {option}", cwd=place.work, check=True)
    assert not any(place.work.iterdir())


@pytest.mark.parametrize(("target", "grant"), [("file", "link"), ("missing", ""), ("/", ""), ("../users", "")])
def test_a_link_is_named_only_if_its_target_could_be(place, target, grant):
    (place.outside / "link").symlink_to(target)
    assert place.paste("readlink", place.outside / "link") == f"--ro {place.outside / grant}"


@pytest.mark.parametrize(
    ("code", "grant"),
    [
        ("open('.git/hooks/pre-commit', 'w')", ".git/hooks"),
        ("open('.git/config', 'a')", ".git/config"),
        ("open('.git/config.lock', 'w'); os.rename('.git/config.lock', '.git/config')", ".git/config"),
        ("open('kept/new', 'w')", "kept"),
    ],
)
def test_what_is_kept_read_only_has_a_hint(place, code, grant):
    run("git", "init", "-q", place.work, check=True)
    (place.work / "kept").mkdir()
    assert place.paste(*python(code), options="--ro kept") == f"--rw {place.work / grant}"


@pytest.mark.parametrize(
    ("family", "host", "shown"), [("AF_INET", "127.0.0.1", "{}:{}"), ("AF_INET6", "::1", "[{}]:{}")]
)
def test_a_hint_for_an_address_can_be_pasted(place, family, host, shown):
    with socket.create_server((host, 0), family=getattr(socket, family)) as server:
        port = server.getsockname()[1]
        option = place.paste(*python(f"socket.socket(socket.{family}).connect(('{host}', {port}))"))
    assert shlex.split(option) == ["--net", shown.format(host, port)]


@pytest.mark.parametrize("is_abstract", [False, True])
def test_a_hint_for_a_unix_socket_can_be_pasted(place, is_abstract):
    name = f"\0{uuid.uuid4().hex}" if is_abstract else f"{place.outside}/s"
    with socket.create_server(name, family=socket.AF_UNIX):
        option = place.paste(*python(f"socket.socket(socket.AF_UNIX).connect({name!r})"))
    assert option == "--net " + name.replace("\0", "@")


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("socket.socket().bind(('127.0.0.1', 0))", "0"),
        ("socket.socket().bind(('0.0.0.0', 0))", "0.0.0.0:0"),
        ("socket.socket(socket.AF_INET6).bind(('::', 0))", "'[::]:0'"),
    ],
)
def test_a_hint_for_a_bind_can_be_pasted(place, code, value):
    assert place.paste(*python(code)) == f"--listen {value}"


@pytest.mark.parametrize(
    "code",
    [
        "socket.socket(socket.AF_UNIX).bind('../outside/it is')",
        f"socket.socket(socket.AF_UNIX).bind('\\0/{os.getpid()}-hint')",
        "import ctypes; c = ctypes.CDLL(None, use_errno=True); c.shmdt(0); assert ctypes.get_errno() == 22",
    ],
    ids=["path", "abstract", "shmdt"],
)
def test_a_call_that_no_other_option_covers_gets_a_rule(place, code):
    assert place.paste(*python(code)).startswith("-r ")


@pytest.mark.parametrize(
    ("code", "end"),
    [
        ("open('secret/key')", "/secret/key; --deny refuses it"),
        ("open('secret/new', 'w')", "/secret/new; --deny refuses it"),
        ("os.rename('secret/key', '../outside/new')", "/secret/key; --deny refuses it"),
        ("open('../outside/file')", "/outside/file; --rule refuses it"),
        ("socket.socket().bind(('127.0.0.1', 0))", "listen on 127.0.0.1:0; --rule refuses it"),
        ("os.rename('.git', 'other')", "; no option fits (see --print-policy)"),
        ("open('.git/commondir', 'w')", "/.git/commondir; no option fits (see --print-policy)"),
        ("open('/proc/self/oom_score_adj', 'w')", "/oom_score_adj; no option fits (see --print-policy)"),
        ("os.chroot('../outside')", " of chroot; no option fits (see --print-policy)"),
        ("socket.socket(socket.AF_PACKET, socket.SOCK_RAW)", " of socket; no option fits (see --print-policy)"),
        ("open('../users/home/new', 'w')", "; no option is suggested, as it would open all of @/users/home"),
        ("os.listdir('../users')", "; no option is suggested, as it would open all of @/users"),
        ("os.listdir('/')", "; no option is suggested, as it would open all of /"),
    ],
)
def test_no_option_is_named_that_would_not_help_or_would_give_too_much(place, code, end):
    run("git", "init", "-q", place.work, check=True)
    (place.work / "secret").mkdir()
    (place.work / "secret/key").touch()
    (hint,) = place.hints(*python(code), options="--deny secret -r 'open(\"/**/outside/file\"), bind:errno(EPERM)'")
    assert hint.endswith(end.replace("@", str(place.work.parent)))


@pytest.mark.parametrize("floor", ["full", "on"])
def test_a_call_that_would_have_failed_anyway_is_silent(place, floor):
    (place.outside / "file").chmod(0)
    (place.outside / "sub").chmod(0o555)
    calls = [
        "open('../Cargo.toml')",
        "os.stat('secret/missing')",
        "os.unlink('../outside/missing')",
        "open('../outside/missing', 'r+')",
        "open('../outside/missing/new', 'w')",
        "os.rename('missing', '../outside/new')",
        "os.mkdir('../outside/sub')",
        "open('../outside/file')",
        "open('../outside/sub/new', 'w')",
        "socket.socket(socket.AF_UNIX).connect('../outside/missing')",
        "os.listdir('/sys/class')",
    ]
    code = "".join(f"try: {call}\nexcept OSError: print('failed')\n" for call in calls)
    result = place.run(*python(code), options=f"--deny secret --floor {floor}")
    assert (result.stdout, result.stderr) == ("failed\n" * len(calls), "")


def test_the_whole_sandbox_prints_each_hint_once_and_ten_in_all(place):
    for number in range(12):
        (place.outside / str(number)).touch()
    script = "for n in $(seq 0 11); do for i in 1 2 3; do cat ../outside/$n 2>/dev/null & done; wait; done"
    options = [hint.partition(ADVICE)[2] for hint in place.hints("sh", "-c", script)]
    assert options == [f"--ro {place.outside}/{number}" for number in range(10)]


def test_without_a_supervisor_each_process_counts(place):
    files = [place.outside / str(number) for number in range(12)]
    for file in files:
        file.touch()
    assert len(set(hints := place.hints("cat", files[0], *files, options="--floor on"))) == len(hints) == 10


def test_a_daemon_does_not_keep_stderr_open(place):
    # The child outlives the run, until this test closes the pipe.
    read_end, write_end = os.pipe()
    try:
        script = "exec 3<&0; cat <&3 >/dev/null 2>&1 &"
        assert place.run("sh", "-c", script, stdin=read_end, timeout=30).returncode == 0
    finally:
        os.close(read_end)
        os.close(write_end)


def test_a_process_that_outlives_the_first_prints_its_own_hint(place):
    script = "(while grep -qsv ') Z' /proc/$$/stat; do sleep 0.05; done; cat ../outside/file) &"
    assert len(hints_in(place.run("sh", "-c", script, timeout=30).stderr)) == 1


def test_a_log_keeps_every_refusal(place):
    log, file = place.outside / "log", str(place.outside / "file")
    assert len(place.hints("cat", file, file, options=f"--log {log}")) == 1
    records = [json.loads(line) for line in log.read_text().splitlines()]
    assert [record["verdict"] for record in records if record["args"].get("path") == file] == ["errno(EACCES)"] * 2


def test_an_audit_makes_the_call_and_names_the_option(place):
    file = place.outside / "file"
    result = place.run("cat", file, options="--audit")
    assert result.stdout == "text\n"
    assert f'would have refused openat("{file}"' in result.stderr
    assert f"{ADVICE}--ro {file}\n" in result.stderr


def test_native_code_gets_no_more_than_ten_printable_lines(place, program):
    request_hint, part_report, spent = 7, 6, 2
    ours, theirs = connect()
    command = [DETOX, "--rw", place.work, program("full/puppet.c"), str(theirs.fileno()), "mark"]
    with theirs, subprocess.Popen(command, pass_fds=[theirs.fileno()], stderr=subprocess.PIPE) as process:
        puppet = Puppet(ours, theirs.fileno())
        try:
            channel = Channel(puppet)

            def send(hint):
                return channel.ask(request_hint, "getpid", parts=part(part_report, 0, hint))

            assert send(b"short") == -errno.EINVAL
            # The line has no end.
            hints = [struct.pack("<Q8200x", 2 * key) + b"\x1b\n\xffx" * 1024 for key in range(11)]
            assert [send(hint) for hint in hints] == [0] * 10 + [spent]
        finally:
            puppet.dismiss()
        assert process.stderr.read().splitlines() == [(b"???x" * 1024)[:-1]] * 10
