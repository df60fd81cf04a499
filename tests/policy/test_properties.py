"""On random policies and calls, the model, `explain`, `test` and a live run agree, in both syntaxes."""

import errno
import json
import os
from random import Random

import pytest
from harness import SLOWDOWN, detox, run

from . import model

SEEDS = range(int(os.environ.get("DETOX_SEEDS", 1 + 39 // SLOWDOWN)))
# What the program that makes the calls needs for itself. None of it is an operation that the random rules name.
OWN_NEEDS = ["read, write, fstat, clone, wait4, rt_sigprocmask:allow", 'readlink("/proc/self/exe"):allow']


def actions_of(file):
    result = detox("test", "--json", file)
    assert result.stdout, result.stderr
    return [one["action"] for one in json.loads(result.stdout)["expectations"]]


def result_of(action, native):
    kind, _, value = action.rstrip(")").partition("(")
    if kind == "errno":
        return str(-int(getattr(errno, value, value)))
    return {"deny": "killed", "return": value}.get(kind, native)


@pytest.mark.parametrize("seed", SEEDS)
def test_everything_agrees(seed, tree, policy, program):
    random = Random(seed)
    rules = model.random_policy(random, tree)
    calls, written = zip(*(model.random_call(random, tree) for _ in range(60)), strict=True)
    wanted = [rules.judge(*call) for call in calls]
    file = policy(*OWN_NEEDS, *rules.lines(), *(f"expect {call}:allow" for call in written))

    def by_call(answers):
        return dict(zip(written, answers, strict=True))

    assert by_call(actions_of(file)) == by_call(wanted), rules.lines()
    assert detox("explain", file, written[0]).stdout.splitlines()[0] == wanted[0]

    as_yaml = policy(detox("convert", "--to", "yaml", file).stdout, name="converted.yaml")
    and_back = policy(detox("convert", "--to", "pol", as_yaml).stdout, name="converted.pol")
    assert actions_of(as_yaml) == wanted
    assert actions_of(and_back) == wanted

    caller = program("policy/calls.c", "-static")
    script = "".join(" ".join(map(str, call)) + "\n" for call in calls)
    native = run(caller, input=script).stdout.split()
    live = detox("--rewrite", random.choice(["auto", "trap"]), "-p", file, caller, input=script)
    assert by_call(live.stdout.split()) == by_call(map(result_of, wanted, native)), rules.lines()


@pytest.mark.parametrize("seed", SEEDS)
def test_no_move_makes_a_refused_file_readable(seed, tree, policy):
    random = Random(seed)
    rules = model.random_policy(random, tree)
    files = [str(path) for path in tree.rglob("*") if path.is_file() and not path.is_symlink()]
    olds = [f"{tree}/{name}" for name in ["a", "a/sub", "a/one", "a/sub/k.key", "b", "b/deep", "b/one"]]
    moves = [(old, f"{tree}/{new}") for old in olds for new in ["a/new", "b/new", "c", "b/n.key", "a/sub/new"]]
    file = policy("rename:allow", *rules.lines(), *(f'expect rename("{old}", "{new}"):allow' for old, new in moves))

    def readable(path):
        return model.permits(rules.answer("open", [path, os.O_RDONLY], "read"))

    def readable_somehow(path):
        return any(model.permits(rules.answer("open", [path, flags], "read")) for flags in range(0, 0o4000, 2))

    for (old, new), action in zip(moves, actions_of(file), strict=True):
        for moved in [path for path in files if f"{path}/".startswith(f"{old}/")]:
            if action == "allow" and readable(new + moved.removeprefix(old)):
                assert readable_somehow(moved), (old, new, rules.lines())
