"""Five of Debian's daemons, each with a short job to learn from and a longer, different one to survive.

They run in a mount namespace of the test's, whose users, /run, /var/log, /tmp and /dev/shm are mocks.
"""

import json
import os
import shutil
import signal
import ssl
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from daemons.serving import ask, fetch, free_port, started
from harness import DETOX, PATIENCE, process_state, run, wait_for

USERS = {"root": 0, "sshd": 61000, "service": 61001, "visitor": 61002, "neighbour": 61003, "nobody": 65534}
MOCKS = """
for folder in /run /var/log /dev/shm /tmp; do mount -t tmpfs mock $folder; done
chmod 755 /run /var/log
mkdir /run/sshd "$1"
mount --no-canonicalize --bind /proc/self/cwd "$1"
mount --bind home /home
touch /run/utmp /var/log/wtmp /var/log/btmp /var/log/lastlog
mount -t devpts -o newinstance,ptmxmode=666,gid=5 mock /dev/pts
for name in passwd group shadow resolv.conf; do mount --bind etc/$name /etc/$name; done
echo
exec cat
"""


@contextmanager
def mock_host(top):
    """Gives the words that run a command there. `top` is in /tmp, and stays in view."""
    (top / "etc").mkdir()
    passwd = "".join(f"{name}:x:{uid}:{uid}::/home/{name}:/bin/sh\n" for name, uid in USERS.items())
    (top / "etc/passwd").write_text(passwd)
    (top / "etc/group").write_text("tty:x:5:\n" + "".join(f"{name}:x:{uid}:\n" for name, uid in USERS.items()))
    (top / "etc/shadow").write_text("".join(f"{name}:*:19000::::::\n" for name in USERS))
    (top / "etc/shadow").chmod(0o600)
    (top / "etc/resolv.conf").write_text("nameserver 127.0.0.1\n")
    for name in ("visitor", "neighbour"):
        folder(top / "home" / name, name)
    (top / "home/neighbour/notes").write_text("private")
    shutil.chown(top / "home/neighbour/notes", USERS["neighbour"])
    shutil.copy(DETOX, top / "detox")
    command = ["unshare", "--mount", "--ipc", "sh", "-ec", MOCKS, "sh", top]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=top) as holder:
        assert holder.stdout.readline()
        yield ["nsenter", f"--target={holder.pid}", "--mount", "--ipc"]


def folder(path, owner="root"):
    path.mkdir(parents=True)
    os.chown(path, USERS[owner], USERS[owner])
    return path


def make_certificate(key, certificate):
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost"
    assert run(*request.split(), "-out", certificate, "-keyout", key).returncode == 0


def fetch_securely(port, path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    with opener.open(f"https://127.0.0.1:{port}{path}", timeout=20 * PATIENCE) as response:
        return response.read().decode()


def answer_of(ask):
    with suppress(OSError):
        return ask()


def descendants(pid):
    with suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, children.read_text().split()):
                yield child
                yield from descendants(child)


def is_gone(pid):
    return process_state(pid) in "ZX"


class Service:
    user = "root"
    stop_signal = signal.SIGTERM

    def __init__(self, top, enter):
        self.top, self.port, self.process = top, free_port(), None
        uid = USERS[self.user]
        self.enter = [*enter, *([f"--setuid={uid}", f"--setgid={uid}"] if uid else [])]
        self.config = folder(top / "config")
        self.logs = folder(top / "logs", self.user)
        self.policy = folder(top / "policy", self.user) / "learned.pol"
        self.output = top / "output"

    @contextmanager
    def running(self, *options):
        """The daemon under detox with these options. It is then asked to stop, unless the block has killed it."""
        keep = {
            name: os.environ[name]
            for name in ("DETOX_SYSLOG", "DETOX_JOURNAL", "DETOX_SANITIZED")
            if name in os.environ
        }
        environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8", **keep}
        command = [*self.enter, self.top / "detox", *options, *self.command]
        with (
            open(self.output, "a") as output,
            started(*command, stdout=output, stderr=output, env=environment) as process,
        ):
            self.process = process
            try:
                wait_for(lambda: process.poll() is not None or answer_of(self.is_up))
                assert process.poll() is None
                yield
                if process.poll() is None:
                    process.send_signal(self.stop_signal)
                    assert process.wait(30 * PATIENCE) in (0, 128 + self.stop_signal, -self.stop_signal)
            finally:
                self.kill()
                print(self.output.read_text())

    def kill(self):
        if self.process.poll() is not None:
            return
        self.process.send_signal(signal.SIGSTOP)
        children = list(descendants(self.process.pid))
        for pid in (self.process.pid, *children):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.wait()
        wait_for(lambda: all(map(is_gone, children)))

    def rotate(self, name):
        (self.logs / name).rename(self.logs / f"{name}.1")
        return self.logs / name


class Postgres(Service):
    user = "service"
    stop_signal = signal.SIGINT

    def __init__(self, top, enter):
        super().__init__(top, enter)
        self.bin = max(Path("/usr/lib/postgresql").glob("*/bin/postgres")).parent
        self.data, self.run = folder(top / "cluster", self.user), folder(top / "run", self.user)
        made = run(
            *self.enter, self.bin / "initdb", "--no-sync", "-U", "postgres", "-E", "UTF8", "--locale=C", self.data
        )
        assert made.returncode == 0, made.stderr
        self.settings = self.config / "postgresql.conf"
        self.settings.write_text(
            f"data_directory = '{self.data}'\nhba_file = '{self.data}/pg_hba.conf'\n"
            f"ident_file = '{self.data}/pg_ident.conf'\nlisten_addresses = '127.0.0.1'\nport = {self.port}\n"
            f"unix_socket_directories = '{self.run}'\nlogging_collector = on\nlog_directory = '{self.logs}'\n"
            "log_filename = 'postgresql-%H%M%S.log'\nshared_buffers = 8MB\nfsync = on\n"
        )
        self.command = [self.bin / "postgres", "-c", f"config_file={self.settings}"]

    def sql(self, *statements, database="postgres"):
        options = [word for statement in statements for word in ("-c", statement)]
        result = run(
            self.bin / "psql", "-XqAt", "-h", "127.0.0.1", "-p", self.port, "-U", "postgres", database, *options
        )
        return (result.stdout + result.stderr).strip()

    def is_up(self):
        return self.sql("select 1") == "1"

    def short_job(self):
        assert self.sql("create table first (n int)", "insert into first values (1)", "select * from first") == "1"

    def hard_job(self):
        fill = "create table big as select n, md5(n::text) as hash from generate_series(1, 50000) n"
        assert self.sql(fill, "create index on big (hash)", "vacuum analyze big", "checkpoint") == ""
        sort = "select count(*) from (select * from big order by reverse(hash) offset 0) sorted"
        assert self.sql("set work_mem = '64kB'", sort) == "50000"
        costs = [
            f"set {name} = 0" for name in ("parallel_setup_cost", "parallel_tuple_cost", "min_parallel_table_scan_size")
        ]
        assert self.sql(*costs, "select count(*) from big") == "50000"
        assert self.sql("set timezone = 'Asia/Tokyo'", "select to_timestamp(0)") == "1970-01-01 09:00:00+09"
        assert "planted" in self.sql("do $$ begin raise exception 'planted'; end $$")
        assert self.sql("create database second") == self.sql("create extension citext", database="second") == ""
        assert self.sql("drop database second", "vacuum full big") == ""
        logs = set(self.logs.iterdir())
        wait_for(lambda: self.sql("select pg_rotate_logfile()") == "t" and set(self.logs.iterdir()) != logs)
        self.settings.write_text(self.settings.read_text() + "work_mem = 7MB\n")
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: self.sql("show work_mem") == "7MB")
        assert self.sql("alter system set work_mem = '9MB'", "insert into first values (2)") == ""

    def job_after_crash(self):
        assert self.sql("select sum(n) from first", "select count(*) from big") == "3\n50000"
        assert any("automatic recovery" in log.read_text() for log in self.logs.iterdir())


SSHD = """
ListenAddress 127.0.0.1:{port}
HostKey {config}/host_key
PidFile /run/sshd.pid
UsePAM yes
StrictModes no
PrintMotd no
Subsystem sftp /usr/lib/openssh/sftp-server
"""


class Sshd(Service):
    def __init__(self, top, enter):
        super().__init__(top, enter)
        for key in (self.config / "host_key", top / "client_key"):
            assert run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).returncode == 0
        self.home = folder(top / "home/visitor/inbox", "visitor").parent
        shutil.copy(top / "client_key.pub", folder(self.home / ".ssh", "visitor") / "authorized_keys")
        self.settings = self.config / "sshd_config"
        self.settings.write_text(SSHD.format(port=self.port, config=self.config))
        self.command = ["/usr/sbin/sshd", "-D", "-f", self.settings, "-E", self.logs / "auth.log"]

    def client_options(self, key="client_key", user="visitor"):
        options = ["UserKnownHostsFile=/dev/null", "StrictHostKeyChecking=no", "BatchMode=yes", "LogLevel=INFO"]
        options += ["IdentityAgent=none", "IdentitiesOnly=yes", f"IdentityFile={self.top / key}", f"User={user}"]
        return ["-F/dev/null", *(f"-o{option}" for option in (*options, f"Port={self.port}"))]

    def ssh(self, *words, **identity):
        return run("ssh", *self.client_options(**identity), "127.0.0.1", *words)

    def is_up(self):
        return self.ssh("echo up").stdout == "up\n"

    def short_job(self):
        assert self.ssh("-tt", "echo hello >inbox/greeting; cat inbox/greeting").stdout.strip() == "hello"

    def hard_job(self):
        assert self.ssh("cd inbox; echo other >second; cat second greeting").stdout == "other\nhello\n"
        assert self.ssh("-tt", "cat inbox/second; exit 7").returncode == 7
        assert "Permission denied" in self.ssh("true", key="config/host_key").stderr
        assert "Permission denied" in self.ssh("true", user="unknown").stderr
        log = self.rotate("auth.log")
        self.settings.write_text(self.settings.read_text() + "MaxAuthTries 3\nSetEnv STATE=reloaded\n")
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: self.ssh("echo $STATE").stdout == "reloaded\n")
        assert "Accepted publickey" in log.read_text()

    def job_after_crash(self):
        assert self.ssh("-tt", "cat inbox/second").stdout.strip() == "other"


class WebService(Service):
    """An application that serves site/, stores what is posted in data/, and reopens its log on a signal."""

    user = "service"

    def __init__(self, top, enter):
        super().__init__(top, enter)
        self.app, self.site, self.data = folder(top / "app"), folder(top / "site"), folder(top / "data", self.user)
        (self.site / "index.html").write_text("welcome")
        self.settings = self.config / "settings.json"
        self.settings.write_text(json.dumps({"top": str(top), "port": self.port, "greeting": "hello"}))

    def is_up(self):
        return fetch(self.port, "/index.html") == (200, "welcome")

    def short_job(self):
        assert fetch(self.port, "/first", "POST", "one") == (200, "stored")

    def hard_job(self):
        (folder(self.site / "styles") / "main.css").write_text("body {}")
        assert fetch(self.port, "/styles/main.css") == (200, "body {}")
        assert fetch(self.port, "/missing")[0] == 404
        assert fetch(self.port, "/second", "POST", "two" * 100000) == (200, "stored")
        assert fetch(self.port, "/digest") == (200, "d41d8cd9")
        assert fetch(self.port, "/crash")[0] == 500
        log = self.rotate("access.log")
        self.process.send_signal(self.reopen_signal)
        wait_for(lambda: self.is_up() and log.exists() and log.read_text())
        self.settings.write_text(self.settings.read_text().replace("hello", "reloaded"))
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: answer_of(lambda: fetch(self.port, "/greeting")) == (200, "reloaded"))

    def job_after_crash(self):
        assert fetch(self.port, "/third", "POST", "three") == (200, "stored")
        assert sorted(file.name for file in self.data.iterdir()) == ["first", "second", "third"]


WSGI = """
import json, os
settings = json.load(open(os.environ["SETTINGS"]))
top = settings["top"]

def answer(path, environ):
    if environ["REQUEST_METHOD"] == "POST":
        body = environ["wsgi.input"].read()
        if len(body) > 1000:
            import tempfile
            with tempfile.NamedTemporaryFile() as spool:
                spool.write(body)
        with open(f"{top}/data{path}", "wb") as file:
            file.write(body)
        return "stored"
    if path == "/digest":
        import decimal, hashlib, sqlite3
        return hashlib.md5().hexdigest()[:8]
    if path == "/crash":
        raise RuntimeError("planted")
    return settings["greeting"] if path == "/greeting" else open(f"{top}/site{path}").read()

def application(environ, respond):
    try:
        status, text = "200 OK", answer(environ["PATH_INFO"], environ)
    except FileNotFoundError:
        status, text = "404 Not Found", ""
    respond(status, [("Content-Length", str(len(text)))])
    return [text.encode()]
"""


class Gunicorn(WebService):
    reopen_signal = signal.SIGUSR1

    def __init__(self, top, enter):
        super().__init__(top, enter)
        (self.app / "site_app.py").write_text(WSGI)
        self.command = ["gunicorn", "--chdir", self.app, "-w", "2", "-b", f"127.0.0.1:{self.port}", "site_app"]
        self.command += ["-e", f"SETTINGS={self.settings}", "--access-logfile", self.logs / "access.log"]


SERVER = """
const fs = require("fs"), http = require("http"), os = require("os");
const load = () => JSON.parse(fs.readFileSync(process.argv[2]));
let settings = load();
const top = settings.top, openLog = () => fs.createWriteStream(`${top}/logs/access.log`, {flags: "a"});
let log = openLog();

async function answer(request) {
  if (request.method == "POST") {
    const body = Buffer.concat(await request.toArray());
    if (body.length > 1000) {
      const spool = await fs.promises.mkdtemp(`${os.tmpdir()}/spool-`);
      await fs.promises.writeFile(`${spool}/body`, body);
      await fs.promises.rm(spool, {recursive: true});
    }
    await fs.promises.writeFile(`${top}/data${request.url}`, body);
    return "stored";
  }
  if (request.url == "/digest") return require("crypto").createHash("md5").digest("hex").slice(0, 8);
  if (request.url == "/crash") throw new Error("planted");
  return request.url == "/greeting" ? settings.greeting : fs.promises.readFile(`${top}/site${request.url}`);
}

http.createServer((request, response) => {
  log.write(`${request.url}\\n`);
  answer(request).then(text => response.end(text), error => {
    response.statusCode = error.code == "ENOENT" ? 404 : 500;
    response.end(error.stack);
  });
}).listen(settings.port, "127.0.0.1");
process.on("SIGHUP", () => settings = load());
process.on("SIGUSR2", () => { log.end(); log = openLog(); });
"""


class Node(WebService):
    reopen_signal = signal.SIGUSR2

    def __init__(self, top, enter):
        super().__init__(top, enter)
        (self.app / "server.js").write_text(SERVER)
        self.command = ["node", self.app / "server.js", self.settings]


HAPROXY = """
global
    user service
    group service
    stats socket {run}/admin.sock mode 600 level admin expose-fd listeners
    log stdout format raw local0
    maxconn 200
defaults
    mode http
    log global
    option httplog
    timeout connect 5s
    timeout client 5s
    timeout server 5s
frontend front
    bind 127.0.0.1:{port} ssl crt {config}/site.pem
    http-request return status 200 content-type text/plain string hello if {{ path /greeting }}
    default_backend back
backend back
    server one 127.0.0.1:{backend} check inter 200ms
"""


class Haproxy(Service):
    """Its backend is the test's."""

    def __init__(self, top, enter, backend):
        super().__init__(top, enter)
        self.backend, self.run = backend, folder(top / "run")
        self.renew_key()
        self.settings = self.config / "haproxy.cfg"
        self.settings.write_text(
            HAPROXY.format(run=self.run, config=self.config, port=self.port, backend=backend.server_port)
        )
        self.command = ["haproxy", "-W", "-f", self.settings, "-p", self.run / "haproxy.pid"]

    def renew_key(self):
        make_certificate(self.top / "key", self.top / "certificate")
        (self.config / "site.pem").write_text((self.top / "key").read_text() + (self.top / "certificate").read_text())
        (self.config / "site.pem").chmod(0o600)

    def is_up(self):
        return fetch_securely(self.port, "/") == "welcome"

    def short_job(self):
        assert fetch_securely(self.port, "/greeting") == "hello"

    def hard_job(self):
        assert len(fetch_securely(self.port, "/large")) == 1 << 20
        assert "Uptime" in ask(self.run / "admin.sock", "show info\n")
        ask(self.run / "admin.sock", "disable server back/one\n")
        assert answer_of(self.is_up) is None
        working = self.settings.read_text()
        self.settings.write_text("mistake\n")
        self.process.send_signal(signal.SIGUSR2)
        wait_for(lambda: "Loading failure" in self.output.read_text())
        self.renew_key()
        self.settings.write_text(working.replace("hello", "reloaded"))
        # A signal is lost while the master executes itself.
        wait_for(lambda: self.reload() == "reloaded")
        wait_for(lambda: answer_of(self.is_up))

    def reload(self):
        self.process.send_signal(signal.SIGUSR2)
        time.sleep(0.3 * PATIENCE)
        return answer_of(lambda: fetch_securely(self.port, "/greeting"))

    def job_after_crash(self):
        assert fetch_securely(self.port, "/greeting") == "reloaded"
