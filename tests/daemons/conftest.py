import http.server
import shutil
import tempfile
import threading
from pathlib import Path

import pytest
from daemons.services import mock_host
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


@pytest.fixture
def host(top):
    with mock_host(top) as enter:
        yield enter


@pytest.fixture
def overreach(top, program):
    return shutil.copy(program("authoring/overreach.c"), top)


class Pages(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = b"x" * (1 << 20) if self.path == "/large" else b"welcome"
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def backend():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        server.handle_error = lambda *_: None  # a health check hangs up
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()
