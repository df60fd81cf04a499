"""Reads calls.txt and the tables of names into one checked model of calls, operations and constants, for one CPU."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

CPUS = ("x86_64", "aarch64", "riscv64")
# The tables that decide verdicts lie with the core, and those of names beside this file.
FOLDERS = [Path(__file__).parents[2] / "core/tables", Path(__file__).parent]

# Landlock governs these operations, and the evaluator keeps some of them from giving a refused file a new name.
GOVERNED_OPERATIONS = ("execve", "link", "mkdir", "mknod", "open", "rename", "rmdir", "symlink", "truncate", "unlink")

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
    "varies": ("INTEGER", 64, False, "none"),
    "pointer": ("POINTER", 64, False, "none"),
    "path": ("PATH", 64, False, "none"),
    "string": ("STRING", 64, False, "none"),
    "address": ("ADDRESS", 64, False, "none"),
    "argv": ("ARGV", 64, False, "none"),
}
# What the types that need no * point to.
MEMORY_OF_TYPES = {
    "varies": "varies",
    "path": "in(string)",
    "string": "in(string)",
    "address": "in(sockaddr[addrlen])",
    "argv": "in(argv)",
}
# The clauses that are a list of words, and what those must name.
LIST_CLAUSES = {
    **dict.fromkeys(("is", "shares", "or", "implies", "covers"), "operation"),
    **dict.fromkeys(("derived", "copied", "hidden"), "field"),
    **dict.fromkeys(("alters", "opaque"), "argument"),
    **dict.fromkeys(("opens", "always_read"), "nothing"),
}
PATH_OPTIONS = {"nofollow", "entry", "flip", "empty", "null", "unless", "flags"}
# The styles of forms.h. For the first three, the monitor itself chooses the arguments.
STYLES = ("by_name", "open", "exec", "entry", "empty", "link_at", "link")
PIN_SOURCES = {"DIR": "DIRECTORY", "NAME": "NAME", "DIR2": "DIRECTORY2", "NAME2": "NAME2"}
COUNTS = {"[": "ARGUMENT", "[*": "POINTED", "[<=": "RESULT", "/": "BYTES"}


class TableError(Exception):
    """A mistake in a data file."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise TableError(complaint)


@contextmanager
def row_of(name: str) -> Iterator[None]:
    """Says in which row a mistake is."""
    try:
        yield
    except KeyError as error:
        raise TableError(f"calls.txt: {name}: {error} is unknown") from error
    except (TableError, ValueError, IndexError) as error:
        raise TableError(f"calls.txt: {name}: {error}") from error


@dataclass(frozen=True)
class Parameter:
    name: str
    fills: str
    kind: str
    bits: int
    signed: bool
    family: str
    memory: str  # what it points to, as the row writes it


@dataclass
class Item:
    """A line of items.txt."""

    name: str
    size: int
    options: dict[str, str]
    c_type: str


@dataclass
class Buffer:
    """What one argument points to. The words are those of buffers.h."""

    direction: str
    item: Item | None = None
    count: str = "ONE"
    argument: int = 0


@dataclass
class Form:
    style: str
    call: str
    sources: list[str] = field(default_factory=list)
    flags: int = 0
    set: int = 0
    clear: int = 0


@dataclass
class Operation:
    name: str
    fields: list[Parameter] = field(default_factory=list)

    def index(self, name: str) -> int:
        return {known.name: index for index, known in enumerate(self.fields)}[name]

    def add(self, parameter: Parameter) -> None:
        """Gives the parameter a field. Where spellings differ in width, the field is as wide as the widest."""
        if parameter.fills == "-":
            return
        if all(known.name != parameter.fills for known in self.fields):
            self.fields.append(replace(parameter, name=parameter.fills))
        index = self.index(parameter.fills)
        known = self.fields[index]
        require(
            (known.kind, known.signed) == (parameter.kind, parameter.signed),
            f"the spellings of {self.name} disagree on the type of {known.name}",
        )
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
    forms: dict[str, Form] = field(default_factory=dict)  # by clause: made, else
    buffers: list[Buffer] = field(default_factory=list)  # one for each of `passed`
    added_fields: list[Parameter] = field(default_factory=list)
    lists: dict[str, list[str]] = field(default_factory=dict)  # the words of its LIST_CLAUSES

    def index(self, argument: str) -> int:
        return {known.name: index for index, known in enumerate(self.passed)}[argument]

    def operations(self, *clauses: str) -> list[str]:
        return [self.operation.name, *(name for clause in clauses for name in self.lists.get(clause, []))]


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


def parse_options(words: list[str]) -> dict[str, str]:
    return {key: value for key, _, value in (word.partition("=") for word in words)}


def parse_parameter(word: str) -> Parameter:
    names, _, tail = word.removeprefix("*").partition(":")
    name, _, fills = names.partition(">")
    if word.startswith("*"):
        return Parameter(name, fills or name, *TYPES["pointer"], tail)
    type_name, _, family = (tail or name).partition("/")
    kind, bits, signed, usual_family = TYPES[type_name]
    memory = MEMORY_OF_TYPES.get(type_name, "")
    return Parameter(name, fills or name, kind, bits, signed, family or usual_family, memory)


def parse_path_rule(call: Call, words: list[str]) -> PathRule:
    argument, access, *rest = words
    rule = PathRule(argument, access.split(","), parse_options(rest))
    require(call.passed[call.index(argument)].kind in ("PATH", "FD"), f"{argument} is no path or descriptor")
    require(set(rule.access) <= {"read", "write", "exec", "lookup"}, f"{access} is no list of kinds of access")
    for option in rule.options:
        require(option in PATH_OPTIONS, f"{option} is no option of a path")
    if rule.options.keys() & {"flip", "unless", "flags"} or rule.options.get("empty", "always") != "always":
        call.index(rule.options.get("flags", "flags"))
    return rule


class Model:
    def __init__(self, cpu: str) -> None:
        self.cpu = cpu
        self.families: list[Family] = []
        self.constants: dict[str, tuple[int, str]] = {}
        self.items: dict[str, Item] = {}
        self.calls: dict[str, Call] = {}
        self.operations: dict[str, Operation] = {}
        self.old_names: dict[str, Call] = {}
        self.read_constants()
        self.read_items()
        self.read_calls()
        self.join_operations()
        self.read_old_names()
        for call in self.calls.values():
            with row_of(call.name):
                self.check_names(call)
                self.check_paths(call)

    def value(self, expression: str) -> int:
        result = 0
        for term in expression.split("|"):
            result |= self.constants[term][0] if term[0].isalpha() else int(term, 0)
        return result

    def read_constants(self) -> None:
        for line in lines("constants.txt"):
            name, usual, *rest = line.strip("[]").split()
            options = dict(word.split("=") for word in rest)
            if line.startswith("["):
                self.families.append(Family(name, usual, int(options.get("field", "0"), 0)))
            elif (text := options.get(self.cpu, usual)) != "-":
                value, family = int(text, 0), self.families[-1]
                known, _ = self.constants.setdefault(name.lstrip("~"), (value, family.name))
                require(known == value, f"{name} has two values")
                if not name.startswith("~") and value not in family.printed.values():
                    family.printed[name] = value
        # Families may borrow a name for printing. A signal's own family comes after clone's.
        self.constants["SIGCHLD"] = (self.value("SIGCHLD"), "signal")

    def read_items(self) -> None:
        for line in lines("items.txt"):
            head, _, c_type = line.partition(" = ")
            name, size, *rest = head.split()
            options = parse_options(rest)
            self.items[name] = Item(name, int(options.get(self.cpu, size)), options, c_type)

    def read_calls(self) -> None:
        for line in lines("calls.txt"):
            head, *clauses = line.split(" | ")
            name, *words = head.split()
            with row_of(name):
                text = words[CPUS.index(self.cpu)]
                number = None if text == "-" else int(text)
                require(name not in self.calls, "it has two rows")
                require(number is None or all(number != c.number for c in self.calls.values()), "its number is taken")
                arguments = [parse_parameter(word) for word in words[len(CPUS) :]]
                call = self.calls[name] = Call(name, number, arguments, arguments, Operation(name))
                # The other clauses count arguments in this CPU's order.
                for clause in sorted(map(str.split, clauses), key=lambda clause: clause[0] != "order"):
                    self.apply(call, clause[0], clause[1:])
                call.buffers = [self.parse_buffer(call, parameter) for parameter in call.passed]

    def apply(self, call: Call, clause: str, words: list[str]) -> None:
        require(clause not in call.lists | call.forms, f"it has two `{clause}` clauses")
        if clause in LIST_CLAUSES:
            call.lists[clause] = words
        elif clause == "fixed":
            call.fixed |= {name: self.value(text) for name, text in parse_options(words).items()}
        elif clause == "field":
            call.added_fields += map(parse_parameter, words)
        elif clause == "reaches":
            call.paths.append(parse_path_rule(call, words))
        elif clause in ("made", "else"):
            call.forms[clause] = self.parse_form(call, words)
        elif clause != "order":
            raise TableError(f"`{clause}` is no clause")
        elif words[0] == self.cpu:
            call.passed = [call.written[call.index(name)] for name in words[1:]]

    def parse_form(self, call: Call, words: list[str]) -> Form:
        substitute, _, arguments = "".join(words[1:]).removesuffix(")").partition("(")
        form = Form(words[0], substitute)
        require(form.style in STYLES, f"{form.style} is no style")
        require(bool(arguments) == (form.style not in STYLES[:3]), f"the arguments do not suit the style {form.style}")
        for index, argument in enumerate(arguments.split(",") if arguments else []):
            source, *changes = re.split("(?=[+-])", f"0+{argument}" if argument in self.constants else argument)
            form.sources.append("ZERO" if source == "0" else PIN_SOURCES.get(source) or f"A{call.index(source)}")
            if changes:
                require(not form.set | form.clear, "a form can change the flags of only one argument")
                form.flags = index
                form.set = self.value("|".join(["0", *(flag[1:] for flag in changes if flag[0] == "+")]))
                form.clear = self.value("|".join(["0", *(flag[1:] for flag in changes if flag[0] == "-")]))
        return form

    def parse_buffer(self, call: Call, parameter: Parameter) -> Buffer:
        if parameter.memory in ("none", "kept", "varies"):
            return Buffer(parameter.memory.upper())
        if not parameter.memory and parameter.kind != "POINTER":
            return Buffer("NONE")
        match = re.fullmatch(r"(in|out|inout)\((\w+)(?:(\[|\[\*|\[<=)(\w+)\]|(/)(\w+))?\)", parameter.memory)
        if not match:
            raise TableError(f"the pointer {parameter.name} needs a direction and a size")
        direction, item = match[1].upper(), self.items[match[2]]
        if argument := match[4] or match[6]:
            count, index = COUNTS[match[3] or match[5]], call.index(argument)
            kind = "POINTER" if count == "POINTED" else "INTEGER"
            require(call.passed[index].kind == kind, f"{argument} cannot give the size of {parameter.name}")
            return Buffer(direction, item, count, index)
        if "size_at" in item.options:
            return Buffer(direction, item, "INSIDE", int(item.options["size_at"]))
        shape = item.options.get("shape")
        require(shape == "string" or (item.size > 1 and shape != "bits"), f"the pointer {parameter.name} needs a count")
        return Buffer(direction, item)

    def join_operations(self) -> None:
        """An operation's fields come in the order of its namesake's arguments, and then of its other spellings'."""
        names = {call.name: call.lists.get("is", [call.name])[0] for call in self.calls.values()}
        self.operations = {name: Operation(name) for name in sorted(set(names.values()))}
        for call in sorted(self.calls.values(), key=lambda call: ("shares" in call.lists, "is" in call.lists)):
            with row_of(call.name):
                call.operation = self.operations[names[call.name]]
                for other in call.lists.get("shares", []):
                    call.operation.fields = self.operations[other].fields
                for parameter in call.written:
                    call.operation.add(parameter)
        for call in self.calls.values():
            for parameter in call.added_fields:
                call.operation.add(parameter)

    def check_names(self, call: Call) -> None:
        known: dict[str, list[str]] = {
            "operation": list(self.operations),
            "field": [each.name for each in call.operation.fields],
            "argument": [each.name for each in call.passed],
            "nothing": [],
        }
        for clause, words in [*call.lists.items(), ("derived", list(call.fixed))]:
            for word in words:
                require(word in known[LIST_CLAUSES[clause]], f"{word} is no {LIST_CLAUSES[clause]}")
        require(len(call.operations("or", "implies")) <= 2, "a call has at most one other operation")
        if "copied" in call.lists:
            structure = call.buffers[-2]
            require(
                (structure.count, structure.argument) == ("BYTES", len(call.passed) - 1),
                "`copied` needs a structure and its size as the last two arguments",
            )

    def check_paths(self, call: Call) -> None:
        """A path that is not judged, or that the kernel looks up a second time, would get round the policy."""
        paths = [parameter.name for parameter in call.passed if parameter.kind == "PATH"]
        for path in paths:
            require(any(rule.argument == path for rule in call.paths), f"the path {path} needs a `reaches` clause")
        require(len(call.paths) <= 2, "a request holds at most two paths")
        require("made" in call.forms or not paths, "a call with a path needs a `made` clause")
        require(paths or not call.forms, "only a call with a path has a form")
        for form in call.forms.values():
            substitute = self.calls[form.call]
            require(call.number is None or substitute.number is not None, f"{self.cpu} lacks {form.call}")
            require(len(form.sources) <= len(substitute.passed), f"{form.call} takes fewer arguments")
            if form.style in STYLES[:3]:
                continue
            for path, pin in zip(paths, ({"DIRECTORY", "NAME"}, {"DIRECTORY2", "NAME2"}), strict=False):
                is_pinned = pin & set(form.sources) and f"A{call.index(path)}" not in form.sources
                require(is_pinned, f"its form must pass the pin in place of {path}")
            only_entries = all("entry" in rule.options for rule in call.paths)
            require(only_entries == (form.style == "entry"), "the style `entry` is for calls whose paths are entries")
        is_governed = any("entry" in rule.options for rule in call.paths) or any(
            self.calls[form.call].operation.name in GOVERNED_OPERATIONS for form in call.forms.values()
        )
        require(
            call.operation.name in GOVERNED_OPERATIONS or not is_governed,
            f"it needs an `is` clause for one of {', '.join(GOVERNED_OPERATIONS)}, or it would escape their checks",
        )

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
