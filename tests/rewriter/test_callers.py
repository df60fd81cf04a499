"""Rules by caller: at, from and via."""

import http.server
import json
import os
import re
import shutil
import threading

import pytest
from harness import CPU, DENIED, ROOT, detox, rules, run
from skips import skip_on

NO_TAIL_CALLS = "-fno-optimize-sibling-calls"
EXAMPLE = ("--policy", ROOT / "examples/callers.pol")


@pytest.fixture
def asker(program):
    return program("rewriter/asker.c", NO_TAIL_CALLS)


@pytest.fixture
def plugin(program):
    return program("rewriter/plugin.c", NO_TAIL_CALLS, "-shared", "-fPIC", "-Wl,-soname,libplugin.so.1")


def answers(condition, *command, options=(), **keywords):
    """For each way that the command asks: yes, no, or unknown if only a refusing rule matches."""

    def outcomes(*statements):
        result = detox(*options, *rules(*statements), *command, **keywords)
        assert result.returncode == 0, result.stderr
        return result.stdout.split()

    permitting = outcomes(f"getppid() {condition}:allow", "getppid():errno(EPERM)")
    refusing = outcomes(f"getppid() {condition}:errno(EPERM)")
    meanings = {("passed", "refused"): "yes", ("refused", "passed"): "no", ("refused", "refused"): "unknown"}
    found = [meanings[pair] for pair in zip(permitting, refusing, strict=True)]
    assert found[::2] == found[1::2], "a warm answer differs from the cold one"
    return " ".join(found[::2])


@pytest.mark.parametrize(
    "condition, expected",
    [
        ('at "libc.so.6"', "yes yes no yes"),
        ('at "libc.so*:getppid"', "yes yes no yes"),
        ('at "libc.so*:getpid"', "no no no no"),
        ('at "libplugin.so.1"', "no no yes no"),
        ('from "asker"', "yes no no yes"),
        ('from "asker:ask"', "yes no no yes"),
        ('from "asker:main"', "no no no no"),
        ('from "libc.so.6"', "no no no no"),
        ('from "plugin"', "no yes yes no"),
        ('from "/**/plugin"', "no yes yes no"),
        ('from "libplugin.so*:plugin_ask_alias"', "no yes no no"),
        ('via "libplugin.so*"', "no yes yes yes"),
        ('via "asker:main"', "yes yes yes yes"),
        ('via "asker:indirectly"', "yes no no no"),
        ('via "liblzma.so*"', "no no no no"),
    ],
)
def test_program_and_plugin(asker, plugin, rewrite, condition, expected):
    ways = "indirectly", "plugin_ask", "plugin_ask_inline", "called_back"
    assert answers(condition, asker, plugin, *ways, options=rewrite) == expected


@pytest.mark.parametrize(
    "compiler, flags", [("gcc", ()), ("gcc", ("-static",)), ("musl-gcc", ()), ("musl-gcc", ("-static",))]
)
def test_threads_handlers_callbacks_and_deep_stacks(program, rewrite, compiler, flags):
    asker = program("rewriter/asker.c", NO_TAIL_CALLS, *flags, compiler=compiler)
    command = asker, "from_thread", "from_handler", "from_sort", "deeply"
    assert answers('from "asker"', *command, options=rewrite) == "yes yes yes yes"
    if (compiler, flags) == ("gcc", ("-static",)):
        skip_on("riscv64", "a thread of this C library is not walked to its end")
    assert answers('via "asker:main"', *command, options=rewrite) == "no yes yes yes"
    assert answers('via "asker:on_thread"', *command, options=rewrite) == "yes no no no"
    assert answers('via "asker:from_handler"', *command, options=rewrite) == "no yes no no"


def test_a_plugin_that_replaces_another_is_not_mistaken_for_it(asker, plugin, tmp_path):
    other = shutil.copy(plugin, tmp_path / "other")
    command = asker, plugin, "plugin_ask", other, "plugin_ask", plugin, "plugin_ask"
    assert answers('from "plugin"', *command) == "yes no yes"


def test_the_log_names_callers_alike_cold_and_warm(asker, plugin, tmp_path):
    log = tmp_path / "log"
    detox("--log", log, *rules("getppid():log"), asker, "ask", plugin, "plugin_ask", "ask", check=True)
    callers = [json.loads(line)["caller"].split("+")[0] for line in log.read_text().splitlines()]
    assert callers == ["asker:ask"] * 2 + ["plugin:plugin_ask"] * 2 + ["asker:ask"] * 2


def test_a_static_program_cannot_be_told_from_its_c_library(program):
    command = program("rewriter/asker.c", NO_TAIL_CALLS, "-static"), "ask"
    assert answers('from "asker:ask"', *command) == "unknown"
    assert answers('from "asker:deeply"', *command) == "no"
    assert answers('from "libcurl.so*"', *command) == "no"
    assert answers('at "asker:getppid"', *command) == "yes"


def test_stripping_does_not_lift_a_refusal(asker, tmp_path):
    run("strip", "-o", tmp_path / "asker", asker, check=True)
    assert answers('from "asker"', tmp_path / "asker", "ask") == "yes"
    assert answers('from "asker:ask"', tmp_path / "asker", "ask") == "unknown"
    assert answers('via "liblzma.so*"', tmp_path / "asker", "ask") == "no"


def test_the_places_of_a_denial_can_be_put_in_rules(asker, tmp_path):
    stripped = tmp_path / "asker"
    run("strip", "-o", stripped, asker, check=True)
    result = detox(*rules("getppid():deny"), stripped, "ask")
    assert result.returncode == DENIED
    caller = re.search(r"called from (asker\+0x[0-9a-f]+), at libc\.so\.6:getppid\+0x", result.stderr)[1]
    assert answers(f'from "{caller}"', stripped, "ask", "from_thread") == "yes yes"
    assert answers('from "asker+0x1"', stripped, "ask") == "no"
    listing = detox("scan", f"/usr/lib/{CPU}-linux-gnu/libc.so.6").stdout
    site = re.search(r"^(\S+) .* getppid\+", listing, re.M)[1]
    assert answers(f'at "libc.so.6+{site}"', stripped, "ask") == "yes"


@pytest.mark.parametrize("forged", ["0", "8", "0x4141414141414141", "0xffffffffffffffff", "code"])
def test_corrupt_stacks(asker, rewrite, forged):
    command = asker, "with_forged_return", "with_forged_frame"
    keywords = {"options": rewrite, "env": os.environ | {"FORGED": forged}}
    assert answers('via "asker:main"', *command, **keywords) == "unknown unknown"
    assert answers('via "liblzma.so*"', *command, **keywords) == "unknown unknown"
    assert answers('from "asker:ask"', *command, **keywords) == "yes yes"


def test_stacks_that_cannot_be_walked(asker):
    assert answers('via "asker:main"', asker, "from_generated_code", "too_deeply") == "unknown unknown"
    assert answers('from "asker"', asker, "from_generated_code", "too_deeply") == "unknown yes"


@pytest.mark.parametrize(
    "command",
    [
        ("ls", "-l", "/"),
        ("bash", "-c", "echo a | cat"),
        ("/usr/bin/python3", "-c", "import ssl, os; os.system('true')"),
    ],
)
def test_every_stack_of_real_programs_is_walked_to_its_end(command, rewrite):
    result = detox(*rewrite, *rules('@system-service via "libabsent.so":deny'), *command)
    assert (result.returncode, result.stderr) == (0, "")


def test_musls_loader_is_walked_to_its_end(program):
    plugin = program("rewriter/plugin.c", "-shared", "-fPIC", compiler="musl-gcc")
    asker = program("rewriter/asker.c", "-Wl,--no-as-needed", plugin, compiler="musl-gcc")
    result = detox(*rules('open() via "libabsent.so":deny'), asker, "ask")
    assert (result.returncode, result.stdout) == (0, "passed\npassed\n")


def test_the_vdso_counts_as_the_c_library():
    result = detox(*rules('clock_gettime() from "date":allow', "clock_gettime():deny"), "date")
    assert result.returncode == 0, result.stderr
    assert detox(*rules('clock_gettime() from "date":deny'), "date").returncode == DENIED


def test_go(go_program):
    def is_refused(path, condition):
        return detox(*rules(f"getppid() {condition}:deny"), path).returncode == DENIED

    for path in go_program:
        assert is_refused(path, 'via "hello:main.ask"')
        assert not is_refused(path, 'via "hello:main.main"')


@pytest.fixture
def fetch(program):
    return program("rewriter/fetch.c", "-lcurl", "-llzma", locally=True)


@pytest.fixture
def port():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nhello")

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.server_port
        server.shutdown()


def test_example_lets_only_libcurl_connect(fetch, port, rewrite):
    result = detox(*rewrite, *EXAMPLE, fetch, "curl", f"http://127.0.0.1:{port}/")
    assert (result.returncode, result.stdout) == (0, "hello")
    assert run(fetch, "own", port).returncode == 0
    result = detox(*rewrite, *EXAMPLE, fetch, "own", port)
    assert (result.returncode, result.stderr) == (1, "connect: Permission denied\n")


def test_example_never_lets_liblzma_exec(fetch, rewrite):
    assert run(fetch, "lzma").stdout == "ran\n"
    assert detox(*rewrite, *EXAMPLE, fetch, "exec").stdout == "ran\n"
    result = detox(*rewrite, *EXAMPLE, fetch, "lzma")
    assert (result.returncode, result.stdout) == (DENIED, "")
    assert 'says execve() via "liblzma.so*":deny' in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        ("sh", "-c", "/bin/echo ran; :"),
        ("/usr/bin/python3", "-c", "import subprocess; subprocess.run(['/bin/echo', 'ran'])"),
        ("/usr/bin/python3", "-c", "import os; os.system('/bin/echo ran')"),
    ],
)
def test_example_lets_others_exec_after_fork_vfork_and_spawn(command):
    assert detox(*EXAMPLE, *command).stdout == "ran\n"
