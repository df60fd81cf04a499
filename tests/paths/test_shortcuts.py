"""Paths that are settled without a walk get the verdict that a walk would give."""

import errno
import shutil
import sys

from harness import detox, rules

PROBE = """
import os, sys
for path in sys.argv[1:]:
    try:
        os.close(os.open(path, os.O_RDONLY))
        print(0)
    except OSError as error:
        print(error.errno)
"""


def test_a_missing_file_is_judged_by_where_its_links_lead(top):
    (top / "to-secret").symlink_to("secret")
    (top / "dangling").symlink_to("secret/none")
    policy = rules(f'@path-any("{top}/secret/*"):errno(EDOM)', f'@path-any("{top}/*"):errno(ERANGE)')
    expected = {
        "none": errno.ERANGE,
        "none/below": errno.ERANGE,
        "secret/none": errno.EDOM,
        "to-secret/none": errno.EDOM,
        "dangling": errno.EDOM,
        "public/file/below": errno.ERANGE,
    }
    result = detox(*policy, sys.executable, "-I", "-S", "-c", PROBE, *(top / name for name in expected))
    assert list(map(int, result.stdout.split())) == list(expected.values()), result.stderr


def test_an_exec_is_judged_by_where_its_links_lead(top, refusal):
    for folder in "public", "secret":
        shutil.copy("/bin/echo", top / folder)
    (top / "public/refused").symlink_to("../secret/echo")
    (top / "permitted").symlink_to("public/echo")
    result = detox(*refusal, "sh", "-c", f"{top}/permitted ran; {top}/public/refused escaped")
    assert result.stdout == "ran\n" and "out of domain" in result.stderr
