import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest
from floor.conftest import outer_filter  # noqa: F401
from full.puppet import Puppet, connect
from harness import DETOX, PATIENCE, rules
from skips import require

NOBODY = 65534


@pytest.fixture(params=["landlock", "no-landlock"])
def kernel(request, outer_filter):  # noqa: F811
    """A prefix for a command, which is empty on a kernel with Landlock."""
    if request.param == "no-landlock":
        return outer_filter("landlock_create_ruleset")
    require("landlock-1")
    return []


@pytest.fixture(params=["root", "user"])
def user(request):
    """The number of the user to start as."""
    if request.param == "root":
        require("root")
    return os.geteuid() or (0 if request.param == "root" else NOBODY)


@pytest.fixture
def top():
    """A folder that any user can reach, unlike tmp_path, and whose path fits a socket's address."""
    path = Path(tempfile.mkdtemp(prefix="detox-full-")).resolve()
    path.chmod(0o777)
    yield path
    subprocess.run(["chmod", "-R", "u+rwx", path], check=True)
    shutil.rmtree(path)


@pytest.fixture(scope="session")
def reachable():
    """reachable(path) is a copy of a program that any user can run."""
    with tempfile.TemporaryDirectory(prefix="detox-full-") as folder:
        os.chmod(folder, 0o755)

        def copy(path):
            if not (target := Path(folder, path.name)).exists():
                shutil.copy(path, target)
            return target

        yield copy


@pytest.fixture
def start(program, reachable, top, tmp_path):
    """start(statement, ...) gives a puppet in `top`, under the full floor; with floor=None it runs natively.

    The puppet has its `process`, a file of its `errors`, and a `mark` that is in no other run's command line.
    """
    with contextlib.ExitStack() as stack:

        def end(process):
            try:
                process.wait(30 * PATIENCE)
            finally:
                process.kill()

        def launch(*statements, kernel=(), floor="full", user=None, more=(), **options):
            (ours, theirs), mark = connect(), uuid.uuid4().hex
            command = [*kernel, *([DETOX, "--floor", floor, *more, *rules(*statements)] if floor else [])]
            command += [program("full/puppet.c"), theirs.fileno(), mark]
            if user not in (None, os.geteuid()):
                command = [reachable(word) if isinstance(word, Path) else word for word in command]
                options |= {"user": user, "group": user, "extra_groups": []}
            with theirs, open(tmp_path / mark, "w") as errors:
                options = {"stdin": subprocess.DEVNULL, "stderr": errors, "cwd": top} | options
                number = theirs.fileno()
                process = subprocess.Popen([*map(str, command)], pass_fds=[number], **options)
            stack.callback(end, process)
            assert ours.recv(1, socket.MSG_PEEK), (tmp_path / mark).read_text()
            puppet = Puppet(ours, number)
            stack.callback(puppet.dismiss)
            puppet.process, puppet.errors, puppet.mark = process, tmp_path / mark, mark
            return puppet

        yield launch


@pytest.fixture
def server():
    """server(address, type) is a mock that never blocks, on a loopback address or a path."""
    with contextlib.ExitStack() as stack:

        def serve(address, kind=socket.SOCK_STREAM):
            is_path = not isinstance(address, tuple)
            made = stack.enter_context(socket.socket(socket.AF_UNIX if is_path else socket.AF_INET, kind))
            made.bind(str(address) if is_path else address)
            made.setblocking(False)
            if kind == socket.SOCK_STREAM:
                made.listen(64)
            return made

        yield serve
