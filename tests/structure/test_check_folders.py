"""The lint's check of scripts/folders.txt, on small made-up trees."""

import json
import sys

import pytest
from harness import ROOT, run

pytestmark = pytest.mark.host_only("it runs none of the sandbox")

FOLDERS = {
    "base": "freestanding",
    "words": "freestanding",
    "policy/core/eval": "freestanding",
    "sandboxd/monitor": "freestanding",
    "low": "runtime",
    "middle": "runtime",
    "high": "runtime",
    "tools": "hosted",
    "late": "runtime",
    "last": "freestanding",
}
TABLE = "".join(f"{name} {kind}  # a comment\n" for name, kind in FOLDERS.items())


@pytest.fixture
def faults(tmp_path):
    """faults({file: text}) gives the messages for a tree that has these files, and an x.h in each folder."""

    def check(files=None, table=TABLE, runtime=(), hosted=()):
        commands = [
            {"directory": str(tmp_path / "build"), "file": f"../{file}", "command": f"cc {flag} -c ../{file}"}
            for flag, built in (("-ffreestanding", runtime), ("-O2", hosted))
            for file in built
        ]
        tree = {f"{name}/x.h": "" for name in FOLDERS} | (files or {})
        tree |= {"scripts/folders.txt": table, "build/compile_commands.json": json.dumps(commands)}
        for name, text in tree.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        assert run("git", "init", cwd=tmp_path).returncode == 0
        result = run(sys.executable, ROOT / "scripts/check_folders.py", cwd=tmp_path)
        assert result.returncode == bool(result.stderr)
        return result.stderr.splitlines()

    return check


def test_a_tree_that_keeps_the_rules(faults):
    files = {
        "high/a.c": '#include "x.h"\n#include "low/x.h"\n#include "cpu.h"\n#include <stdint.h>\n',
        "low/arch/riscv64/cpu.h": '#include "low/x.h"\n#include "base/generated.h"\n',
        "sandboxd/monitor/a.c": '#include "policy/core/eval/x.h"\n#include "base/x.h"\n',
        "tools/a.c": '#include "words/x.h"\n',
        "tests/a.c": '#include "tools/x.h"\n#include "high/x.h"\n',
    }
    both = "sandboxd/monitor/a.c"
    assert faults(files, runtime=["high/a.c", both], hosted=["tools/a.c", both, "tests/a.c"]) == []


@pytest.mark.parametrize("file", ["low/a.c", "low/a.h", "low/arch/aarch64/a.S"])
@pytest.mark.parametrize("name", ['"high/x.h"', "<high/x.h>", '"low/../high/x.h"', '"high/generated.h"', '"cpu.h"'])
def test_an_include_that_points_upwards(faults, file, name):
    assert faults({file: f"#if 0\n  # include {name}\n#endif\n", "high/arch/riscv64/cpu.h": ""}) == [
        f"{file}:2: include of {name[1:-1]}: it points upwards: high comes after low in scripts/folders.txt"
    ]


def test_a_circle_is_shown(faults):
    files = {
        "low/a.c": '#include "../high/x.h"',
        "high/a.c": '#include "middle/x.h"',
        "middle/a.c": '#include "low/x.h"',
    }
    assert faults(files) == ["low/a.c:1: include of ../high/x.h: it closes a circle: low -> high -> middle -> low"]


@pytest.mark.parametrize(
    "source, target, message",
    [
        ("last", "tools", "freestanding code may not include the hosted folder tools"),
        ("last", "low", "freestanding code may not include the runtime folder low"),
        ("late", "tools", "runtime code may not include the hosted folder tools"),
        ("tools", "low", "hosted code may not include the runtime folder low"),
        ("policy/core/eval", "words", "policy/core/eval decides verdicts, so it may include only base and policy/core"),
        ("sandboxd/monitor", "words", "sandboxd/monitor decides verdicts, so it may include only base and policy/core"),
        ("tools", "tests", "tests is not in scripts/folders.txt"),
        ("tools", "nowhere", "there is no such header"),
    ],
)
def test_an_include_that_no_order_permits(faults, source, target, message):
    files = {f"{source}/a.c": f'#include "{target}/x.h"', "tests/x.h": ""}
    assert faults(files) == [f"{source}/a.c:1: include of {target}/x.h: {message}"]


@pytest.mark.parametrize("file, folder", [("new/a.c", "new"), ("low/new/a.h", "low/new"), ("new/arch/risc/a.S", "new")])
def test_a_folder_that_the_table_lacks(faults, file, folder):
    assert faults({file: ""}) == [f"{file}:1: its folder, {folder}, is not in scripts/folders.txt"]


@pytest.mark.parametrize(
    "line, message",
    [
        ("gone hosted", "gone has no source files"),
        ("base hosted", "base is already on line 1"),
        ("new shared", "expected a folder and one of freestanding, runtime, hosted"),
        ("new", "expected a folder and one of freestanding, runtime, hosted"),
    ],
)
def test_a_wrong_line_in_the_table(faults, line, message):
    assert faults(table=TABLE + line) == [f"scripts/folders.txt:11: {message}"]


def test_a_file_built_for_the_wrong_side(faults):
    assert faults(runtime=["tools/a.c"], hosted=["low/arch/x86_64/a.S"]) == [
        "tools/a.c:1: it is built for the runtime side, but scripts/folders.txt:8 says hosted",
        "low/arch/x86_64/a.S:1: it is built for the hosted side, but scripts/folders.txt:5 says runtime",
    ]
