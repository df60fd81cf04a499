"""What the policy allows works above the floor, in real programs."""

import errno

import pytest
from harness import DETOX, ROOT, detox, rules, run
from skips import require

SHELL = (
    "mode:whitelist",
    "include <stdio>",
    "include <subprocess>",
    "include <locale>",
    '@path-exec("/usr/bin/*"):allow',
)


def shell(script, *statements, options=(), **keywords):
    result = detox(
        *options, *rules(*SHELL, "getcwd, stat, statfs, chdir:allow", *statements), "sh", "-ec", script, **keywords
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.smoke
def test_every_change_within_granted_folders(tmp_path, landlock):
    landlock(2)
    for name in "ab":
        (tmp_path / name).mkdir()
    script = (
        "mkdir a/d; echo 1 >a/d/f; echo 2 >a/d/f; ln a/d/f b/g; ln -s g b/s; mkfifo b/p; mv a/d b/d; cat b/s; rm b/d/f"
    )
    granted = f'@path-write("{tmp_path}/a/*", "{tmp_path}/b/*"):allow'
    assert shell(script, granted, '@path-read("/proc/*"):allow', cwd=tmp_path) == "2\n"


def test_a_file_that_is_replaced_and_one_that_comes_later(tmp_path):
    (tmp_path / "old").write_text("old\n")
    script = "echo new >t; mv t old; cat old; mkdir later; echo later >later/f; cat later/f"
    granted = f'@path-write("{tmp_path}/t", "{tmp_path}/old", "{tmp_path}/later/*"):allow'
    assert shell(script, granted, '@path-read("/proc/*"):allow', cwd=tmp_path) == "new\nlater\n"


def test_a_strict_floor_lets_a_granted_file_be_made(tmp_path, landlock):
    landlock(1)
    granted = f'@path-write("{tmp_path}/report"):allow'
    assert shell("echo x >report; cat report", granted, options=["--floor", "strict"], cwd=tmp_path) == "x\n"


def test_the_shipped_includes_suit_a_strict_floor(landlock):
    landlock(4)
    # The others are parts of a policy. That one is a whole policy, for the full floor.
    names = [path.stem for path in (ROOT / "policy/includes").glob("*.pol") if path.stem != "standard"]
    result = detox("--floor", "strict", *rules("mode:whitelist", *(f"include <{name}>" for name in names)), "true")
    assert (result.returncode, result.stderr) == (0, "")


def test_dev_stdout_reaches_a_file_that_no_rule_names(tmp_path):
    with open(tmp_path / "out", "w") as out:
        shell("echo x >/dev/stdout", 'open("/dev/stdout"):allow', stdout=out)
    assert (tmp_path / "out").read_text() == "x\n"


@pytest.mark.parametrize("floor", ["on", "strict"])
@pytest.mark.parametrize("pattern", ["/dev/fd", "/proc/self/fd", "/proc/self/fd/*"])
def test_the_descriptors_can_be_listed(program, landlock, pattern, floor):
    landlock(1)
    statements = "mode:whitelist", "fstat, close:allow", f'@path-read("{pattern}"):allow'
    assert detox("--floor", floor, *rules(*statements), program("floor/list.c"), "/dev/fd").returncode == 0


def test_proc_self_in_a_child():
    assert "Name:\tcat" in shell("cat /proc/self/status; true", '@path-read("/proc/self/status"):allow')


@pytest.mark.parametrize("regex", ["^{}/(a|b)$", "^/nothing|^{}/a$", "^{}/?/a", "(?i)^{}/A", "^/[|(]x|{}/a"])
def test_a_regular_expression(tmp_path, regex):
    (tmp_path / "a").write_text("a\n")
    assert shell(f"cat {tmp_path}/a", f'open(re"{regex.format(tmp_path)}", readonly):allow') == "a\n"


def test_ten_thousand_paths(tmp_path, policy):
    (tmp_path / "9999").mkdir()
    (tmp_path / "9999/f").write_text("last\n")
    lines = [f'open("{tmp_path}/{number}/*", readonly):allow' for number in range(10000)]
    result = detox("-p", policy("mode:whitelist", "include <stdio>", *lines), "cat", tmp_path / "9999/f", env={})
    assert (result.stdout, result.stderr) == ("last\n", "")


@pytest.mark.parametrize("count", [2500, 5000])
@pytest.mark.parametrize("caller", ["on", "off"])
def test_a_policy_too_large_for_a_filter_widens_and_says_so(policy, count, caller):
    lines = [f"lseek({number % 7}, {3 * number}):errno(EIO)" for number in range(count)]
    file = policy("mode:blacklist", f"guard caller:{caller}", *lines)
    result = detox("-p", file, "python3", "-ISc", "import os; os.lseek(1, 3, 0)")
    assert "too large for one seccomp filter; the monitor alone judges the arguments of lseek\n" in result.stderr
    assert "Input/output error" in result.stderr
    assert "with any arguments:\n  lseek\n" in detox("check", "--floor", file).stdout


def test_a_host_without_landlock(outer_filter):
    host = [*outer_filter("landlock_create_ruleset"), DETOX, *rules("mode:whitelist")]
    assert (run(*host, "true").returncode, run(*host, "true").stderr) == (0, "")
    strict = run(*host, "--floor", "strict", "true")
    assert (strict.returncode, strict.stderr) == (125, "detox: cannot set up Landlock: Function not implemented\n")


def test_a_host_that_refuses_only_the_last_step(outer_filter, landlock):
    landlock(1)
    host = [*outer_filter("landlock_restrict_self"), DETOX, *rules("mode:whitelist")]
    result = run(*host, "true")
    assert result.returncode == 0 and "running without Landlock" in result.stderr
    assert run(*host, "--floor", "strict", "true").returncode == 125


def test_landlock_is_left_alone_where_it_would_give_nothing(outer_filter):
    policy = rules("ptrace:deny", '@path-any("/root/*"):errno(EACCES)')
    assert run(*outer_filter("landlock_create_ruleset", "kill"), DETOX, *policy, "true").returncode == 0


@pytest.mark.parametrize(
    "statements",
    [
        ['@path-any("/root/*"):errno(EACCES)'],
        ["mode:whitelist", '@path-read("/usr/share/doc/*"):deny', '@path-read("/usr/share/*"):allow'],
        ["mode:whitelist", 'connect(*, inet("127.0.0.1")):allow'],
        ["mode:whitelist", 'open(re"\\.conf$", readonly):allow'],
    ],
)
def test_strict_refuses_what_only_the_monitor_holds(statements, landlock):
    landlock(1)
    assert detox(*rules(*statements), "true").returncode == 0
    result = detox("--floor", "strict", *rules(*statements), "true")
    assert result.returncode == 125 and "is left to the monitor alone" in result.stderr


SHARE = '@path-write("/usr/share/*"):allow'


@pytest.mark.parametrize(
    ("statements", "status"),
    [
        (["mode:whitelist", '@path-any("/usr/*/private/*"):deny', SHARE], 125),
        (["mode:whitelist", '@path-any("/**/.git/*"):deny', SHARE], 125),
        (["mode:whitelist", 'open(re"\\.key$"):deny', SHARE], 125),
        (["mode:whitelist", 'open() via "libx.so":deny', SHARE], 125),
        (["mode:whitelist", "open(*, has(O_TRUNC)):deny", SHARE], 125),
        (["mode:whitelist", '@path-write("/usr/*") as nobody:deny', SHARE], 125),
        (["mode:whitelist", '@path-read("/etc/pass*"):deny', "include <users>"], 125),
        (["mode:whitelist", '@path-any("/etc/shadow", "/srv/*/private/*"):deny', "include <users>", SHARE], 0),
        (["mode:whitelist", 'open(re"^/srv/.*key$"):deny', SHARE], 0),
        (["mode:whitelist", "open(*, not(readonly)):errno(EROFS)", '@path-read("/usr/share/*"):allow'], 0),
        (["mode:whitelist", SHARE, '@path-write("/usr/*"):errno(EROFS)'], 0),
        (['connect() in "/usr/bin/curl":deny'], 125),
        (['socket(AF_INET) via "libx.so":deny'], 125),
        (["mode:whitelist", 'socket, connect in "/usr/bin/curl":allow'], 125),
        (['connect(*, inet("127.0.0.1")):allow', "connect:deny"], 125),
        (['connect(*, inet("*", 80)):allow', "connect:deny"], 0),
        (["connect:deny"], 0),
        (["connect(3):allow", "connect:deny"], 0),
        (["include <no-network>"], 0),
        (['open("/srv/*") chance 0.1:errno(EIO)', "connect() nth 2:errno(EIO)"], 0),
    ],
)
def test_strict_looks_at_all_that_a_rule_covers(statements, status, landlock):
    landlock(4)
    result = detox("--floor", "strict", *rules(*statements), "true")
    assert (result.returncode, "is left to the monitor alone" in result.stderr) == (status, bool(status)), result.stderr


@pytest.mark.parametrize("mounted", [True, False])
def test_message_queues_work_or_are_listed(policy, program, landlock, mounted):
    landlock(1)
    setup = "mount -t tmpfs none /dev; mkdir /dev/mqueue" + "; mount -t mqueue none /dev/mqueue" * mounted
    host = ["unshare", "--mount", "--ipc", "sh", "-ec", setup + '; exec "$@"', "sh"]
    require("mount-namespaces")
    file = policy("mode:whitelist", "mq_open:allow")
    assert run(*host, DETOX, "-p", file, program("floor/queue.c")).returncode == (0 if mounted else errno.EACCES)
    assert ("mq_open gets EACCES" in run(*host, DETOX, "check", "--floor", file).stdout) != mounted
