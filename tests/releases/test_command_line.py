"""Each command and option of detox 0.1.0 is still accepted, and so is each abbreviation that it took."""

import pytest
from harness import detox
from releases.stored import ON_THE_RELEASES_CPU

pytestmark = ON_THE_RELEASES_CPU

# The long options among which an abbreviation had to be unique. scan and doctor took none.
OPTIONS = {
    None: "audit floor user policy rule log rewrite seed stats help version",
    "suggest": "json policy",
    "learn": "output",
    "trace": "json",
    **dict.fromkeys(["check", "explain", "test", "replay", "diff", "convert"], "json expand floor to rule"),
    "scan": "",
    "doctor": "",
}

# A command line, and a part of what it prints on stdout or stderr.
USES = [
    ("--policy blacklist.pol id -ru", "7"),
    ("-p blacklist.pol -- id -ru", "7"),
    ("--rule getuid:return(8) id -ru", "8"),
    ("-D N=9 -r getuid:return(${N}) id -ru", "9"),
    ("-r getuid:log --log - id -ru", "logged getuid"),
    ("-r getuid:log --log journal echo ran", "ran"),
    ("-r getuid:deny --audit id -ru", "would have"),
    *[(f"-r getuid:return(8) --floor {floor} id -ru", "8") for floor in ("on", "off", "strict")],
    *[(f"-p blacklist.pol --rewrite {mode} id -ru", "7") for mode in ("auto", "trap")],
    ("--rewrite zpoline --version", "detox "),
    ("-p blacklist.pol --seed 5 id -ru", "7"),
    ("-p blacklist.pol --stats true", "stats"),
    pytest.param("-r sync:log --user nobody id -un", "nobody", marks=pytest.mark.requires("root")),
    ("--help", "--policy"),
    ("-h", "--policy"),
    ("--version", "detox "),
    ("check --json learned.pol", '"ok"'),
    ("check --expand learned.pol", "<stdio>"),
    ("check --floor learned.pol", "in/data"),
    ("check --floor=on learned.pol", "in/data"),
    ("check --floor=strict imported.pol", "fsync"),
    ("check learned.pol --expand --rule sync:log -D N=9 -r getuid:return(${N})", "sync"),
    ("explain --json --rule getuid:return(${N}) -D N=9 learned.pol getuid()", "return(9)"),
    ("explain -r getuid:return(8) learned.pol getuid()", "return(8)"),
    ("test --json -D N=9 -r sync:log --rule fsync:log blacklist.pol", '"passed"'),
    ("replay --json -D N=9 -r sync:log --rule syncfs:log imported.pol audit.json", '"findings"'),
    ("diff --json -D N=9 learned.pol learned.yaml", '"wider"'),
    ("suggest --json --policy imported.pol -D N=9 audit.json", '"rules"'),
    ("suggest -p learned.pol log.json", "/tmp/job"),
    ("convert --to pol -D N=9 blacklist.yaml", "mode:blacklist"),
    ("convert --to yaml blacklist.pol", "mode: blacklist"),
    ("convert --to oci imported.pol", "SCMP_ACT_ALLOW"),
    ("convert --to systemd imported.pol", "SystemCallFilter"),
    ("learn --output new.pol -D N=9 true", "new.pol"),
    ("learn -o new.pol -- true", "new.pol"),
    ("trace --json -e clock_gettime ./job", '"result"'),
    ("trace -f -k -s 2 -e write -- ./job", '"he"...'),
    ("trace -c -o /dev/stdout ./job", "total"),
    ("scan --json -- job", '"sites"'),
    ("scan /lib/x86_64-linux-gnu/libc.so.6", "0x"),
    ("doctor --json", '"features"'),
    ("doctor", "seccomp"),
    *[(f"{command} {option}", command) for command in OPTIONS if command for option in ("--help", "-h")],
]


def spellings(words):
    """The command line, and then again with each long option shortened in each way."""
    yield words
    names = OPTIONS.get(words[0], OPTIONS[None]).split()
    for at, word in enumerate(words):
        name, equals, value = word.removeprefix("--").partition("=")
        if not word.startswith("--") or name not in names:
            continue
        for prefix in (name[:length] for length in range(1, len(name))):
            if sum(other.startswith(prefix) for other in names) == 1:
                yield [*words[:at], f"--{prefix}{equals}{value}", *words[at + 1 :]]


@pytest.mark.parametrize(("line", "expected"), USES)
def test_it_is_accepted(job, line, expected):
    for words in spellings(line.split()):
        result = detox(*words)
        assert result.returncode == 0 and expected in result.stdout + result.stderr, result
