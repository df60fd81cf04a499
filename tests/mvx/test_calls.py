"""What the versions share, what is each one's own, and what a difference does."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from daemons.services import descendants
from harness import DENIED, PATIENCE, detox, rules, run
from mvx.versions import mvx_command, twice

CASES = [
    "surroundings",
    "clocks",
    "threads",
    "signals",
    "storm",
    "timeout",
    "pointers",
    "processes",
    "messages",
    "large",
]
CASES += ["busy", "registrations"]
WAYS = {"plain": [], "lockstep": ["--lockstep"], "trap": ["--rewrite", "trap"], "full": ["--rw", ".", "--quiet"]}
PYTHON = "/usr/bin/python3"


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def calls(program):
    return program("mvx/calls.c")


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("case", CASES)
def test_a_follower_sees_what_the_leader_sees(calls, case, way):
    result = twice(calls, case, options=WAYS[way])
    assert (result.returncode, result.stderr, result.stdout.count("done")) == (0, "", 1), result.stdout


@pytest.mark.smoke
def test_smoke(calls):
    for case in ("surroundings", "clocks", "signals", "pointers", "processes"):
        result = twice(calls, case)
        assert (result.returncode, result.stderr, result.stdout.count("done")) == (0, "", 1)
    assert "diverged" in run(*mvx_command([calls, "timeout"], [calls, "messages"])).stderr


@pytest.mark.parametrize(
    "flags", [["-static"], ["-fsanitize=address"], ["-fsanitize=address", "-static-libasan"]], ids=" ".join
)
@pytest.mark.parametrize("case", ["surroundings", "threads", "pointers", "messages", "large"])
@pytest.mark.host_only("a guest has no sanitizer's library")
def test_builds_may_differ_in_their_start_and_their_memory(program, calls, case, flags, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    result = run(*mvx_command([calls, case], [program("mvx/calls.c", *flags), case]))
    assert (result.returncode, result.stderr, result.stdout.count("done")) == (0, "", 1)


@pytest.mark.host_only("a guest has no sanitizer's library")
def test_what_a_sanitizer_flushes_is_the_programs(program, calls):
    result = run(*mvx_command([calls, "buffered"], [program("mvx/calls.c", "-fsanitize=thread"), "buffered"]))
    assert (result.stdout, result.stderr) == ("done\n", "")


@pytest.mark.host_only("a guest has no sanitizer's library")
def test_a_sanitizer_gets_the_leaders_time_though_it_asks_differently(program, calls):
    versions = [calls, "surroundings"], [program("mvx/calls.c", "-fsanitize=address"), "surroundings"]
    result = run(*mvx_command(*versions, options=rules(f'time in "{calls}":return(1234)')))
    assert (result.stdout.split()[2], result.stderr) == ("1234", "")


def test_in_lockstep_an_over_read_is_compared(calls):
    assert twice(calls, "over_read", options=["--lockstep"]).returncode == DENIED and Path("leaked").read_text() == ""


def test_a_signal_to_the_programs_group_arrives_once(calls):
    assert twice(calls, "group", start_new_session=True).stdout == "1\n"


@pytest.mark.parametrize("spares", [1, 2])
@pytest.mark.parametrize("way", ["plain", "full"])
def test_the_heir_has_the_leaders_ids_directory_and_alarm(calls, way, spares):
    result = run(*mvx_command([calls, "inheritance", "crash"], *[[calls, "inheritance"]] * spares, options=WAYS[way]))
    pid = result.stdout.split()[0]
    assert result.stdout == f"{pid} {pid} 0 {pid} 0 1 1\n" and Path("final/result").exists()
    assert result.stderr == "detox: the leader has crashed by SIGABRT, and follower 1 takes over\n"


def test_input_is_read_once_and_each_effect_happens_once():
    script = 'read line; echo "$line $$" >>log; mkdir made; ls | wc -l; cat; exit 3'
    result = run(*mvx_command(*[["sh", "-c", script]] * 3), input="first\nsecond\n")
    assert (result.returncode, result.stdout, result.stderr) == (3, "2\nsecond\n", "")
    assert len(Path("log").read_text().splitlines()) == 1


@pytest.mark.needs("python3")
def test_python():
    script = "import os, random, subprocess, uuid; print(random.random(), uuid.uuid4(), subprocess.getoutput('id -u'))"
    result = twice(PYTHON, "-c", script)
    assert (result.returncode, result.stderr, len(result.stdout.splitlines())) == (0, "", 1)


@pytest.mark.parametrize(
    ("leader", "follower", "calls_shown"),
    [
        ("echo one", "echo two", ['write(1, "one\\n", 4)', 'write(1, "two\\n", 4)']),
        ("exit 1", "exit 2", ["exit_group(1)", "exit_group(2)"]),
        (": >one", ": >two", ['"one"', '"two"']),
        ("echo one", "exit", ["write(", "exit_group("]),
    ],
)
def test_a_follower_that_differs_is_reported_and_changes_nothing(leader, follower, calls_shown):
    result = run(*mvx_command(["sh", "-c", leader], ["sh", "-c", follower], ["sh", "-c", leader]))
    first, *shown = result.stderr.splitlines()
    assert first == "detox: follower 1 diverged, and is dropped"
    assert [call in line for call, line in zip(calls_shown, shown, strict=True)] == [True, True]
    native = run("sh", "-c", leader)
    assert (result.returncode, result.stdout) == (native.returncode, native.stdout) and not Path("two").exists()


@pytest.mark.parametrize("options", [[], ["--lockstep"]])
def test_a_difference_deep_in_a_large_write(calls, options):
    result = run(*mvx_command([calls, "large", "leader"], [calls, "large", "LEADER"], options=options))
    assert "diverged" in result.stderr and "LEADER" in result.stderr
    assert Path("large").stat().st_size == (0 if options else 3 << 20)


@pytest.mark.parametrize(
    ("case", "name"), [("shared_mapping", "mmap("), ("protected_mapping", "mmap("), ("asynchronous", "io_setup(")]
)
def test_a_call_that_cannot_be_shared_is_named(calls, case, name):
    result = twice(calls, case)
    assert (result.returncode, result.stdout.count("done")) == (0, 1)
    assert result.stderr.startswith(f"detox: {name}") and result.stderr.endswith(
        "cannot be shared, so the followers are dropped\n"
    )
    assert case == "asynchronous" or Path("mapped").read_bytes() == b"\1"
    result = twice(calls, case, options=["--lockstep"])
    assert (result.returncode, result.stdout) == (DENIED, "") and "so all versions end" in result.stderr


def test_the_policy_judges_the_leader_and_logs_once(tmp_path):
    Path("secret").write_text("secret")
    policy = rules(f'@path-read("{tmp_path}/secret"):errno(EACCES)', "getppid:return(7)", "mkdir:deny")
    result = twice("sh", "-c", "cat secret; echo $PPID; exec mkdir new", options=["--log", "log", *policy])
    assert (result.returncode, result.stdout) == (DENIED, "7\n") and "follower" not in result.stderr
    verdicts = [json.loads(line)["verdict"] for line in Path("log").read_text().splitlines()]
    assert sorted(verdicts) == ["deny", "errno(EACCES)", "return(7)"]


def test_the_versions_have_the_same_private_folders():
    result = twice("sh", "-c", "echo $HOME; touch $TMPDIR/file", options=WAYS["full"])
    assert (result.returncode, result.stderr) == (0, "") and not Path(result.stdout.strip()).exists()


def test_the_leaders_signal_is_the_status():
    result = twice("sh", "-c", "kill -TERM $$")
    assert (result.returncode, result.stderr) == (-signal.SIGTERM, "")


def test_a_crash_of_a_child_in_every_version_is_no_difference():
    result = twice("sh", "-c", "sh -c 'kill -SEGV $$' 2>/dev/null; echo $?")
    assert result.stdout == "139\n" and "detox:" not in result.stderr


def resident_kib(pid):
    sizes = (Path(f"/proc/{one}/statm").read_text().split()[1] for one in (pid, *descendants(pid)))
    return sum(map(int, sizes)) * 4


def test_memory_stays_flat_over_a_million_calls(calls):
    command = mvx_command([calls, "many"], [calls, "many"])
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes, text=True, bufsize=1) as process:
        sizes = []
        for count in (100_000, 1_000_000):
            print(count, file=process.stdin)
            assert process.stdout.readline() == "done\n"
            sizes.append(resident_kib(process.pid))
        assert process.communicate(timeout=30 * PATIENCE) == ("", "")
    assert sizes[1] - sizes[0] <= 256


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        (["mvx", "true"], 125, "needs a follower"),
        (["mvx", "true", ":::"], 125, "between two commands"),
        (["mvx", ":::", "true"], 125, "between two commands"),
        (["mvx", "true", *[":::", "true"] * 8], 125, "at most 7"),
        (["mvx", "touch", "ran", ":::", "no-such-program"], 127, "no-such-program"),
        (["mvx", "-r", "opne:deny", "touch", "ran", ":::", "true"], 125, "opne"),
        (["--lockstep", "touch", "ran"], 125, "detox mvx"),
    ],
)
def test_misuse_runs_nothing(words, status, complaint):
    result = detox(*words)
    assert result.returncode == status and complaint in result.stderr and not Path("ran").exists()
