"""The examples for PostgreSQL, sshd and HAProxy, and the phases of nginx's, each with Debian's daemon."""

import errno
import os
import signal
import socket
import urllib.error
from pathlib import Path

import pytest
from daemons import services
from daemons.services import answer_of, fetch_securely, folder, make_certificate
from daemons.serving import example, free_port, started
from floor.conftest import GATES, gate_address
from harness import DETOX, PROGRAMS, build, run, wait_for

pytestmark = [
    pytest.mark.host_only("a guest has none of these daemons"),
    pytest.mark.requires("root", "mount-namespaces"),
]


def copied(service, name, **values):
    """The options for an example, which the daemon's user may not reach where it lies."""
    file, *definitions = example(name, PORT=service.port, CONFIG=service.config, **values)
    service.policy.write_text(file.read_text())
    return "-p", service.policy, *definitions


def test_postgresql(top, host):
    server = services.Postgres(top, host)
    options = copied(server, "postgresql", DATA=server.data, LOGS=server.logs, RUN=server.run)
    with server.running(*options):
        server.short_job()
        server.hard_job()
        assert server.sql("set jit_above_cost = 0", "select sum(n) from big") == "1250025000"
        server.kill()
    with server.running(*options), socket.create_server(("127.0.0.1", 0)) as other:
        server.job_after_crash()
        assert "detox:" not in server.output.read_text()
        assert "Permission denied" in server.sql("select pg_read_file('/home/neighbour/notes')")
        assert "ERROR" in server.sql("copy first to program 'cat'")
        link = f"select dblink_connect('hostaddr=127.0.0.1 port={other.getsockname()[1]}')"
        assert "Permission denied" in server.sql("create extension dblink", link)


def test_haproxy(top, host, backend):
    server = services.Haproxy(top, host, backend)
    with server.running(
        *copied(server, "haproxy", RUN=server.run, BACKENDS="127.0.0.1", BACKEND_PORT=backend.server_port)
    ):
        server.short_job()
        server.hard_job()
    assert "detox:" not in server.output.read_text()


def test_sshd(top, host):
    server, files = services.Sshd(top, host), folder(top / "files", "visitor")
    server.settings.write_text(server.settings.read_text().replace("/usr/lib/openssh/sftp-server", "internal-sftp"))

    def sftp(commands):
        return run("sftp", "-b-", *server.client_options(), "127.0.0.1", input=commands)

    server.is_up = lambda: sftp(f"ls {files}").returncode == 0
    with (
        server.running(*copied(server, "sshd", FILES=files, LOGS=server.logs)),
        socket.create_server(("127.0.0.1", 0)) as other,
    ):
        assert sftp(f"cd {files}\nmkdir in\nput /etc/os-release in/a\nrename in/a in/b\nls -l in").returncode == 0
        assert (files / "in/b").read_text().startswith("PRETTY_NAME")
        server.process.send_signal(signal.SIGHUP)
        wait_for(lambda: "restarting" in (server.logs / "auth.log").read_text() and server.is_up())
        assert server.ssh("true", user="unknown").returncode == 255
        assert "detox:" not in server.output.read_text()
        assert sftp(f"get /home/neighbour/notes {top}/stolen").returncode == 1
        assert "uid=" not in server.ssh("id").stdout
        assert "open failed" in server.ssh("-W", f"127.0.0.1:{other.getsockname()[1]}").stderr


NGINX = """
daemon off;
pid {top}/run/nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path {top}/state/body; proxy_temp_path {top}/state/proxy; fastcgi_temp_path {top}/state/fastcgi;
    uwsgi_temp_path {top}/state/uwsgi; scgi_temp_path {top}/state/scgi;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate {top}/config/certificate.pem;
        ssl_certificate_key {top}/config/key.pem;
        location = /word {{ return 200 first; }}
        location = /key {{ alias {top}/config/key.pem; }}
    }}
}}
"""


def waiting_worker(master):
    for child in services.descendants(master):
        if "worker process" in (answer_of(Path(f"/proc/{child}/cmdline").read_text) or ""):
            return child


def test_an_nginx_worker_that_has_accepted_cannot_open_the_key(top):
    for name in ("config", "site", "logs", "state", "run"):
        (top / name).mkdir()
    key, config, port = top / "config/key.pem", top / "config/nginx.conf", free_port()
    make_certificate(key, top / "config/certificate.pem")
    key.chmod(0o644)
    config.write_text(NGINX.format(top=top, port=port))
    planted = build(PROGRAMS / "daemons/planted.c", top / "site/planted.so", "-shared", "-fPIC")
    order, report = top / "logs/order", top / "logs/report"
    report.touch()
    report.chmod(0o666)
    folders = {name.upper(): top / name for name in ("config", "site", "logs", "state")}
    sandbox = DETOX, "-p", *example("nginx", PORT=port, PIDFILE=top / "run/nginx.pid", **folders)
    sandbox += "--env", f"LD_PRELOAD={planted}", "--env", f"PLANTED={order}", "--env", f"PLANTED_REPORT={report}"

    def opened_natively(worker, gate):
        report.write_text("")
        order.write_text(f"{gate and gate_address(worker, gate)} {key}")
        os.kill(worker, signal.SIGURG)
        return int(wait_for(report.read_text))

    with started(*sandbox, "/usr/sbin/nginx", "-c", config, "-e", top / "logs/error.log") as master:
        for word in ("first", "second"):
            # Nothing connects until the worker is seen to have the right.
            worker = wait_for(lambda: waiting_worker(master.pid))
            assert opened_natively(worker, 0) >= 0
            assert fetch_securely(port, "/word") == word
            with pytest.raises(urllib.error.HTTPError, match="403"):
                fetch_securely(port, "/key")
            assert [opened_natively(worker, gate) for gate in (0, *GATES.values())] == [-errno.EACCES] * 3
            config.write_text(config.read_text().replace("first", "second"))
            master.send_signal(signal.SIGHUP)
            wait_for(lambda worker=worker: services.is_gone(worker))
