"""What rules mean, asked of the evaluator through `expect`."""

import os
import stat
from pathlib import Path

import pytest
from harness import ROOT, detox
from skips import require

BLACK, WHITE = "mode:blacklist", "mode:whitelist"
EPERM, EACCES, ENOENT, ENOSYS = (f"errno({name})" for name in ["EPERM", "EACCES", "ENOENT", "ENOSYS"])


@pytest.mark.parametrize("sample", sorted((ROOT / "tests/policy/samples").iterdir()), ids=lambda path: path.name)
def test_samples_meet_their_expectations(sample):
    result = detox("test", sample)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    assert int(result.stdout.split()[0]) > 8


def test_a_name_means_the_operation(verdicts):
    rules = [BLACK, 'openat(*, "/etc/passwd"):deny', "rmdir:errno(1)", "setrlimit:errno(13)", "fstat:log"]
    rules += ["clone(has(CLONE_VFORK)):return(7)", "raw.dup3:deny"]
    expected = {f'{name}("/etc/passwd")': "deny" for name in ["open", "creat", "openat", "openat2"]}
    expected |= {'unlinkat(AT_FDCWD, "/x", AT_REMOVEDIR)': EPERM, 'unlinkat(AT_FDCWD, "/x", 0)': "allow"}
    expected |= {"prlimit64(0, 0, 1, 1)": EACCES, "prlimit64(0, 0, null, 1)": "allow"}
    expected |= {'statx(0, "", AT_EMPTY_PATH)': "log", 'statx(0, "/", AT_EMPTY_PATH)': "allow"}
    expected |= {
        "vfork": "return(7)",
        "fork": "allow",
        "clone3(CLONE_VFORK)": "return(7)",
        "dup3": "deny",
        "dup2": "allow",
    }
    verdicts(rules, expected)


def test_integers_are_read_at_the_kernels_width(verdicts):
    rules = [
        WHITE,
        "close(-1):allow",
        "setuid(-1):allow",
        "kill(-5..5):allow",
        "read(*, *, 0x100000000..0xffffffffffffffff):allow",
    ]
    expected = {"close(0xffffffff)": "allow", "close(1)": "deny", "setuid(4294967295)": "allow"}
    expected |= {"kill(-5)": "allow", "kill(0)": "allow", "kill(6)": "deny", "kill(-6)": "deny"}
    verdicts(rules, expected | {"read(0, *, 0xffffffff)": "deny", "read(0, *, -1)": "allow"})


def test_flags(verdicts):
    rules = [
        WHITE,
        "socket(AF_INET, SOCK_STREAM):allow",
        "socket(*, has(SOCK_RAW)):errno(EPERM)",
        'open("/*", readonly):allow',
    ]
    rules += ["mmap(*, *, *, has(MAP_SHARED)):errno(EPERM)"]
    expected = {"socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC)": "allow", "socket(AF_INET, SOCK_RAW)": EPERM}
    expected |= {"socket(AF_INET, SOCK_DGRAM)": "deny", "mmap(null, 1, 0, MAP_SHARED_VALIDATE)": EPERM}
    expected |= {f'open("/tmp", {flag})': "deny" for flag in ["O_TRUNC", "O_CREAT", "O_TMPFILE | O_RDWR", "3"]}
    verdicts(rules, expected | {'open("/tmp", O_DIRECTORY)': "allow"})


def test_addresses(verdicts, tree):
    rules = [BLACK, 'connect(*, inet("127.0.0.0/8")):deny', 'connect(*, inet("::/0", 1..9)):errno(EPERM)']
    rules += [f'connect(*, unix(any("{tree}/to-a/*", "@x\\x00*"))):errno(EACCES)', "bind(*, family(AF_NETLINK)):log"]
    expected = {f'connect(3, inet("{host}", 1))': "deny" for host in ["127.1.2.3", "::ffff:127.0.0.1", "0.0.0.0"]}
    expected |= {'connect(3, inet("::2", 9))': EPERM, 'connect(3, inet("10.0.0.1", 9))': "allow"}
    expected |= {'sendmsg(3, inet("127.0.0.1"))': "deny", "sendmsg(3)": "allow", "bind(3, family(AF_NETLINK))": "log"}
    expected |= {f'connect(3, unix("{tree}/a/s"))': EACCES, 'connect(3, unix("@x\\x00y"))': EACCES}
    verdicts(rules, expected | {'connect(3, unix("@x"))': "allow"})


def test_permitting_write_permits_read_and_refusing_read_refuses_exec(verdicts, tree):
    rules = [WHITE, f'@path-read("{tree}/a/one"):errno(EACCES)', f'@path-write("{tree}/a/*"):allow']
    rules += [f'@path-exec("{tree}/*"):allow']
    expected = {f'open("{tree}/a/one", O_WRONLY)': "allow", f'open("{tree}/a/one", O_RDWR)': EACCES}
    expected |= {
        f'execve("{tree}/a/one")': EACCES,
        f'execve("{tree}/b/one")': "allow",
        f'stat("{tree}/b/one")': "allow",
    }
    expected |= {f'fchmod("{tree}/a/two")': "allow", f'fchmod("{tree}/b/one")': "deny"}
    verdicts(rules, expected | {f'mount("none", "{tree}/a/sub")': "deny", f'chroot("{tree}/a")': "deny"})


def test_probes(verdicts, tree):
    rules = [WHITE, f'open("{tree}/b/to-one", readonly):allow', f'open(re"^{tree}/b/deep/.*/two$", readonly):allow']
    expected = {f'{name}("{tree}/none")': ENOENT for name in ["open", "stat", "execve", "readlink"]}
    expected |= {f'open("{tree}/none", O_WRONLY)': "deny", f'unlink("{tree}/none")': "deny"}
    expected |= {f'stat("{folder}")': "allow" for folder in ["/", tree, tree / "a", tree / "b/deep/er"]}
    expected |= {f'readlink("{tree}/b/to-one")': "allow", f'readlink("{tree}/b/dangling")': "deny"}
    expected |= {f'open("{tree}/a", O_PATH)': "allow", f'open("{tree}/a", O_RDONLY)': "deny"}
    verdicts(rules, expected | {f'stat("{tree}/a/sub")': "deny", f'stat("{tree}/a/two")': "deny"})


@pytest.mark.parametrize(
    ("rule", "refused", "permitted"),
    [
        ('@path-read("~/a/sub/*")', ["a/sub/one c", "a/sub/one a/sub/x", "a/sub c", "a c"], ["a/one c", "b c"]),
        ('open("~/a/one", not(readonly))', ["a/one c", "to-a/one c", "a c"], ["a/two c", "a/sub c", "to-a c"]),
        ('@path-any("~/**.key")', ["b/k.key b/k", "b ../c"], ["b c", "b/one ../c"]),
        ('open(re"\\.key$")', ["b/k.key b/k"], ["b ../c", "b/one c"]),
        ('open(re"^~/a/.*key$")', ["a c", "a/sub c"], ["b c", "a/one c"]),
        ('@path-exec("~/a/*", "~/b/*")', ["a/one c", "a/sub c"], ["a/one a/x", "a/sub b/x"]),
        ('connect(*, unix("~/a/one"))', ["a/one c", "a c"], ["a/two c"]),
        ('unlink("~/a/*") via "libx*"', ["a/one c"], ["a/one a/x", "b/one c"]),
    ],
)
def test_a_refused_file_gets_no_new_name(verdicts, tree, rule, refused, permitted):
    def moves(pairs, action, name="rename"):
        return {'{}("{}", "{}")'.format(name, *(tree / one for one in pair.split())): action for pair in pairs}

    expected = moves(refused, EACCES) | moves(permitted, "allow") | moves(refused[:1], EACCES, "link")
    old, new = (tree / name for name in refused[0].split())
    expected[f'renameat2("{new}", "{old}", RENAME_EXCHANGE)'] = EACCES
    verdicts([BLACK, "link, rename:allow", rule.replace("~", str(tree)) + f":{EACCES}"], expected)


def test_a_whitelist_lets_no_link_gain_rights(verdicts, tree):
    rules = [
        WHITE,
        "link, rename:allow",
        f'@path-read("{tree}/a/*"):allow',
        f'@path-write("{tree}/c/*", "{tree}/d/*"):allow',
    ]
    expected = {f'link("{tree}/a/one", "{tree}/c/x")': "deny", f'rename("{tree}/b/one", "{tree}/c/x")': "deny"}
    verdicts(rules, expected | {f'link("{tree}/c/x", "{tree}/d/x")': "allow"})


def test_escapes_come_with_a_refused_path_or_address(verdicts):
    escapes = ["ptrace", "mount", "fsmount", "process_vm_readv", "bpf", "ioctl(0, TIOCSTI)", 'open("/proc/self/mem")']
    verdicts([BLACK, "mkdir, socket:deny"], dict.fromkeys(escapes, "allow"))
    for rules in (['open("/x"):deny'], ['bind(*, inet("*")):deny'], ['execve("/x"):allow', "execve:deny"]):
        verdicts([BLACK, *rules], dict.fromkeys(escapes, EPERM) | {"ioctl(0, TCGETS)": "allow"})
    groups = [BLACK, 'open("/x"):deny', "@known:allow", '@path-any("/*"):allow', "bpf:allow"]
    verdicts(groups, dict.fromkeys(escapes, EPERM) | {"bpf": "allow"})


def test_a_block_device_is_an_escape(verdicts, tmp_path):
    try:
        os.mknod(tmp_path / "disk", stat.S_IFBLK, os.makedev(240, 0))
    except PermissionError:
        require("device-files", present=False)
    verdicts([BLACK, 'open("/x"):deny'], {f'open("{tmp_path}/disk")': EPERM, 'open("/dev/null")': "allow"})


@pytest.mark.parametrize("mode", [BLACK, WHITE])
def test_io_uring_takes_a_rule_that_names_it(verdicts, mode):
    verdicts(
        [mode, "@aio:allow", "io_uring_enter:log"],
        {"io_uring_setup": ENOSYS, "io_uring_enter": "log", "io_setup": "allow"},
    )


def test_except(verdicts, tree):
    rules = [
        WHITE,
        "@system-service except @path-any, @network-io, getpid:allow",
        f'@path-write("{tree}/*") except chmod:allow',
    ]
    expected = {"getppid": "allow", "getpid": "deny", "socket": "deny", 'open("/etc/passwd")': "deny", "fstat": "allow"}
    verdicts(rules, expected | {f'unlink("{tree}/a/one")': "allow", f'fchmod("{tree}/a/one")': "deny"})


def test_callers(verdicts):
    rules = [
        WHITE,
        'getpid at "libc.so*:getpid":allow',
        'getppid from "libstdc++.so.6+0x10":allow',
        'gettid via "/opt/*":allow',
    ]
    rules += ['sync in any("sh", "/opt/x") as not(0):allow']
    expected = {
        'getpid at "libc.so.6:getpid"': "allow",
        'getpid at "libc.so.6:x"': "deny",
        'getpid via "libc.so.6:getpid"': "deny",
    }
    expected |= {'getppid from "libstdc++.so.6+0x10"': "allow", 'getppid from "libstdc++.so.6+0x11"': "deny"}
    expected |= {'gettid from "/opt/a/b.so"': "allow", 'gettid via "b.so"': "deny"}
    verdicts(
        rules, expected | {'sync in "/x/sh" as 5': "allow", 'sync in "/opt/x" as root': "deny", "sync as 5": "deny"}
    )


def test_a_variable_is_literal_text(verdicts):
    rules = [WHITE, 'mkdir("${DIR}/*"), rmdir(re"^${DIR}$"), close(${FD}):allow']
    expected = {
        'mkdir("/x*.$/y")': "allow",
        'mkdir("/xy.$/y")': "deny",
        'rmdir("/x*.$")': "allow",
        'rmdir("/xy")': "deny",
    }
    environment = os.environ | {"FD": "0x10", "DIR": "/overridden"}
    verdicts(rules, expected | {"close(16)": "allow"}, "-D", "DIR=/x*.$", env=environment)


def test_a_relative_pattern_starts_where_detox_did(verdicts, tree):
    expected = {f'mkdir("{tree}/a/x")': "allow", 'mkdir("../a/x")': "allow", 'mkdir("x")': "deny"}
    verdicts([WHITE, 'mkdir("../a/*"):allow'], expected, cwd=tree / "b")


def test_a_stream_is_whatever_this_process_has(verdicts, tree):
    with open(tree / "a/one") as file:
        expected = {'open("/dev/stdin")': "allow", 'open("/dev/fd/0")': "allow", f'open("{tree}/a/one")': "deny"}
        verdicts([WHITE, 'open("/dev/stdin"):allow'], expected, stdin=file)
        verdicts([WHITE, 'open("/proc/self/*"):allow'], {'open("/proc/self/fd/0")': "deny"}, stdin=file)


def test_a_regular_expression_beyond_its_limit_refuses(verdicts):
    expected = {f'mkdir("/{"a" * 40}!")': EPERM, 'mkdir("/aa")': "log"}
    verdicts([BLACK, 'mkdir(re"^/(a+)+$"):log'], expected)


def test_guard_exec(verdicts):
    calls = ["mmap(null, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS)", "mprotect(null, 1, PROT_WRITE | PROT_EXEC)"]
    calls += ["personality(READ_IMPLIES_EXEC)"]
    allowed = "mmap, mprotect, personality:allow"
    verdicts([WHITE, allowed], dict.fromkeys(calls, EACCES) | {"personality(0xffffffff)": "allow"})
    verdicts([BLACK, "guard exec:on"], dict.fromkeys(calls, EACCES))
    verdicts([WHITE, allowed, "include <jit>"], dict.fromkeys(calls, "allow"))
    verdicts([WHITE, "include <jit>", "guard exec:on"], dict.fromkeys(calls, EACCES))


def test_includes_are_tried_where_they_stand_and_options_first(verdicts, tmp_path):
    Path(tmp_path, "more").mkdir()
    Path(tmp_path, "more/a.yaml").write_text("include: b.pol\nrules: ['getpid, getppid, gettid:return(2)']\n")
    Path(tmp_path, "more/b.pol").write_text("getpid, getppid, gettid, sync:return(3)\n")
    rules = [WHITE, "getppid, gettid:return(1)", 'include "more/a.yaml"', 'include "more/b.pol"', "sync:allow"]
    expected = {"gettid": "return(0)", "getppid": "return(1)", "getpid": "return(2)", "sync": "return(3)"}
    verdicts(rules, expected, "--rule", "gettid:return(0)")
