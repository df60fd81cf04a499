"""The forms that take more than paths and integers, in a run."""

import os

from harness import DENIED, ROOT, detox, rules

PLAIN = {"LC_ALL": "C"}


def shell(statements, script):
    return detox(*rules(*statements), "sh", "-c", script, env=os.environ | PLAIN)


def test_argv():
    result = shell(['execve(*, argv("/*/echo", "no*")):errno(EACCES)'], "/bin/echo yes; /bin/echo nope; /bin/echo")
    assert (result.stdout, result.stderr.count("Permission denied")) == ("yes\n\n", 1)


def test_in_gives_a_child_fewer_rights():
    script = "read line </etc/passwd && echo read; head -c 1 /etc/passwd; cat /etc/passwd"
    result = shell(['@path-read("/etc/passwd") in "/bin/cat":errno(EACCES)'], script)
    assert (result.stdout, result.stderr) == ("read\nr", "cat: /etc/passwd: Permission denied\n")


def test_as():
    statements = [f"getppid as {os.geteuid() + 1}:return(7)", f"getppid as {os.geteuid()}:return(8)"]
    assert shell(statements, "echo $PPID").stdout == "8\n"


def test_a_regular_expression_beyond_its_limit_says_so(tmp_path):
    result = detox(*rules('mkdir(re"/(a+)+$"):deny'), "mkdir", tmp_path / "ab", tmp_path / ("a" * 40 + "!"))
    assert (result.returncode, "match limit" in result.stderr) == (DENIED, True)
    assert [path.name for path in tmp_path.iterdir()] == ["ab"]


def test_a_regular_expression_on_a_long_path(tmp_path):
    path = tmp_path.joinpath(*["ab" * 100] * 15)
    result = detox(*rules('mkdir(re"^(a|b|[^ab])*$"):errno(EROFS)'), "mkdir", path, env=os.environ | PLAIN)
    assert "Read-only file system" in result.stderr


def test_a_folder_above_a_refused_file_stays(tree):
    statements = [f'open(re"^{tree}/a/sub/.*key$"):errno(EACCES)']
    result = shell(statements, f"mv {tree}/a {tree}/c; mv {tree}/b {tree}/d")
    assert result.stderr.count("Permission denied") == 1
    assert sorted(path.name for path in tree.iterdir()) == ["a", "d", "to-a"]


def test_a_policy_for_ia32_runs_todays_program():
    policy = ROOT / "tests/policy/samples/ia32.pol"
    assert detox("-p", policy, "head", "-c", "5", "/etc/passwd", env=os.environ | PLAIN).stdout == "root:"
    assert detox("-p", policy, "head", "/etc/group", env=os.environ | PLAIN).returncode == DENIED


def test_a_bad_policy_never_runs(policy, tmp_path):
    result = detox("-p", policy("mode:blacklist", "opne:deny"), "touch", tmp_path / "ran")
    assert (result.returncode, (tmp_path / "ran").exists()) == (125, False)
