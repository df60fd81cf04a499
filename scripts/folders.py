"""Reads folders.txt, the table of source folders, for the lint and the tests."""

from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TABLE = Path("scripts/folders.txt")
KINDS = ("freestanding", "runtime", "hosted")
SOURCE_SUFFIXES = (".c", ".h", ".S")
# The code that decides a verdict lies below these.
VERDICT_TREES = (Path("policy/core"), Path("sandboxd/monitor"))


@dataclass(frozen=True)
class Folder:
    path: Path
    kind: str
    line: int  # in the table, so a lower folder has a lower number

    def files(self, root: Path = ROOT) -> list[Path]:
        """Its source files for every CPU, relative to the root."""
        found = [*(root / self.path).glob("*"), *(root / self.path / "arch").rglob("*")]
        return sorted(file.relative_to(root) for file in found if file.suffix in SOURCE_SUFFIXES)


def folder_of(file: Path) -> Path:
    return Path(*takewhile(lambda part: part != "arch", file.parent.parts))


def decides_verdicts(path: Path) -> bool:
    return any(path.is_relative_to(tree) for tree in VERDICT_TREES)


def read_table(root: Path = ROOT) -> dict[Path, Folder]:
    table: dict[Path, Folder] = {}
    for number, line in enumerate((root / TABLE).read_text().splitlines(), 1):
        match line.partition("#")[0].split():
            case []:
                pass
            case [name, _] if Path(name) in table:
                raise ValueError(f"{TABLE}:{number}: {name} is already on line {table[Path(name)].line}")
            case [name, kind] if kind in KINDS:
                table[Path(name)] = Folder(Path(name), kind, number)
            case _:
                raise ValueError(f"{TABLE}:{number}: expected a folder and one of {', '.join(KINDS)}")
    return table


def sources(*kinds: str) -> list[Path]:
    """The source files of the folders of these kinds."""
    return [file for folder in read_table().values() if folder.kind in kinds for file in folder.files()]
