"""Writes the JSON Schema of the YAML form to stdout. It checks keys and names; `detox check` checks the values."""

import json
import sys
from typing import Any

from model import Model

Schema = dict[str, Any]

SCALAR: Schema = {"type": ["string", "number", "boolean", "null"]}
PATH_GROUPS = ["@path-read", "@path-write", "@path-exec", "@path-any"]
CONDITIONS = {
    "at": "The system call instruction is in this place.",
    "from": "The nearest frame outside the C library is in this place.",
    "via": "Any frame on the stack is in this place.",
    "in": "The running program matches this pattern.",
    "as": "The effective user has this name or number.",
    "until": "The rule ends once this call has been made, or at sd_notify's READY=1 for `ready`.",
    "chance": "The rule holds with this probability.",
    "nth": "The rule holds for this call, counting from 1.",
    "after": "The rule holds for every call but the first so many.",
}


def reference(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def one_or_list(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def optional_list(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}, {"type": "null"}]}


def choice(*words: str | bool) -> Schema:
    return {"enum": list(words)}


def mapping(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def described(text: str, schema: Schema) -> Schema:
    return {"description": text, **({"allOf": [schema]} if "$ref" in schema else schema)}


def call_schema(model: Model) -> Schema:
    """A name; or names with their arguments, as .pol writes them."""
    names = [*model.calls, *model.old_names, *(f"raw.{name}" for name in model.calls), *PATH_GROUPS, "@known", "rdtsc"]
    names += [f"@{name}" for name in model.groups()]
    return {"anyOf": [choice(*sorted(set(names))), {"type": "string", "pattern": "[(,]"}]}


def argument_schemas(model: Model) -> list[Schema]:
    """Arguments that are given by name must have the names of the rule's call."""
    calls_by_arguments: dict[tuple[str, ...], list[str]] = {("path",): list(PATH_GROUPS)}
    for name, call in (model.calls | model.old_names).items():
        calls_by_arguments.setdefault(tuple(parameter.name for parameter in call.written), []).append(name)
    return [
        {
            "if": {"properties": {"call": choice(*calls)}, "required": ["call"]},
            "then": {"properties": {"args": {"propertyNames": choice(*names) if names else False}}},
        }
        for names, calls in calls_by_arguments.items()
    ]


def rule_schema(model: Model) -> Schema:
    value = reference("value")
    properties = {
        "call": described("The calls or groups that the rule is on.", one_or_list(reference("call"))),
        "function": described("OBJECT:SYMBOL, for a hook on a function.", {"type": "string"}),
        "args": described(
            "By position or by name.", {"anyOf": [value, {"type": "object", "additionalProperties": value}]}
        ),
        "except": described("Calls or groups to leave to later rules.", optional_list(reference("call"))),
        "action": reference("action"),
        **{name: described(text, value) for name, text in CONDITIONS.items()},
    }
    return mapping(properties) | {
        "required": ["action"],
        "oneOf": [{"required": ["call"]}, {"required": ["function"]}],
        "allOf": argument_schemas(model),
    }


def policy_schema(model: Model) -> Schema:
    capabilities = [name for name, (_, family) in model.constants.items() if family == "capability"]
    spellings = [form for name in capabilities for word in (name[len("CAP_") :], name) for form in (word.lower(), word)]
    switch = choice("on", "off", "yes", "no", "true", "false", True, False)
    variable = {"anyOf": [{"type": "string"}, {"type": "object", "maxProperties": 1, "additionalProperties": SCALAR}]}
    return mapping(
        {
            "mode": choice("whitelist", "blacklist", "allowlist", "denylist"),
            "default": described("A whitelist's action for the calls that no rule matches.", reference("action")),
            "base": choice("none"),
            # YAML 1.1 reads `on` and `off` as truth values.
            "floor": described(
                "What holds against hostile native code.", choice("full", "on", "strict", "off", True, False)
            ),
            "report": described("Whether each kind of refusal gets a message.", choice("once", "never")),
            "guards": mapping(dict.fromkeys(("exec", "stack", "caller"), switch)) | {"type": ["object", "null"]},
            "capabilities": optional_list(choice("none", *spellings)),
            "environment": optional_list(variable),
            "private": optional_list(choice("tmp", "home")),
            "include": described("<NAME> or a file; tried after this file's rules.", optional_list({"type": "string"})),
            "rules": optional_list({"anyOf": [reference("rule"), described("A .pol statement.", {"type": "string"})]}),
        }
    )


def main() -> None:
    model = Model(sys.argv[1])
    definitions = {
        "value": {"anyOf": [SCALAR, {"type": "array", "items": reference("value")}]},
        "action": {
            "anyOf": [
                choice("allow", "log", "deny"),
                {"type": "string", "pattern": r"^(errno|return|handler) *\(.*\)$"},
            ]
        },
        "call": call_schema(model),
        "rule": rule_schema(model),
    }
    heading = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "A detox policy"}
    json.dump(heading | policy_schema(model) | {"definitions": definitions}, sys.stdout, indent=1)
    print()


if __name__ == "__main__":
    main()
