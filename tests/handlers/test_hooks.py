"""Rules on functions and on the counter."""

import errno
import json
import time

import pytest
from handlers.outcome import output
from harness import CPU, DENIED, DETOX, PROGRAMS, detox, rules, run

FIRST_INSTRUCTIONS = ["relative_operand", "jump", "branch", "loop", "tiny"] + {
    "x86_64": ["one_byte", "landing_pad", "call"],
    "aarch64": ["landing_pad", "literal"],
    "riscv64": ["two_compressed", "compressed_branch", "call"],
}[CPU]


@pytest.fixture(scope="session")
def library(program):
    return program("handlers/library.c", "-shared", "-fPIC")


@pytest.fixture(scope="session")
def prologues(program):
    return program(f"handlers/arch/{CPU}/prologues.S", "-shared")


@pytest.fixture
def hooked(program, library, rewrite):
    """What a function gives under these rules. The library is loaded twice, and must give the same both times."""

    def call(function, *statements, file=library):
        first, second = output(*rewrite, *rules(*statements), program("handlers/hooked.c"), file, function)
        assert first == second
        return first

    return call


def test_return_and_arguments(hooked, either_probe):
    assert hooked("weigh", 'function "library:weigh":return(-5)') == "-5"
    assert hooked("weigh", f'function "library:weigh":{either_probe("constant")}') == "4242"
    assert hooked("weigh", f'function "library:weigh":{either_probe("double_first")}') == "7654322"
    assert hooked("weigh", f'function "*:weigh" from "other":{either_probe("constant")}') == "7654321"


def test_the_handler_calls_the_original(hooked, either_probe):
    assert hooked("weigh", f'function "library:weigh":{either_probe("add_one")}') == "7654322"
    assert hooked("weigh", f'function "library:weigh":{either_probe("twice")}') == "15308642"
    assert hooked("depth", f'function "library:depth":{either_probe("add_one")}') == "2"


def test_a_waiting_handler_keeps_the_promised_stack(hooked, probe):
    assert hooked("parent", f'function "library:parent":{probe("deep")}', "getppid():return(5)") == "1005"


def test_vector_arguments_and_results_pass_a_handler_that_uses_vectors(hooked, probe):
    assert hooked("scale", f'function "library:scale":{probe("arithmetic")}') == "1.5"


def test_the_originals_calls_are_judged_and_its_callers_are_seen(hooked, probe):
    hook = f'function "library:parent" from "hooked:main":{probe("add_one")}'
    assert hooked("parent", hook, 'getppid() via "hooked:main":return(5)', "guard stack:on") == "1006"
    unseen = hooked("parent", hook, 'getppid() via "hooked:storm":return(5)', "getppid():return(6)")
    assert unseen == "1007"


def test_a_function_that_starts_with_a_rewritten_call(hooked, probe):
    assert hooked("parent", f'function "libc.so*:getppid":{probe("add_one")}', "getppid():return(5)") == "1006"


def test_threads_and_signals(hooked, either_probe):
    assert hooked("storm", f'function "library:depth":{either_probe("add_one")}') == "4,0"


def test_a_longjmp_out_of_the_original(hooked, probe):
    assert hooked("escape", f'function "library:escape":{probe("add_one")}') == "8"


def test_a_deep_recursion(hooked, probe):
    assert hooked("abyss", f'function "library:depth":{probe("add_one")}') == "50001"


@pytest.mark.parametrize(("name", "result"), [("weigh", "7654322"), ("indirect", "102")])
def test_a_handler_that_finds_a_signal_waiting_runs_again(hooked, either_probe, name, result):
    assert hooked(name, f'function "library:{name}":{either_probe("signalled")}') == result


def test_the_function_is_not_given_the_handlers_stack(hooked, probe):
    assert hooked("weigh", f'function "library:weigh":{probe("lend_stack")}') == str(-errno.EINVAL)


def test_an_ifunc(hooked, probe):
    assert hooked("indirect", f'function "library:indirect":{probe("add_one")}') == "102"


@pytest.mark.parametrize("name", FIRST_INSTRUCTIONS)
def test_each_kind_of_first_instruction(hooked, probe, prologues, name):
    assert hooked(name, f'function "prologues:{name}":{probe("add_one")}', file=prologues) == "42"


def test_a_tail_call_from_one_hooked_function_to_another(hooked, probe, prologues):
    both = [f'function "prologues:{name}":{probe("add_one")}' for name in ("tiny", "next")]
    assert hooked("tiny", *both, file=prologues) == "43"


def test_scratch_registers_are_kept(hooked, probe, prologues):
    assert hooked("keeps_scratch", f'function "prologues:nothing":{probe("perform")}', file=prologues) == "41"


def test_what_cannot_be_hooked_is_said(program, prologues):
    command = [program("handlers/hooked.c"), prologues, "loop"]
    result = detox(*rules('function "prologues:immovable":log'), *command)
    assert (result.returncode, result.stdout) == (125, "")
    assert "cannot hook immovable" in result.stderr
    result = detox(*rules('function "prologues:missing":deny'), *command)
    assert result.stdout.split() == ["41", "41"]
    assert "there is no function missing" in result.stderr


def test_deny_and_audit(program, library, probe):
    command = [program("handlers/hooked.c"), library, "weigh"]
    for action in ("deny", probe("deny")):
        result = detox(*rules(f'function "library:weigh":{action}'), *command)
        assert (result.returncode, result.stdout) == (DENIED, "")
        assert "denied function:weigh() in hooked[" in result.stderr
        assert "called from hooked:main+" in result.stderr
        result = detox("--audit", *rules(f'function "library:weigh":{action}'), *command)
        assert result.stdout.split() == ["7654321"] * 2
        assert "would have denied function:weigh()" in result.stderr


@pytest.mark.needs("python3")
def test_zlib_and_the_c_library_in_python(probe, tmp_path, rewrite):
    script = "import zlib; print(zlib.decompress(zlib.compress(b'ok')).decode())"
    busy = [f'function "libc.so*:{name}":{probe("perform")}' for name in ("malloc", "strlen", "read")]
    options = [*rewrite, *rules('function "libz.so*:inflate":log')]
    assert output("--log", tmp_path / "log", *options, "/usr/bin/python3", "-Sc", script) == ["ok"]
    assert {json.loads(line)["call"] for line in (tmp_path / "log").open()} == {"function:inflate"}
    assert output(*rewrite, *rules(*busy), "/usr/bin/python3", "-Sc", script) == ["ok"]


def test_under_a_whitelist_and_in_a_static_program(program, probe, policy):
    counter = ["rdtsc():return(1)"] if CPU == "x86_64" else []
    file = policy("mode:whitelist", "include <stdio>", f'function "caller:getppid":{probe("constant")}', *counter)
    assert output("-p", file, program("handlers/caller.c", "-static")) == ["4242"]


@pytest.mark.cpu("x86_64")
def test_the_counter(program, probe):
    counter = program("handlers/arch/x86_64/counter.c")
    before = int(run(counter).stdout.split()[0])
    assert output(*rules(f"rdtsc():{probe('constant')}"), "env", counter)[:2] == ["4242", "4242"]
    assert output(*rules("rdtsc():return(0x100000002)"), counter)[:2] == [str(0x100000002)] * 2

    first, second, clock = map(int, output(*rules(f"rdtsc():{probe('add_one')}"), counter))
    assert before < first < second < int(run(counter).stdout.split()[0])
    assert abs(clock - time.time()) < 60

    result = detox(*rules('rdtsc() at "counter:read_counter":deny'), counter)
    assert result.returncode == DENIED
    assert "denied rdtsc() in counter[" in result.stderr


@pytest.mark.cpu("x86_64")
def test_a_handler_reads_the_true_counter(program, build_handler, caller):
    action = f'handler("{build_handler(PROGRAMS / "handlers/arch/x86_64/timing.c")}", "advances")'
    assert output(*rules(f"getppid():{action}", "rdtsc():return(1)"), caller) == ["77"]
    assert output(*rules(f"rdtsc():{action}"), program("handlers/arch/x86_64/counter.c"))[:2] == ["77", "77"]


@pytest.mark.cpu("x86_64")
@pytest.mark.parametrize("function", ["null", "trap"])
def test_a_crash_names_the_counters_handler(program, probe, function):
    result = detox(*rules(f"rdtsc():{probe(function)}"), program("handlers/arch/x86_64/counter.c"))
    assert result.returncode == DENIED
    assert result.stderr.startswith(f"detox: {probe(function)} crashed: SIG")


def test_replay_says_that_it_skips_a_hooks_record(caller, policy, tmp_path):
    file = policy("mode:blacklist", 'function "libc.so*:getppid":log', "getppid():log")
    output("-p", file, "--log", tmp_path / "log", caller)
    result = detox("replay", file, tmp_path / "log")
    assert result.stderr == f"{tmp_path}/log:1: this record is of a hook, not of a system call; skipped\n"
    assert "0 refused" in result.stdout


def test_a_library_that_lies_close_to_the_stack(program, probe, rewrite):
    """On AArch64 and RISC-V, chance puts it there about once in 500 starts."""
    top = 1 << (48 if CPU == "aarch64" else 47)
    library = program("handlers/library.c", "-shared", "-fPIC", f"-Wl,-Ttext-segment={top - (32 << 20):#x}")
    options = *rewrite, *rules(f'function "library:indirect":{probe("add_one")}')
    result = run("setarch", "-R", DETOX, *options, program("handlers/hooked.c"), library, "indirect")
    assert (result.stdout, result.stderr) == ("102\n102\n", "")
