"""A policy that is learned from one short run, and not edited, survives a harder one and still refuses the worst."""

import socket

import pytest
from daemons import services
from harness import run

pytestmark = [
    pytest.mark.host_only("a guest has none of these daemons"),
    pytest.mark.requires("root", "mount-namespaces"),
]


@pytest.fixture(params=["Postgres", "Sshd", "Gunicorn", "Node", "Haproxy"])
def service(request, top, host, backend):
    return getattr(services, request.param)(top, host, *([backend] if request.param == "Haproxy" else []))


def test_a_learned_policy_survives(service, overreach):
    with service.running("learn", "-o", service.policy):
        service.short_job()
    text = service.policy.read_text()
    print(text)
    assert "no rule" not in service.output.read_text()
    assert len(text.splitlines()) <= 60
    if isinstance(service, services.Sshd):
        assert "fowner for chmod" in text and "audit_write for socket" in text
    checked = run(*service.enter, service.top / "detox", "check", "--fail-on-warning", service.policy)
    assert (checked.returncode, checked.stderr) == (0, "")

    service.output.write_text("")
    with service.running("-p", service.policy):
        service.hard_job()
        service.kill()
    with service.running("-p", service.policy):
        service.job_after_crash()
    assert "detox:" not in service.output.read_text()

    def attempt(*words):
        return run(*service.enter, service.top / "detox", "-p", service.policy, overreach, *words).stdout

    assert attempt("read", "/home/neighbour/notes") == "EACCES\n"
    assert attempt("shell") == ("done\n" if isinstance(service, services.Sshd) else "EACCES\n")
    with socket.create_server(("127.0.0.1", 0)) as other:
        assert attempt("connect", other.getsockname()[1]) == "EACCES\n"
