"""The rule that a denial suggests works in the next run, whose PIDs, descriptors and temporary names differ."""

import re

import pytest
from harness import DENIED, detox, rules

pytestmark = pytest.mark.needs("python3")

THREAD = "t = threading.Thread(target=time.sleep, args=[9], daemon=True); t.start(); "
CASES = {
    "thread": ('open("/proc/self/task/*")', THREAD + "open(f'/proc/self/task/{t.native_id}/comm')"),
    "child": ('open("/proc/*/stat")', "open(f'/proc/{os.fork() or time.sleep(0.3) or os._exit(0)}/stat')"),
    "descriptor": ('open("/proc/self/fdinfo/*")', "open(f'/proc/self/fdinfo/{os.dup2(0, 9 + os.getpid() % 500)}')"),
    "clock": ("clock_gettime(not(0..20))", THREAD + "time.clock_gettime(time.pthread_getcpuclockid(t.ident))"),
    "temporary file": (
        'open("/tmp/suggested*", has(O_EXCL))',
        "os.unlink(tempfile.mkstemp('.txt', 'suggested', '/tmp')[1])",
    ),
    "autobind": (
        "connect",
        "s = socket.socket(1); s.bind(''); s.listen(); socket.socket(1).connect(s.getsockname())",
    ),
}


@pytest.mark.parametrize(("refused", "code"), CASES.values(), ids=CASES)
def test_it_works_in_the_next_run(refused, code):
    command = ["/usr/bin/python3", "-Sc", f"import os, socket, tempfile, threading, time; {code}"]
    denied = detox("-r", f"{refused}:deny", *command)
    assert denied.returncode == DENIED, denied.stderr
    [rule] = re.findall("to allow it: (.*)", denied.stderr)
    again = detox(*rules(rule, f"{refused}:deny"), *command)
    assert again.returncode == 0, (rule, again.stderr)
