"""Under the full floor the supervisor accepts the verdicts that come from handlers."""

import json

import pytest
from harness import detox, rules


@pytest.mark.parametrize("floor", ["on", "full"])
@pytest.mark.parametrize("case", ["deny", "second handler", "hook", "moved"])
def test_a_handlers_verdicts_are_recorded(probe, caller, tmp_path, floor, case):
    for name in "public", "secret":
        (tmp_path / name).touch()
    (tmp_path / "link").symlink_to("public")
    (tmp_path / "other").symlink_to("secret")
    statements, arguments, verdicts = {
        "deny": ([f"getppid():{probe('deny')}"], [], ["handler", "deny"]),
        "second handler": (
            [f"getppid():{probe('add_one')}", f"getppid():{probe('deny')}"],
            [],
            ["handler", "handler", "deny"],
        ),
        "hook": ([f'function "libc.so*:getppid":{probe("deny")}'], [], ["handler", "deny"]),
        "moved": (
            [f'open("{tmp_path}/*"):{probe("swap_link", tmp_path / "other")}'],
            ["open", tmp_path / "link"],
            ["handler", "errno(EAGAIN)"],
        ),
    }[case]
    result = detox("--floor", floor, "--log", tmp_path / "log", *rules(*statements), caller, *arguments)
    lines = (tmp_path / "log").read_text().splitlines()
    assert [json.loads(line)["verdict"] for line in lines] == verdicts, result.stderr
