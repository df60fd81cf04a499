"""What the runtime derives from the policy is as read-only as the policy."""

import contextlib
import struct
import subprocess
from pathlib import Path

from harness import DETOX, rules

PCRE2_MAGIC = struct.pack("<I", 0x50435245)  # in each compiled expression


@contextlib.contextmanager
def waiting(program, statement):
    """Gives the address of the program's function, and the protection and bytes of its anonymous mappings."""
    command = [DETOX, *rules(statement), program("limits/held.c")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        function = int(process.stdout.readline(), 16)
        mappings = []
        with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
            for span, protection, *rest in map(str.split, Path(f"/proc/{process.pid}/maps").read_text().splitlines()):
                start, end = (int(bound, 16) for bound in span.split("-"))
                if len(rest) == 3 and protection[0] == "r":
                    memory.seek(start)
                    mappings.append((protection, memory.read(end - start)))
        yield function, mappings
    assert process.returncode == 0


def test_regular_expressions(program):
    with waiting(program, '@path-any(re"/refused-[0-9]+$"):deny') as (_, mappings):
        assert [protection for protection, data in mappings if PCRE2_MAGIC in data] == ["r--p"]


def test_the_table_of_hooked_functions(program):
    with waiting(program, 'function "held:wait_for_input" from "nobody":return(-1)') as (function, mappings):
        entry = struct.pack("<Q", function)
        assert [protection for protection, data in mappings if data[8:16] == entry] == ["r--p"]
