"""Patterns by the hundred take shortcuts through the file system, and must resolve as a single one does."""

import json

import pytest
from harness import detox

COUNT = 100


def refusals(directory):
    return [f'@path-any("{directory}/{number}/*"):deny' for number in range(COUNT)]


def test_links_are_resolved_before_and_after_a_directory_is_held_open(tmp_path, verdicts):
    top = tmp_path.resolve()
    expected = {}
    for side, numbers in ("one", (0, 30, 31, 32, 99)), ("two", (1, 33, 98)):
        (top / side).mkdir()
        for number in numbers:
            (top / f"{side}-{number}").mkdir()
            (top / side / str(number)).symlink_to(f"../{side}-{number}")
            expected[f'open("{top}/{side}-{number}/file", O_RDONLY)'] = "deny"
    # Each of these names is a link in the other directory.
    (top / "one/1").mkdir()
    (top / "two/0").mkdir()
    expected[f'open("{top}/one/other", O_RDONLY)'] = "allow"
    verdicts(["mode:blacklist", *refusals(top / "one"), *refusals(top / "two")], expected)


def test_a_name_in_the_root_is_resolved_after_many_others(tmp_path, verdicts):
    (tmp_path / "link").symlink_to("real")
    (tmp_path / "real").mkdir()
    missing = [f'@path-any("/no-such-name-{number}/*"):deny' for number in range(COUNT)]
    verdicts(
        ["mode:blacklist", *missing, f'@path-any("{tmp_path}/link/*"):deny'],
        {f'open("{tmp_path.resolve()}/real/file", O_RDONLY)': "deny"},
    )


def test_the_program_inherits_no_descriptor_of_the_directory(tmp_path, policy):
    file = policy("mode:blacklist", *refusals(tmp_path))
    result = detox("-p", file, "ls", "-l", "/proc/self/fd/")
    assert result.returncode == 0 and " 1 -> " in result.stdout, result.stderr
    assert f"-> {tmp_path.resolve()}\n" not in result.stdout


@pytest.mark.parametrize("spelling", ["50", "missing/../50", "to-50"])
def test_a_directory_among_missing_ones_is_searched_for_links(tmp_path, policy, spelling):
    top = tmp_path.resolve()
    (top / "50").mkdir()
    (top / "to-50").symlink_to("50")
    (top / "outside").write_text("text")
    (top / "50/link").symlink_to("../outside")
    rules = refusals(top)
    rules[50] = f'@path-any("{top}/{spelling}/*"):deny'
    result = json.loads(detox("check", "--json", policy("mode:blacklist", *rules)).stdout)
    [warning] = [one for one in result["diagnostics"] if "symbolic link" in one["message"]]
    assert warning["line"] == 52 and f"{top}/50/link leads out" in warning["message"]
