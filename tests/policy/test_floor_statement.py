"""`floor:` chooses the floor, in both syntaxes, and only the policy itself or the command line can weaken it."""

import json

import pytest
from harness import detox

FLOORS = ["full", "on", "strict", "off"]
# No Landlock ruleset can hold this, so it shows whether a run is strict.
UNHELD = '@path-any("/etc/shadow"):errno(EACCES)'


@pytest.fixture
def write(tmp_path):
    def write(name, *lines):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))
        return tmp_path / name

    return write


def floor_of(file, *options):
    result = detox("check", "--expand", "--json", *options, file)
    assert result.returncode == 0, result.stdout
    settings = dict(line.split(":") for line in json.loads(result.stdout)["settings"].splitlines())
    return settings.get("floor", "on")


@pytest.mark.parametrize("floor", FLOORS)
def test_it_survives_conversion(write, floor):
    pol = write("a.pol", "mode:blacklist", f"FLOOR : {floor.upper()}")
    yaml = write("b.yaml", detox("convert", "--to", "yaml", pol).stdout)
    back = write("c.pol", detox("convert", "--to", "pol", yaml).stdout)
    plain = write("d.yaml", "mode: blacklist", f"floor: {floor}")
    assert [floor_of(file) for file in (pol, yaml, back, plain)] == [floor] * 4


@pytest.mark.parametrize("target", ["oci", "systemd"])
def test_an_export_says_that_the_floor_is_lost(write, target):
    assert "floor: " in detox("convert", "--to", target, write("a.pol", "mode:blacklist", "floor:full")).stderr
    assert "floor: " not in detox("convert", "--to", target, write("b.pol", "mode:blacklist")).stderr


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["floor:ful"], "did you mean 'full'"),
        (["floor:*"], "expected a word"),
        (["floor full"], "expected ':'"),
        (["floor:full, on"], "expected the end of the line"),
        (["flor:full"], "did you mean 'floor'"),
        (["floor:full", "floor:on"], "this contradicts"),
    ],
)
def test_errors(write, lines, message):
    result = detox("check", write("a.pol", "mode:blacklist", *lines))
    assert result.returncode == 1 and message in result.stderr


def test_the_statement_nearest_the_command_line_wins(write):
    write("off.pol", "floor:off")
    file = write("a.pol", "mode:blacklist", 'include "off.pol"', "floor:full", "floor:full")
    assert floor_of(file) == "full"
    assert floor_of(file, "-r", "floor:strict") == "strict"
    assert floor_of(file, "-r", f'include "{file.parent}/off.pol"') == "full"
    assert "this contradicts" in detox("check", "-r", "floor:off", "-r", "floor:full", file).stderr


def test_an_include_can_raise_the_floor(write):
    write("full.pol", "floor:full")
    assert floor_of(write("a.pol", "mode:blacklist", 'include "full.pol"')) == "full"


@pytest.mark.parametrize("included", [["off"], ["on", "full"], ["full", "on"], ["wrapper"], ["full", "off"]])
def test_an_include_cannot_lower_it(write, included):
    for floor in FLOORS:
        write(f"{floor}.pol", f"floor:{floor}")
    write("wrapper.pol", "floor:on", 'include "full.pol"')
    file = write("a.pol", "mode:blacklist", *(f'include "{name}.pol"' for name in included))
    result = detox("-p", file, "true")
    assert result.returncode == 125 and "state the floor in the policy itself" in result.stderr
    assert floor_of(file, "-r", "floor:off") == "off"


def test_diff_reports_a_change(write):
    old, new = write("a.pol", "mode:blacklist", "floor:full"), write("b.pol", "mode:blacklist")
    result = detox("diff", old, new)
    assert (result.returncode, result.stdout) == (1, "Settings:\n  floor: full -> on\n")
    assert detox("diff", new, write("c.pol", "mode:blacklist", "floor:on")).returncode == 0


def test_a_run_takes_it_unless_the_option_is_given(write):
    file = write("a.pol", "mode:blacklist", "floor:strict", UNHELD)
    result = detox("-p", file, "true")
    assert result.returncode == 125 and "try --floor full" in result.stderr
    assert detox("--floor", "on", "-p", file, "true").returncode == 0
    assert [detox("check", option, file).returncode for option in ("--floor", "--floor=on")] == [1, 0]


@pytest.mark.parametrize("floor", ["strict", "full"])
def test_an_audit_has_no_floor(write, floor):
    file = write("a.pol", "mode:blacklist", f"floor:{floor}", '@path-any("/etc/passwd"):errno(EACCES)')
    assert "root:" in detox("--audit", "-p", file, "cat", "/etc/passwd").stdout
    result = detox("--audit", "--floor", floor, "-p", file, "true")
    assert result.returncode == 125 and f"cannot have a {floor} one" in result.stderr
