"""Each guard has a program that trips it, and that gets its way without it."""

import json
import signal

import pytest
from harness import DENIED, DETOX, detox, rules, run

ANY = rules("getppid():return(7)")
EXEC, STACK = rules("guard exec:on"), rules("guard stack:on")


def test_guard_exec(program, rewrite, tmp_path):
    prober = program("guards/exec.c")
    native = run(prober).stdout
    assert detox(*rewrite, *ANY, prober).stdout == native
    ways = [line.split()[0] for line in native.splitlines()]
    assert len(ways) == 11

    result = detox(*rewrite, *EXEC, "--log", tmp_path / "log", prober)
    assert result.stdout.splitlines() == [f"{way} EACCES" for way in ways]
    records = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert [record["rule"] for record in records] == ["guard exec"] * len(ways)


def test_guard_exec_is_on_in_a_whitelist_until_jit_is_included(program, policy):
    lines = ["mode:whitelist", '@path-any("/*"):allow', "@system-service:allow"]
    prober = program("guards/exec.c")
    assert "anonymous EACCES" in detox("-p", policy(*lines), prober).stdout
    assert "anonymous done" in detox("-p", policy(*lines, "include <jit>"), prober).stdout


def test_guard_exec_withholds_an_executable_stack(program):
    lister = program("guards/peek.c", "-z", "execstack")
    assert "rwxp" in detox(*ANY, lister).stdout
    result = detox(*EXEC, lister)
    assert result.returncode == 0
    assert "rwxp" not in result.stdout
    assert "executable stack" in result.stderr


def test_guard_exec_refuses_a_program_with_writable_code(program):
    loose = program("guards/stack.c", "-DWRITABLE_CODE")
    assert detox(*ANY, loose).stdout == "socket 1\n"
    launched, executed = detox(*EXEC, loose), detox(*EXEC, "env", loose)
    assert (launched.returncode, executed.returncode) == (126, 126)
    assert "guard exec" in launched.stderr


@pytest.mark.parametrize("how", ["plain", "thread", "altstack"])
@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_guard_stack_passes_sound_stacks(program, rewrite, how, flags):
    result = detox(*rewrite, *STACK, program("guards/stack.c", *flags), how)
    assert (result.returncode, result.stdout) == (0, "socket 1\n")


@pytest.mark.parametrize(
    ("how", "fault"),
    [("pivot", "not in the thread's stack"), ("data", "follows no call"), ("function", "follows no call")],
)
def test_guard_stack_ends_a_hijack(program, rewrite, how, fault):
    prober = program("guards/stack.c")
    assert detox(*rewrite, *ANY, prober, how).stdout == "socket 1\n"
    result = detox(*rewrite, *STACK, prober, how)
    assert (result.returncode, result.stdout) == (DENIED, "")
    assert "denied socket at libc.so.6:" in result.stderr
    assert fault in result.stderr


@pytest.mark.parametrize("frame", ["copied", "spent"])
def test_sigreturn_needs_a_delivered_signal(program, rewrite, frame):
    forger = program("guards/sigreturn.c")
    assert run(forger, frame).stdout == "returned twice\n"
    result = detox(*rewrite, *ANY, forger, frame)
    assert (result.returncode, result.stdout) == (DENIED, "")
    assert "denied rt_sigreturn" in result.stderr


@pytest.fixture
def entry():
    """Where the dispatcher starts, in its page."""
    symbols = run("nm", DETOX.parent.parent / "runtime/runtime").stdout.split()
    return int(symbols[symbols.index("lane_entry") - 2], 16) % 4096


@pytest.mark.cpu("x86_64")
@pytest.mark.parametrize("site", ["1", "-2", "4096", str(1 << 47), "unmapped"])
def test_the_dispatcher_admits_only_rewritten_sites(program, entry, site):
    source = "guards/arch/x86_64/entry.c"
    command = [*ANY, program(source), entry, program(source, "-DPLUGIN", "-shared", "-fPIC")]
    assert detox(*command).stdout == "7\n"
    result = detox(*command, site)
    assert (result.returncode, result.stdout) == (DENIED, "")
    assert "is no rewritten site" in result.stderr


@pytest.mark.cpu("aarch64", "riscv64")
def test_the_dispatcher_admits_only_the_tails_of_trampolines(program, entry):
    result = detox(*ANY, program("guards/arch/risc/entry.c"), entry)
    tails = [int(count) for count in result.stdout.split()]
    assert result.returncode == 0 and 1 <= max(tails) <= 4
    assert result.stderr.count("is no rewritten site") == 64 * len(tails) + 2


def test_guard_caller_off_leaves_the_policy_whole(program):
    """Nothing is rewritten, so only calls that the kernel passes by number escape the trap."""

    def trapped(*statements):
        command = ["sh", "-c", "echo $PPID; exec dd if=/dev/zero of=/dev/null bs=1 count=1000 status=none"]
        result = detox("--stats", "--rewrite", "trap", *ANY, *rules(*statements), *command)
        assert result.stdout == "7\n"
        return int(result.stderr.split("trapped=")[1])

    assert trapped("guard caller:off") < 1000 < 2000 < trapped()
    assert trapped("guard caller:off", "write(9):deny") > 1000


@pytest.mark.cpu("x86_64")
class TestZpoline:
    OPTIONS = ("--rewrite", "zpoline", *ANY)

    def test_where_page_zero_is_refused(self):
        result = run("setpriv", "--bounding-set=-sys_rawio", DETOX, *self.OPTIONS, "echo", "ran")
        if "setpriv" in result.stderr:
            result = detox(*self.OPTIONS, "echo", "ran")
        assert (result.returncode, result.stdout) == (125, "")
        assert "page zero" in result.stderr

    @pytest.mark.smoke
    @pytest.mark.guest_only
    def test_calls_go_through_the_sled(self, program):
        result = detox("--stats", *self.OPTIONS, "env", program("guards/zpoline.c"))
        assert result.stdout == "wrong 0 astray 0\n"
        counts = dict(word.split("=") for word in result.stderr.split()[-5:])
        assert int(counts["trapped"]) < 600 < int(counts["fast"])

    @pytest.mark.smoke
    @pytest.mark.guest_only
    @pytest.mark.parametrize("use", ["call", "read"])
    def test_null_pointers_still_fault(self, program, use):
        result = detox(*self.OPTIONS, program("guards/zpoline.c"), use)
        assert result.returncode == -signal.SIGSEGV or (use == "read" and "no protection keys" in result.stderr)
