"""In random policies, a refusal holds for each kind of access that it names, is warned of, or follows an exception.

The evaluator says what each rule matches when it stands alone, on a set of calls that tells all these rules apart.
"""

import functools
import json
import os
import re
from random import Random

import pytest
from harness import SLOWDOWN, detox

SEEDS = range(int(os.environ.get("DETOX_SEEDS", 1 + 149 // SLOWDOWN)))
PATTERNS = ["*", "a/*", "a/sub/*", "a/one", "a/sub/k.key", "b/*", "b/one"]
FILES = ["a/one", "a/two", "a/sub/one", "a/sub/k.key", "b/one", "b/k.key", "c"]
FILE_CALLS = {
    "read": 'open("{}", O_RDONLY)',
    "write": 'open("{}", O_WRONLY)',
    "remove": 'unlink("{}")',
    "execute": 'execve("{}")',
    "mode": 'chmod("{}", 0600)',
}
CALLS = [(kind, form.format(f"/tree/{file}")) for kind, form in FILE_CALLS.items() for file in FILES]
CALLS += [(kind, form.format("/elsewhere")) for kind, form in FILE_CALLS.items()]
CALLS += [("kill", f"kill({pid}, {signal})") for pid in (1, 5, 20) for signal in (1, 9)]
CALLS += [("socket", f"socket({family})") for family in ("AF_UNIX", "AF_INET", "AF_INET6")]
CALLS += [("fork", "fork()"), ("thread", "clone(CLONE_VM | CLONE_SIGHAND | CLONE_THREAD)"), ("other", "getuid()")]
# What a subject names. A @path group that refuses writing is about the contents and the name, not the mode.
ON_PATHS = {
    '@path-read("{}")': ["read"],
    '@path-write("{}")': ["write", "remove"],
    '@path-exec("{}")': ["execute"],
    '@path-any("{}")': ["read", "write", "remove", "execute"],
    'open("{}")': ["read", "write"],
    'open("{}", readonly)': ["read"],
    'open("{}", not(readonly))': ["write"],
    'unlink("{}")': ["remove"],
    'execve("{}")': ["execute"],
    'chmod("{}")': ["mode"],
}
OTHERS = {
    "open": ["read", "write"],
    "unlink": ["remove"],
    "kill": ["kill"],
    "kill(1..9)": ["kill"],
    "kill(5, 9)": ["kill"],
    "socket": ["socket"],
    "socket(AF_INET)": ["socket"],
    "socket(not(AF_UNIX))": ["socket"],
    "fork": ["fork"],
}
PERMITS_ONLY = ["@system-service", "@file-system", "clone(has(CLONE_THREAD))", "clone(lacks(CLONE_NEWUSER))"]


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    """The line of the rule that decides each call, or 0."""
    file = tmp_path_factory.mktemp("judge") / "p.pol"

    @functools.cache
    def deciders(*lines):
        file.write_text("\n".join([*lines, "mode:blacklist", *(f"expect {call}:allow" for _, call in CALLS)]))
        found = json.loads(detox("test", "--json", file).stdout)["expectations"]
        return [int(one["rule"].rpartition(":")[2]) if one["rule"].startswith(str(file)) else 0 for one in found]

    return deciders


def random_rule(random):
    permits = random.random() < 0.5
    if permits and random.random() < 0.1:
        return random.choice(PERMITS_ONLY) + ":log", []
    form, kinds = random.choice([*(ON_PATHS if random.random() < 0.75 else OTHERS).items()])
    subject = form.format(f"/tree/{random.choice(PATTERNS)}")
    return (f"{subject}:log", []) if permits else (f"{subject}:errno(EIO)", kinds)


def files_of(calls):
    return {match[1] if (match := re.search('"(.*)"', CALLS[call][1])) else call for call in calls}


@pytest.mark.parametrize("seed", SEEDS)
def test_no_refusal_fails_silently(seed, judge, policy):
    random = Random(seed)
    lines, named = zip(*(random_rule(random) for _ in range(8)), strict=True)
    deciders = judge(*lines)
    stderr = detox("-p", policy(*lines, "mode:blacklist"), "/nonexistent").stderr
    warned = {int(line) for line in re.findall(r":(\d+):\d+: warning: this rule can never match for", stderr)}

    def matched(line):
        return {call for call, decider in enumerate(judge(lines[line - 1])) if decider}

    for line, kinds in enumerate(named, 1):
        own = matched(line) if kinds else set()
        refused = {call for call in own if named[deciders[call] - 1]}
        lost = [kind for kind in kinds if not any(CALLS[call][0] == kind for call in refused)]
        decided = {CALLS[call][0] for call in own if deciders[call] == line}
        assert (refused < own and set(kinds) - decided) or line not in warned, (
            f"line {line} is warned of without cause: {lines}"
        )
        for kind in lost if line not in warned else []:
            takers = {deciders[call] for call in own if CALLS[call][0] == kind}
            assert refused, f"line {line} refuses nothing: {lines}"
            assert all(files_of(matched(taker)) <= files_of(own) for taker in takers), (line, kind, lines)
