"""Errors, warnings, limits, files as people save them, and what the subcommands print."""

import json
import resource

import pytest
from harness import CPU, ROOT, detox

SAMPLES = ROOT / "tests/policy/samples"

POL_ERRORS = [
    ("opne:allow", 1, "did you mean 'open'?"),
    ('open("/x", O_RDONYL):allow', 12, "did you mean 'O_RDONLY'?"),
    ("@sytem-service:allow", 1, "did you mean '@system-service'?"),
    ("read:alow", 6, "did you mean 'allow'?"),
    ("read:errno(EACCESS)", 12, "did you mean 'EACCES'?"),
    ("read:errno(O_RDWR)", 12, "errno takes a name"),
    ("include <stdoi>", 9, "did you mean '<stdio>'?"),
    ("incldue <stdio>", 1, "did you mean 'include'?"),
    ("capabilities:net_rwa", 14, "did you mean 'NET_RAW'?"),
    ("guard stak:on", 7, "did you mean 'stack'?"),
    ('read form "x":allow', 6, "did you mean 'from'?"),
    ("open(*, has(readonly)):allow", 13, "readonly stands alone"),
    ("read(hsa(1)):allow", 6, "did you mean 'has'?"),
    ('open("/x):allow', 6, "unterminated string"),
    ("open(“/x”):allow", 6, "curly quotes"),
    ('open("/x”):allow', 6, "curly quote"),
    ("open(/etc/*):allow", 6, "double quotes"),
    ('close("x"):allow', 7, "is an integer, not a string"),
    ("open(5):allow", 6, "is a path"),
    ('connect(*, "/run/x"):allow', 12, "inet(...)"),
    ("close(1, 2):allow", 10, "too many arguments"),
    ("close(0x100000000):allow", 7, "32 bits"),
    ("close(09):allow", 7, "octal"),
    ("close(9..1):allow", 7, "range is empty"),
    ("close(5..-1):allow", 7, "range is empty"),
    ("close(readonly):allow", 7, "flags of an open"),
    ('bind(*, inet("10.0.0.0/33")):allow', 14, "0 to 32"),
    ('bind(*, inet("localhost")):allow', 14, "not an IPv4 or IPv6 address"),
    ('bind(*, inet("*", 65536)):allow', 19, "0 to 65535"),
    ('open(re"a(b"):allow', 12, "bad regular expression"),
    ('open("/é\\d"):allow', 6, "unknown escape"),
    ('open("/é", O_X_Y_Z_Z_Y):allow', 12, "unknown constant"),
    ('open("/*/../x"):allow', 6, "cannot follow a wildcard"),
    ('open("~/x"):allow', 6, "${HOME}"),
    ('open("${DETOX_UNSET}/x"):allow', 6, "is not set"),
    ('read via "x.so:":allow', 10, "a place is"),
    ("read as no-such-user:allow", 9, "no user"),
    ("@path-read:allow", 1, "one or more patterns"),
    ("read", 5, "expected ':' and an action"),
    ("read:allow deny", 12, "the end of the line"),
    ("mode:blacklist", 1, "contradicts"),
    ('include "missing.pol"', 9, "No such file"),
    ('include "test.pol"', 9, "cycle"),
    ('include "/dev/zero"', 9, "not a regular file"),
    ('expect open("/x", has(O_RDWR)):allow', 19, "expected a number"),
    ('sysinfo():handler("x.so", "f")', 19, "cannot read the handler"),
    ("write() chance 1.5:errno(ENOSPC)", 16, "from 0 to 1"),
    ("write() chance nan:errno(ENOSPC)", 16, "from 0 to 1"),
    ("write nth 0:errno(ENOSPC)", 11, "from 1"),
    ("write nth 5..3:errno(ENOSPC)", 11, "range is empty"),
    ("write after -1:errno(ENOSPC)", 13, "from 0"),
    ("expect write() after 2:allow", 16, "is for rules"),
    ("/* open", 1, "no closing */"),
]


def diagnostics(file):
    return json.loads(detox("check", "--json", file).stdout)["diagnostics"]


def test_one_pass_reports_every_error_in_its_place(policy):
    found = diagnostics(policy("mode:whitelist", *(line for line, _, _ in POL_ERRORS)))
    errors = [one for one in found if one["severity"] == "error"]
    assert [(one["line"], one["column"]) for one in errors] == [(i + 2, c) for i, (_, c, _) in enumerate(POL_ERRORS)]
    for one, (_, _, words) in zip(errors, POL_ERRORS, strict=True):
        assert words in one["message"]


def test_an_error_shows_its_line_and_a_caret(policy):
    file = policy("mode:whitelist", "\tread, wirte:allow # \x1b[2J")
    result = detox("check", file)
    assert result.returncode == 1
    assert (
        result.stderr
        == f"{file}:2:8: unknown call 'wirte'; did you mean 'write'?\n   read, wirte:allow # ?[2J\n         ^\n"
    )


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("rules: []\nrules: []", (3, 1), "duplicate key"),
        ("rule:\n- read:allow", (2, 1), "did you mean 'rules'?"),
        ("rules:\n- {call: read, acton: allow}", (3, 16), "did you mean 'action'?"),
        ("rules:\n- {call: read}", (3, 3), "no 'action'"),
        ("rules:\n- {call: open, args: {pth: /x}, action: log}", (3, 23), "did you mean 'path'?"),
        ("rules:\n- {call: close, args: [/x], action: log}", (3, 23), "an integer, not a string"),
        ("rules:\n- {call: open, args: [*], action: log}", (3, 24), 'write a wildcard as "*"'),
        ("rules:\n- {call: open, args: [“/x”], action: log}", (3, 23), "curly quotes"),
        ("rules:\n- {call: read, chance: often, action: deny}", (3, 24), "from 0 to 1"),
        ("rules:\n- 'read, wirte:allow'", (3, 10), "did you mean 'write'?"),
        ("rules: &x [*x]", (2, 12), "no anchor"),
        ("rules: []\n---\nrules: []", (4, 1), "one YAML document"),
    ],
)
def test_yaml_errors(policy, text, place, words):
    [error] = diagnostics(policy("mode: whitelist", text))
    assert (error["line"], error["column"]) == place
    assert words in error["message"]


@pytest.mark.parametrize("text", ["", "read:allow", "rules: []", "mode:blacklist\ndefault:deny"])
def test_the_mode_is_stated_and_fits(policy, text):
    [error] = diagnostics(policy(text))
    assert "whitelist" in error["message"]


@pytest.mark.parametrize(
    ("lines", "line", "words"),
    [
        (["read:allow", "read(0):deny"], 2, "can never match"),
        (['@path-any("/srv/*"):allow', 'open("/srv/a/*.key", readonly):deny'], 2, "can never match"),
        (["kill(1..9):deny", "kill(any(2, 3), SIGHUP):allow"], 2, "can never match"),
        (['bind(*, inet("10.0.0.0/8")):deny', 'bind(*, inet("10.1.0.0/16", 80)):allow'], 2, "can never match"),
        (["@basic-io:allow", "write(1):allow"], 2, "pointless"),
        (['open("/x", readonly):allow', "@file-system:allow"], 1, "pointless"),
        (["@file-system:allow", '@path-read("/x"):allow'], 2, "pointless"),
        (['open("/x", O_WRONLY):deny'], 1, "exact flags"),
        (['open("/x", *):allow'], 1, "permits writing"),
        (["socket(AF_INET, SOCK_RAW):allow"], 1, "raw sockets"),
        (['connect(*, inet("::1")):allow', "socket:allow"], 2, "raw sockets"),
        (["socketcall(PF_FILE):allow"], 1, "calls that use a socket"),
        (['stat, access("/x"):allow'], 1, "matches every call"),
        (["ioctl(any(TIOCSTI, 1)):deny"], 1, "TIOCSTI belongs in 'request', but stands in 'fd'"),
        (["kill(SIGKILL):allow"], 1, "belongs in 'signal'"),
        (['@path-any("/etc/"):deny'], 1, "the directory alone"),
        (['unlink("$HOME/x"):deny'], 1, "${NAME}"),
        (['@path-read("/a, /b"):deny'], 1, "one pattern"),
        (['@path-read("/etc/{a,b}"):deny'], 1, "plain characters"),
        (['unlink("/dev/sd[a-z]"):deny'], 1, "plain characters"),
        (['open("/x", has(O_WRONLY)):deny'], 1, "O_RDWR writes too"),
        (['open("/x", lacks(O_WRONLY)):allow'], 1, "O_RDWR writes too"),
    ],
)
def test_warnings(policy, lines, line, words):
    file = policy(*lines, "mode:whitelist")
    [warning] = diagnostics(file)
    assert (warning["severity"], warning["line"]) == ("warning", line)
    assert words in warning["message"]
    assert detox("check", file).returncode == 0
    voids_refusal = lines[line - 1].endswith(":deny") and "O_WRONLY" not in lines[line - 1]
    assert (words in detox("-p", file, "/bin/true").stderr) == voids_refusal


def test_a_blacklist_is_told_of_siblings_that_it_leaves(policy):
    rules = ["write(7), pwrite64(7):deny", "setuid(0), setreuid, setresuid:deny", "sendto:errno(EPERM)"]
    assert [(warning["line"], warning["message"]) for warning in diagnostics(policy(*rules, "mode:blacklist"))] == [
        (1, "no rule refuses writev, pwritev, which can do the same"),
        (1, "no rule refuses writev, pwritev, which can do the same"),
        (3, "no rule refuses sendmsg, which can do the same; a rule on connect holds for every send"),
    ]


def test_sound_rules_get_no_warning(policy):
    lines = ['open("/a/b", readonly):allow', '@path-any("/a/*"):deny', '@path-read("/*"):allow', "write(1):allow"]
    lines += [
        "write(1..2):deny",
        "write:allow",
        'read via "x":deny',
        "read:allow",
        "socket(AF_NETLINK, SOCK_RAW):allow",
    ]
    assert diagnostics(policy("mode:whitelist", *lines)) == []


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be-bare": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "tabs": lambda text: text.replace("\n  ", "\n\t").encode(),
    "no-break-spaces": lambda text: text.replace("\n  ", "\n\xa0\xa0").replace("mode: ", "mode:\xa0").encode(),
    "no-final-newline": lambda text: text.rstrip().encode(),
    "spaces-at-line-ends": lambda text: text.replace("\n", " \t\n").encode(),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("sample", ["everything.pol", "everything.yaml"])
def test_a_file_means_the_same_however_it_is_saved(tmp_path, sample, way):
    (tmp_path / "saved").write_bytes(SAVED[way]((SAMPLES / sample).read_text()))
    saved, clean = (detox("convert", "--to", "pol", file) for file in (tmp_path / "saved", SAMPLES / sample))
    assert (saved.returncode, saved.stdout) == (0, clean.stdout), saved.stderr


def test_letter_case(verdicts):
    rules = ["MODE:AllowList", "Include <STDIO>", 'RAW.OpenAt(*, RE"^/etc$", HAS(o_rdwr)) As 0:ERRNO(eperm)']
    verdicts(rules, {'openat("/etc", O_RDWR) as 0': "errno(EPERM)", "read": "allow"})


TOO_MUCH = {
    "larger than 16 MiB": lambda: "#" * (17 << 20),
    "more than 100,000 rules": lambda: "getpid:allow\n" * 100_001,
    "nest more than 32": lambda: "read(" + "not(" * 100_000,
    "YAML nests more than 32": lambda: "rules: " + "[" * 100_000,
    "aliases": lambda: "rules:\n- &a0 x\n" + "".join(f"- &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(20)),
    "too much memory": lambda: "read(" + "1|" * 8_000_000 + "1):allow",
    "a million pairs": lambda: '@known in "x":allow\n' * 10_000,
    "more than 200000 patterns": lambda: "opne:deny\n@path-read(" + '"/x",' * 1_100_000 + '"/x"):deny',
    "more than 100000 groups": lambda: "opne:deny\n" + "@known," * 2_000_000 + "read:deny",
    "more than 10000 includes": lambda: "include <jit>\n" * 10_001,
    "more than 200 errors": lambda: "x y\n" * 100_000,
}


@pytest.mark.parametrize("words", TOO_MUCH)
def test_limits_hold_within_256_mib(policy, words):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))

    result = detox("check", policy("mode: whitelist", TOO_MUCH[words]()), preexec_fn=limit_memory)
    assert result.returncode == 1
    assert words in result.stderr
    assert "opne" not in result.stderr, "what is too large is refused before it is compiled"


def test_the_limits_themselves_are_allowed(policy):
    assert detox("explain", policy("mode:whitelist", "getpid:allow\n" * 100_000), "getpid").stdout.startswith("allow")
    files = [policy(f'include "{i + 1}.pol"', name=f"{i}.pol") for i in range(33)]
    policy("mode:whitelist", name="33.pol")
    assert detox("check", files[1]).returncode == 0
    assert "includes nest more than 32 deep" in detox("check", files[0]).stderr


def test_explain_names_the_rule(policy):
    file = policy("mode:whitelist", "", "include <stdio>", "mkdir:errno(EROFS)")
    assert detox("explain", file, 'mkdirat("/x")').stdout.splitlines()[:2] == ["errno(EROFS)", f"{file}:4"]
    assert detox("explain", file, "read(0)").stdout.splitlines()[1].startswith("<stdio>:")
    reason = f"no rule in {file} matches (mode:whitelist)"
    assert json.loads(detox("explain", "--json", file, "sync()").stdout) == {
        "action": "deny",
        "rule": "mode:whitelist",
        "reason": reason,
    }
    misspelt = detox("explain", file, "mkdri()")
    assert (misspelt.returncode, "did you mean 'mkdir'" in misspelt.stderr) == (2, True)


def test_a_failed_expectation_says_what_happened(policy):
    file = policy("mode:blacklist", "sync:errno(EIO)", "expect sync:errno(EPERM)", "expect getpid:allow")
    result = detox("test", file)
    assert result.returncode == 1
    assert result.stdout.splitlines() == [
        f"{file}:3:1: failed: expect sync:errno(EPERM)",
        f"  got errno(EIO): {file}:2 says sync:errno(EIO)",
        "1 passed, 1 failed",
    ]


def test_expand_prints_a_policy_with_the_same_verdicts(policy):
    text = (SAMPLES / "everything.pol").read_text()
    expanded = detox("check", "--expand", SAMPLES / "everything.pol").stdout
    assert "<base>:" in expanded
    assert ("covers open openat openat2 creat" if CPU == "x86_64" else "covers openat openat2\n") in expanded
    assert "\ncapabilities:net_bind_service, net_raw\n" in expanded
    assert "\ncapabilities:none\n" in detox("check", "--expand", policy("mode:blacklist", "capabilities:none")).stdout
    assert detox("test", policy(expanded, text[text.index("expect") :])).returncode == 0


def test_expand_shows_values_and_convert_keeps_variables(policy):
    file = policy("mode:whitelist", "base:none", 'bind(*, inet("${HOST}", ${PORT})):allow')
    listed = json.loads(detox("check", "--expand", "--json", file, "-D", "HOST=::1", "-DPORT=80").stdout)
    assert listed["rules"][-2] == {
        "rule": f"{file}:3",
        "text": 'bind(*, inet("::1", 80)):allow',
        "calls": ["bind", "listen"],
    }
    as_yaml = policy(detox("convert", "--to", "yaml", file).stdout, name="x.yaml")
    assert detox("convert", "--to", "pol", as_yaml).stdout == file.read_text()


@pytest.mark.parametrize("words", ["check", "test a b", "check a --to pol", "explain a", "convert a", "test a -D x"])
def test_misuse(words):
    result = detox(*words.split())
    assert (result.returncode, "usage: detox" in result.stderr) == (2, True)
