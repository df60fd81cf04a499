"""Each example policy, with Debian's program: it does its job, and it is refused what it should not do."""

import http.server
import os
import signal
import socket
import ssl
import subprocess
import threading

import pytest
from daemons.services import make_certificate
from daemons.serving import example, fetch, free_port, redis, refusals, serving
from harness import DETOX, detox, run, wait_for

SYSTEM_VALUES = {
    "nginx": dict(CONFIG="/etc/nginx", SITE="/var/www", LOGS="/var/log/nginx", STATE="/srv", PIDFILE="/run/a", PORT=80),
    "apache": dict(CONFIG="/etc/apache2", SITE="/var/www", LOGS="/var/log/apache2", RUN="/run/apache2", PORT=80),
    "redis": dict(CONFIG="/etc/redis", STATE="/var/lib/redis", LOGS="/var/log/redis", RUN="/run/redis", PORT=6379),
    "postgresql": dict(CONFIG="/etc/pg", DATA="/var/lib/pg", LOGS="/var/log/pg", RUN="/run/pg", PORT=5432),
    "haproxy": dict(CONFIG="/etc/haproxy", RUN="/run/haproxy", PORT=443, BACKENDS="10.0.0.0/24", BACKEND_PORT=8080),
    "sshd": dict(CONFIG="/etc/ssh", FILES="/srv/sftp", LOGS="/var/log/ssh", PORT=22),
    "nmap-services": {},
    "curl": dict(SERVER="192.0.2.0/24", PORT=443, OUTPUT="downloads"),
    "build": {},
}

NGINX_CONFIG = """
daemon off;
pid {RUN}/nginx.pid;
events {{}}
http {{
    access_log {LOGS}/access.log;
    client_body_temp_path {STATE}/body;
    proxy_temp_path {STATE}/proxy;
    fastcgi_temp_path {STATE}/fastcgi;
    uwsgi_temp_path {STATE}/uwsgi;
    scgi_temp_path {STATE}/scgi;
    sendfile on;
    server {{
        listen 127.0.0.1:{PORT};
        root {SITE};
        # The missing slash lets /files../secret out of the site.
        location /files {{ alias {SITE}/; }}
        location /relay {{ proxy_pass http://127.0.0.1:{PORT}/index.html; }}
    }}
}}
"""

APACHE_CONFIG = """
ServerRoot /usr/lib/apache2/modules
LoadModule mpm_event_module mod_mpm_event.so
LoadModule authz_core_module mod_authz_core.so
LoadModule cgi_module mod_cgi.so
ServerName localhost
Listen 127.0.0.1:{PORT}
User nobody
Group nogroup
StartServers 1
DefaultRuntimeDir {RUN}
PidFile {RUN}/apache.pid
ErrorLog {LOGS}/error.log
DocumentRoot {SITE}
<Files script>
    SetHandler cgi-script
    Options +ExecCGI
</Files>
"""


@pytest.fixture
def layout(top):
    """A server's folders and port, by the names that the policies use, with a secret beside them."""
    folders = {name: top / name.lower() for name in ("CONFIG", "SITE", "LOGS", "STATE", "RUN")}
    for folder in folders.values():
        folder.mkdir()
    (top / "site/index.html").write_text("welcome")
    (top / "secret").write_text("secret")
    return folders | {"PORT": free_port()}


def confined(name, log, **values):
    return [DETOX, "--log", log, "-p", *example(name, **values)]


@pytest.mark.parametrize("name", SYSTEM_VALUES)
def test_the_policy_meets_its_expectations_without_a_warning(name, tmp_path):
    for subcommand in ("check", "test"):
        result = detox(subcommand, *example(name, **SYSTEM_VALUES[name]), cwd=tmp_path)
        assert (result.returncode, result.stderr) == (0, ""), result.stdout
        assert "warning" not in result.stdout


@pytest.mark.smoke
def test_nginx(top, layout):
    port, log, config = layout["PORT"], top / "log", top / "config/nginx.conf"
    config.write_text(NGINX_CONFIG.format(**layout))
    sandbox = confined("nginx", log, PIDFILE=top / "run/nginx.pid", **layout)
    with serving(port, *sandbox, "/usr/sbin/nginx", "-c", config, "-e", top / "logs/error.log") as server:
        assert fetch(port, "/") == (200, "welcome")
        config.write_text(config.read_text().replace("root ", "location /new { return 200 reloaded; } root "))
        server.send_signal(signal.SIGHUP)
        wait_for(lambda: fetch(port, "/new") == (200, "reloaded"))
        assert refusals(log) == []

        assert fetch(port, "/files../secret")[0] == 403
        assert fetch(port, "/relay")[0] == 502
    assert [refusal.split()[0] for refusal in refusals(log)] == ["openat", "connect"]
    assert "GET /relay" in (top / "logs/access.log").read_text()


@pytest.mark.needs("apache2")
def test_apache(top, layout):
    port, log, config = layout["PORT"], top / "log", top / "config/apache.conf"
    config.write_text(APACHE_CONFIG.format(**layout))
    (top / "site/link").symlink_to(top / "secret")
    (top / "site/script").write_text("#!/bin/sh\nprintf 'Content-Type: text/plain\\n\\nran'\n")
    (top / "site/script").chmod(0o755)
    with serving(port, *confined("apache", log, **layout), "/usr/sbin/apache2", "-f", config, "-DFOREGROUND"):
        assert fetch(port, "/index.html") == (200, "welcome")
        assert refusals(log) == []

        assert fetch(port, "/link")[0] == 403
        assert fetch(port, "/script")[0] == 500
    assert any(refusal.startswith("execve") for refusal in refusals(log))


@pytest.mark.needs("redis-server")
def test_redis(top, layout):
    port, log, config = layout["PORT"], top / "log", top / "config/redis.conf"
    config.write_text(
        "bind 127.0.0.1\nport {PORT}\ndir {STATE}\nlogfile {LOGS}/redis.log\npidfile {RUN}/redis.pid\n"
        "appendonly yes\nenable-protected-configs yes\n".format(**layout)
    )
    command = *confined("redis", log, **layout), "redis-server", config
    with serving(port, *command):
        wait_for(lambda: redis(port, "SET colour green") == "+OK")
        redis(port, "BGSAVE")
        wait_for((top / "state/dump.rdb").exists)
        assert refusals(log) == []

        assert "Permission denied" in redis(port, f"CONFIG SET dir {top}/site")
        with socket.create_server(("127.0.0.1", 0)) as other:
            assert redis(port, f"REPLICAOF 127.0.0.1 {other.getsockname()[1]}") == "+OK"
            wait_for(lambda: any(refusal.startswith("connect") for refusal in refusals(log)))
            other.setblocking(False)
            pytest.raises(BlockingIOError, other.accept)
    with serving(port, *command):
        wait_for(lambda: redis(port, "GET colour") == "$5\r\ngreen")


class Pages(http.server.BaseHTTPRequestHandler):
    """Serves a word, or at /PORT a redirect to that port."""

    def do_GET(self):
        self.send_response(200 if self.path == "/" else 302)
        self.send_header("Location", f"http://127.0.0.1:{self.path[1:]}/")
        self.send_header("Content-Length", "7")
        self.end_headers()
        self.wfile.write(b"welcome")


@pytest.fixture
def https_port(top):
    """A server whose certificate is top/downloads/trusted.pem."""
    (top / "downloads").mkdir()
    certificate, key = top / "downloads/trusted.pem", top / "key.pem"
    make_certificate(key, certificate)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with http.server.HTTPServer(("127.0.0.1", 0), Pages) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        yield server.server_port
        server.shutdown()


@pytest.mark.needs("curl", "openssl")
def test_curl(top, https_port):
    log, site = top / "log", f"https://localhost:{https_port}"
    sandbox = confined("curl", log, SERVER="127.0.0.1", PORT=https_port, OUTPUT="downloads")
    (top / "secret").write_text("secret")

    def curl(*arguments):
        options = "-sS4L", "--cacert", "downloads/trusted.pem"
        return run(*sandbox, "curl", *options, *arguments, cwd=top, env={"PATH": os.defpath, "HOME": top})

    assert curl("-o", "downloads/page", site).stderr == ""
    assert (top / "downloads/page").read_text() == "welcome"
    assert refusals(log) == []

    assert curl("-o", "page", site).returncode == 23
    assert "secret" not in curl(f"file://{top}/secret").stdout
    with socket.create_server(("127.0.0.1", 0)) as other:
        assert curl(f"{site}/{other.getsockname()[1]}").returncode == 7
    assert [refusal.split()[0] for refusal in refusals(log)] == ["openat", "openat", "connect"]


MAKEFILE = """
CC = gcc
answer: main
\t./main >$@
main: main.o
install: main
\tcp main ../installed
peek:
\tcat ../secret
"""


def test_build_step(top):
    log, project = top / "log", top / "project"
    project.mkdir()
    (top / "secret").write_text("secret")
    (project / "Makefile").write_text(MAKEFILE)
    (project / "main.c").write_text('#include <stdio.h>\nint main(void) { puts("42"); }\n')

    def make(target):
        environment = {"PATH": os.defpath, "TMPDIR": project}
        return run(*confined("build", log), "make", "-j2", target, cwd=project, env=environment)

    assert make("answer").stderr == ""
    assert (project / "answer").read_text() == "42\n"
    assert refusals(log) == []

    for target in ("install", "peek"):
        assert "Permission denied" in make(target).stderr
    assert not (top / "installed").exists()


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("echo a | tee >(cat) | cat", "a\na\n"),
        ("diff <(echo a) <(echo a) && echo same", "same\n"),
        ("nice timeout 0.1 sleep 60; echo $?", "124\n"),
        ("id -un root", "root\n"),
        ("echo lost 2>/dev/null >/dev/fd/0; cat", "secret"),
    ],
)
def test_a_build_step_in_bash(top, script, output):
    (top / "project").mkdir()
    (top / "secret").write_text("secret")
    with open(top / "secret") as source:
        result = detox("-p", *example("build"), "bash", "-c", script, cwd=top / "project", stdin=source)
    assert (result.stdout, result.stderr) == (output, "")


@pytest.mark.requires("landlock-6")
def test_a_build_step_signals_only_its_own_processes(top):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as outsider:
        script = f"kill {outsider.pid}; echo $?; sleep 60 & kill $!; wait $!; echo $?"
        result = detox("-p", *example("build"), "sh", "-c", script, cwd=top)
    assert (result.stdout.split(), outsider.returncode) == (["1", "143"], 0)
