"""Under random rules, random work on files and sockets fares the same with the floor as without it."""

import contextlib
import random
import re
import shutil
import socket

import pytest
from harness import IN_GUEST, detox, rules

FOLDERS = ["a", "a/deep", "b", "c"]
NAMES = [f"{folder}/{name}" for folder in FOLDERS for name in ("old", "new", "new/inner")]
PATTERNS = [
    *(f'"{{}}/{folder}/*"' for folder in ["a", "a/deep", "b", "b/new"]),
    *(f'"{{}}/{name}"' for name in NAMES[:8]),
]
PATTERNS += ['"{}/a/*/old"', '"{}/a/n*"', '"{}/b/**/new"', 're"^{}/b/(old|new)$"', 'not("{}/a/*")']
SUBJECTS = [
    *["@path-read(P)", "@path-write(P)", "@path-any(P)"] * 3,
    *[
        "open(P)",
        "open(P, readonly)",
        "open(P, O_WRONLY)",
        "open(P, has(O_WRONLY))",
        "open(P, lacks(O_CREAT))",
        "truncate(P)",
    ],
    *["mkdir(P)", "rmdir(P)", "unlink(P)", "mknod(P)", "symlink(*, P)", "rename(P, Q)", "link(P, Q)"],
]
STEPS = [
    *(f"os.close(os.open(P, os.{flags}))" for flags in ("O_RDONLY", "O_RDWR", "O_TRUNC", "O_WRONLY | os.O_CREAT")),
    *["os.ftruncate(os.open(P, os.O_WRONLY), 1)", "os.truncate(P, 1)", "os.listdir(os.path.dirname(P))"],
    *["os.mkdir(P)", "os.rmdir(P)", "os.unlink(P)", "os.mkfifo(P + '-pipe')", "os.symlink('old', P)"],
    *["os.rename(P, Q)", "os.link(P, Q)"],
]
WORKER = """
import os, sys
for step in sys.stdin:
    try:
        eval(step)
        print(step.strip(), "done")
    except OSError as error:
        print(step.strip(), error.strerror)
"""
# These say nothing of the test's folder.
PYTHON = ['@path-read("/usr/*", "/etc/*"):allow', "@system-service except @path-any, bind, connect:allow"]


def fill(template, choices, dice):
    return re.sub(r"\b[PQ]\b", lambda _: dice.choice(choices), template)


def outcomes(floor, root, statements, steps):
    shutil.rmtree(root, ignore_errors=True)
    for folder in FOLDERS:
        (root / folder).mkdir(parents=True)
        (root / folder / "old").write_text("content")
    policy = rules("mode:whitelist", "default:errno(EIO)", *PYTHON, *statements)
    result = detox("--floor", floor, *policy, "/usr/bin/python3", "-ISc", WORKER, input="\n".join(steps), cwd=root)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


@pytest.mark.parametrize("subject", sorted(set(SUBJECTS)))
def test_landlock_refuses_nothing_that_the_policy_allows(tmp_path, subject):
    dice, root = random.Random(subject), tmp_path / "root"
    patterns = [pattern.format(root) for pattern in PATTERNS]
    actions = ["allow", "allow", "allow", "errno(EIO)"]
    statements = [f"{fill(dice.choice(SUBJECTS), patterns, dice)}:{dice.choice(actions)}" for _ in range(5)]
    # In one folder a single rule has to bring every right that it needs, with no other to cover for it.
    statements.insert(0, fill(subject, [f'"{root}/c/*"'], dice) + ":allow")
    steps = [fill(dice.choice(STEPS), [repr(name) for name in NAMES], dice) for _ in range(400 if IN_GUEST else 2000)]

    without, above = (outcomes(floor, root, statements, steps) for floor in ("off", "on"))
    # After the listed exception for a move that would gain rights, the two runs have different files.
    moves = [index for index, line in enumerate(above) if line.endswith("cross-device link")]
    end = min(moves, default=len(steps))
    assert above[:end] == without[:end], statements
    assert len(without) == len(steps)


SOCKET_PATTERNS = [
    *(
        f'"{{}}/{name}"'
        for name in ["a/*", "a/old", "a/deep/old", "a/o*", "b/old", "b/late/old", "*/deep/old", "link/old"]
    ),
    're"^{}/b/.*d$"',
]
SOCKET_SUBJECTS = [
    *["connect(*, unix(P))", "connect(*, unix(any(P, Q)))", 'connect(*, any(unix(P), inet("*", 1)))'] * 2,
    *["connect(*, not(unix(P)))", "connect(*, family(AF_UNIX))"],
]
SOCKET_STEPS = [
    *["socket.socket(1, 2).connect(P)", "socket.socket(1, 2).sendto(b'', socket.MSG_DONTWAIT, P)"] * 4,
    *["os.rename(P, Q)", "os.link(P, Q)"],
]
SOCKET_NAMES = [f"{folder}/{name}" for folder in [*FOLDERS, "link", "b/late"] for name in ("old", "new")]


def socket_outcomes(floor, root, statements, steps):
    """The sockets are made outside the sandbox, since Landlock checks no others."""
    shutil.rmtree(root, ignore_errors=True)
    with contextlib.ExitStack() as servers, contextlib.chdir(root.parent):
        for folder in FOLDERS:
            (root / folder).mkdir(parents=True)
            servers.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)).bind(f"{root.name}/{folder}/old")
        (root / "link").symlink_to("c")
        policy = rules("mode:whitelist", "default:errno(EIO)", *PYTHON, *statements)
        worker = ["/usr/bin/python3", "-ISc", "import socket" + WORKER]
        result = detox("--floor", floor, *policy, *worker, input="\n".join(steps), cwd=root)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


@pytest.mark.parametrize("seed", range(20))
def test_landlock_refuses_no_unix_socket_and_no_move_of_one_that_the_policy_allows(tmp_path, seed):
    dice, root = random.Random(seed), tmp_path / "root"
    patterns = [pattern.format(root) for pattern in SOCKET_PATTERNS]
    statements = [f'connect(*, unix("{root}/{dice.choice(FOLDERS)}/old")):allow']
    for subject in dice.choices(SOCKET_SUBJECTS, k=2):
        refuses = "(unix(P)))" in subject or "family" in subject or dice.random() < 0.2
        statements.append(fill(subject, patterns, dice) + (":errno(EIO)" if refuses else ":allow"))
    # These all get the same rights on files, so no move between them may fail.
    statements += [f'@path-write("{root}/{folder}/*"):allow' for folder in dice.sample(FOLDERS, seed % 4)]
    names = [repr(name) for name in SOCKET_NAMES]
    steps = [fill(SOCKET_STEPS[0], [name], dice) for name in names]
    steps += [fill(dice.choice(SOCKET_STEPS), names, dice) for _ in range(100 if IN_GUEST else 600)]

    without, above = (socket_outcomes(floor, root, statements, steps) for floor in ("off", "on"))
    assert above == without, statements
    assert any(line.endswith(" done") for line in without)


UDP_RULES = [
    *['connect(*, inet("127.0.0.1", P)):allow', 'connect(*, inet("*", any(P, Q))):allow'] * 2,
    *[
        'connect(*, not(inet("*", P))):errno(EIO)',
        'connect(*, inet("::1")):allow',
        "connect(*, family(AF_UNSPEC)):allow",
    ],
    *['bind(*, inet("*", P)):allow', 'bind(*, inet("*", 0)):allow', "raw.connect:errno(EIO)"],
]
UDP_WORKER = """
import ctypes, socket, struct, sys
libc = ctypes.CDLL(None, use_errno=True)
addresses = {
    "four": (2, socket.inet_aton("127.0.0.1") + bytes(8)),
    "unspecified": (0, socket.inet_aton("127.0.0.1") + bytes(8)),
    "six": (10, bytes(4) + socket.inet_pton(10, "::1") + bytes(4)),
    "mapped": (10, bytes(4) + socket.inet_pton(10, "::ffff:127.0.0.1") + bytes(4)),
}
for port in sys.argv[2:]:
    for domain in sys.argv[1].split():
        for name, (family, rest) in addresses.items():
            address = struct.pack("=H", family) + struct.pack(">H", int(port)) + rest
            for call, before in ("connect", ()), ("sendto", (b"", 0, 0)), ("bind", ()):
                with socket.socket(int(domain), socket.SOCK_DGRAM) as made:
                    made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                    print(domain, call, name, port, getattr(libc, call)(made.fileno(), *before, address, len(address)))
"""


@pytest.mark.parametrize("seed", range(12))
def test_landlock_refuses_no_udp_port_that_the_policy_allows(seed):
    dice, domains = random.Random(seed), ["2", "10"][: 1 + seed % 2]
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(3)]
        for server in servers:
            server.bind(("127.0.0.1", 0))
            twin = stack.enter_context(socket.socket(socket.AF_INET6, socket.SOCK_DGRAM))
            twin.bind(("::1", server.getsockname()[1]))
            for bound in (server, twin):
                bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        ports = [str(server.getsockname()[1]) for server in servers]
        statements = [fill(rule, ports, dice) for rule in [UDP_RULES[0], *dice.choices(UDP_RULES, k=3)]]
        statements.insert(0, f"socket(not(any({', '.join(domains)}))):errno(EIO)")
        policy = rules("mode:whitelist", "default:errno(EIO)", *statements, *PYTHON)
        worker = ["/usr/bin/python3", "-ISc", UDP_WORKER, " ".join(domains), *ports]
        without, above = (detox("--floor", floor, *policy, *worker) for floor in ("off", "on"))
    assert above.stdout == without.stdout, statements
    assert " 0\n" in without.stdout and " -1\n" in without.stdout, without.stderr
