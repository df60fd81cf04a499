"""What a handler can do with a system call."""

import errno
import json
import os
import shutil
import signal
import socket

import pytest
from handlers.outcome import output
from harness import DENIED, DETOX, detox, rules, run
from skips import require


@pytest.fixture
def files(tmp_path):
    for name in ("public", "secret"):
        (tmp_path / name).write_text(name)
    return tmp_path


@pytest.mark.smoke
def test_returns_a_value(either_probe, caller, rewrite):
    assert output(*rewrite, *rules(f"getppid():{either_probe('constant')}"), caller) == ["4242"]


def test_each_action_has_its_own_state(probe, caller):
    both = rules(f'getppid() in "sh":{probe("length", "x")}', f"getppid():{probe('length', 'abc', 'z')}")
    assert output(*both, caller) == ["3"]


def test_sees_the_result_and_handlers_chain(probe, caller):
    chain = rules(f"getppid():{probe('add_one')}", f"getppid():{probe('add_one', 'again')}", "getppid():return(10)")
    assert output(*chain, caller) == ["12"]
    assert output(*rules(f"getppid():{probe('add_one')}"), caller) == [str(os.getpid() + 1)]


def test_a_later_handler_writes_to_the_memory_of_an_earlier_one(probe):
    chain = rules(f"uname():{probe('own_name')}", f"uname():{probe('rename_host', 'anon')}")
    assert output(*chain, "uname", "-n") == ["anon"]


@pytest.mark.needs("python3")
def test_so_does_a_call_that_the_runtime_answers(probe):
    script = "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, []); print('done')"
    assert output(*rules(f"rt_sigprocmask():{probe('own_old_mask')}"), "/usr/bin/python3", "-Sc", script) == ["done"]


def test_log_formats(probe, caller):
    assert detox(*rules(f"getppid():{probe('formats')}"), caller).stderr.splitlines() == [
        "detox: formats: 0x123456789ab (null) 007% ab 8",
        "detox: formats: detox_log cannot format: %-5s %s",
    ]


def test_too_long_a_chain_is_refused(probe, caller):
    result = detox(*rules(*(f"getppid():{probe('allow', n)}" for n in range(9))), caller)
    assert result.stdout == "-40\n"
    assert "more than 8 handlers" in result.stderr


def test_deny(probe, caller):
    result = detox(*rules(f"getppid():{probe('deny')}"), caller)
    assert result.returncode == DENIED
    assert "denied getppid()" in result.stderr
    assert '"deny")' in result.stderr


def test_allocator_and_bad_addresses(probe, caller):
    assert output(*rules(f"getppid():{probe('allocate')}"), caller) == ["0"]


def test_is_shown_the_checked_copies(probe, caller, files):
    (files / "link").symlink_to("public")
    result = detox(*rules(f'open("{files}/*"):{probe("show")}'), caller, "open", "link", cwd=files)
    assert result.stdout == "public\n"
    assert result.stderr == f"detox: show: openat open given=link path={files}/public flags=0 port=0 last=-\n"

    result = detox(*rules(f'execve(*, argv("echo", "a")):{probe("show")}'), "sh", "-c", "exec env echo a")
    assert result.stdout == "a\n"
    assert "last=a" in result.stderr

    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        result = detox(*rules(f"connect():{probe('show')}"), "bash", "-c", f": >/dev/tcp/127.0.0.1/{port}")
    assert result.returncode == 0
    assert f"port={port}" in result.stderr


def test_has_the_promised_stack(probe, caller, files):
    assert output(*rules(f"open():{probe('deep')}"), caller, "open", files / "public") == ["public"]


def test_backtrace(probe, caller):
    lines = detox(*rules(f"getppid():{probe('trace')}"), caller).stderr.splitlines()
    assert "libc.so.6:getppid+" in lines[0]
    assert any("caller:main+" in line for line in lines[1:])


@pytest.mark.parametrize("refusal_first", [True, False])
def test_a_changed_call_is_judged_again(probe, caller, files, refusal_first):
    handled = f'open("{files}/public"):{probe("send_to", files / "secret")}'
    assert output(*rules(handled), caller, "open", files / "public") == ["secret"]
    both = [handled, f'open("{files}/secret"):errno(EACCES)'][:: -1 if refusal_first else 1]
    assert output(*rules(*both), caller, "open", files / "public") == ["EACCES"]


def test_a_whitelist_lists_what_the_rule_matches_and_no_more(probe, caller, files, policy):
    def opening(action):
        head = ["mode:whitelist", "default:errno(EPERM)", "include <stdio>"]
        file = policy(*head, f'open("{files}/public", readonly):{action}')
        return output("-p", file, caller, "open", files / "public")

    assert opening(probe("allow")) == ["public"]
    assert opening(probe("send_to", files / "secret")) == ["EPERM"]


def test_the_kernel_gets_the_path_that_was_shown(probe, caller, files):
    assert output(*rules(f'open("public"):{probe("scribble", "secret")}'), caller, "open", "public", cwd=files) == [
        "public"
    ]


def test_a_link_swapped_after_it_was_shown_is_not_followed(probe, caller, files):
    (files / "link").symlink_to("public")
    (files / "other").symlink_to("secret")
    rule = f'open("{files}/*"):{probe("swap_link", files / "other")}'
    assert output(*rules(rule), caller, "open", files / "link") == ["EAGAIN"]


def test_a_rename_takes_no_file_out_of_its_rule(probe, files):
    rule = rules(f'open("{files}/secret"):{probe("deny")}')
    result = detox(*rule, "ln", files / "secret", files / "free")
    assert "not permitted" in result.stderr
    assert not (files / "free").exists()


def test_a_script_is_no_way_round_a_handler_on_its_interpreter(probe, files):
    script = files / "script"
    script.write_text("#!/bin/cat\n")
    script.chmod(0o755)
    result = detox(*rules(f'execve("/bin/cat"):{probe("deny")}'), "env", script)
    assert (result.returncode, result.stdout) == (126, "")
    assert "names its interpreter" in result.stderr


def test_its_own_calls_are_not_the_programs(probe, caller, files, policy):
    head = ["mode:whitelist", "default:errno(EACCES)", f'open("{files}/secret", readonly) at handler:allow']
    file = policy(*head, f"getppid():{probe('own_read', files / 'secret')}", "include <stdio>")
    assert output("-p", file, caller) == [str(ord("s"))]
    assert output("-p", file, caller, "open", files / "secret") == ["EACCES"]


def test_the_floor_holds_for_its_own_calls(probe, caller, policy):
    def session(*declaration):
        file = policy("mode:blacklist", *declaration, "getsid:errno(EIO)", f"getppid():{probe('own_session')}")
        return int(output("-p", file, caller)[0])

    assert session() == -errno.EPERM
    assert session("getsid at handler:allow") == os.getsid(0)


def test_each_message_of_a_sendmmsg_meets_the_handler(probe, caller):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        port = server.getsockname()[1]
        result = detox(*rules(f'connect(*, inet("127.0.0.1")):{probe("show")}'), caller, "messages", port)
    assert result.stdout == "1 1 1\n"
    assert result.stderr.count(f"port={port}") == 3


@pytest.mark.requires("root")
def test_is_there_after_a_chroot_and_an_exec(probe, program, tmp_path):
    shutil.copy(program("handlers/caller.c", "-static"), tmp_path)
    assert output(*rules(f"getppid():{probe('constant')}"), "/usr/sbin/chroot", tmp_path, "/caller") == ["4242"]


def test_state_across_fork_vfork_and_exec(either_probe, caller):
    assert output(*rules(f"getppid():{either_probe('count')}"), caller, "family") == ["1", "2", "2", "1", "3"]
    assert output(*rules(f"getppid():{either_probe('count_shared')}"), caller, "family") == ["1", "2", "3", "4", "5"]


def test_the_child_of_a_handlers_own_fork_is_judged_by_its_own_descriptors(either_probe, tmp_path):
    for name in "public/file", "secret/file":
        (tmp_path / name).mkdir(parents=True)
    script = """
import os
here, secret = os.open("public", os.O_RDONLY), os.open("secret", os.O_RDONLY)
print(*{os.access("file", os.F_OK, dir_fd=here) for _ in range(50)}, flush=True)
if os.getppid():
    os.wait()
else:
    os.dup2(secret, here)
    print(os.access("file", os.F_OK, dir_fd=here))
"""
    policy = rules(f"getppid():{either_probe('own_fork')}", f'access("{tmp_path}/secret/*"):errno(EDOM)')
    result = detox(*policy, "/usr/bin/python3", "-I", "-S", "-c", script, cwd=tmp_path)
    assert result.stdout.split() == ["True", "False"], result.stderr


def test_threads_and_the_lock(either_probe, caller):
    assert output(*rules(f"getppid():{either_probe('count')}"), caller, "threads") == ["20001"]


@pytest.mark.parametrize("function", ["allow", "perform", "own_wait"])
def test_a_blocked_call_stays_interruptible(either_probe, caller, function):
    rule = rules(f"read(77):{either_probe(function)}")
    assert output(*rule, caller, "interrupt") == ["EINTR"]
    assert output(*rule, caller, "restart") == ["read"]


@pytest.mark.parametrize("function", ["allow", "perform"])
def test_every_call_can_go_through_a_handler(either_probe, probe, caller, rewrite, function):
    unperformable = function == "perform" and either_probe is probe
    calls = "@system-service except clone, arch_prctl" if unperformable else "@system-service"
    every = [*rewrite, *rules(f"{calls}:{either_probe(function)}")]
    script = f"trap 'echo caught' USR1; kill -USR1 $$; echo a | tr a b; {caller} restart; {caller} threads >/dev/null"
    assert output(*every, "sh", "-c", script) == ["caught", "b", "read"]


def test_a_handler_with_vector_state_cannot_perform_a_fork(probe):
    result = detox(*rules(f"clone():{probe('perform')}"), "sh", "-c", "true | true")
    assert "Cannot fork" in result.stderr


@pytest.mark.parametrize(
    ("function", "where"),
    [("null", "at offset"), ("trap", "at offset"), ("overflow", "at offset"), ("bad_string", "in code that it called")],
)
def test_a_crash_names_the_handler(either_probe, caller, function, where):
    result = detox(*rules(f"getppid():{either_probe(function)}"), "env", caller)
    assert (result.returncode, result.stdout) == (DENIED, "")
    assert result.stderr.startswith(f"detox: {either_probe(function)} crashed: SIG")
    assert where in result.stderr


def test_a_crash_is_named_in_a_child_whose_signal_handlers_were_cleared(probe, caller):
    result = detox(*rules(f"getppid():{probe('trap')}"), caller, "cleared")
    assert result.stderr.startswith(f"detox: {probe('trap')} crashed: SIG")


def test_the_programs_own_illegal_instruction_is_native(probe, caller):
    result = detox(*rules(f"getppid():{probe('constant')}"), caller, "illegal")
    assert (result.returncode, result.stdout, result.stderr) == (-signal.SIGILL, "1\n", "")


def test_is_sealed_at_launch(probe, caller, tmp_path):
    copy = shutil.copy(probe.file, tmp_path / "copy.so")
    script = f": >{copy}; {caller}; grep -c rwx /proc/self/maps || :"
    assert output(*rules(f'getppid():handler("{copy}", "constant")'), "sh", "-c", script) == ["4242", "0"]


@pytest.mark.needs("python3")
def test_runs_under_mdwe(probe, caller):
    refuse_exec_gain = (
        "import ctypes,os,sys; ctypes.CDLL(None).prctl(65,1,0,0,0) and sys.exit(77); os.execv(sys.argv[1],sys.argv[1:])"
    )
    result = run("python3", "-c", refuse_exec_gain, DETOX, *rules(f"getppid():{probe('constant')}"), "env", caller)
    require("memory-deny-write-execute", result.returncode != 77)
    assert result.stdout == "4242\n"

    result = run("python3", "-c", refuse_exec_gain, DETOX, *rules('function "libc.so*:getppid":return(1)'), caller)
    assert (result.returncode, result.stdout) == (125, "")
    assert "cannot hook getppid" in result.stderr or "not supported" in result.stderr


def test_is_logged(probe, caller, tmp_path):
    output("--log", tmp_path / "log", *rules(f"getppid():{probe('constant')}"), caller)
    record = json.loads((tmp_path / "log").read_text())
    assert (record["call"], record["verdict"], record["rule"]) == ("getppid", "handler", "--rule:1")
