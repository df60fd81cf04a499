"""The runtime's memory is out of the program's reach."""

import signal

import pytest
from harness import detox, rules, run

ANY = rules("getppid():return(7)")


def outcomes(result):
    assert result.returncode == 0, result.stderr
    return dict(line.split() for line in result.stdout.splitlines())


@pytest.mark.parametrize("target", ["policy", "text", "gate", "data", "island"])
def test_no_call_changes_it(program, target):
    prober = program("guards/self.c")
    own = outcomes(detox(*ANY, prober, "own"))
    ours = outcomes(detox(*ANY, prober, target))
    lacking = {way for way, outcome in own.items() if outcome == "ENOSYS"}
    assert {way for way, outcome in own.items() if outcome != "done"} <= {"process_madvise"} | lacking
    if target == "island":
        assert ours.pop("ptrace") == "EIO"
    assert set(ours.values()) == {"EPERM"}, ours


@pytest.mark.smoke
@pytest.mark.parametrize("target", ["gate", "island"])
def test_trampolines_are_execute_only_where_the_cpu_can(program, target):
    result = detox(*ANY, program("guards/peek.c"), target)
    assert result.returncode == (-signal.SIGSEGV if run(program("guards/execute_only.c")).returncode else 0)


def test_trampolines_are_never_writable_and_lie_at_random(program):
    def distances():
        lines = [line.split() for line in detox(*ANY, program("guards/peek.c")).stdout.splitlines()]
        assert not [line for line in lines if line[0][1:3] == "wx"]
        library = max(int(start, 16) for protection, start, kind in lines if (protection, kind) == ("r-xp", "file"))
        return {library - int(start, 16) for protection, start, _ in lines if protection == "--xp" and start[0] == "0"}

    runs = [distances() for _ in range(3)]
    assert len(runs[0]) >= 3
    assert len(set.intersection(*runs)) == 0


def test_no_pointer_to_the_runtime_is_left_behind(program, rewrite):
    result = detox(*rewrite, *ANY, program("guards/leaks.c"))
    assert (result.returncode, result.stdout) == (0, "0\n")
