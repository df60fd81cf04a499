"""Debian's servers under load, each with a follower that must neither diverge nor repeat an effect."""

import http.client
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from daemons.services import descendants
from daemons.serving import fetch, free_port
from harness import PATIENCE, wait_for
from mvx.versions import serving, stop, talking

pytestmark = pytest.mark.host_only("a guest lacks some of these servers")

CLIENTS, REQUESTS = 8, 250
PAGES = {"small": "welcome", "large": "0123456789" * 30000}

LIGHTTPD = """
server.modules = ("mod_accesslog")
server.document-root = "{top}/site"
server.bind = "127.0.0.1"
server.port = {port}
server.errorlog = "{top}/error.log"
accesslog.filename = "{top}/access.log"
"""

NGINX = """
daemon off; worker_processes 2; pid {top}/pid; events {{}}
http {{
    access_log {top}/access.log; sendfile on;
    client_body_temp_path {top}/t; proxy_temp_path {top}/t; fastcgi_temp_path {top}/t;
    uwsgi_temp_path {top}/t; scgi_temp_path {top}/t;
    server {{ listen 127.0.0.1:{port}; root {top}/site; location /word {{ return 200 first; }} }}
}}
"""


@pytest.fixture
def port():
    return free_port()


@pytest.fixture(params=[[], ["--lockstep"]], ids=["plain", "lockstep"])
def options(request):
    return request.param


@pytest.fixture
def site(top):
    (top / "site").mkdir()
    for name, text in PAGES.items():
        (top / "site" / name).write_text(text)


def in_parallel(client):
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))


def browse(port):
    def client(number):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30 * PATIENCE)
        for request in range(REQUESTS):
            name = "small" if request % 25 else "large"
            connection.request("GET", f"/{name}?{number}-{request}")
            assert connection.getresponse().read().decode() == PAGES[name]
            if request % 10 == 0:
                connection.close()
        connection.close()

    in_parallel(client)


def assert_logged_once(top):
    requests = [line.split()[6] for line in (top / "access.log").read_text().splitlines() if "?" in line]
    assert len(requests) == len(set(requests)) == CLIENTS * REQUESTS


def test_lighttpd(top, site, port, options):
    (top / "config").write_text(LIGHTTPD.format(top=top, port=port))
    command = "/usr/sbin/lighttpd", "-D", "-f", top / "config"
    with serving(port, top / "errors", command, command, options=options) as process:
        browse(port)
        assert len(list(descendants(process.pid))) == 2
        process.send_signal(signal.SIGINT)
        assert process.wait(30 * PATIENCE) == 0
    assert (top / "errors").read_text() == ""
    assert_logged_once(top)


def test_nginx_with_workers_a_reload_and_a_killed_worker(top, site, port, options):
    config = top / "config"
    config.write_text(NGINX.format(top=top, port=port))
    command = "/usr/sbin/nginx", "-c", config, "-e", top / "error.log"
    with serving(port, top / "errors", command, command, options=options) as process:
        browse(port)
        master = int((top / "pid").read_text())
        old = set(descendants(master))
        config.write_text(config.read_text().replace("first", "second"))
        process.send_signal(signal.SIGHUP)
        wait_for(lambda: not old & set(descendants(master)) and fetch(port, "/word") == (200, "second"))
        os.kill(next(descendants(master)), signal.SIGKILL)
        wait_for(lambda: "exited on signal 9" in (top / "error.log").read_text())
        assert fetch(port, "/small") == (200, "welcome")
        assert stop(process) == 0
    assert (top / "errors").read_text() == ""
    assert_logged_once(top)


def redis_command(top, port):
    """With `appendfsync everysec`, the main thread races with the one that syncs; see docs/mvx.md."""
    settings = (
        "--bind",
        "127.0.0.1",
        "--appendonly",
        "yes",
        "--appendfsync",
        "no",
        "--logfile",
        top / "redis.log",
        "--save",
        "",
    )
    return "redis-server", "--port", port, "--dir", top, *settings


def test_redis(top, port, options):
    def client(number):
        with talking(port) as say:
            for request in range(REQUESTS):
                assert say(f"SET key-{number} {request}") == "+OK"
                assert say(f"GET key-{number}").split()[1] == str(request)
                assert say("INCR total").startswith(":")

    command = redis_command(top, port)
    with serving(port, top / "errors", command, command, options=options) as process, talking(port) as say:
        wait_for(lambda: say("PING") == "+PONG")
        in_parallel(client)
        assert say("INCR total") == f":{CLIENTS * REQUESTS + 1}" and say("RANDOMKEY") and say("TIME")
        assert stop(process) == 0
    assert (top / "errors").read_text() == ""
    assert sum(file.read_bytes().count(b"INCR") for file in top.glob("appendonlydir/*")) == CLIENTS * REQUESTS + 1


def test_redis_survives_a_crash(top, port):
    command = redis_command(top, port)
    with serving(port, top / "errors", command, command) as process, talking(port) as say:
        wait_for(lambda: say("INCR total") == ":1")
        os.kill(next(descendants(process.pid)), signal.SIGSEGV)
        assert say("INCR total") == ":2"
        assert stop(process) == 0
    assert "follower 1 takes over" in (top / "errors").read_text()


def test_memcached(top, port, options):
    def client(number):
        with talking(port) as say:
            for request in range(REQUESTS):
                assert say(f"set key-{number}-{request % 20} 0 0 4\r\n{request:04}") == "STORED"
                assert say(f"get key-{number}-{request % 20}").split()[4] == f"{request:04}"
                assert say(f"incr count-{number} 1") == str(request + 1)

    command = "memcached", "-u", "nobody", "-l", "127.0.0.1", "-p", port, "-t", "4"
    with serving(port, top / "errors", command, command, options=options) as process, talking(port) as say:
        assert {say(f"set count-{number} 0 0 1\r\n0") for number in range(CLIENTS)} == {"STORED"}
        in_parallel(client)
        assert stop(process) == 0
    assert (top / "errors").read_text() == ""
