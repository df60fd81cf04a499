import functools
import json

import pytest
from harness import CPU, PROGRAMS, ROOT, build

FLAGS = [f"-I{ROOT}/include", "-fPIC", "-ffreestanding", "-fno-stack-protector", "-U_FORTIFY_SOURCE"]
FLAGS += ["-shared", "-nostdlib", "-lgcc"]
FLAGS += ["-mno-outline-atomics"] if CPU == "aarch64" else []
LEAN = ["-march=rv64imac", "-mabi=lp64"] if CPU == "riscv64" else ["-mgeneral-regs-only"]
LEAN += ["-DFLAGS=DETOX_NO_VECTOR_STATE"]


@pytest.fixture(scope="session")
def build_handler(tmp_path_factory):
    @functools.cache
    def build_once(source, *flags):
        return build(source, tmp_path_factory.mktemp("handler") / f"{source.stem}.so", *FLAGS, *flags)

    return build_once


def action_of(file):
    def action(*words):
        return f"handler({', '.join(json.dumps(str(word)) for word in (file, *words))})"

    action.file = file
    return action


@pytest.fixture(scope="session")
def probe(build_handler):
    """probe("function", argument...) is the action that names a function of probe.c."""
    return action_of(build_handler(PROGRAMS / "handlers/probe.c"))


@pytest.fixture(scope="session", params=["vectors", "no vectors"])
def either_probe(request, probe, build_handler):
    return probe if request.param == "vectors" else action_of(build_handler(PROGRAMS / "handlers/probe.c", *LEAN))


@pytest.fixture(scope="session")
def caller(program):
    return program("handlers/caller.c")
