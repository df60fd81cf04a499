"""Programs that ask the kernel about an exec, or have a supervisor decide their calls."""

import os
import shutil

import pytest
from compat.sandboxed import FAKE_PARENT, case_id, cases
from harness import rules


@pytest.mark.parametrize(("source", "case"), cases("supervisor.c"), ids=case_id)
def test_supervisor(sandbox, program, source, case):
    command = program(source), case
    assert sandbox.native(*command).returncode == 0
    # Under the full floor, a call that such a supervisor sees is not delegated, so Landlock must grant the program.
    granted = f'@path-exec("{command[0].parent}/*"):allow'
    result = sandbox.run(*command, options=rules(FAKE_PARENT, granted, "ptrace, process_vm_readv:allow"), timeout=30)
    assert result.returncode == 0, result.stderr


def test_execve_check_ignores_the_format(sandbox, program):
    contents = {
        "text": b"echo hello\n",
        "empty": b"",
        "no-interpreter": b"#!/no/such/interpreter\n",
        "bare": b"#!\n",
        "script": b"#!/bin/sh\n",
        "truncated": b"\x7fELF\x02",
        "32-bit": b"\x7fELF\x01" + bytes(64),
        "unreadable": b"#!/bin/sh\n",
        "not-executable": b"#!/bin/sh\n",
    }
    for name, content in contents.items():
        (sandbox.folder / name).write_bytes(content)
        (sandbox.folder / name).chmod({"unreadable": 0o111, "not-executable": 0o644}.get(name, 0o755))
    # Without its capabilities, root is bound by the mode too.
    host = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    command = program("compat/exec_check.c"), *(sandbox.folder / name for name in contents), sandbox.folder
    expected = "ok, ok\n" * 8 + "Permission denied, Permission denied\n" * 2
    result = sandbox.run(*command, host=host)
    assert (result.stdout, result.stderr) == (expected, "")
    # Before Linux 6.14 the kernel does not know the flag.
    assert sandbox.native(*host, *command).stdout in (expected, "Invalid argument, Invalid argument\n" * 10)


def test_execve_check_obeys_the_policy(sandbox, program):
    refused = shutil.copy("/bin/true", sandbox.refused.parent)
    assert sandbox.run(program("compat/exec_check.c"), refused).stdout.startswith("Permission denied, ")
