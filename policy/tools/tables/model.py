"""Reads the files in data/ into one checked model of calls, operations and constants, for one CPU."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

CPUS = ("x86_64", "aarch64", "riscv64")
# The tables that decide verdicts lie with the core, and those of names beside this file.
FOLDERS = [Path(__file__).parents[2] / "core/tables", Path(__file__).parent]

# A type's kind, width in bits, signedness and family.
TYPES = {
    "int": ("INTEGER", 32, True, "none"),
    "uint": ("INTEGER", 32, False, "none"),
    "long": ("INTEGER", 64, True, "none"),
    "ulong": ("INTEGER", 64, False, "none"),
    "pid": ("INTEGER", 32, True, "none"),
    "id": ("INTEGER", 32, False, "owner"),
    "signal": ("INTEGER", 32, True, "signal"),
    "mode": ("INTEGER", 16, False, "mode"),
    "fd": ("FD", 32, True, "none"),
    "dirfd": ("FD", 32, True, "directory"),
    "pointer": ("POINTER", 64, False, "none"),
    "path": ("PATH", 64, False, "none"),
    "string": ("STRING", 64, False, "none"),
    "address": ("ADDRESS", 64, False, "none"),
    "argv": ("ARGV", 64, False, "none"),
}


@dataclass(frozen=True)
class Parameter:
    name: str
    fills: str
    kind: str
    bits: int
    signed: bool
    family: str


@dataclass
class Operation:
    name: str
    fields: list[Parameter] = field(default_factory=list)

    def index(self, name: str) -> int:
        return [known.name for known in self.fields].index(name)

    def add(self, parameter: Parameter) -> None:
        """Gives the parameter a field. Where spellings differ in width, the field is as wide as the widest."""
        if parameter.fills == "-":
            return
        if all(known.name != parameter.fills for known in self.fields):
            self.fields.append(replace(parameter, name=parameter.fills))
        index = self.index(parameter.fills)
        known = self.fields[index]
        if (known.kind, known.signed) != (parameter.kind, parameter.signed):
            raise ValueError(f"the spellings of {self.name} disagree on the type of {known.name}")
        self.fields[index] = replace(known, bits=max(known.bits, parameter.bits))


@dataclass
class PathRule:
    argument: str
    access: list[str]
    options: dict[str, str]


@dataclass
class Call:
    """A system call, or an old name for one."""

    name: str
    number: int | None
    written: list[Parameter]  # in the order of a rule
    passed: list[Parameter]  # in the order of this CPU
    operation: Operation
    fixed: dict[str, int] = field(default_factory=dict)
    paths: list[PathRule] = field(default_factory=list)
    # What follows the directives derived, copied, either, also and covers.
    lists: dict[str, list[str]] = field(default_factory=dict)

    def operations(self, *directives: str) -> list[str]:
        return [self.operation.name, *(name for directive in directives for name in self.lists.get(directive, []))]


@dataclass
class Family:
    name: str
    style: str
    mask: int
    printed: dict[str, int] = field(default_factory=dict)


def lines(name: str) -> Iterator[str]:
    """A data file without its comments, and with each indented line joined to the one before."""
    path = next(folder / name for folder in FOLDERS if (folder / name).exists())
    for line in path.read_text().replace("\n    ", " ").splitlines():
        if line and not line.startswith("#"):
            yield line


def parse_parameter(word: str) -> Parameter:
    names, _, type_name = (word[1:] + ":pointer" if word.startswith("*") else word).partition(":")
    name, _, fills = names.partition(">")
    type_name, _, family = (type_name or name).partition("/")
    kind, bits, signed, usual_family = TYPES[type_name]
    return Parameter(name, fills or name, kind, bits, signed, family or usual_family)


class Model:
    def __init__(self, cpu: str) -> None:
        self.cpu = cpu
        self.families: list[Family] = []
        self.constants: dict[str, tuple[int, str]] = {}
        self.calls: dict[str, Call] = {}
        self.operations: dict[str, Operation] = {}
        self.old_names: dict[str, Call] = {}
        self.read_constants()
        self.read_calls()
        self.read_operations()
        self.read_old_names()
        self.read_paths()

    def value(self, expression: str) -> int:
        result = 0
        for term in expression.split("|"):
            result |= self.constants[term][0] if term in self.constants else int(term, 0)
        return result

    def read_constants(self) -> None:
        for line in lines("constants.txt"):
            name, usual, *rest = line.strip("[]").split()
            options = dict(word.split("=") for word in rest)
            if line.startswith("["):
                self.families.append(Family(name, usual, int(options.get("field", "0"), 0)))
            elif (text := options.get(self.cpu, usual)) != "-":
                value, family = int(text, 0), self.families[-1]
                if self.constants.setdefault(name.lstrip("~"), (value, family.name))[0] != value:
                    raise ValueError(f"{name} has two values")
                if not name.startswith("~") and value not in family.printed.values():
                    family.printed[name] = value
        # Families may borrow a name for printing. A signal's own family comes after clone's.
        self.constants["SIGCHLD"] = (self.value("SIGCHLD"), "signal")

    def read_calls(self) -> None:
        for line in lines("calls.txt"):
            first, *words = line.split()
            name, _, cpu = first.partition("@")
            if not cpu:
                number = words[CPUS.index(self.cpu)]
                arguments = [parse_parameter(word) for word in words[len(CPUS) :]]
                self.calls[name] = Call(
                    name, None if number == "-" else int(number), arguments, arguments, Operation(name)
                )
            elif cpu == self.cpu:
                self.calls[name].passed = [parse_parameter(word) for word in words]

    def read_operations(self) -> None:
        directives = []
        for line in lines("operations.txt"):
            head, _, tail = line.partition(":")
            directive, *subjects = head.split()
            directives.append((directive, subjects, tail.split()))
        spellings = {subjects[0]: words for directive, subjects, words in directives if directive == "operation"}
        listed = {name for names in spellings.values() for name in names}
        spellings |= {name: [name] for name in self.calls if name not in listed}
        self.operations = {name: Operation(name) for name in sorted(spellings)}
        for directive, subjects, words in directives:
            if directive != "operation":
                for subject in subjects:
                    self.apply(directive, subject, subjects[0], words)
        for name, names in spellings.items():
            for call in (self.calls[spelling] for spelling in names):
                call.operation = self.operations[name]
                for parameter in call.written:
                    call.operation.add(parameter)
        for directive, subjects, words in directives:
            if directive == "field":
                self.operations[subjects[0]].add(parse_parameter(words[0]))

    def apply(self, directive: str, subject: str, first_subject: str, words: list[str]) -> None:
        if directive == "share":
            self.operations[subject].fields = self.operations[first_subject].fields
        elif directive == "fixed":
            self.calls[subject].fixed |= {name: self.value(text) for name, text in (w.split("=") for w in words)}
        elif directive in ("derived", "copied", "either", "also", "covers"):
            self.calls[subject].lists[directive] = words
        elif directive != "field":
            raise ValueError(f"unknown directive {directive}")

    def read_old_names(self) -> None:
        for line in lines("old_names.txt"):
            names, _, meaning = line.partition("=")
            meaning, has_arguments, arguments = meaning.partition(":")
            target, _, covers = meaning.partition("+")
            call = self.calls[target.strip()]
            written = [parse_parameter(word) for word in arguments.split()] if has_arguments else call.written
            for parameter in written:
                call.operation.add(parameter)
            lists = call.lists | ({"covers": covers.split()} if covers else {})
            for name in names.split():
                self.old_names[name] = replace(call, name=name, written=written, lists=lists)

    def read_paths(self) -> None:
        for line in lines("paths.txt"):
            names, _, tail = line.partition(":")
            argument, access, *words = tail.split()
            options = {key: value for key, _, value in (word.partition("=") for word in words)}
            for name in names.split():
                self.calls[name].paths.append(PathRule(argument, access.split(","), options))
        for call in self.calls.values():
            ruled = {rule.argument for rule in call.paths}
            if any(parameter.kind == "PATH" and parameter.name not in ruled for parameter in call.passed):
                raise ValueError(f"paths.txt lacks a path of {call.name}")

    def classic(self, operation: Operation) -> str:
        """The call to name in a rule for the operation: for fchmod it is chmod, which can take the path."""
        covering = [call for call in self.calls.values() if operation.name in call.lists.get("covers", [])]
        spellings = [call for call in self.calls.values() if call.operation is operation]
        namesakes = [call for call in spellings if call.name == operation.name]
        return next((call.name for call in covering + namesakes + spellings), "UNKNOWN")

    def groups(self) -> dict[str, list[str]]:
        members = {name: tail.split() for name, _, tail in (line.partition(":") for line in lines("groups.txt"))}
        members["known"] = list(self.calls)

        def expand(word: str) -> set[str]:
            return {call for member in members[word[1:]] for call in expand(member)} if word[0] == "@" else {word}

        return {name: sorted(expand("@" + name)) for name in members}
