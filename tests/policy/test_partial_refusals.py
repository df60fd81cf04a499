"""Refusals with wildcards that protect less than they name are warned of, by `check` and by a run."""

import json
import os
import re

import pytest
from harness import detox


def told(file, **options):
    """The warnings that a run prints, all of which `check` gives too."""
    run = detox("-p", file, "/bin/true", **options)
    assert run.returncode == 0, run.stderr
    messages = re.findall(r": warning: (.*)", run.stderr)
    checked = json.loads(detox("check", "--json", file, **options).stdout)["diagnostics"]
    assert set(messages) <= {one["message"] for one in checked}
    return messages


@pytest.mark.parametrize("pattern", ["U/*/.ssh", "U/*/.ssh/", "U/*/absent/", "U/**/.ssh", "/**/.ssh", "U/*/.s*h"])
def test_a_wildcard_that_matches_a_directory_alone(tmp_path, policy, pattern):
    (tmp_path / "me/.ssh").mkdir(parents=True)
    pattern = pattern.replace("U", str(tmp_path), 1)
    env = os.environ | {"HOME": str(tmp_path / "me")}
    (message,) = told(policy("mode:blacklist", f'@path-any("{pattern}"):deny'), env=env)
    assert "refuses the directory alone" in message
    assert told(policy("mode:blacklist", f'@path-any("{pattern}", "{pattern}/*"):deny'), env=env) == []


@pytest.mark.parametrize("name", ["id", "id*"])
def test_a_link_in_the_middle_of_a_pattern(tmp_path, policy, name):
    for directory in "home/me", "keys":
        (tmp_path / directory).mkdir(parents=True)
    (tmp_path / "keys/id").write_text("secret")
    (tmp_path / "keys/circle").symlink_to("../home")
    (tmp_path / "home/me/.ssh").symlink_to("../../keys")
    lines = ["mode:blacklist", f'@path-any("{tmp_path}/home/*/.ssh/{name}"):errno(EACCES)']
    (message,) = told(policy(*lines))
    assert f"the symbolic link {tmp_path}/home/me/.ssh leads out" in message
    mended = policy(*lines, message.split("; add ")[1])
    assert told(mended) == []
    assert "Permission denied" in detox("-p", mended, "cat", tmp_path / "home/me/.ssh/id").stderr


@pytest.mark.parametrize(
    ("subject", "advice"),
    [
        ('@path-any(re"^$HOME/.ssh/")', "a variable is written"),
        ('@path-any(re"^~/.ssh/")', "~ is not expanded"),
        ('execve("id")', "$PATH"),
        ('@path-exec("/bin/sh", "id")', "$PATH"),
        ('@path-any(re"^${HOME}/.ssh/", re"[$a]x$", re"/\\$x", re"~$")', None),
        ('execve("./id"), execve("/**/id"), @path-any("notes")', None),
    ],
)
def test_a_name_that_is_not_expanded(policy, subject, advice):
    messages = told(policy("mode:blacklist", f"{subject}:deny"), env=os.environ | {"HOME": "/nowhere"})
    assert [advice in message for message in messages] == ([True] if advice else [])


@pytest.mark.parametrize(
    ("permit", "refusal", "access"),
    [
        ('@path-read("/srv/h/*")', '@path-any("/srv/*/.ssh/*")', "reading"),
        ('@path-read("/srv/*/public/*")', '@path-any("/srv/h/*")', "reading"),
        ('@path-read("/srv/**.txt")', 'open("/srv/secret/*")', "reading"),
        ('@path-write("./*")', '@path-any("/**/.env")', "reading"),
        ('@path-write("/srv/h/*")', '@path-write("/srv/*/.git/*")', "writing"),
        ('@path-exec("/srv/h/*")', 'execve("/srv/*/sh")', "executing"),
        ('@path-write("./*")', '@path-any(re"\\.pem$")', "reading"),
        ('@path-read("/srv/h/*")', '@path-any(re"[.](pem|key)$")', "reading"),
        ('@path-read("/srv/h/*")', '@path-any(re"^/srv/[^/]+/\\.ssh(/|$)")', "reading"),
        ('@path-read("/srv/h/*")', '@path-any("/srv/*")', None),
        ('@path-read("/srv/*/.ssh/*.pub")', '@path-any("/srv/*/.ssh/*")', None),
        ('@path-read("/srv/h/.ssh/*")', '@path-any(re"/\\.ssh")', None),
        ('@path-read("/srv/*/.cache/*")', '@path-any("/srv/*/.ssh/*")', None),
        ('@path-read("/srv/h/*")', '@path-write("/srv/*/.ssh/*")', None),
        ('@path-read("/srv/h/*") in "backup"', '@path-any("/srv/*/.ssh/*")', None),
    ],
)
def test_a_permit_that_overlaps_a_later_refusal(policy, permit, refusal, access):
    file = policy("mode:whitelist", f"{permit}:allow", f"{refusal}:deny")
    messages = told(file)
    assert len(messages) == bool(access), messages
    if access:
        assert f":2 comes first and permits part of what this refuses, such as {access} /" in messages[0]
        assert told(policy("mode:whitelist", f"{refusal}:deny", f"{permit}:allow")) == []


def test_shipped_includes_and_earlier_refusals_raise_no_alarm(policy):
    assert told(policy("mode:whitelist", "include <tls>", "include <locale>", '@path-any(re"[.]env$"):deny')) == []
    lines = ['@path-any("/srv/h/.ssh/*"):deny', '@path-read("/srv/h/*"):allow', '@path-any("/srv/*/.ssh/*"):deny']
    assert told(policy("mode:whitelist", *lines)) == []
