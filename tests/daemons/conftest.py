import tempfile
from pathlib import Path

import pytest
from daemons.serving import refusals


@pytest.fixture
def top():
    """A folder that a server can still reach once it has changed its user."""
    with tempfile.TemporaryDirectory(prefix="detox-") as name:
        Path(name).chmod(0o755)
        yield Path(name)
        # pytest shows this after a failure.
        for log in Path(name).glob("log"):
            print(*dict.fromkeys(refusals(log)), sep="\n")
