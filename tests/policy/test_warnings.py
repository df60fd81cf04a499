"""A refusal that does not protect what it names is warned of, by `check` and by a run; a sound one is not."""

import json
import re

import pytest
from harness import detox, rules


def warnings(file):
    result = json.loads(detox("check", "--json", file).stdout)
    assert result["ok"], result
    return [(one["line"], one["message"]) for one in result["diagnostics"]]


def run_warnings(*options, **run_options):
    result = detox(*options, "/bin/true", **run_options)
    assert result.returncode == 0, result.stderr
    return re.findall(r"^\S+?:(\d+):\d+: warning: (.*)", result.stderr, re.M)


SHADOWED = [
    ('@path-read("/srv/*"):allow', '@path-read("/srv/secret/*"):deny', "reading"),
    ('@path-read("/srv/*"):allow', 'open("/srv/secret/k"):deny', "reading"),
    ('@path-read("/srv/*"):log', '@path-any("/srv/secret/*"):errno(EACCES)', "reading"),
    ('@path-read("/srv/*"):allow', '@path-read("/srv/*"):deny', "reading"),
    ('@path-read("/srv/*"):allow', '@path-any("/srv/**.key", "/opt/k"):deny', "reading"),
    ('@path-read("/srv/*"):allow', '@path-any("/srv/secret/*") in "cat":deny', "reading"),
    ('@path-read("/srv/*"):allow', '@path-read("/srv/secret/*") except stat:deny', "reading"),
    ('@path-read("/srv/*"):allow', 'stat("/srv/secret"):return(0)', "stat"),
    ('@path-read("/srv/*"):allow', '@path-any(re"^/srv/.*[.]key$"):deny', "reading"),
    ('@path-read("/*"):allow', '@path-any(re"[.]key$"):deny', "reading"),
    ('@path-read(re"^/srv/"):allow', '@path-any("/srv/secret/*"):deny', "reading"),
    ('@path-read("/srv/a", "/srv/k"):allow', '@path-read("/srv/k", "/srv/b"):deny', "reading"),
    ('@path-write("/srv/*"):allow', '@path-read("/srv/*"):deny', "reading"),
    ('@path-write("/srv/*"):allow', '@path-write("/srv/.git/*"):deny', "writing"),
    ('@path-write("/srv/*"):allow', 'open("/srv/db", has(O_TRUNC)):deny', "writing"),
    ('@path-write("/srv/*"):allow', 'rename("/srv/db"):deny', "rename"),
    ('@path-exec("/srv/*"):allow', 'execve("/srv/sh"):deny', "execve"),
    ('open("/srv/*", readonly):allow', '@path-any("/srv/secret/*"):deny', "reading"),
    ("raw.openat, raw.read:allow", '@path-any("/srv/secret/*"):deny', "reading"),
    ("socket(not(AF_UNIX, AF_PACKET)):allow", "socket(AF_INET):deny", "socket"),
    ("kill(not(1..9)):allow", "kill(20):deny", "kill"),
    ('@path-read(not("/opt/*")):allow', '@path-any("/srv/secret/*"):deny', "reading"),
    ("unlink:allow", '@path-write("/srv/*"):deny', "removing"),
    ("execve:allow", '@path-exec("/tmp/*"):deny', "executing"),
    ("@system-service:allow", '@path-any("/srv/secret/*"):deny', "reading"),
    ("@system-service:allow", "@privileged:deny", ""),
    ("@system-service:allow", "include <no-network>", "socket"),
    ("include <subprocess>", "fork:deny", "fork"),
    ("include <subprocess>", "vfork:errno(EPERM)", "vfork"),
    ("include <subprocess>", "kill(1), reboot:deny", "kill"),
    ("ioctl:allow", "include <escapes>", "ioctl"),
    ('connect(*, inet("10.0.0.0/8")):allow', 'connect(*, any(inet("192.0.2.1"), inet("10.1.1.1"))):deny', "connect"),
]


@pytest.mark.parametrize(("permit", "refusal", "kind"), SHADOWED)
def test_a_shadowed_refusal_is_warned_of_with_both_rules(policy, permit, refusal, kind):
    file = policy("mode:blacklist", permit, refusal)
    [(line, message)] = run_warnings("-p", file)
    assert line == "3" and f"can never match for {kind}" in message
    assert ("<subprocess>:" if "include" in permit else f"{file}:2 ") in message
    assert (3, message) in warnings(file)
    assert not any("never match for" in message for _, message in warnings(policy("mode:blacklist", refusal, permit)))


@pytest.mark.parametrize(
    "lines",
    [
        ['@path-read("/srv/public/*"):allow', '@path-any("/srv/*"):deny'],
        ['@path-read("/srv/*", "/opt/*"):allow', '@path-any("/srv/*"):deny'],
        ['@path-read("/srv/*"):allow', '@path-write("/srv/db/*"):deny'],
        ['@path-read("/srv/*"):allow', 'open("/srv/k", not(readonly)):deny'],
        ['@path-read("/srv/*"):allow', 'creat("/srv/k"):deny'],
        ['@path-read("/srv/*") in "cat":allow', '@path-read("/srv/k"):deny'],
        ['@path-read(re"^/srv/.*[.]html$"):allow', '@path-read("/srv/private/*"):deny'],
        ['open("/srv/*", readonly):allow', 'open("/srv/*"):deny'],
        ['@path-read("/srv/k"):deny', '@path-read("/srv/*"):allow', '@path-any("/srv/k"):deny'],
        ["getuid:allow", "getuid, getgid:deny"],
        ["raw.clone3:allow", "clone:deny"],
        ["raw.vfork:allow", "clone(has(CLONE_NEWUSER)):deny"],
        ['@path-read(not("/srv/*")):allow', '@path-any("/srv/secret/*"):deny'],
        ["fsync:allow", "@sync:deny"],
        ["@sync:allow", "@sync, @swap:deny"],
        ["include <threads>", "fork:deny"],
        ["include <stdio>", 'truncate("/srv/k"):deny', '@path-any("/srv/*"):deny'],
        ["include <dns>", "include <systemd>", "include <no-network>"],
        ["ptrace:allow", "@system-service:allow", "include <escapes>"],
        ["socket:allow", "include <dns>"],
        ["fsync:allow", "fsync nth 2:errno(EIO)"],
        ['@path-any("/tmp", "/tmp/*") in "x":deny'],
        ['@path-read("$HOME/x"):allow'],
    ],
    ids=" ".join,
)
def test_a_run_is_silent_on_sound_rules(policy, lines):
    assert detox("-p", policy("mode:blacklist", *lines), "/bin/true").stderr == ""


def test_yaml_that_permits_what_its_include_refuses(policy):
    included = policy('@path-any("/srv/secret/*"):deny', name="secrets.pol")
    rule = "rules: [{call: '@path-read', args: [/srv/*], action: allow}]"
    file = policy("mode: blacklist", "include: [secrets.pol]", rule, name="app.yaml")
    stderr = detox("-p", file, "/bin/true").stderr
    assert stderr.startswith(f"{included}:1:1: warning:") and f"{file}:3 comes first" in stderr


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ('@path-any("$HOME/.ssh/*"):deny', "${NAME}"),
        ('@path-any("/home/$USER/.ssh/*"):deny', "${NAME}"),
        ('@path-any("@{HOME}/.ssh/*"):deny', "${NAME}"),
        ('@path-any("~root/.ssh/*"):deny', "${NAME}"),
        ('connect(*, unix("$XDG_RUNTIME_DIR/bus")):deny', "${NAME}"),
        ('@path-any("${HOME}/.ssh"):deny', "directory alone"),
        ("@path-any(${HOME}):deny", "directory alone"),
        ('open("${HOME}/.ssh"):errno(EACCES)', "directory alone"),
        ('@path-any("${HOME}/missing/"):deny', "directory alone"),
        ('@path-any("**/.ssh/*"):deny', "relative"),
        ('@path-any("/srv/a/*,/srv/b/*"):deny', "one pattern"),
        ('@path-any("/srv/a/* /srv/b/*"):deny', "one pattern"),
        ('@path-any("/srv/id_{rsa,dsa}"):deny', "plain characters"),
        ('@path-any("^/srv/.*"):deny', "regular expression"),
        ('@path-any("/srv/k "):deny', "space"),
        ("ioctl(TIOCSTI):deny", "belongs in 'request'"),
    ],
)
def test_a_run_warns_of_a_mistyped_refusal(tmp_path, rule, words):
    (tmp_path / ".ssh").mkdir()
    [(_, message)] = run_warnings("-r", rule, "-D", f"HOME={tmp_path}")
    assert words in message


def test_a_name_that_exists_is_not_mistyped(tmp_path):
    (tmp_path / "[draft]").mkdir()
    assert run_warnings("-r", f'@path-any("{tmp_path}/[draft]/*"):deny') == []


@pytest.mark.parametrize("pattern", ["private/*", "pri*/*", "**/private/*"])
@pytest.mark.parametrize("link", ["private/note", "private/deep/er/note"])
def test_a_link_that_leads_out_is_told_with_the_rule_to_add(tmp_path, pattern, link):
    (tmp_path / link).parent.mkdir(parents=True)
    (tmp_path / "dot*files").mkdir()
    (tmp_path / "dot*files/note").write_text("made up")
    (tmp_path / link).symlink_to(tmp_path / "dot*files/note")
    (tmp_path / "private/folder").symlink_to("../elsewhere")
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/note").write_text("made up")
    (tmp_path / "private/inside").symlink_to(".")
    rule = f'@path-any("{tmp_path}/{pattern}"):errno(EACCES)'
    added = [message.partition("; add ")[2] for _, message in run_warnings("-r", rule)]
    assert len(added) == 2
    result = detox(*rules(rule, *added), "cat", tmp_path / link, tmp_path / "private/folder/note")
    assert (result.stdout, result.stderr.count("Permission denied"), "warning" in result.stderr) == ("", 2, False)
    assert run_warnings("-r", "mode:whitelist", "-r", rule) == []


def test_the_search_for_links_is_bounded_and_fair(tmp_path, policy):
    for name in "large/a", "small":
        (tmp_path / name).mkdir(parents=True)
    for number in range(5000):
        (tmp_path / f"large/a/{number}").touch()
    (tmp_path / "large/a/b").mkdir()
    (tmp_path / "large/a/b/far").symlink_to(tmp_path / "one")
    (tmp_path / "small/near").symlink_to(tmp_path / "two")
    file = policy("mode:blacklist", f'@path-any("{tmp_path}/large/*"):deny', f'@path-any("{tmp_path}/small/*"):deny')
    assert [line for line, _ in run_warnings("-p", file)] == ["3"]
    assert [line for line, _ in warnings(file)] == [2, 3]


@pytest.mark.parametrize(
    ("lines", "warns"),
    [
        (["mode:blacklist", '@path-any("/srv/*"):deny'], True),
        (["mode:blacklist", 'connect(*, inet("10.0.0.0/8")):errno(EACCES)'], True),
        (["mode:blacklist", "include <no-network>"], True),
        (["mode:whitelist", '@path-read("/srv/*"):allow'], True),
        (["mode:blacklist", "reboot:deny"], False),
        (["mode:whitelist", "@system-service:allow"], False),
    ],
)
def test_io_uring_beside_a_rule_on_places(policy, lines, warns):
    found = run_warnings("-p", policy("io_uring_setup, io_uring_enter:allow", *lines))
    assert [(line, message.split()[0]) for line, message in found] == [("1", "io_uring")] * warns


@pytest.mark.parametrize(
    ("rule", "way"),
    [
        ('unlink("/srv/db"):deny', "rename"),
        ('truncate("/srv/db"):deny', "open with O_TRUNC"),
        ("truncate:deny", "open with O_TRUNC"),
        ('open("/srv/db"):deny', "truncate"),
        ('open("/srv/*.db", not(readonly)):errno(EROFS)', "truncate, unlink, rename"),
        ('unlink(re"[.]db$") in "rm":deny', "rename"),
        ('rmdir("/srv/d"):deny', "rename"),
        ('chmod("/srv/db"):deny', "setxattr"),
    ],
)
def test_check_tells_of_a_call_with_the_same_effect(policy, rule, way):
    [(_, message)] = warnings(policy("mode:blacklist", rule))
    assert f"by {way}" in message and "@path-write" in message
    closed = warnings(policy("mode:blacklist", rule, '@path-write("/srv/*"):deny'))
    assert closed == warnings(policy("mode:whitelist", rule)) == []


def test_a_large_policy_is_checked_to_its_end(policy):
    lines = [f"ioctl(*, {number}):{'allow' if number % 2 else 'deny'}" for number in range(5000)]
    lines += [f'@path-read("/srv/{number}/*"):{"allow" if number % 2 else "deny"}' for number in range(5000)]
    file = policy("mode:blacklist", *lines, '@path-any("/srv/4999/k"):deny')
    assert [line for line, _ in run_warnings("-p", file)] == ["10002"]


def test_a_run_prints_ten_warnings_at_most(policy):
    file = policy("mode:blacklist", "kill:allow", *(f"kill({pid}):deny" for pid in range(50)))
    stderr = detox("-p", file, "/bin/true").stderr
    assert stderr.count("warning:") == 10 and stderr.endswith("detox check prints them\n")


def test_check_says_where_the_search_for_links_stopped(tmp_path, policy):
    (tmp_path / "small").mkdir()
    for number in range(20000):
        (tmp_path / f"large/{number}").mkdir(parents=True)
    file = policy("mode:blacklist", f'@path-any("{tmp_path}/small/*"):deny', f'@path-any("{tmp_path}/large/*"):deny')
    ((line, message),) = warnings(file)
    assert line == 3 and "too many files to search them all for symbolic links" in message
    assert run_warnings("-p", file) == []
