"""The runtime's image, read from outside the sandbox, has the code of the add-ons that the run uses and of no other."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, DETOX, ROOT, build, rules, run

pytestmark = pytest.mark.host_only("it reads the runtime with readelf")

ADDONS = sorted(folder.name for folder in (ROOT / "sandboxd/addons").iterdir() if folder.is_dir())
# `learn` notes the names that are looked up, and when a daemon begins to serve.
COMPANIONS = {"learning": ("hosts", "phases")}
RUNTIME = BUILD / "sandboxd/runtime/runtime"


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    """For each add-on, the options of a run that uses it alone."""
    flags = [f"-I{ROOT}", "-fPIC", "-ffreestanding", "-fno-stack-protector", "-shared", "-nostdlib"]
    handler = build(ROOT / "tests/bench/handler.c", tmp_path_factory.mktemp("handler") / "handler.so", *flags)
    return {
        None: rules("getpgid:errno(EIO)"),
        "handlers": rules(f'getpgid:handler("{handler}", "fake")'),
        "hooks": rules('function "libc.so.6:getpgid":log'),
        "hosts": rules('connect(*, host("localhost")):log'),
        "injection": rules("getpgid chance 0.5:errno(EIO)"),
        "learning": ["learn", "-o", tmp_path_factory.mktemp("learned") / "job.pol"],
        "phases": rules("getpgid until accept:log"),
        "mvx": ["mvx", "--", "sh", "-c", "echo $$; read line", ":::"],
        "stats": ["--stats", *rules("getpgid:errno(EIO)")],
        "trace": ["trace", "-o", os.devnull],
    }


@pytest.fixture(scope="module")
def code():
    """Where each add-on's code lies in the linked runtime, whose offsets its image keeps."""
    sections = re.findall(r"\] \.(\w+) +PROGBITS +\w+ (\w+) (\w+)", run("readelf", "-SW", RUNTIME).stdout)
    return {name: slice(int(start, 16), int(start, 16) + int(size, 16)) for name, start, size in sections}


def image_of_a_run(options):
    command = [DETOX, *options, "sh", "-c", "echo $$; read line"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        return Path(f"/proc/{int(child.stdout.readline())}/exe").read_bytes()


@pytest.mark.parametrize("used", [None, *ADDONS])
def test_only_the_code_of_a_used_addon_is_there(options, code, used):
    image, linked = image_of_a_run(options[used]), RUNTIME.read_bytes()
    assert image[code["text"]] == linked[code["text"]]
    for name in ADDONS:
        whole = linked[code[name]]
        assert any(whole)
        assert image[code[name]] == (whole if name in (used, *COMPANIONS.get(used, ())) else bytes(len(whole))), name


def test_an_addon_has_no_code_outside_its_section(code):
    # Not from headers, whose inline functions are copied to each user.
    symbols = run("nm", "-l", RUNTIME).stdout
    functions = re.findall(r"^(\w+) [Tt] (\S+)\t.*/sandboxd/addons/(\w+)/\S*\.[cS]:", symbols, re.M)
    assert {addon for _, _, addon in functions} == set(ADDONS)
    assert not [name for at, name, addon in functions if not code[addon].start <= int(at, 16) < code[addon].stop]
