"""Handlers and hooks in the policy language, and files that cannot be handlers."""

import json
import random
import shutil

import pytest
from harness import detox, rules

HEAD = "#include <detox/handler.h>\n"
FUNCTION = "long f(struct detox_call *call, void *state) { return %s; }\n"
SOUND = HEAD + "DETOX_HANDLER(0);\n"


def complaint(*arguments):
    result = detox(*arguments, "echo", "ran")
    assert (result.returncode, result.stdout) == (125, "")
    return result.stderr


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        (HEAD + FUNCTION % "0", [], "lacks the line DETOX_HANDLER"),
        ("const unsigned detox_about[2] = {2}; long f(void) { return 0; }", [], "built for version 2"),
        ("const unsigned detox_about[2] = {1, 8}; long f(void) { return 0; }", [], "flags that this detox does not"),
        (SOUND + "long f;", [], "exports no function 'f'"),
        (SOUND + "__thread long n;" + FUNCTION % "n++", [], "thread-local storage"),
        (SOUND + "int getpid(void);" + FUNCTION % "getpid()", ["-lc"], "needs the library libc.so.6"),
        (SOUND + "int detox_later(void);" + FUNCTION % "detox_later()", [], "uses detox_later"),
        (SOUND + "long n; __attribute__((constructor)) void c(void) { n++; }" + FUNCTION % "n", [], "constructors"),
    ],
    ids=["unmarked", "version", "flags", "no function", "tls", "library", "import", "constructor"],
)
def test_an_unfit_file_stops_the_run(build_handler, tmp_path, source, flags, message):
    (tmp_path / "bad.c").write_text(source)
    errors = complaint(*rules(f'getpid():handler("{build_handler(tmp_path / "bad.c", *flags)}", "f")'))
    assert errors.startswith("--rule:1:")
    assert message in errors


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('getpid():handler("/no/such.so", "f")', "cannot read the handler /no/such.so"),
        ('getpid():handler("/dev/null", "f")', "not a regular file"),
        ('getpid():handler("/etc/passwd", "f")', "not a 64-bit ELF file"),
        ('getpid():handler("/bin/true", "f")', "not a shared object"),
        ('getpid():handler("x.so")', "a file and a function"),
        ('function "libz.so":log', "OBJECT:SYMBOL"),
        ('function "libz.so:inflate":errno(EPERM)', "use return(N)"),
        ("getpid, rdtsc:deny", "a rule to itself"),
    ],
)
def test_a_bad_rule(rule, message):
    assert message in complaint(*rules(rule))


def test_the_default_is_no_handler(probe, policy):
    assert "default cannot be a handler" in complaint("-p", policy("mode:whitelist", f"default:{probe('allow')}"))


def test_init_can_stop_the_run(probe):
    action = probe("constant", "unfit")
    assert complaint(*rules(f"getpid():{action}")) == f"detox: {action} cannot start: constant\n"


def test_a_damaged_file_does_not_crash_the_compiler(probe, policy, tmp_path):
    whole, dice = probe.file.read_bytes(), random.Random(1)
    for number in range(200):
        damaged = bytearray(whole[: dice.choice([len(whole), dice.randrange(len(whole))])] or b"x")
        for _ in range(8):
            damaged[dice.randrange(min(len(damaged), dice.choice([600, 4000, 1 << 20])))] = dice.randrange(256)
        (tmp_path / f"{number}.so").write_bytes(damaged)
    for start in range(0, 200, 20):
        lines = [f'getpid():handler("{number}.so", "constant")' for number in range(start, start + 20)]
        assert detox("check", policy("mode:blacklist", *lines)).returncode == 1


POLICY = """mode:whitelist
openat(*, "/var/log/audit", has(O_APPEND)) at handler:allow
getppid:handler("probe.so", "length", "a \\"b\\"", 7, ${WORD})
function "libz.so*:inflate" via "app":handler("probe.so", "allow")
function "libz.so*:inflate":return(-2)
rdtsc:log
expect getppid():handler("./probe.so", "length", "a \\"b\\"", 7, "x")
expect open("/var/log/audit", O_WRONLY | O_APPEND) at handler:allow
expect open("/var/log/audit", O_WRONLY | O_APPEND):deny
expect function "libz.so.1:inflate" via "app":handler("probe.so", "allow")
expect function "libz.so.1:inflate":return(-2)
expect function "libz.so.1:deflate":allow
expect rdtsc():log
"""


def test_check_explain_test_and_convert(probe, policy, tmp_path):
    pol = policy(POLICY)
    yaml = policy(detox("convert", "--to", "yaml", pol).stdout, name="test.yaml")
    assert "function: " in yaml.read_text()
    assert detox("convert", "--to", "pol", yaml).stdout == POLICY

    shutil.copy(probe.file, tmp_path)
    for file in (pol, yaml):
        checked = detox("check", file, "-D", "WORD=x")
        assert (checked.returncode, checked.stderr) == (0, "")
        assert detox("test", file, "-D", "WORD=x").stdout == "7 passed, 0 failed\n"
    marks = detox("check", pol, "--floor", "-D", "WORD=x").stdout
    assert all(f"monitor only  {pol}:{line} " in marks for line in (3, 4, 5, 6))
    explained = json.loads(detox("explain", pol, "getppid()", "-D", "WORD=x", "--json").stdout)
    assert explained["action"].startswith('handler("probe.so", "length"')
    assert explained["rule"] == f"{pol}:3"
