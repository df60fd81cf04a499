"""check --floor opens with what native code could do, and names the cause and the remedy of a rule that is not held."""

import errno
import json
import os

import pytest
from harness import DETOX, detox, run

FLOORS = ["full", "on", "strict", "off"]
ANY_FILE = "any file that its user can"
AT_FDCWD = -100


def report(file, floor, host=()):
    return json.loads(run(*host, DETOX, "check", f"--floor={floor}", "--json", file).stdout)["floor"]


def mark(floor, file, line):
    [found] = [rule for rule in floor["rules"] if rule["rule"] == f"{file}:{line}"]
    return found


@pytest.fixture
def tree(tmp_path):
    for name in ("www/page", "www/private/key", "etc/app.conf", "etc/neighbour", "out/old", "elsewhere/file"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("text")
    return tmp_path


@pytest.fixture
def server(policy, tree):
    return policy(
        "mode:whitelist",
        "include <stdio>",
        f'@path-any("{tree}/www/private/*"):errno(EACCES)',
        f'@path-read("{tree}/www/*", "{tree}/etc/app.conf"):allow',
        f'@path-write("{tree}/out/*"):allow',
        "socket(AF_INET, SOCK_STREAM, 0):allow",
        'connect(*, inet("127.0.0.0/8", 8000..8099)):allow',
        "sync:allow",
    )


@pytest.mark.parametrize("floor", FLOORS)
def test_it_opens_with_a_short_summary(server, floor):
    output = detox("check", f"--floor={floor}", server).stdout
    summary = output.split("\n\n")[0].splitlines()
    assert summary[0] == f"On this host, under floor:{floor}, hostile native code could"
    assert len(summary) <= 15 and len(output.splitlines()) <= 60
    assert {"read", "write", "reach", "Rules"} <= {line.split()[0] for line in summary}


def test_shipped_rules_are_folded_unless_asked_for(server):
    short, whole = (detox("check", "--floor", *options, server).stdout for options in ([], ["--expand"]))
    assert short.count("<stdio>") == 1 and "<stdio>:" not in short and "rt_sigreturn" not in short
    assert "<stdio>:3" in whole and "The runtime's calls" in whole and whole.startswith("On this host")
    assert any(rule["rule"] == "<stdio>:3" for rule in report(server, "on")["rules"])


def test_a_long_list_is_cut_only_in_plain_text(policy):
    file = policy("mode:whitelist", "floor:full", *(f'@path-read("/srv/{n}/*"):allow' for n in range(9)))
    assert "/srv/0/*, /srv/1/*, /srv/2/*, /srv/3/* and 5 more;" in detox("check", "--floor", file).stdout
    assert "/srv/7/*, /srv/8/*;" in report(file, "full")["summary"]["read"]


def test_a_path_cannot_write_to_the_terminal(policy):
    file = policy("mode:whitelist", "floor:full", r'@path-read("/srv/\x1b[2J\x0a*\x1b"):allow')
    output = detox("check", "--floor", file).stdout
    assert "\x1b" not in output and r"/srv/\x1b[2J\n*\x1b;" in output


def test_the_usual_floor_shows_what_landlock_grants(server, tree, landlock):
    landlock(4)
    floor = report(server, "on")
    summary = floor["summary"]
    assert summary["read"].startswith(f"{tree}/www/*, {tree}/etc/*, {tree}/out/*, ")
    assert summary["write"].startswith(f"{tree}/out/*, /dev/null")
    assert summary["change"].endswith(ANY_FILE)
    assert summary["reach"].startswith("any host on TCP port 8000..8099; ")
    assert f"{server}:3" in summary["partly_held"] and f"{server}:3" in summary["remedy"]
    assert (mark(floor, server, 3)["cause"], mark(floor, server, 3)["remedy"]) == (f"{server}:4", "floor:full")
    assert f"cause: {server}:4; remedy: floor:full\n" in detox("check", "--floor", server).stdout


@pytest.mark.parametrize("floor", ["on", "strict", "full"])
def test_what_a_gate_can_open_is_what_the_summary_lists(policy, tree, attempt, landlock, floor):
    landlock(1)
    file = policy(
        "mode:whitelist",
        f'@path-read("{tree}/www/*", "{tree}/etc/app.conf"):allow',
        f'@path-write("{tree}/out/*"):allow',
    )
    summary = report(file, floor)["summary"]
    paths = [path for path in sorted(tree.glob("*/**/*")) if path.is_file()]
    for line, flags in (("read", os.O_RDONLY), ("write", os.O_WRONLY)):
        listed = summary[line].split(";")[0].split(", ")
        results = attempt(["--floor", floor, "-p", file], [("openat", AT_FDCWD, path, flags) for path in paths])
        assert {result for result in results if result < 0} == {-errno.EACCES}
        assert [result >= 0 for result in results] == [
            str(path) in listed or any(f"{above}/*" in listed for above in path.parents) for path in paths
        ]


def test_the_full_floor_shows_what_the_policy_permits(server, tree, landlock):
    landlock(1)
    floor = report(server, "full")
    summary = floor["summary"]
    assert summary["read"].startswith(f"{tree}/www/*, {tree}/etc/app.conf, {tree}/out/*, ")
    assert f"except what the policy refuses in {tree}/www/private/*" in summary["read"]
    assert "private" not in summary["write"] and ANY_FILE not in summary["change"]
    assert summary["reach"] == "127.0.0.0/8 port 8000..8099"
    assert (summary["not_held"], summary["partly_held"], summary["remedy"]) == ("none", "guard exec", "")
    assert [mark(floor, server, line)["floor"] for line in range(3, 9)] == ["wider"] * 3 + ["exact"] * 3
    assert "such as stat" in mark(floor, server, 3)["why"] and not mark(floor, server, 3)["strict"]


def test_abstract_sockets_are_called_its_own_only_where_landlock_holds_that(policy, landlock, outer_filter):
    def sockets(*rules, host=()):
        summary = report(policy("mode:whitelist", "socket(AF_UNIX), listen:allow", *rules), "full", host)["summary"]
        return {summary[line].split(", ")[0] for line in ("reach", "listen")}

    assert sockets('bind(*, unix("@*")), connect(*, unix("@*")):allow') == {"@*"}
    assert sockets("include <own-sockets>", host=outer_filter("landlock_create_ruleset")) == {"@*"}
    landlock(6)
    assert sockets("include <own-sockets>") == {"its own abstract sockets"}


def test_a_blacklist_needs_the_full_floor(policy, landlock):
    landlock(1)
    file = policy("mode:blacklist", '@path-any("/srv/keys/*"):errno(EACCES)')
    usual, full = report(file, "on"), report(file, "full")
    assert usual["summary"]["read"] == ANY_FILE
    assert (mark(usual, file, 2)["cause"], mark(usual, file, 2)["remedy"]) == ("mode:blacklist", "floor:full")
    assert full["summary"]["read"] == f"{ANY_FILE}, except what the policy refuses in /srv/keys/*"
    assert (full["summary"]["not_held"], full["summary"]["partly_held"]) == ("none", "")


def test_a_strict_floor_names_the_cause_and_suggests_the_full_one(server, landlock):
    landlock(1)
    assert report(server, "strict")["summary"]["stops_strict"].startswith(f"{server}:3")
    errors = detox("--floor", "strict", "-p", server, "true").stderr
    assert f"(cause: {server}:4)\n" in errors and "try --floor full" in errors


def test_no_floor_holds_nothing(server):
    floor = report(server, "off")
    assert {rule["floor"] for rule in floor["rules"]} == {"monitor only"}
    assert (floor["summary"]["read"], floor["summary"]["also"]) == (ANY_FILE, "make any system call")
    assert floor["own_calls"] == floor["exceptions"] == floor["lacks"] == []


def test_without_landlock_only_the_supervisor_holds_files(server, tree, outer_filter):
    usual, full = (report(server, floor, outer_filter("landlock_create_ruleset")) for floor in ("on", "full"))
    assert usual["summary"]["read"] == usual["summary"]["write"] == ANY_FILE
    assert usual["summary"]["reach"].startswith("any host on any TCP port")
    assert full["summary"]["read"].startswith(f"{tree}/www/*, ")
    assert "end the supervisor" in full["summary"]["signal"]
    assert any("can execute any file" in lack for lack in full["lacks"])
    assert not any("left to the monitor" in lack for lack in full["lacks"])


@pytest.mark.parametrize(
    ("rules", "hold", "cause"),
    [
        (['chmod("/srv/*"):deny'], "exact", None),
        (['mkdir("/srv/*") as root:deny'], "exact", None),
        (['connect(*, inet("10.0.0.0/8")):deny'], "exact", None),
        (['bind(*, unix("/run/app/*")):deny'], "exact", None),
        (['setxattr("/srv/*", "user.*"):deny'], "exact", None),
        (['open("/srv/*", has(O_WRONLY)):deny'], "exact", None),
        (['mkdir("/srv/*") via "libc.so*":deny'], "monitor only", None),
        (['mkdir("/srv/*") in "/usr/bin/mkdir":deny'], "monitor only", None),
        (['mkdir("/srv/*") nth 2:errno(EIO)'], "monitor only", None),
        (['stat("/srv/*"):deny'], "monitor only", None),
        (['chdir("/srv/*"):deny'], "monitor only", None),
        (['chroot("/srv/*"):deny'], "monitor only", None),
        (['execve("/usr/bin/id"):deny'], "monitor only", None),
        (['mkdir("/srv/a/*") via "libc.so*":allow', 'mkdir("/srv/*"):deny'], "wider", 2),
        (['mkdir("/opt/a/*") via "libc.so*":allow', 'mkdir("/srv/*"):deny'], "exact", None),
        (['mkdir("/srv/a/*") as root:allow', 'mkdir("/srv/*"):deny'], "exact", None),
        (['connect(*, unix("/run/a/*")) in "/bin/a":allow', '@path-any("/run/*"):deny'], "wider", 2),
        (['execve("/srv/tool"):allow', '@path-read("/srv/*"):deny'], "wider", 2),
        (['open("/srv/*"):deny'], "wider", "mode:blacklist"),
    ],
)
def test_marks_under_the_full_floor(policy, landlock, rules, hold, cause):
    landlock(1)
    file = policy("mode:blacklist", *rules)
    found = mark(report(file, "full"), file, len(rules) + 1)
    assert (found["floor"], found["cause"]) == (hold, f"{file}:{cause}" if cause == 2 else cause or "")


def test_the_full_floor_is_no_remedy_for_what_it_does_not_hold(policy):
    file = policy("mode:blacklist", 'stat("/srv/*"):deny', 'mkdir("/srv/*") via "libc.so*":deny')
    floor = report(file, "on")
    assert [mark(floor, file, line)["remedy"] for line in (2, 3)] == ["", "refuse these calls to every caller"]
    assert str(file) not in floor["summary"]["remedy"]


def test_sockets_and_udp_ports_are_claimed_where_landlock_holds_them(policy, tree, landlock):
    file = policy(
        "mode:whitelist",
        "socket(AF_UNIX), socket(AF_INET, SOCK_DGRAM, 0):allow",
        f'connect(*, unix("{tree}/www/admin")):deny',
        f'connect(*, unix("{tree}/www/app")):allow',
        'connect(*, inet("127.0.0.1", 53)):allow',
    )
    floor = report(file, "on")
    reach = floor["summary"]["reach"]
    assert ("any host on UDP port 53" if landlock.abi >= 10 else "any host on any UDP port") in reach
    assert (f"any unix socket in {tree}/www/*" in reach) == (landlock.abi >= 9)
    assert mark(floor, file, 4)["floor"] == ("wider" if landlock.abi >= 9 else "monitor only")
    assert mark(floor, file, 3)["floor"] == "monitor only"
    assert mark(floor, file, 3)["cause"] == (f"{file}:4" if landlock.abi >= 9 else "")


@pytest.mark.parametrize(
    ("call", "abi", "words"),
    [
        ("setsockopt(3, 132, 110)", 0, "SCTP"),
        ("ioctl(1, 0x40086602)", 0, None),  # FS_IOC_SETFLAGS
        ("ioctl(1, 0x40087602)", 0, "changes a file"),  # FS_IOC_SETVERSION
        ('raw.getxattrat(AT_FDCWD, "/etc/passwd")', 0, "ENOSYS"),
        ("kill(-5, SIGTERM)", 6, "only kill and tgkill of one process"),
        ("kill(5, SIGTERM)", 6, None),
        ('rename("TREE/www", "TREE/moved")', 1, "EXDEV"),
        ('rename("TREE/www/page", "TREE/www/moved")', 1, None),
        ('open("/proc/self/environ", O_RDONLY)', 0, "not dumpable"),
        ('open("TREE/www/page", O_RDONLY)', 0, None),
    ],
)
def test_explain_says_what_only_the_full_floor_refuses(policy, tree, landlock, call, abi, words):
    if abi:
        landlock(abi)
    file = policy(
        "mode:blacklist",
        "floor:full",
        f'@path-any("{tree}/elsewhere/*"):errno(EACCES)',
        'connect(*, inet("10.0.0.0/8")):deny',
    )
    call = call.replace("TREE", str(tree))
    full, usual = (json.loads(detox("explain", "--json", *more, file, call).stdout) for more in ([], ["--floor=on"]))
    assert full["action"] == "allow" and "floor" not in usual
    assert words in full["floor"] if words else "floor" not in full


def test_test_notes_a_refusal_by_the_floor_when_asked(policy):
    file = policy("mode:blacklist", "floor:full", 'bind(*, inet("::")):deny', "expect setsockopt(3, 132, 100):allow")
    assert detox("test", file).stdout == detox("test", "--floor=off", file).stdout == "1 passed, 0 failed\n"
    noted = detox("test", "--floor", file)
    assert noted.returncode == 0 and f"{file}:4:1: note: " in noted.stdout and "floor: seccomp refuses" in noted.stdout
    assert "SCTP" in json.loads(detox("test", "--floor", "--json", file).stdout)["expectations"][0]["floor"]
