import os
import shutil
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def top():
    """A folder that every user can reach, with public/file and secret/file in it. Only the second is not empty."""
    path = Path(tempfile.mkdtemp(prefix="detox-paths-")).resolve()
    path.chmod(0o777)
    for name, text in (("public", ""), ("secret", "secret\n")):
        (path / name).mkdir()
        (path / name / "file").write_text(text)
    yield path
    for folder, names, _ in os.walk(path):
        for name in names:
            if not os.path.islink(below := os.path.join(folder, name)):
                os.chmod(below, 0o700)
    shutil.rmtree(path)


@pytest.fixture
def refusal(top):
    """Options that refuse the secret folder, with an errno that no call on a file gives by itself."""
    return ["-r", f'@path-any("{top}/secret/*"):errno(EDOM)']
