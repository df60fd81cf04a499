"""What differs between the run that was learned and the next one does not get the job refused."""

import pytest
from harness import detox

pytestmark = pytest.mark.needs("python3")

REFUSED = "errno(EACCES)"
SOCKETS = """
import os, socket
os.path.exists("s") and os.unlink("s")
for name in "s", f"\\0job-{os.getpid()}", "":
    server = socket.socket(socket.AF_UNIX)
    server.bind(name)
    server.listen()
    socket.socket(socket.AF_UNIX).connect(server.getsockname())
"""
RANDOM = "$(head -c 300 /dev/urandom | tr -dc a-zA-Z | cut -c 1-6)"
WORD = "$(head -c 900 /dev/urandom | tr -dc a-z | cut -c 1-8)"
JOBS = {
    "listing": "mkdir -p out; ls -la >/dev/null",
    "templates": "rm -r $(mktemp fooXXXXXX) $(mktemp XXXXXXXX) $(mktemp -p . --suffix=.settings) $(mktemp -d b.XXXX)",
    "kept temporary file": "mktemp kept.XXXXXX.txt >/dev/null",
    "replaced link": "ln -sf a link; ln -sf b link",
    "time": "echo >backup-$(date +%F_%H-%M-%S.%N).txt",
    "uuid": "echo >$(cat /proc/sys/kernel/random/uuid).part",
    "staging directory": f"rm -rf target; d=target{RANDOM}; mkdir $d; echo >$d/tag; mv $d target; echo >target/x",
    "hidden staging directory": f"rm -rf out; d=.tmp{RANDOM}; mkdir $d; echo >$d/tag; mv $d out",
    "staging file": f"f=.state.{RANDOM}.new; echo >$f; mv $f state",
    "staging directory in small letters": f"rm -rf out; d=out-{WORD}; mkdir $d; echo >$d/tag; mv $d out",
    "process ID in hexadecimal": "echo >$(printf lock-%x $$)",
    "process ID in octal": "echo >$(printf %o.part $$)",
    "own cgroup": 'ls "/sys/fs/cgroup$(sed -n s/^0:://p /proc/self/cgroup)" >/dev/null 2>&1 || :',
    "sockets": f"/usr/bin/python3 -S -c '{SOCKETS}'",
}


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def learn(job, **options):
    result = detox("learn", "-o", "job.pol", "sh", "-ec", job, **options)
    assert result.returncode == 0 and "no rule" not in result.stderr, result.stderr
    return result


def action(call):
    return detox("explain", "job.pol", call).stdout.split("\n")[0]


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_it_runs_twice_more(job):
    learn(job)
    for _ in range(2):
        again = detox("-p", "job.pol", "sh", "-ec", job)
        assert (again.returncode, again.stderr) == (0, "")
    assert action('open("job.pol", O_WRONLY)') == action('open("job.pol", O_RDONLY)') == REFUSED
    assert action('bind(3, unix("/tmp/other"))') == action('connect(3, unix("@other"))') == REFUSED


def test_a_staging_name_opens_no_neighbour_to_writing():
    learn(JOBS["staging directory"])
    assert action('open("targets.txt", O_WRONLY | O_CREAT)') == REFUSED


def test_stderr_may_lead_elsewhere(tmp_path):
    with open("first", "w") as first:
        detox("learn", "-o", "job.pol", "sh", "-c", "echo a >/dev/stderr", stderr=first)
    assert detox("-p", "job.pol", "sh", "-c", "echo a >/dev/stderr").stderr == "a\n"
    assert action('open("first", O_WRONLY)') == REFUSED


def test_writes_do_not_fold_over_the_policy():
    learn("touch a b c d e")
    assert action('open("job.pol", O_WRONLY)') == REFUSED


def test_a_folder_with_a_dangerous_file_is_granted_once(tmp_path):
    learn("mkdir home; touch home/a home/.bashrc")
    text = (tmp_path / "job.pol").read_text()
    assert text.count("/home/*") == 1 and "REVIEW: other programs run" in text


def test_a_broken_expectation_is_told(tmp_path):
    (tmp_path / "secret").touch()
    (tmp_path / "job.pol").write_text('mode:whitelist\nexpect open("secret", O_RDONLY):deny\n')
    assert "job.pol:2 expects a refusal" in learn("cat secret").stderr


def test_a_link_left_in_a_sockets_place_grants_nothing():
    learn("/usr/bin/python3 -S -c 'import socket; socket.socket(socket.AF_UNIX).bind(\"s\")'; ln -sf other s")
    assert action('bind(3, unix("other"))') == REFUSED
