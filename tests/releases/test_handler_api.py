"""A handler that was built against version 1 of handler.h still loads and works."""

import re

import pytest
from harness import DENIED, PROGRAMS, build, detox, rules
from releases.stored import ON_THE_RELEASES_CPU, VERSION_1

pytestmark = ON_THE_RELEASES_CPU

# What that release's detox-handler.pc gave.
FLAGS = "-fPIC -ffreestanding -fno-stack-protector -fstack-clash-protection -U_FORTIFY_SOURCE -shared -nostdlib -lgcc"


def released_functions():
    header = (VERSION_1 / "include/detox/handler.h").read_text()
    own = re.findall(r"^DETOX_EXTERN .*?(detox_\w+)\(", header, re.M)
    of_strings = re.findall(r"\b(?:mem|str)\w+", header.partition("Of <string.h>")[2])
    return [name for name in own + of_strings if name != "detox_init"]


@pytest.mark.parametrize("flags", [[], ["-mgeneral-regs-only", "-DFLAGS=DETOX_NO_VECTOR_STATE"]])
def test_a_handler_that_imports_every_function(job, flags):
    assert len(released_functions()) == 38
    imports = job / "imports.c"
    imports.write_text(
        "#include <detox/handler.h>\n#include <string.h>\n"
        f"void *const imports[] = {{{', '.join(released_functions())}}};\n"
    )
    build(PROGRAMS / "releases/handler.c", job / "old.so", imports, f"-I{VERSION_1}/include", *flags, *FLAGS.split())
    options = rules('open("in/*"):handler("./old.so", "redirect", "in/absent", "in/data")')
    result = detox(*options, "cat", "in/absent", "in/data")
    assert (result.returncode, result.stdout) == (0, "hello\nhello\n"), result.stderr
    assert f"openat is open of {job}/in/absent with flags 0, size 6\n" in result.stderr
    assert detox(*options, "cat", "in/link").returncode == DENIED
