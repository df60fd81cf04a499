"""The three uses, with a server of ours: a sanitizer beside production, a spare, and two layouts in lockstep."""

import os
import signal
from contextlib import ExitStack

import pytest
from daemons.services import descendants, is_gone
from daemons.serving import free_port
from harness import DENIED, PATIENCE, rules, run, wait_for
from mvx.versions import mvx_command, serving, stop, talking

WHITELIST = rules(
    "mode:whitelist",
    "include <harmless>",
    "socket(AF_INET, SOCK_STREAM), listen, accept:allow",
    'bind(*, inet("127.0.0.1")):allow',
)


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def errors(tmp_path):
    return tmp_path / "errors"


@pytest.fixture
def server(program, port):
    return lambda *flags, **options: [program("mvx/server.c", *flags, **options), port]


def count_in(reply):
    return int(reply.split()[0])


@pytest.mark.host_only("a guest has no sanitizer's library")
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_sanitizer_reports_a_bug_while_the_leader_serves(server, port, errors, compiler):
    with (
        serving(port, errors, server(), server("-fsanitize=address", compiler=compiler)) as process,
        talking(port) as say,
    ):
        assert [count_in(say("copy short")) for _ in range(100)] == list(range(1, 101))
        assert count_in(say("copy seventeen bytes.")) == 101
        wait_for(lambda: "and is dropped" in errors.read_text())
        assert count_in(say("copy short")) == 102
        assert stop(process) == 0
    report = errors.read_text()
    assert "AddressSanitizer: heap-buffer-overflow" in report and "diverged" not in report
    assert compiler == "clang" or " in copy " in report


@pytest.mark.parametrize("options", [[], WHITELIST, ["--floor", "full", *WHITELIST]], ids=["open", "on", "full"])
@pytest.mark.parametrize("crash", ["fault", "abort", "handled"])
def test_the_follower_answers_the_same_client_on_the_same_socket(server, port, errors, crash, options):
    with serving(port, errors, server("-DFRAGILE=1"), server(), options=options) as process, ExitStack() as stack:
        say, *others = [stack.enter_context(talking(port)) for _ in range(150)]
        first, pid = say("hello").split()
        assert [first, say(crash), say("hello")] == ["1", f"2 {pid}", f"3 {pid}"]
        assert {other("hello") for other in others} == {f"1 {pid}"}
        with talking(port) as late:
            assert count_in(late("hello")) == 1
        assert stop(process) == 0
    name = "ABRT" if crash == "abort" else "SEGV"
    assert errors.read_text().endswith(f"detox: the leader has crashed by SIG{name}, and follower 1 takes over\n")
    assert errors.read_text().count("detox:") == 1


@pytest.mark.smoke
def test_one_follower_after_another(server, port, errors):
    versions = server("-DFRAGILE=1"), server("-DFRAGILE=1"), server("-DFRAGILE=3"), server()
    with serving(port, errors, *versions) as process, talking(port) as say:
        assert [count_in(say("fault")) for _ in range(4)] == [1, 2, 3, 4]
        assert stop(process) == 0
    lines = errors.read_text().splitlines()
    assert "follower 1 has crashed" in lines[0] and [line[-12:] for line in lines[1:]] == [
        "2 takes over",
        "3 takes over",
    ]


@pytest.mark.parametrize(
    ("number", "survives"), [(signal.SIGSEGV, True), (signal.SIGABRT, True), (signal.SIGKILL, False)]
)
def test_a_signal_from_outside(server, port, errors, number, survives):
    with serving(port, errors, server(), server()) as process, talking(port) as say:
        os.kill(int(say("hello").split()[1]), number)
        if survives:
            assert count_in(say("hello")) == 2
        assert (stop(process) if survives else process.wait(30 * PATIENCE)) == (0 if survives else -number)


def test_a_crash_of_all_is_the_status(server, port, errors):
    with serving(port, errors, server("-DFRAGILE=1"), server("-DFRAGILE=1")) as process, talking(port) as say:
        assert say("fault") == "" and process.wait(30 * PATIENCE) == -signal.SIGSEGV


def test_a_rule_that_has_ended_stays_ended_for_the_heir(tmp_path):
    key = tmp_path / "key"
    key.write_text("key\n")
    policy = rules(f'@path-read("{key}") until chdir:allow', f'@path-read("{key}"):errno(EACCES)')
    script = (
        f'read a <{key}; echo $a; cd /; [ $0 = spare ] || kill -SEGV $$; read b <{key}; echo "[$b] $PWD"; ls -d tmp'
    )
    result = run(*mvx_command(["sh", "-c", script, "first"], ["sh", "-c", script, "spare"], options=policy))
    assert (result.returncode, result.stdout) == (0, "key\n[] /\ntmp\n") and "takes over" in result.stderr


def test_in_lockstep_a_pointer_is_never_sent(server, port, errors):
    with serving(port, errors, server(), server(), options=["--lockstep"]) as process, talking(port) as say:
        assert [count_in(say("hello")) for _ in range(100)] == list(range(1, 101))
        assert say("where") == "" and process.wait(30 * PATIENCE) == DENIED
    assert "follower 1 diverged, so all versions end" in errors.read_text()


@pytest.mark.parametrize("fragile", [0, 1])
def test_in_lockstep_a_crash_of_one_ends_all(server, port, errors, fragile):
    versions = [server("-DFRAGILE=1") if index == fragile else server() for index in range(2)]
    with serving(port, errors, *versions, options=["--lockstep"]) as process, talking(port) as say:
        assert say("fault") == "" and process.wait(30 * PATIENCE) == DENIED


def test_a_stuck_follower_holds_nothing_up_and_is_dropped(server, port, errors):
    with serving(port, errors, server(), server("-DSLOW=1")) as process, talking(port) as say:
        assert [count_in(say(line)) for line in ["spin", *["hello"] * 100]][-1] == 101
        assert errors.read_text() == ""
        # These fill the ring.
        assert [count_in(say("hello")) for _ in range(5000)][-1] == 5101
        assert errors.read_text() == "detox: follower 1 has been stuck for 10 seconds, and is dropped\n"
        wait_for(lambda: len(list(descendants(process.pid))) == 1)
        assert stop(process) == 0


def test_the_leader_outlives_a_follower_but_not_the_coordinator(server, port, errors):
    with serving(port, errors, server(), server(), server()) as process, talking(port) as say:
        leader, first, second = descendants(process.pid)
        os.kill(first, signal.SIGKILL)
        wait_for(lambda: errors.read_text() == "detox: follower 1 has been killed by SIGKILL, and is dropped\n")
        assert count_in(say("hello")) == 1
        process.kill()
        wait_for(lambda: is_gone(leader) and is_gone(second))
