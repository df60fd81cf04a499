"""What an operator sees of a policy in production: each kind of refusal once, a missing capability, a rotated log."""

import json
import os
import subprocess

import pytest
from harness import DETOX, detox, rules, run

PYTHON = "/usr/bin/python3"


@pytest.fixture
def refused(tmp_path):
    for name in ("a/1", "a/2", "b/1"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    return rules(
        f'@path-any("{tmp_path}/a/*", "{tmp_path}/b/*"):errno(EACCES)', f'@path-any("{tmp_path}/c"):errno(ENOENT)'
    )


@pytest.mark.parametrize(("floor", "count"), [("on", 3), ("full", 2)])
def test_each_kind_of_refusal_is_reported_once(refused, tmp_path, floor, count):
    script = "cat a/1 a/2 b/1 a/1 c; cat a/1"
    result = detox("--floor", floor, *rules("report:once"), *refused, "sh", "-c", script, cwd=tmp_path)
    assert result.stderr.count("detox: refused openat(") == count and "to allow it: " in result.stderr
    assert "detox:" not in detox("--floor", floor, *refused, "sh", "-c", script, cwd=tmp_path).stderr


@pytest.mark.parametrize("floor", ["on", "full"])
def test_a_daemon_without_stderr_reports_to_the_system_log(refused, tmp_path, syslog, floor):
    detox("--floor", floor, *rules("report:once"), *refused, "sh", "-c", "exec cat a/1 2>/dev/null", cwd=tmp_path)
    assert b'refused openat("a/1"' in syslog.recv(8192)


def test_an_injected_fault_is_no_refusal(tmp_path):
    assert "detox:" not in detox(*rules("report:once", "mkdir nth 1:errno(EACCES)"), "mkdir", tmp_path / "new").stderr


@pytest.mark.parametrize("floor", ["on", "full"])
def test_enoent_answers_can_be_left_out(refused, tmp_path, floor):
    whitelist = rules("mode:whitelist", "default:errno(EACCES)", "include <harmless>")
    verdicts = []
    for index, options in enumerate([[], ["--skip-enoent"]]):
        log = tmp_path / f"log{index}"
        detox(
            "--floor", floor, "--log", log, *options, *refused, *whitelist, "cat", "a/1", "c", "missing", cwd=tmp_path
        )
        verdicts.append([json.loads(line)["verdict"] for line in log.read_text().splitlines()])
    assert verdicts[0].count("errno(ENOENT)") >= 2 and verdicts[1] == ["errno(EACCES)"]


@pytest.mark.needs("logrotate")
@pytest.mark.parametrize(
    ("floor", "way"), [("on", "copytruncate"), ("full", "copytruncate"), ("full", "create"), ("full", "nocreate")]
)
def test_logrotate(tmp_path, floor, way):
    log, settings = tmp_path / "logs/detox.json", tmp_path / "logrotate.conf"
    log.parent.mkdir()
    settings.write_text(f"{log} {{\nrotate 5\n{way}\n}}\n")
    policy = rules("mode:whitelist", "default:errno(EACCES)", "include <harmless>", "stat:allow", "chdir:log")
    command = [
        DETOX,
        "--floor",
        floor,
        "--log",
        log,
        "--skip-enoent",
        *policy,
        "sh",
        "-c",
        'while read name; do cd "$name"; echo; done',
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as shell:
        for index, name in enumerate(["/usr", "/etc", "/var"]):
            if index:
                assert run("/usr/sbin/logrotate", "-f", "-s", tmp_path / "state", settings).returncode == 0
            print(name, file=shell.stdin)
            shell.stdout.readline()
    found = [json.loads(log.with_name(log.name + suffix).read_text())["args"]["path"] for suffix in (".2", ".1", "")]
    assert found == ["/usr", "/etc", "/var"]


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_in_the_logs_place_is_not_written_to(tmp_path, link):
    log, victim = tmp_path / "log", tmp_path / "victim"
    victim.touch()
    command = [DETOX, "--floor", "full", "--log", log, *rules("chdir:log"), "sh", "-c", "echo; read line; cd /"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as shell:
        shell.stdout.readline()
        log.rename(tmp_path / "old")
        link(victim, log)
        shell.communicate(b"\n")
    assert victim.read_text() == "" and "chdir" in (tmp_path / "old").read_text()


FAILURES = {
    "fowner": "os.chmod('theirs', 0o600)",
    "chown": "os.chown('mine', 1, 1)",
    "dac_read_search": "open('theirs')",
    "dac_override": "open('folder/new', 'w')",
    "setuid": "os.setuid(1)",
    "sys_chroot": "os.chroot('.')",
    "net_raw": "socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_RAW)",
    "sys_nice": "os.setpriority(os.PRIO_PROCESS, 0, -20)",
}


@pytest.mark.requires("root")
@pytest.mark.needs("python3")
class TestCapabilities:
    @pytest.fixture(autouse=True)
    def files(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        (tmp_path / "mine").touch()
        (tmp_path / "theirs").touch(0o600)
        (tmp_path / "folder").mkdir()
        for name in ("theirs", "folder"):
            os.chown(name, 1, 1)

    @staticmethod
    def python(statement):
        return PYTHON, "-S", "-c", f"import os, socket; {statement}"

    @pytest.mark.parametrize("floor", ["on", "full"])
    @pytest.mark.parametrize("name", FAILURES)
    def test_a_failure_names_the_one_that_cures_it(self, name, floor):
        options = "--floor", floor, *rules('@path-any("/srv/refused/*"):errno(EACCES)')
        result = detox(*options, *rules("capabilities:none"), *self.python(FAILURES[name]))
        assert result.returncode == 1 and result.stderr.count(f"to keep it: capabilities:{name}\n") == 1
        result = detox(*options, *rules(f"capabilities:{name}"), *self.python(FAILURES[name]))
        assert (result.returncode, result.stderr) == (0, "")

    @pytest.mark.parametrize("name", FAILURES)
    def test_learn_finds_just_that_one(self, name, tmp_path):
        assert detox("learn", "-o", "job.pol", *self.python(FAILURES[name])).returncode == 0
        assert f"\ncapabilities:{name}\n" in (tmp_path / "job.pol").read_text()

    @pytest.mark.parametrize(
        ("options", "statement"),
        [
            (rules("setuid:errno(EPERM)"), FAILURES["setuid"]),
            (rules('chmod("theirs"):errno(EPERM)'), FAILURES["fowner"]),
            (["--quiet"], FAILURES["setuid"]),
            (["--user", "nobody", *rules('@path-any("/srv/refused/*"):errno(EACCES)')], "open('/etc/shadow')"),
        ],
    )
    def test_another_cause_names_none(self, options, statement):
        result = detox(*options, *rules("capabilities:none"), *self.python(statement))
        assert "PermissionError" in result.stderr and "detox:" not in result.stderr
