"""chance, nth, after and --seed, in a run."""

import json

import pytest
from harness import detox, rules

CALLS = 200  # for each line that faulty.c prints


@pytest.fixture
def failures(program):
    """failures(["rule", ...], scene, option...) gives the failed calls of each of the scene's rounds."""

    def run_faulty(statements, scene="once", *options):
        result = detox(*rules(*statements), *options, program("trace/faulty.c"), scene, timeout=60)
        assert result.returncode == 0, result.stderr
        return [[int(word) for word in line.split()] for line in result.stdout.splitlines()]

    return run_faulty


def records(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


@pytest.mark.parametrize(
    "condition, expected",
    [
        ("nth 3", [3]),
        ("nth any(1, 7..9)", [1, 7, 8, 9]),
        ("nth not(2..199)", [1, 200]),
        ("after 197", [198, 199, 200]),
        ("after 0 nth 1..2", [1, 2]),
        ("chance 0", []),
        ("after 198 chance 1", [199, 200]),
    ],
)
def test_conditions(failures, condition, expected):
    assert failures([f"getpgid() {condition}:errno(EIO)"]) == [expected]


@pytest.mark.smoke
def test_a_call_counts_only_at_the_rules_that_it_reaches(failures, rewrite):
    statements = ["getpgid(1) nth 1:deny", "getpgid() nth 2:errno(EIO)", "getpgid() nth 2..3:errno(EPERM)"]
    assert failures(statements, "once", *rewrite) == [[2, 3, 4]]


def test_an_earlier_path_rule_keeps_a_call_from_counting(tmp_path):
    for name in ("spared", "one", "two"):
        (tmp_path / name).write_text(name)
    (tmp_path / "link").symlink_to("spared")
    statements = rules(f'open("{tmp_path}/spared", readonly):allow', f'@path-read("{tmp_path}/*") nth 2:errno(EIO)')
    result = detox(*statements, "cat", *(tmp_path / name for name in ("spared", "link", "one", "two", "one")))
    assert result.stdout == "sparedsparedoneone" and "two: Input/output error" in result.stderr


def test_a_call_with_two_paths_counts_once_and_a_fault_guards_no_file(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a").touch()
    script = "rename 'in/a', 'in/b' or die; rename 'in/b', 'out' or die; rename 'out', 'in/c' or print $!"
    result = detox("-r", '@path-any("in/*") nth 3:errno(ENOSPC)', "perl", "-e", script, cwd=tmp_path)
    assert (result.stdout, result.stderr) == ("No space left on device", "")


def test_a_restarted_call_counts_once(failures):
    assert failures(["read(3) at not(loader) nth 6:errno(EIO)", "getppid() chance 0:deny"], "restart") == [[6]]


@pytest.mark.parametrize(
    "scene, expected",
    [("thread", [[5], [6]]), ("exec", [[5], [6]]), ("children", [[5], [5], [5], [6]])],
)
def test_a_process_has_one_count(failures, scene, expected):
    assert failures([f"getpgid() nth any(5, {CALLS + 6}):errno(EIO)"], scene) == expected


def test_the_same_seed_gives_the_same_faults(failures):
    def run(*options):
        return failures(["getpgid() chance 0.25:errno(EIO)"], "children", *options)

    first = run("--seed", 1)
    assert first == run("--seed", 1) == run("--seed", 1, "--rewrite", "trap")
    assert first != run("--seed", 2) and run() != run()
    assert len({tuple(faults) for faults in first}) == 4, "each process has chances of its own"
    assert 150 < sum(map(len, first)) < 250


def test_the_log_gives_the_ordinals_and_the_seed(failures, tmp_path):
    found = failures(["getpgid() chance 0.2:errno(EIO)"], "once", "--log", tmp_path / "log")
    logged = records(tmp_path / "log")
    assert [[record["ordinal"] for record in logged]] == found
    assert failures([f"getpgid() nth any({', '.join(map(str, found[0]))}):errno(EIO)"]) == found
    assert failures(["getpgid() chance 0.2:errno(EIO)"], "once", "--seed", logged[0]["seed"]) == found


def test_no_fault_is_dropped_from_a_flood(program, tmp_path):
    options = "-r", "lseek(999) after 0:errno(EIO)", "--log", tmp_path / "log"
    assert detox(*options, program("trace/subject.c"), "count", 12_000).returncode == 0
    assert [record["ordinal"] for record in records(tmp_path / "log")] == list(range(1, 12_001))


def test_the_message_says_how_to_repeat_a_fault():
    result = detox("-r", "@basic-io except close, read, pread64 nth 1:errno(EIO)", "--seed", 9, "--log", "-", "echo")
    assert "to repeat it: nth 1, or --seed 9\n" in result.stderr and "Input/output error" in result.stderr


@pytest.mark.parametrize(
    "statements, expected",
    [
        (["getpgid() nth 2:errno(EIO)", "getpgid():allow"], [2]),
        (["getpgid() nth 2..199:allow", "getpgid():errno(EIO)"], [1, 200]),
    ],
)
def test_the_floor_lets_through_what_a_whitelist_permits_only_sometimes(failures, statements, expected):
    assert failures(["mode:whitelist", *statements, "include <stdio>"]) == [expected]


def test_the_vdso_is_reached(program, tmp_path):
    options = "-r", "clock_gettime() nth 1:errno(EINVAL)", "--log", tmp_path / "log"
    detox(*options, program("trace/subject.c"), "clock")
    assert [(record["call"], record["ordinal"]) for record in records(tmp_path / "log")] == [("clock_gettime", 1)]


def test_a_function_can_fail(failures):
    assert failures(['function "libc.so.6:syscall" nth any(2, 9):return(-1)']) == [[2, 9]]


def test_yaml_and_convert(failures, policy):
    written = "write chance 0.25 after ${N}:errno(EIO)", "getpgid chance ${P} nth any(2, 4..5):errno(EIO)"
    yaml = detox("convert", "--to", "yaml", policy("mode:blacklist", *written)).stdout
    assert "chance: 0.25\n" in yaml
    file = policy(yaml, name="test.yaml")
    assert failures([], "once", "-p", file, "-D", "N=9", "-D", "P=1.0") == [[2, 4, 5]]
    assert detox("convert", "--to", "pol", file).stdout.split("\n")[1:3] == list(written)
    by_list = policy(
        "mode: blacklist", "rules:", "- {call: getpgid, nth: [3, 9], action: errno(EIO)}", name="list.yaml"
    )
    assert failures([], "once", "-p", by_list) == [[3, 9]]


def test_check_and_explain(policy):
    file = policy("mode:blacklist", "fsync() nth 2:errno(EIO)", "fsync() nth 2:errno(ENOSPC)", "fsync():log")
    assert detox("check", file).stderr == "" and "fsync() nth 2:errno(EIO)" in detox("check", "--expand", file).stdout
    assert detox("explain", file, "fsync(3) nth 2").stdout.startswith(f"errno(EIO)\n{file}:2\n")
    passed_over = detox("explain", file, "fsync(3)").stdout
    assert passed_over.startswith("log\n") and "by chance, nth or after" in passed_over
    assert "can never match" in detox("check", policy("mode:blacklist", "fsync():log", "fsync() nth 2:deny")).stderr


def test_limits(failures):
    quiet = [f"getpgid() nth {CALLS + 1}:deny"] * 63
    assert failures([*quiet, "getpgid() nth 4:errno(EIO)"]) == [[4]]
    too_many = detox(*rules(*quiet, *quiet), "true")
    assert too_many.returncode == 125 and too_many.stderr.count("more than 64 rules") == 1


@pytest.mark.parametrize("seed", ["", "-1", "1x", str(2**64)])
def test_a_bad_seed(seed):
    result = detox("-r", "read():allow", "--seed", seed, "true")
    assert result.returncode == 125 and "--seed takes a whole number" in result.stderr
