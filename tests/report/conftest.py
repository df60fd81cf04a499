import pytest


@pytest.fixture
def probe(program):
    return program("report/probe.c")


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.json"
