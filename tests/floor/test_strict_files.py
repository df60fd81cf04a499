"""--floor strict starts only if the kernel holds every refusal of files."""

import errno
import os

import pytest
from harness import detox, rules

CWD = -100


@pytest.fixture
def tree(tmp_path, landlock):
    landlock(3)
    for name in ("www/index.html", "www/private/key", "out/log", "out/neighbour"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("content")
    (tmp_path / "empty").mkdir()
    (tmp_path / "alias").symlink_to("www")
    return tmp_path


def strict(tree, *statements):
    return ["--floor", "strict", *rules("mode:whitelist", *(line.replace("X/", f"{tree}/") for line in statements))]


@pytest.mark.parametrize(
    "statements",
    [
        ['@path-read("X/www/*.html"):allow', '@path-any("X/*/private/*"):deny'],
        ['@path-any(re"^X/empty/.*key$"):deny', '@path-write("X/empty/new"):allow'],
        ['@path-any("X/www/private/*"):deny', '@path-read(re"^X/alias/.*html$"):allow'],
        ['@path-read("X/www/*") in "/usr/bin/cat":allow', '@path-any("X/*"):deny'],
        ['open("X/out/*", has(O_WRONLY | O_APPEND)):allow', '@path-write("X/*"):deny'],
        ['@path-write("X/out/log"):deny', 'truncate("X/out/*"):allow'],
        ['unlink("X/out/log"):deny', '@path-write("X/out/*"):allow'],
        ['@path-write("X/out/*"):allow', 'rename("X/out/*", "X/www/*"):deny', '@path-write("X/www/*"):allow'],
        ['rename("X/out/*", *):allow'],
        ['unlink(re"\\.tmp$"):allow'],
        ['unlink("X/out/log"):allow'],
        ['@path-write("X/out/missing"):allow'],
        ['@path-write("X/out/missing/*"):allow'],
    ],
)
def test_it_does_not_start(tree, statements):
    result = detox(*strict(tree, *statements), "true")
    assert result.returncode == 125 and "detox: --floor strict: " in result.stderr


@pytest.mark.parametrize(
    "statements",
    [
        ['@path-read("X/www/*"):allow', '@path-write("X/out/*"):allow', '@path-any("X/*"):deny'],
        ['@path-read("X/www/index.html"):allow', '@path-any("X/*/private/*"):deny'],
        ['@path-read("X/www/*.html"):allow', '@path-any("X/out/*"):deny'],
        ['@path-write("X/out/*") except unlink:allow', 'open("X/*"):deny'],
        ['@path-write("X/empty/new"):allow'],
        ['@path-write("X/out/missing", "X/out/*"):allow'],
        ['mkdir("X/out/missing"):allow'],
    ],
)
def test_it_starts(tree, statements):
    result = detox(*strict(tree, *statements), "true")
    assert result.returncode == 0, result.stderr


def test_the_message_names_the_rule_that_is_granted(tree, policy):
    file = policy("mode:whitelist", f'@path-read("{tree}/www/*.html"):allow', f'@path-any("{tree}/*/private/*"):deny')
    errors = detox("--floor", "strict", "-p", file, "true").stderr
    assert f"strict: {file}:3 " in errors and f"Landlock grants for {file}:2\n" in errors


@pytest.mark.parametrize("path", ["X/out/log", "X/out"])
def test_a_writable_path_leaves_its_neighbours_alone(attempt, tree, path):
    neighbour = tree / "out/neighbour"
    calls = [
        ("openat", CWD, tree / "out/log", os.O_WRONLY | os.O_TRUNC),
        ("openat", CWD, neighbour, os.O_WRONLY),
        ("unlinkat", CWD, neighbour, 0),
        ("renameat2", CWD, tree / "out/log", CWD, neighbour),
        ("openat", CWD, tree / "out/new", os.O_CREAT, 0o600),
    ]
    granted, *others = attempt(strict(tree, f'@path-write("{path}"):allow'), calls)
    assert (granted > 0, others) == (path == "X/out/log", [-errno.EACCES] * 4)
