"""Writes the tables as C. Usage: generate.py CPU IDS_HEADER FREESTANDING_SOURCE HOSTED_SOURCE"""

import sys
from collections.abc import Iterable
from pathlib import Path

from model import Buffer, Call, Family, Form, Model, Operation, Parameter, PathRule, TableError, require

NOTICE = "/* Generated from policy/core/tables/. */\n"
NAME_SIZE = 24
PARAMETER_NAME_SIZE = 11
CONSTANT_NAME_SIZE = 55
OPERATION_FIELDS = 8


def block(opening: str, rows: Iterable[str]) -> str:
    return f"\n{opening} {{\n" + "".join(f"\t{row},\n" for row in rows) + "};\n"


def quoted(name: str, size: int) -> str:
    require(len(name) < size, f"the name {name} is too long")
    return f'"{name}"'


class Pool:
    """One C array that holds many short lists, each of them once."""

    def __init__(self, c_type: str, name: str) -> None:
        self.c_type, self.name = c_type, name
        self.rows: list[str] = []
        self.starts: dict[tuple[str, ...], int] = {}

    def start(self, rows: Iterable[str]) -> int:
        key = tuple(rows)
        if key not in self.starts:
            for length in range(len(key) + 1):
                self.starts.setdefault(key[:length], len(self.rows))
            self.rows += key
        return self.starts[key]

    def pointer(self, rows: Iterable[str]) -> str:
        return f"{self.name} + {self.start(rows)}"

    def source(self) -> str:
        return block(f"{self.c_type} {self.name}[] =", self.rows)


def parameter_row(parameter: Parameter, operation: Operation) -> str:
    field = "NO_FIELD" if parameter.fills == "-" else operation.index(parameter.fills)
    return (
        f"{{{quoted(parameter.name, PARAMETER_NAME_SIZE)}, VALUE_{parameter.kind}, {parameter.bits}, "
        f"{int(parameter.signed)}, FAMILY_{parameter.family.upper()}, {field}}}"
    )


def spelling_row(name: str, operation: Operation, arguments: list[Parameter], pool: Pool) -> str:
    first = pool.start(parameter_row(argument, operation) for argument in arguments)
    return f"{{{name}, OP_{operation.name}, {len(arguments)}, {first}}}"


def operation_list(names: list[str]) -> list[str]:
    return [f"OP_{name}" for name in [*names, "UNKNOWN"]]


def access_bits(kinds: Iterable[str]) -> str:
    return " | ".join(f"ACCESS_{kind.upper()}" for kind in sorted(set(kinds))) or "0"


def operation_row(model: Model, operation: Operation, pool: Pool) -> str:
    require(len(operation.fields) <= OPERATION_FIELDS, f"{operation.name} has too many fields")
    calls = (call for call in model.calls.values() if call.operation is operation)
    access = access_bits(kind for call in calls for rule in call.paths for kind in rule.access)
    fields = pool.start(parameter_row(field, operation) for field in operation.fields)
    name = quoted(operation.name, NAME_SIZE)
    return f"{{{name}, {len(operation.fields)}, {access}, CALL_{model.classic(operation)}, {fields}}}"


def path_row(model: Model, call: Call, rule: PathRule) -> str:
    names = [parameter.name for parameter in call.passed]
    index = names.index(rule.argument)
    parameter, options = call.passed[index], rule.options
    argument: int | str = "NO_FIELD"
    directory: int | str = index
    fields = [field.name for field in call.operation.fields if field.kind == "PATH"]
    if parameter.kind == "PATH":
        argument, fields = index, [parameter.fills]
        directory = index - 1 if index and call.passed[index - 1].family == "directory" else "NO_FIELD"
    flags = options.get("flags", "flags")
    empty = options.get("empty", "0")
    return (
        f"{{.argument = {argument}, .directory = {directory}, "
        f".field = {call.operation.index(fields[0]) if fields else 'NO_FIELD'}, "
        f".flags = {names.index(flags) if flags in names else 'NO_FIELD'}, .access = {access_bits(rule.access)}, "
        f".follow = {int(not options.keys() & {'nofollow', 'entry'})}, .is_entry = {int('entry' in options)}, "
        f".null = NULL_PATH_{options.get('null', 'faults').upper()}, "
        f".flip = {model.value(options.get('flip', '0'))}, .unless = {model.value(options.get('unless', '0'))}, "
        f".empty = {'EMPTY_ALWAYS' if empty == 'always' else model.value(empty)}}}"
    )


def fixed_rows(model: Model, call: Call) -> list[str]:
    filled = {parameter.fills for parameter in call.passed}
    directories = (field.name for field in call.operation.fields if field.family == "directory")
    values = {name: model.value("AT_FDCWD") for name in directories if name not in filled} | call.fixed
    return [f"{{{call.operation.index(name)}, {value}}}" for name, value in values.items()]


def form_row(call: Call, form: Form) -> str:
    return (
        f"{{CALL_{form.call}, STYLE_{form.style.upper()}, {{{', '.join(form.sources) or 'ZERO'}}}, "
        f"{form.flags}, {form.set}, {form.clear}, {int('opens' in call.lists)}}}"
    )


def is_always_read(call: Call) -> bool:
    """A path that leads to a file, and not only to a name in a directory, could be /proc/self/exe."""
    return "always_read" in call.lists or (
        "made" in call.forms and call.forms["made"].style not in ("by_name", "entry")
    )


def call_row(model: Model, call: Call, pools: dict[str, Pool]) -> str:
    def fields(clause: str) -> int:
        return sum(1 << call.operation.index(name) for name in call.lists.get(clause, []))

    def arguments(kind: str) -> int:
        return sum(1 << index for index, parameter in enumerate(call.passed) if parameter.kind == kind)

    fixed = fixed_rows(model, call)
    structure = call.buffers[-2].item if "copied" in call.lists else None
    members = {
        "number": -1 if call.number is None else call.number,
        "operations": pools["operations"].start(operation_list(call.operations("or", "implies"))),
        "implies": int("implies" in call.lists),
        "has_address": int(bool(arguments("ADDRESS")) or "connect" in call.lists.get("implies", [])),
        "always_read": int(is_always_read(call)),
        "descriptors": arguments("FD"),
        "strings": arguments("STRING"),
        "altered": sum(1 << call.index(name) for name in call.lists.get("alters", [])),
        **{clause: fields(clause) for clause in ("derived", "copied", "hidden")},
        "struct_size": structure.size if structure else 0,
        "first_fixed": pools["fixed"].start(fixed),
        "fixed_count": len(fixed),
        "first_path": pools["paths"].start(path_row(model, call, rule) for rule in call.paths),
        "path_count": len(call.paths),
        "second_form": 1 + pools["forms"].start([form_row(call, call.forms["else"])]) if "else" in call.forms else 0,
    }
    return "{" + ", ".join(f".{name} = {value}" for name, value in members.items()) + "}"


def buffer_row(buffer: Buffer, is_opaque: bool) -> str:
    if not buffer.item:
        return f"{{.direction = BUFFER_{buffer.direction}}}"
    options = buffer.item.options
    return (
        f"{{BUFFER_{buffer.direction}, SHAPE_{options.get('shape', 'array').upper()}, COUNT_{buffer.count}, "
        f"{buffer.argument}, {buffer.item.size}, {options.get('header', 0)}, ITEM_{buffer.item.name}, "
        f"{int('nested' in options)}, {int(is_opaque)}}}"
    )


def buffers_source(calls: list[Call]) -> str:
    pool = Pool("const struct buffer", "buffer_table")
    pool.start([buffer_row(Buffer("NONE"), False)])  # what an argument that the call lacks gets

    def indexes(call: Call) -> str:
        opaque = [call.index(name) for name in call.lists.get("opaque", [])]
        starts = [pool.start([buffer_row(buffer, index in opaque)]) for index, buffer in enumerate(call.buffers)]
        return f"{{{', '.join(map(str, starts or [0]))}}}"

    table = block("const uint8_t buffer_indexes[CALL_COUNT][CALL_ARGUMENTS] =", map(indexes, calls))
    require(len(pool.rows) <= 256, "buffer_indexes needs wider entries")
    return table + pool.source()


def printing_order(family: Family) -> list[tuple[str, int]]:
    """By value, but a flag of several bits comes before the flags that it contains."""

    def key(item: tuple[str, int]) -> tuple[int, int]:
        value = item[1]
        return (value & -value, -value) if family.style == "flags" else (value, 0)

    return sorted(family.printed.items(), key=key)


def families_source(model: Model) -> str:
    """Only the families that a call's arguments or result can need, and the capabilities, which messages name."""
    used = {"capability"} | {parameter.family for call in model.calls.values() for parameter in call.passed}
    used |= {"errno", "resolve", "netlink", "socket_option"}
    names: list[str] = []
    values: list[str] = []
    rows = []
    offset = 0
    for family in model.families:
        items = printing_order(family) if family.name in used and family.style != "octal" else []
        rows.append(
            f"[FAMILY_{family.name.upper()}] = "
            f"{{STYLE_{family.style.upper()}, {family.mask}, {len(items)}, {len(values)}, {offset}}}"
        )
        for name, value in items:
            names.append(f'\n\t"{name}\\0"')
            values.append(str(value))
            offset += len(name) + 1
    return (
        f"\nconst char family_names[] ={''.join(names)};\n"
        + block("const int64_t family_values[] =", values)
        + block("const struct family family_table[FAMILY_COUNT] =", rows)
    )


def ids_header(model: Model) -> str:
    families = (f"FAMILY_{family.name.upper()}" for family in model.families)
    fields = (
        f"FIELD_{operation.name}_{field.name} = {index}"
        for operation in model.operations.values()
        for index, field in enumerate(operation.fields)
    )
    return (
        f"{NOTICE}#pragma once\n"
        + block("enum call_id", (f"CALL_{name}" for name in ["UNKNOWN", *model.calls, "COUNT"]))
        + block("enum operation_id", (f"OP_{name}" for name in ["UNKNOWN", *model.operations, "COUNT"]))
        + block("enum constant_family", ["FAMILY_NONE", *families, "FAMILY_COUNT"])
        + block("enum item", (f"ITEM_{name}" for name in ["NONE", *model.items, "COUNT"]))
        + block("enum", fields)
    )


def freestanding_source(model: Model, parameters: Pool) -> str:
    pools = {
        "operations": Pool("const uint16_t", "operation_lists"),
        "fixed": Pool("const struct fixed_field", "fixed_fields"),
        "paths": Pool("const struct path_rule", "path_rules"),
        "forms": Pool("const struct form", "second_forms"),
    }
    unknown = Call("unknown", None, [], [], Operation("UNKNOWN"))
    calls = [unknown, *model.calls.values()]
    tables = [
        block(
            "const struct spelling spelling_table[CALL_COUNT] =",
            (spelling_row(quoted(call.name, NAME_SIZE), call.operation, call.passed, parameters) for call in calls),
        ),
        block(
            "const struct operation operation_table[OP_COUNT] =",
            (operation_row(model, each, parameters) for each in [Operation("unknown"), *model.operations.values()]),
        ),
        block(
            "const struct call_row call_rows[CALL_COUNT] =",
            (call_row(model, call, pools) for call in calls),
        ),
        block(
            "const struct form forms[CALL_COUNT] =",
            (f"[CALL_{call.name}] = {form_row(call, call.forms['made'])}" for call in calls if call.forms),
        ),
        block(
            "const uint16_t calls_by_number[CALL_NUMBER_LIMIT] =",
            (f"[{call.number}] = CALL_{call.name}" for call in calls if call.number is not None),
        ),
    ]
    headers = ("describe/families", "core/tables/buffers", "core/tables/forms", "core/tables/rows")
    includes = "".join(f'#include "policy/{header}.h"\n' for header in headers)
    lists = "".join(pool.source() for pool in (parameters, *pools.values()))
    return NOTICE + includes + lists + "".join(tables) + buffers_source(calls) + families_source(model)


def hosted_source(model: Model, parameters: Pool) -> str:
    """Each table is sorted as strcasecmp() orders it."""
    lists = Pool("const uint16_t", "name_lists")
    known = model.calls | model.old_names
    groups = model.groups()

    def name_row(call: Call) -> str:
        spelling = spelling_row(quoted(call.name, NAME_SIZE), call.operation, call.written, parameters)
        covers = lists.start(operation_list(call.operations("or", "covers")))
        return f"{{{spelling}, CALL_{call.name if call.name in model.calls else 'UNKNOWN'}, {covers}}}"

    def constant_row(name: str) -> str:
        value, family = model.constants[name]
        return f"{{{quoted(name, CONSTANT_NAME_SIZE)}, FAMILY_{family.upper()}, {value}}}"

    def group_row(name: str) -> str:
        return f'{{"{name}", {lists.pointer(f"CALL_{call}" for call in [*groups[name], "UNKNOWN"])}}}'

    tables = {
        "call_name": [name_row(known[name]) for name in sorted(known)],
        "constant": [constant_row(name) for name in sorted(model.constants, key=str.lower)],
        "call_group": [group_row(name) for name in sorted(groups)],
    }
    source = NOTICE + '#include "policy/tools/tables/names.h"\n' + lists.source()
    for kind, rows in tables.items():
        source += block(f"const struct {kind} {kind}s[] =", rows) + f"const size_t {kind}_count = {len(rows)};\n"
    return source


def main() -> None:
    cpu, *outputs = sys.argv[1:]
    model = Model(cpu)
    parameters = Pool("const struct parameter", "parameter_table")
    hosted = hosted_source(model, parameters)  # first, since the other writes the pool out
    for output, text in zip(outputs, (ids_header(model), freestanding_source(model, parameters), hosted), strict=True):
        Path(output).write_text(text)


if __name__ == "__main__":
    try:
        main()
    except TableError as error:
        sys.exit(str(error))
