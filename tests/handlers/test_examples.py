"""examples/handlers, with real programs."""

import shutil
import socket
import time

import pytest
from harness import BUILD, ROOT, detox, run

EXAMPLES = ROOT / "examples/handlers"
YEAR = 365 * 86400


@pytest.fixture
def example(build_handler, tmp_path):
    def options(name, **values):
        shutil.copy(build_handler(EXAMPLES / f"{name}.c", "-Wall", "-Wextra", "-Werror"), tmp_path)
        file = shutil.copy(EXAMPLES / f"{name}.pol", tmp_path)
        definitions = [f"-D{key}={value}" for key, value in values.items()]
        assert detox("check", file, *definitions).stderr == ""
        return ["-p", file, *definitions]

    return options


def test_redirect(example, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    new.mkdir()
    shutil.copy("/bin/echo", new)
    script = f"echo hi >{old}/a && mv {old}/a {old}/b && mkdir -p {old}/c/d && cat old/b && ls {old} && {old}/echo ran"
    result = detox(*example("redirect", FROM=old, TO=new), "sh", "-c", script, cwd=tmp_path)
    assert (result.stdout.split(), result.stderr) == (["hi", "b", "c", "echo", "ran"], "")
    assert (new / "b").read_text() == "hi\n"
    assert not old.exists()


def test_the_manuals_example(build_handler, tmp_path):
    manual = (ROOT / "docs/policies/handlers.md").read_text()
    (tmp_path / "anon.c").write_text(manual.split("```")[1].removeprefix("c"))
    rule = f'uname():handler("{build_handler(tmp_path / "anon.c")}", "on_uname")'
    assert detox("-r", rule, "uname", "-n").stdout == "anon\n"


def test_redirect_keeps_the_meaning_of_a_final_slash_or_dot(example, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    (new / "folder").mkdir(parents=True)
    (new / "file").write_text("text")
    (new / "link").symlink_to("folder")
    script = "cat old/file/; rmdir old/folder/.; touch old/none/; stat -c %F old/link old/link/ old/"
    result = detox(*example("redirect", FROM=old, TO=new), "sh", "-c", script, cwd=tmp_path)
    assert result.stdout.splitlines() == ["symbolic link", "directory", "directory"]
    assert sorted(entry.name for entry in new.iterdir()) == ["file", "folder", "link"]


def test_clock(example):
    before = time.time()
    shifted = int(detox(*example("clock", SECONDS=-YEAR), "date", "+%s").stdout)
    assert before - 1 <= shifted + YEAR <= time.time()


def test_clock_in_each_call_and_in_deadlines(example, program):
    before = time.time()
    result = detox(*example("clock", SECONDS=YEAR), program("handlers/clocks.c"), timeout=30)
    readings = [int(word) - YEAR for word in result.stdout.split()]
    assert len(readings) == 4
    assert all(before - 2 <= reading <= time.time() for reading in readings)


@pytest.mark.needs("bash")
def test_secret(example, tmp_path):
    (tmp_path / "keys").mkdir()
    (tmp_path / "keys/key").write_text("hunter2")
    with socket.create_server(("127.0.0.1", 0)) as server:
        peer = f"/dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        script = f"exec 3>{peer}; echo hello >&3; key=$(cat keys/key); echo $key; echo $key >&3; echo $key >{peer}"
        result = detox(*example("secret", SECRETS=tmp_path / "keys"), "bash", "-c", script, cwd=tmp_path)
        with server.accept()[0] as connection, connection.makefile() as stream:
            assert stream.read() == "hello\n"
    assert result.stdout == "hunter2\n"
    assert "the network is closed" in result.stderr
    assert "write error: Network is down" in result.stderr
    assert "connect: Network is down" in result.stderr


def test_quota(example, tmp_path):
    script = "dd if=/dev/zero of=a bs=3000 count=2 status=none; cp a b; echo more >c; echo still piped"
    result = detox(*example("quota", BYTES=10_000), "sh", "-c", script, cwd=tmp_path)
    assert [(tmp_path / name).stat().st_size for name in "abc"] == [6000, 4000, 0]
    assert "Disk quota exceeded" in result.stderr
    assert result.stdout == "still piped\n"


@pytest.mark.needs("python3")
def test_quota_cuts_a_vector(example, tmp_path):
    script = "import os; print(os.writev(os.open('a', os.O_WRONLY | os.O_CREAT), [b'abc', b'def', b'g']))"
    assert detox(*example("quota", BYTES=5), "/usr/bin/python3", "-Bc", script, cwd=tmp_path).stdout == "5\n"
    assert (tmp_path / "a").read_text() == "abcde"


def test_the_makefile_and_the_pkg_config_file(tmp_path):
    folder = shutil.copytree(EXAMPLES, tmp_path / "handlers", ignore=shutil.ignore_patterns("*.so"))
    path = f"PKG_CONFIG_PATH={BUILD}/meson-private"
    built = run("env", path, f"CPATH={ROOT}/include", "make", "-C", folder, "CC=gcc", "clock.so")
    assert (built.returncode, built.stderr) == (0, "")
    assert detox("check", folder / "clock.pol", "-DSECONDS=1").returncode == 0
