"""Reads what a release wrote. tests/fixtures/README.md describes the files."""

import json

import pytest
from harness import ROOT

VERSION_1 = ROOT / "tests/fixtures/version-1"
ON_THE_RELEASES_CPU = pytest.mark.cpu("x86_64")


def stored(name):
    return json.loads((VERSION_1 / name).read_text())


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def keys(value, path=""):
    """The path and the type of everything in a JSON value. The items of a list count together."""
    found = {(path, type(value).__name__)}
    if isinstance(value, dict):
        found = found.union(*(keys(item, f"{path}.{key}") for key, item in value.items()))
    elif isinstance(value, list):
        found = found.union(*(keys(item, f"{path}[]") for item in value))
    return found
