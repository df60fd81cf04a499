"""What a rule refuses is not reached by another call or another name, in a run and in `explain` alike."""

import socket
import sys

import pytest
from harness import detox, rules

BLACK, WHITE = "mode:blacklist", "mode:whitelist"
EDOM, ENOSYS = "errno(EDOM)", "errno(ENOSYS)"

PRELUDE = """
import ctypes, errno, os, signal, sys
from socket import *
for statement in sys.argv[1:]:
    try:
        exec(statement)
        print("ok")
    except OSError as error:
        print(errno.errorcode[error.errno])
"""


@pytest.fixture
def outcomes(tree):
    """outcomes(["rule", ...], {"Python statement": "ok" or an errno's name, ...}) holds a run in the tree to those."""

    def hold(statements, expected):
        result = detox(*rules(*statements), sys.executable, "-I", "-S", "-c", PRELUDE, *expected, cwd=tree)
        assert result.returncode == 0, result.stderr
        assert dict(zip(expected, result.stdout.split(), strict=True)) == expected

    return hold


def test_path_groups_refuse_unix_sockets(outcomes, tree, monkeypatch):
    monkeypatch.chdir(tree)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as one, socket.socket(one.family, one.type) as other:
        one.bind("a/socket")
        other.bind("b/socket")
        new = "socket(AF_UNIX, SOCK_DGRAM)"
        expected = {f"{new}.connect('to-a/socket')": "EDOM", f"{new}.sendto(b'x', 'a/socket')": "EDOM"}
        expected |= {f"{new}.sendmsg([b'x'], [], 0, 'a/socket')": "EDOM", f"{new}.bind('a/new')": "EDOM"}
        expected |= {f"{new}.sendto(b'x', 'b/socket')": "ok", f"{new}.bind('b/new')": "EROFS"}
        expected |= {f"{new}.bind('new')": "ok"}
        outcomes([f'@path-any("a/*"):{EDOM}', '@path-write("b/*"):errno(EROFS)'], expected)
        assert other.recv(1) == b"x"
    assert not (tree / "a/new").exists()


def test_path_groups_and_sockets_keep_their_order(verdicts):
    statements = ['connect(*, unix("/s/first")):log', '@path-read("/s/open/*"):allow']
    statements += [f'@path-any("/s/excepted/*") except connect:{EDOM}', '@path-any("/s/excepted/*"):log']
    statements += [f'@path-any("/s/*"):{EDOM}']
    expected = {'connect(3, unix("/s/first"))': "log", 'connect(3, unix("/s/other"))': EDOM}
    expected |= {'bind(3, unix("/s/open/x"))': EDOM, 'bind(3, unix("/s/excepted/x"))': EDOM}
    unlisted = ['connect(3, unix("/s/open/x"))', 'connect(3, unix("/s/excepted/x"))', 'connect(3, unix("@/s/x"))']
    verdicts([BLACK, *statements], expected | dict.fromkeys(unlisted, "allow"))
    verdicts([WHITE, *statements], expected | dict.fromkeys(unlisted, "deny"))


@pytest.mark.parametrize("pattern", ["self/*", "self/**", "self/task/*", "self/task/*/stat", "*/task/*/stat"])
def test_a_thread_is_among_its_processs_tasks(outcomes, pattern):
    paths = ["'/proc/thread-self/stat'", "f'/proc/self/task/{os.getpid()}/stat'"]
    opens = [f"open({path})" for path in paths]
    rule = f'@path-read("/proc/{pattern}")'
    outcomes([f"{rule}:{EDOM}"], dict.fromkeys(opens, "EDOM"))
    outcomes([f"{rule}:allow", f'@path-read("/proc/*"):{EDOM}'], dict.fromkeys(opens, "ok"))


def test_a_folder_does_not_land_where_writing_is_refused(outcomes, tree):
    expected = {"os.rename('a', 'c')": "EDOM", "os.rename('a', 'b/.git')": "EDOM", "os.rename('a/one', 'c')": "ok"}
    outcomes([f'@path-write("c/sub/*", "/**/.git/sub/*"):{EDOM}'], expected | {"os.rename('a', 'd')": "ok"})
    assert (tree / "d/sub/one").exists()


def test_a_permitted_descriptor_link_gives_no_more_than_the_descriptor(outcomes, tree):
    statements = ['@path-any("/dev/stdin"):allow', f'@path-write("a/one"):{EDOM}', f'@path-read("a/two"):{EDOM}']
    expected = {"os.dup2(os.open('a/one', os.O_RDONLY), 0); open('/dev/stdin').read()": "ok"}
    expected |= {"open('/dev/stdin', 'w')": "EDOM", "os.chmod('/dev/stdin', 0)": "EDOM"}
    expected |= {"os.dup2(os.open('a/two', os.O_WRONLY), 0); open('/dev/stdin', 'a')": "ok"}
    outcomes(statements, expected | {"open('/dev/stdin', 'r')": "EDOM"})
    assert (tree / "a/one").read_text() == "a/one"


def test_a_spelling_that_hides_a_tested_argument_gets_enosys(outcomes, verdicts):
    send = "signal.pidfd_send_signal(os.pidfd_open(os.getpid()), {})".format
    outcomes([f"kill(1..0x7fffffff, SIGWINCH):{EDOM}"], {send("signal.SIGWINCH"): "ENOSYS", send(0): "ok"})
    statements = [WHITE, "kill(not(-1, 1), SIGTERM):allow", "sched_setscheduler(0, not(SCHED_FIFO)):allow"]
    expected = {"pidfd_send_signal(3, SIGTERM)": ENOSYS, "pidfd_send_signal(3, SIGKILL)": "deny"}
    verdicts(statements, expected | {"sched_setattr(0)": ENOSYS, "sched_setattr(1)": "deny"})


def test_explain_judges_interpreters_as_a_run_does(outcomes, verdicts, tree):
    for name, line in [("inner", "#! /bin/sh  -e \n"), ("outer", f"#!{tree}/inner\n")]:
        (tree / name).write_text(line)
        (tree / name).chmod(0o755)
    rule = f'execve("/bin/sh", argv(*, "-e", "{tree}/inner", "{tree}/outer", "bad")):{EDOM}'
    expected = {f'execve("{tree}/outer", argv("x", "bad"))': EDOM, f'execve("{tree}/outer", argv("x"))': "allow"}
    verdicts([BLACK, rule], expected)
    spawn = f"os.waitpid(os.posix_spawn('{tree}/outer', {{}}, dict()), 0)".format
    outcomes([rule], {spawn(["x", "bad"]): "EDOM", spawn(["x"]): "ok"})


def test_truncate_covers_ftruncate(outcomes):
    cut = "os.ftruncate(os.open('{}', os.O_RDWR), 1)".format
    outcomes([f'truncate("a/one"):{EDOM}'], {cut("a/one"): "EDOM", cut("a/two"): "ok"})


def test_a_family_is_the_one_that_the_kernel_uses(verdicts):
    statements = [BLACK, f"socket(AF_PACKET), connect(*, family(AF_INET)):{EDOM}"]
    expected = {"socket(AF_INET, SOCK_PACKET | SOCK_CLOEXEC)": EDOM, "socket(AF_INET, SOCK_DGRAM)": "allow"}
    expected |= {'connect(3, inet("::ffff:127.0.0.1", 1))': EDOM, 'connect(3, inet("::1", 1))': "allow"}
    verdicts(statements, expected)


def test_tkill_does_not_pass_a_rule_on_the_pid(verdicts):
    expected = {"tkill(1, SIGTERM)": ENOSYS, "tkill(1, SIGHUP)": "allow", "tgkill(1, 1, SIGTERM)": EDOM}
    verdicts([BLACK, f"tgkill(1, *, SIGTERM):{EDOM}"], expected)
    verdicts([WHITE, "tgkill(not(1)):allow"], {"tkill(1, SIGTERM)": ENOSYS, "tgkill(2, 2, SIGTERM)": "allow"})


@pytest.mark.parametrize(
    "statements, action",
    [
        ([BLACK, f'bind(*, inet("0.0.0.0", 80)):{EDOM}'], EDOM),
        ([BLACK, f'bind(*, inet("10.0.0.0/8")):{EDOM}'], "allow"),
        ([WHITE, 'bind(*, inet(not("0.0.0.0"))):allow'], "deny"),
        ([WHITE, 'bind(*, inet("0.0.0.0")):allow'], "deny"),
        ([WHITE, 'bind(*, inet("::")):allow'], "allow"),
    ],
)
def test_a_bind_to_all_of_ipv6_takes_ipv4_too(verdicts, statements, action):
    verdicts(statements, {'bind(3, inet("::", 80))': action})
