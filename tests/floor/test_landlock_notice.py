"""A run says once that Landlock refused a call that the policy permits, and does not blame it for other failures."""

import pytest
from harness import detox, rules

NOTICE = "most likely from Landlock"


@pytest.fixture
def errors_of(tmp_path, landlock):
    landlock(3)
    for name in ("a/inner", "b"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "a/file").touch()

    def run(floor, statements, *command):
        policy = rules("mode:whitelist", "default:errno(EPERM)", "include <stdio>", *statements)
        result = detox("--floor", floor, *policy, *command, cwd=tmp_path, env={"PATH": "/usr/bin"})
        assert result.returncode == 1
        return result.stderr

    return run


def test_a_granted_directory_that_cannot_be_removed(errors_of):
    assert errors_of("strict", ['@path-write("b/*"):allow'], "rmdir", "b", "b").count(NOTICE) == 1


def test_a_link_that_would_gain_rights(errors_of):
    statements = ['link("a/*", "b/*"):allow', 'truncate("b/*"):allow']
    assert f"EXDEV, {NOTICE}" in errors_of("on", statements, "link", "a/file", "b/file")


def test_file_permissions_are_not_taken_for_landlock(errors_of, tmp_path):
    (tmp_path / "a").chmod(0o500)
    errors = errors_of("on", ['@path-write("a/*"):allow'], "rmdir", "a/inner")
    assert "Permission denied" in errors and NOTICE not in errors
