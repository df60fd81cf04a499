"""Units under real systemd, as PID 1 of a guest. They change that guest's /etc and /usr, which are thrown away."""

import re
import shutil
from pathlib import Path

import pytest
from daemons.serving import EXAMPLES, ask, fetch, listening, redis
from harness import DETOX, PROGRAMS, ROOT, build, run, wait_for
from skips import skip_in_guest

pytestmark = pytest.mark.systemd

UNITS = Path("/etc/systemd/system")
SERVICE = "/usr/local/bin/test-service"
MENDED_FILTER = re.search(r"SystemCallFilter=seccomp .*", (ROOT / "docs/running/systemd.md").read_text())[0]

POLICY = """
mode:whitelist
open("/etc/shadow"):deny
default:errno(EXDEV)
capabilities:net_bind_service
@path-write("${RUNTIME_DIRECTORY}/*", "${STATE_DIRECTORY}/*"):allow
bind(*, unix("${RUNTIME_DIRECTORY}/socket")), listen:allow
socket(AF_INET, SOCK_STREAM), bind(*, inet("127.0.0.1", 81)):allow
include <stdio>
include <subprocess>
include <systemd>
"""

SETTINGS = {
    "notify": ["Type=notify", "ExecReload=/bin/kill -HUP $MAINPID"],
    "forking": ["Type=forking", "PIDFile=/run/{name}/pid"],
    "exec": ["Type=exec"],
    "activated": ["Type=notify"],
    "watched": ["Type=notify", "WatchdogSec=3", "WatchdogSignal=SIGKILL"],
    "dynamic": ["Type=notify", "DynamicUser=yes"],
    "ambient": ["Type=notify", "User=nobody", "AmbientCapabilities=CAP_NET_BIND_SERVICE"],
    "no-write-execute": ["Type=notify", "MemoryDenyWriteExecute=yes"],
    "filtered": ["Type=notify", "SystemCallFilter=@system-service"],
    "refusing": ["Type=notify", "SystemCallFilter=@system-service", "SystemCallErrorNumber=EPERM"],
    "mended": ["Type=notify", "SystemCallFilter=@system-service", MENDED_FILTER],
    "denied": ["Type=notify"],
    "logging": ["Type=notify"],
}
# These run under the full floor too, each as a second unit.
SUPERVISED = ["notify", "forking", "mended", "dynamic", "ambient", "denied", "logging"]


def systemctl(*arguments):
    result = run("systemctl", *arguments)
    assert result.returncode == 0, result.stderr + journal(arguments[-1])
    return result.stdout.strip()


def show(name, unit):
    return systemctl("show", "--value", "--property", name, unit)


def journal(unit, *options):
    return run("journalctl", "--no-pager", "--unit", unit, *options).stdout


def write_unit(kind, floor):
    name = kind if floor == "on" else f"{kind}-{floor}"
    options = "--log journal" if kind == "logging" else ""
    argument = "fork" if kind == "forking" else ""
    start = f"ExecStart=/usr/bin/detox --floor {floor} {options} --policy /etc/detox/test.pol {SERVICE} {argument}"
    settings = [line.format(name=name) for line in SETTINGS[kind]]
    lines = ["[Service]", start, f"RuntimeDirectory={name}", f"StateDirectory={name}", *settings]
    (UNITS / f"{name}.service").write_text("\n".join(lines) + "\n")


@pytest.fixture(scope="module", autouse=True)
def installed():
    """Installs detox, the examples as the manual says to, and the test units. One reload serves them all."""
    shutil.copy(DETOX, "/usr/bin/detox")
    shutil.copytree(EXAMPLES, "/etc/detox")
    shutil.copytree(EXAMPLES / "systemd", UNITS, dirs_exist_ok=True)
    build(PROGRAMS / "daemons/service.c", Path(SERVICE))
    Path("/etc/detox/test.pol").write_text(POLICY)
    for kind in SETTINGS:
        write_unit(kind, "on")
    for kind in SUPERVISED:
        write_unit(kind, "full")
    (UNITS / "activated.socket").write_text("[Socket]\nListenStream=/run/activated.socket\n")
    systemctl("daemon-reload")


@pytest.fixture(params=["", "-full"], ids=["on", "full"])
def floor(request):
    """The end of the name of the unit for each floor."""
    return request.param


def start(unit, address=None):
    """Starts a test unit, checks its main PID and that the policy holds, and gives a way to ask it."""
    systemctl("start", unit)
    address = Path(address or f"/run/{unit}/socket")
    wait_for(address.exists)
    assert ask(address, "pid") == show("MainPID", Path(unit).stem)
    assert ask(address, "read /etc/passwd") == "EXDEV"
    return lambda request: ask(address, request)


@pytest.mark.parametrize("unit", ["forking", "exec", "no-write-execute", "mended", "forking-full", "mended-full"])
def test_it_starts_and_stops(unit):
    start(unit)
    systemctl("stop", unit)
    assert show("Result", unit) == "success"


def test_notify_reload_and_stop(floor):
    unit = f"notify{floor}"
    service = start(unit)
    systemctl("reload", unit)
    wait_for(lambda: service("reloads") == "1")
    systemctl("stop", unit)
    assert show("Result", unit) == "success"


def test_socket_activation():
    start("activated.socket", "/run/activated.socket")
    assert not Path("/run/activated/socket").exists()


def test_watchdog():
    service = start("watched")
    first = show("WatchdogTimestampMonotonic", "watched")
    wait_for(lambda: show("WatchdogTimestampMonotonic", "watched") != first)
    assert service("pid") == show("MainPID", "watched")
    service("hang")
    wait_for(lambda: show("Result", "watched") == "watchdog")


def test_dynamic_user(floor):
    unit = f"dynamic{floor}"
    service = start(unit)
    assert service(f"create /var/lib/{unit}/state") == "ok"
    assert Path(f"/var/lib/private/{unit}/state").stat().st_uid == int(show("UID", unit)) != 0
    assert service("create /tmp/elsewhere") == "EXDEV"


def test_ambient_capabilities(floor):
    service = start(f"ambient{floor}")
    assert (service("bind 81"), service("bind 82")) == ("ok", "EXDEV")
    systemctl("stop", f"ambient{floor}")


def test_an_outer_filter_that_lacks_seccomp_stops_the_launch():
    if int(run("systemctl", "--version").stdout.split()[1]) > 252:
        skip_in_guest("this systemd's @system-service may have what detox needs")
    assert run("systemctl", "start", "filtered", "refusing").returncode != 0
    assert (show("Result", "filtered"), show("ExecMainStatus", "filtered")) == ("signal", "31")
    assert show("ExecMainStatus", "refusing") == "125"
    wait_for(lambda: "detox: " in journal("refusing"))


def test_a_denial_reaches_the_journal(floor):
    unit = f"denied{floor}"
    assert start(unit)("read /etc/shadow") == ""
    wait_for(lambda: 'denied openat("/etc/shadow"' in journal(unit))
    wait_for(lambda: show("ExecMainStatus", unit) == "31")


def test_records_reach_the_journal_with_their_fields(floor):
    unit = f"logging{floor}"
    service = start(unit)
    wait_for(lambda: "/etc/passwd" in journal(unit, "DETOX_CALL=openat"))
    assert service("read /etc/shadow") == ""
    wait_for(lambda: "/etc/shadow" in journal(unit, "DETOX_VERDICT=deny"))


def is_confined(unit):
    return "memfd:" in str(Path(f"/proc/{show('MainPID', unit)}/exe").readlink())


@pytest.mark.parametrize("unit", ["nginx", "apache2"])
def test_debians_web_server(unit):
    Path(f"/var/www/html/{unit}.txt").write_text("welcome")
    Path(f"/var/www/html/{unit}-link.txt").symlink_to("/etc/debian_version")
    systemctl("start", unit)
    try:
        wait_for(lambda: listening(80))
        assert is_confined(unit)
        assert fetch(80, f"/{unit}.txt") == (200, "welcome")
        systemctl("reload", unit)
        assert fetch(80, f"/{unit}.txt") == (200, "welcome")
        assert fetch(80, f"/{unit}-link.txt")[0] in (403, 404)
        wait_for(lambda: f"{unit}-link.txt" in journal(unit))
    finally:
        systemctl("stop", unit)
    assert show("Result", unit) == "success"


def test_debians_redis():
    systemctl("start", "redis-server")
    assert is_confined("redis-server")
    assert (redis(6379, "SET colour green"), redis(6379, "SAVE")) == ("+OK", "+OK")
    # The unit lets it write its own settings; the policy does not.
    assert "Permission denied" in redis(6379, "CONFIG REWRITE")
    wait_for(lambda: "/etc/redis/" in journal("redis-server", "--identifier=detox"))
    systemctl("stop", "redis-server")
    assert show("Result", "redis-server") == "success"


def refused_in(unit):
    return "".join(re.findall(r"refused \w+\(.*", journal(unit)))


def test_debians_postgresql():
    unit = "postgresql@15-main"
    Path("/run/postgresql").mkdir(exist_ok=True)
    shutil.chown("/run/postgresql", "postgres")

    def sql(statement):
        result = run("psql", "-XqAt", "-c", statement, user="postgres", cwd="/")
        return (result.stdout + result.stderr).strip()

    systemctl("start", unit)
    assert is_confined(unit)
    assert sql("create table first as select 1; select * from first") == "1"
    systemctl("reload", unit)
    assert sql("select * from first") == "1" and refused_in(unit) == ""
    assert "Permission denied" in sql("select pg_read_file('/etc/debian_version')")
    systemctl("stop", unit)
    assert show("Result", unit) == "success"


def test_debians_haproxy():
    settings = Path("/etc/haproxy/haproxy.cfg")
    front = "frontend front\n bind 127.0.0.1:443\n http-request return status 200 content-type text/plain string one\n"
    settings.write_text(settings.read_text() + front)
    Path("/etc/resolv.conf").write_text("nameserver 127.0.0.1\n")
    Path("/run/haproxy").mkdir(exist_ok=True)
    systemctl("start", "haproxy")
    assert is_confined("haproxy") and fetch(443, "/") == (200, "one")
    settings.write_text(settings.read_text().replace("string one", "string two"))
    systemctl("reload", "haproxy")
    wait_for(lambda: fetch(443, "/") == (200, "two"))
    systemctl("stop", "haproxy")
    assert (show("Result", "haproxy"), refused_in("haproxy")) == ("success", "")


def test_debians_sshd(tmp_path):
    assert run("useradd", "--create-home", "--password=*", "visitor").returncode == 0
    assert run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key").returncode == 0
    for folder in ("/home/visitor/.ssh", "/srv/sftp"):
        Path(folder).mkdir()
        shutil.chown(folder, "visitor")
    shutil.copy(tmp_path / "key.pub", "/home/visitor/.ssh/authorized_keys")

    def sftp(commands):
        options = "-F/dev/null", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", f"-i{tmp_path}/key"
        return run("sftp", "-b-", *options, "visitor@127.0.0.1", input=commands).returncode

    systemctl("start", "ssh")
    assert is_confined("ssh")
    assert sftp("put /etc/debian_version first") == 0 and Path("/srv/sftp/first").exists()
    assert refused_in("ssh") == ""
    assert sftp(f"get /etc/debian_version {tmp_path}/stolen") == 1
    wait_for(lambda: "/etc/debian_version" in refused_in("ssh"))
    systemctl("stop", "ssh")
    assert show("Result", "ssh") == "success"
