import re

import pytest
from harness import detox


@pytest.fixture
def probe(program):
    return program("report/probe.c")


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.json"


@pytest.fixture(params=["on", "full"])
def floor(request):
    """The process writes its records under the first, and the supervisor under the second."""
    return request.param


@pytest.fixture
def confined(floor):
    """As detox(), under each floor. A blacklist leaves the log writable, and the warning of that is left out."""

    def run(*arguments, **options):
        result = detox("--floor", floor, *arguments, **options)
        if result.stderr:
            result.stderr = re.sub(r"\Adetox: warning: the policy lets the program \w+ the log.*\n", "", result.stderr)
        return result

    return run
