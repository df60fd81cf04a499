"""Holds the checkout in the working directory to folders.txt: its includes, its folders and its build."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from folders import SOURCE_SUFFIXES, TABLE, Folder, decides_verdicts, folder_of, read_table

ROOT = Path()
COMPILE_COMMANDS = Path("build/compile_commands.json")
NOT_THE_PRODUCT = ("build", "examples", "tests")
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')

Table = dict[Path, Folder]


@dataclass(frozen=True)
class Include:
    place: str
    source: Folder
    name: str
    target: Path | None  # the header's folder, if it was found


def is_product(file: Path) -> bool:
    return file.suffix in SOURCE_SUFFIXES and file.parts[0] not in NOT_THE_PRODUCT


def includes(table: Table) -> Iterator[Include]:
    """Every include of a header of the project, whichever CPU or #if it is for."""
    files = {file: folder for folder in table.values() for file in folder.files(ROOT)}
    # The build puts some arch/CPU/ folders on the include path.
    by_bare_name = {file.name: folder.path for file, folder in files.items() if "arch" in file.parts}
    for file, source in files.items():
        for number, line in enumerate(file.read_text().splitlines(), 1):
            if not (match := INCLUDE.match(line)):
                continue
            quoted, name = match[1] == '"', match[2]
            beside, from_root = Path(os.path.normpath(file.parent / name)), Path(os.path.normpath(name))
            place = f"{file}:{number}"
            if quoted and beside.is_file():
                yield Include(place, source, name, folder_of(beside))
            elif from_root.is_file() or folder_of(from_root) in table:  # a generated header is not in the checkout
                yield Include(place, source, name, folder_of(from_root))
            elif quoted or name in by_bare_name:
                yield Include(place, source, name, by_bare_name.get(name))


def chain_between(start: Path, goal: Path, found: list[Include]) -> list[Path]:
    """The shortest chain of folders, each including the next, from start to goal. Empty if there is none."""
    chains, seen = [[start]], {start}
    for chain in chains:
        if chain[-1] == goal:
            return chain
        for include in found:
            if include.source.path == chain[-1] and include.target and include.target not in seen:
                seen.add(include.target)
                chains.append([*chain, include.target])
    return []


def include_fault(include: Include, table: Table, found: list[Include]) -> str | None:
    source = include.source
    if include.target is None:
        return "there is no such header"
    if not (target := table.get(include.target)):
        return f"{include.target} is not in {TABLE}"
    if target.kind not in ("freestanding", source.kind):
        return f"{source.kind} code may not include the {target.kind} folder {target.path}"
    if decides_verdicts(source.path) and not (decides_verdicts(target.path) or target.path.is_relative_to("base")):
        return f"{source.path} decides verdicts, so it may include only base and policy/core"
    if target.line <= source.line:
        return None
    if chain := chain_between(target.path, source.path, found):
        return "it closes a circle: " + " -> ".join(map(str, [source.path, *chain]))
    return f"it points upwards: {target.path} comes after {source.path} in {TABLE}"


def include_faults(table: Table) -> Iterator[str]:
    found = list(includes(table))
    for include in found:
        if fault := include_fault(include, table, found):
            yield f"{include.place}: include of {include.name}: {fault}"


def folder_faults(table: Table) -> Iterator[str]:
    listed = subprocess.check_output(["git", "ls-files", "-coz", "--exclude-standard"], text=True)
    files = [file for file in map(Path, listed.split("\0")) if is_product(file) and file.exists()]
    present = {folder_of(file): file for file in files}
    for path, file in present.items():
        if path not in table:
            yield f"{file}:1: its folder, {path}, is not in {TABLE}"
    for folder in table.values():
        if folder.path not in present:
            yield f"{TABLE}:{folder.line}: {folder.path} has no source files"


def build_faults(table: Table) -> Iterator[str]:
    for entry in json.loads(COMPILE_COMMANDS.read_text()):
        file = Path(os.path.relpath(Path(entry["directory"], entry["file"]).resolve()))
        side = "runtime" if "-ffreestanding" in shlex.split(entry["command"]) else "hosted"
        folder = table.get(folder_of(file))
        if folder and folder.kind not in ("freestanding", side):
            yield f"{file}:1: it is built for the {side} side, but {TABLE}:{folder.line} says {folder.kind}"


def main() -> int:
    try:
        table = read_table(ROOT)
        faults = [*folder_faults(table), *include_faults(table), *build_faults(table)]
    except (OSError, ValueError) as error:
        faults = [str(error)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
