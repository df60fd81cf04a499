import functools
import json
import re
import struct
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, CPU, DETOX, PATIENCE, ROOT, detox, rules
from skips import require

# Where no register names the thread, the gate is told where its flag is.
SUFFIX = "" if CPU == "x86_64" else "_unless"
GATES = {"forwarding": f"gate_forward{SUFFIX}", "own": f"gate_substitute{SUFFIX}"}


@functools.cache
def runtime_symbols():
    """Read here, since a guest has no nm."""
    image = (BUILD / "sandboxd/runtime/runtime").read_bytes()
    start, count = struct.unpack_from("<Q12xH", image, 0x28)
    sections = [struct.unpack_from("<4xI16xQQI", image, start + 64 * i) for i in range(count)]
    _, offset, size, link = next(section for section in sections if section[0] == 2)
    names = sections[link][1]
    return {
        image[names + name : image.index(0, names + name)].decode(): value
        for name, value in struct.iter_unpack("<I4xQ8x", image[offset : offset + size])
    }


@functools.cache
def call_numbers():
    column = ["x86_64", "aarch64", "riscv64"].index(CPU)
    rows = re.findall(r"^(\w+) +(\S+) +(\S+) +(\S+)", (ROOT / "policy/core/tables/calls.txt").read_text(), re.MULTILINE)
    return {name: numbers[column] for name, *numbers in rows}


def gate_address(pid, symbol):
    maps = Path(f"/proc/{pid}/maps").read_text()
    start = int(re.search(r"^(\w+)-\w+ --xp .*memfd:detox", maps, re.MULTILINE)[1], 16)
    return start + runtime_symbols()[symbol] - (runtime_symbols()["lane_entry"] & ~0xFFF)


def as_word(argument):
    return "@" + argument.hex() if isinstance(argument, bytes) else str(argument)


@pytest.fixture(params=GATES)
def gate(request):
    return request.param


@pytest.fixture
def skip_monitor(program):
    """skip_monitor(gate, statements, (call, argument...), ...) gives the last result, or "killed"."""

    def call(gate, statements, *calls, floor="on"):
        words = [as_word(word) for name, *rest in calls for word in (call_numbers()[name], *rest, ";")]
        policy = rules(*statements, "read(0), write(1):allow")
        command = [DETOX, "--floor", floor, *policy, program("floor/gate.c"), *words]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
            assert child.stdout.readline() == b"\n", child.stderr.read()
            address = struct.pack("<Q", gate_address(child.pid, GATES[gate]))
            output, errors = child.communicate(address, timeout=30 * PATIENCE)
        assert b"denied" not in errors, "the monitor saw it"
        return "killed" if child.returncode == -31 else int(output)

    return call


@pytest.fixture
def attempt(program):
    """attempt(options, calls) gives the result of each call, made through the runtime's gate or the monitor.

    It gives None if detox refuses to start.
    """

    def make(options, calls, monitored=False):
        words = [as_word(word) for name, *rest in calls for word in (call_numbers()[name], *rest, ",")]
        command = [DETOX, *options, "-r", "read(0), write(1):allow", program("floor/gate.c"), *words]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
            if not child.stdout.readline():
                errors = child.stderr.read()
                assert child.wait() == 125 and b"--floor strict: " in errors, errors
                return None
            address = struct.pack("<Q", 0 if monitored else gate_address(child.pid, GATES["own"]))
            output, errors = child.communicate(address, timeout=30 * PATIENCE)
        assert child.returncode == 0, errors
        return [int(line) for line in output.split()]

    return make


@pytest.fixture(scope="session")
def landlock():
    """landlock(N) skips the test on a kernel without that ABI."""
    abi = json.loads(detox("doctor", "--json").stdout)["landlock_abi"]

    def need(least):
        require(f"landlock-{least}")

    need.abi = abi
    return need


@pytest.fixture
def outer_filter(program):
    """outer_filter(call, how) is a prefix for a command, on a host that refuses the call."""
    return lambda call, how="errno": [program("floor/refuse.c"), call_numbers()[call], how]
