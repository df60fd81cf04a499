import pytest
from harness import detox


@pytest.fixture
def subject(program):
    return program("trace/subject.c")


@pytest.fixture
def trace(tmp_path):
    """trace(ARGUMENT...) traces to a file, and gives its lines."""

    def run_traced(*arguments, status=0, **options):
        result = detox("trace", "-o", tmp_path / "trace", *arguments, timeout=60, **options)
        assert result.returncode == status, result.stderr
        return (tmp_path / "trace").read_text().splitlines()

    return run_traced
