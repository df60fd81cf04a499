"""detox diff compares meaning, and its examples are true."""

import json
import random

import pytest
from harness import ROOT, detox

LISTS = ["wider", "narrower", "changed"]


@pytest.fixture
def diff(policy):
    def compare(old, new, mode="whitelist"):
        files = [policy(f"mode:{mode}", text, name=name) for text, name in [(old, "old.pol"), (new, "new.pol")]]
        result = detox("diff", "--json", *files)
        report = json.loads(result.stdout)
        assert result.returncode == any(report.values())
        for difference in [difference for name in LISTS for difference in report[name]]:
            if difference["calls"] == ["fchmod"]:
                continue  # explain would have to open the file
            for file, side in zip(files, ["old", "new"], strict=True):
                told = detox("explain", file, difference["examples"][0]).stdout.split("\n")
                # On this host the example's file is missing, and a refused read of it is then a probe.
                assert told[0] == difference[side]["action"] or told[1] == "probe", difference
        return report

    return compare


def examples(report, name):
    return [example for difference in report[name] for example in difference["examples"]]


@pytest.mark.parametrize(
    "old, new",
    [
        ("getpid, getppid:allow", "# a comment\nGETPPID:allow; getpid():allow"),
        ('open("/srv/*", readonly):allow', 'openat(*, any("/srv", "/srv/**"), readonly):allow'),
        ('@path-read("/srv/*"):allow', '@path-read("/srv/a/*", "/srv/*", "/srv/*.txt"):allow'),
        ("kill(*, 1..9):allow", "kill(*, any(1..4, 6..9)):allow\nkill(*, 5):allow"),
        ('connect(*, inet("10.0.0.0/8")):allow', 'connect(*, inet(any("10.0.0.0/9", "10.128.0.0/9"))):allow'),
        ('open(re"^/srv/[a-z]+$", readonly):allow', 'getuid:deny\nopen(re"^/srv/[a-z]+$", readonly):allow'),
        ('uname via "a.so":allow\nuname as 7:allow', 'uname as 7:allow\nuname via "a.so":allow'),
    ],
)
def test_the_same_meaning_is_no_difference(diff, old, new):
    assert not any(diff(old, new).values())


def test_raw_calls_are_compared_as_this_cpu_has_them(diff):
    assert not any(diff("mkdir:allow", "raw.mkdir, raw.mkdirat:allow").values())
    assert not any(diff("unlink, rmdir:allow", "raw.unlink, raw.rmdir, raw.unlinkat:allow").values())
    assert examples(diff("raw.rmdir:allow", "rmdir:allow"), "wider")[0] == 'unlinkat(*, "/x", AT_REMOVEDIR)'


@pytest.mark.parametrize(
    "old, new, example",
    [
        ("", "uname:allow", "uname()"),
        ('@path-read("/srv/a/*"):allow', '@path-read("/srv/a/*", "/srv/b/*"):allow', 'open("/srv/b/x", O_RDONLY)'),
        ('@path-read("/etc/hosts"):allow', '@path-write("/etc/hosts"):allow', 'open("/etc/hosts", O_WRONLY)'),
        ('unlink("/a/*.b"):deny\nunlink("/a/c*"):allow', 'unlink("/a/c*"):allow', 'unlink("/a/c.b")'),
        ("kill(*, 1..8):allow", "kill(*, 1..9):allow", "kill(*, SIGKILL)"),
        ("ioctl(*, FIONREAD):allow", "ioctl(*, any(FIONREAD, TIOCSTI)):allow", "ioctl(*, TIOCSTI)"),
        ('bind(*, inet("::1", 80)):allow', 'bind(*, inet("::1", 80..81)):allow', 'bind(*, inet("::1", 81))'),
        ("", 'connect(*, unix("@name")):allow', 'connect(*, unix("@name"))'),
        ("", 'execve("/a", argv("git", "log")):allow', 'execve("/a", argv("git", "log"))'),
        ("", 'sync via "libz.so:inflate" in "/a" as 7:allow', 'sync() via "libz.so:inflate" in "/a" as 7'),
        ("", "fchmod:allow", 'fchmod("/x")'),
        ("", "raw.dup3:allow", "dup3()"),
    ],
)
def test_a_difference_has_an_example_both_ways(diff, old, new, example):
    forth, back = diff(old, new), diff(new, old)
    assert example in examples(forth, "wider") and example in examples(back, "narrower")
    assert not forth["narrower"] and not back["wider"] and not forth["undecided"]


@pytest.mark.parametrize(
    "old, new",
    [
        ('unlink("TARGET"):allow', 'unlink("LINK"):allow'),
        ('stat("TARGET"):allow', 'stat("LINK"):allow'),
        ("", "mount(*, *, *, has(MS_BIND)):allow"),
        ("clone(lacks(CLONE_INTO_CGROUP)):allow", "clone:allow"),
        ("clone(*, *, 0):allow", "clone(*, *, 0..1):allow"),
        ("mmap2(*, *, *, *, *, 0):allow", "mmap2(*, *, *, *, *, 0..1):allow"),
        ("sync as 54321:allow", "sync:allow"),
    ],
)
def test_a_difference_in_a_corner_is_found(diff, tmp_path, old, new):
    (tmp_path / "target").touch()
    (tmp_path / "link").symlink_to("target")
    report = diff(old.replace("TARGET", f"{tmp_path}/target"), new.replace("LINK", f"{tmp_path}/link"))
    assert report["wider"] and not report["narrower"]


def test_actions_and_settings(diff):
    report = diff("sync:errno(EPERM)", "sync:deny\nguard stack:on\ncapabilities:net_raw", mode="blacklist")
    assert examples(report, "changed") == ["sync()"]
    assert [(setting["name"], setting["new"]) for setting in report["settings"]] == [
        ("guard stack", "on"),
        ("capabilities", "CAP_NET_RAW"),
    ]


@pytest.mark.parametrize(
    "old, new, why",
    [
        ('unlink(re"^/a[0-9]$"):allow', 'unlink(re"^/a[0-8]$"):allow', "regular expression"),
        ("sync nth 1:allow", "sync nth 2:allow", "chance, nth"),
    ],
)
def test_it_says_where_it_cannot_decide(diff, old, new, why):
    (doubt,) = diff(old, new)["undecided"]
    assert why in doubt["why"] and old.split("(")[0].split()[0] in doubt["calls"]


@pytest.mark.parametrize("seed", range(12))
def test_no_difference_that_trying_all_values_finds_is_missed(diff, policy, seed):
    dice = random.Random(seed)

    def rule():
        path = "/q/" + "".join(dice.choices(["a", "b", "*", "/a"], k=2)).lstrip("/")
        low = dice.randrange(4)
        return f'truncate("{path}", {low}..{low + dice.randrange(3)}):{dice.choice(["allow", "allow", "deny"])}'

    old = [rule() for _ in range(4)]
    new = dice.sample(old, k=4)
    names = ["a", "b", "c", "aa", "ab", "ba", "bb", "ac", "ca", "cb", "bc"]
    paths = [f"/q/{name}{rest}" for name in names for rest in ["", "/a", "/c", "/ac"]]
    expects = [f'expect truncate("{path}", {length}):allow' for path in [*paths, "/q"] for length in range(7)]
    verdicts = [
        [
            e["passed"]
            for e in json.loads(detox("test", "--json", policy("mode:whitelist", *rules, *expects)).stdout)[
                "expectations"
            ]
        ]
        for rules in (old, new)
    ]
    report = diff("\n".join(old), "\n".join(new))
    pairs = set(zip(*verdicts, strict=True))
    assert (bool(report["wider"]), bool(report["narrower"])) == ((False, True) in pairs, (True, False) in pairs)


def test_a_real_policy_equals_its_yaml(tmp_path):
    nmap = ROOT / "examples/nmap.pol"
    (tmp_path / "nmap.yaml").write_text(detox("convert", "--to", "yaml", nmap).stdout)
    result = detox("diff", nmap, tmp_path / "nmap.yaml")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def host(name, ports=443, action="allow"):
    return f'connect(*, host("{name}", {ports})):{action}'


@pytest.mark.parametrize(
    "old, new, wider",
    [
        (host("a.test"), host("A.Test."), []),
        (host("a.test", "any(80, 443)"), host("a.test") + "\n" + host("a.test", 80), []),
        (host("a.test"), host("a.test", "443..444"), ['connect(*, host("a.test", 444))']),
        (host("a.test"), host("a.test") + "\n" + host("b.test"), ['connect(*, host("b.test", 443))']),
        (host("x.a.test"), host("x.a.test") + "\n" + host("*.a.test"), ['connect(*, host("x1.a.test", 443))']),
        (host("*.a.test"), host("*.test"), ['connect(*, host("x.test", 443))']),
    ],
)
def test_host_names(diff, old, new, wider):
    report = diff(old, new)
    assert (examples(report, "wider"), report["narrower"], report["undecided"]) == (wider, [], [])


def test_a_name_reaches_private_addresses_that_its_wildcard_does_not(policy):
    old = policy("mode:whitelist", host("*.test"), name="old.pol")
    new = policy("mode:whitelist", host("*.test"), host("a.test"), name="new.pol")
    report = json.loads(detox("diff", "--json", old, new).stdout)
    (example,) = examples(report, "wider")
    assert example.endswith("/* looked up as a.test */") and report["settings"] == []


@pytest.mark.parametrize(
    "old, new, setting",
    [
        ("", 'environment:PATH, A="\\"x"', ["environment", "all", 'A="\\"x", PATH']),
        ("environment:A, B", "environment:B\nenvironment:A", None),
        ("environment:A", "environment:none", ["environment", "A", "none"]),
        ("private:tmp", "private:home, tmp", ["private", "tmp", "tmp, home"]),
        # No connect is permitted, but a query can carry data out.
        (
            host("a.test"),
            f"{host('a.test')}\nconnect:deny\n{host('*.b')}",
            ["look-ups by host()", "a.test", "*.b, a.test"],
        ),
    ],
)
def test_the_programs_surroundings(diff, old, new, setting):
    assert [list(found.values()) for found in diff(old, new)["settings"]] == ([setting] if setting else [])


def test_one_edit_among_a_thousand_path_rules_is_all_that_differs(diff):
    old = "\n".join(f'@path-{"read" if n % 3 else "write"}("/srv/site{n}/*"):allow' for n in range(1000))
    report = diff(old, old.replace('read("/srv/site500/', 'write("/srv/site500/'))
    assert report["wider"] and not report["narrower"] and not report["changed"]
    assert all("/srv/site500" in example for difference in report["wider"] for example in difference["examples"])
