"""applications.py NAME [detox|peer WORD...] runs one real program: natively, under its whitelist, or under a peer.

It prints the nanoseconds of wall time and of the program's CPU time: once for a whole job, and for a server's request
each time that it reads a line. The program stays on the CPU that this process was given, and a server's load comes from
the others.
"""

import os
import re
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PROCESS_CLOCK = 2  # the kernel's CPUCLOCK_SCHED, as in clock_getcpuclockid()

NGINX = """daemon off; pid {top}/pid; events {{}}
http {{
    access_log off; sendfile on; keepalive_requests 1000000;
    client_body_temp_path {top}/t; proxy_temp_path {top}/t; fastcgi_temp_path {top}/t;
    uwsgi_temp_path {top}/t; scgi_temp_path {top}/t;
    server {{ listen 127.0.0.1:{port}; root {top}; }}
}}"""

APACHE = """ServerRoot /usr/lib/apache2/modules
LoadModule mpm_event_module mod_mpm_event.so
LoadModule authz_core_module mod_authz_core.so
ServerName localhost
Listen 127.0.0.1:{port}
User nobody
Group nogroup
StartServers 1
MinSpareThreads 1
MaxKeepAliveRequests 0
DefaultRuntimeDir {top}
PidFile {top}/pid
ErrorLog {top}/log
DocumentRoot {top}"""

SQLITE = [
    "pragma journal_mode = wal; pragma synchronous = off; create table t(k integer primary key, v text);",
    *["insert into t(v) values (hex(randomblob(40))); select count(*) from t where k = 7;"] * 5000,
]

MAKEFILE = "all: $(patsubst %.c,%.o,$(wildcard *.c))\nCFLAGS = -O2\nCC = /usr/bin/gcc\n"
FUNCTION = (
    'int f{0}(char **v, int n) {{ int s = 0; while (n--) s += printf("%s", v[n]) * atoi(v[n / {0}]); return s; }}\n'
)


Figures = Iterator[tuple[float, float]]


class Run:
    def __init__(self, top: Path, words: list[str]) -> None:
        self.top, self.wrapper, self.takes_policy = top, words[1:], words[:1] == ["detox"]
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/page"
        top.chmod(0o755)
        self.write("page", "x" * 1024)

    def write(self, name: str, text: str) -> str:
        (self.top / name).write_text(text)
        return str(self.top / name)

    def confined(self, policy: str) -> list[str]:
        folders = dict.fromkeys(("CONFIG", "SITE", "LOGS", "STATE", "RUN"), str(self.top))
        values = folders | {"PIDFILE": f"{self.top}/pid", "PORT": str(self.port)}
        definitions = [f"-D{name}={value}" for name, value in values.items()]
        # A machine's OpenSSL settings may include files of its own.
        settings = ["-r", '@path-read("/usr/lib/ssl/*.cnf"):allow']
        options = [*definitions, *settings, "-p", str(EXAMPLES / policy)]
        return [*self.wrapper, *options] if self.takes_policy else self.wrapper

    @contextmanager
    def server(self, policy: str, *command: str) -> Iterator[int]:
        words = [*self.confined(policy), *command, *([":::", *command] if "mvx" in self.wrapper else [])]
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, start_new_session=True) as process:
            try:
                while process.poll() is None:
                    with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
                        break
                    time.sleep(0.01)
                else:
                    sys.exit(f"{command[0]} ended with status {process.returncode}")
                yield process.pid
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def job(self, policy: str, *command: str, script: str = "") -> tuple[float, float]:
        start = time.perf_counter_ns()
        environment = os.environ | {"TMPDIR": str(self.top), "HOME": str(self.top)}
        words = [*self.confined(policy), *command]
        subprocess.run(
            words, cwd=self.top, env=environment, input=script.encode(), stdout=subprocess.DEVNULL, check=True
        )
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter_ns() - start, (usage.ru_utime + usage.ru_stime) * 1e9


def cpu_time(leader: int) -> int:
    """Of a process group. A process's own clock, unlike its threads' counts, keeps the time of threads that end."""
    total = 0
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        with suppress(OSError):
            if os.getpgid(pid) == leader:
                total += time.clock_gettime_ns(~pid << 3 | PROCESS_CLOCK)
    return total


def load(server: int, command: list[str], count: str, rate: str) -> Figures:
    """`count` and `rate` find the number of requests, and of requests a second, in what the command prints."""
    others = set(range(os.cpu_count() or 1)) - os.sched_getaffinity(0)
    os.sched_setaffinity(0, others or os.sched_getaffinity(0))
    for number, _ in enumerate(sys.stdin):
        if number == 0:
            subprocess.run(command, capture_output=True, check=True, timeout=60)
        before = cpu_time(server)
        report = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout
        spent = cpu_time(server) - before
        if re.search("Non-2xx|Socket errors", report):
            sys.exit(f"requests failed:\n{report}")
        yield 1e9 / float(re.findall(rate, report)[-1]), spent / int(re.findall(count, report)[-1])


def nginx(run: Run) -> Figures:
    config = run.write("config", NGINX.format(top=run.top, port=run.port))
    with run.server("nginx.pol", "/usr/sbin/nginx", "-c", config, "-e", f"{run.top}/log") as server:
        # wrk counts whole seconds, but reports when it is interrupted.
        command = ["timeout", "--preserve-status", "-sINT", "0.15", "wrk", "-t1", "-c16", "-d1s", run.url]
        yield from load(server, command, r"(\d+) requests in", r"Requests/sec: *([\d.]+)")


def apache(run: Run) -> Figures:
    config = run.write("config", APACHE.format(top=run.top, port=run.port))
    with run.server("apache.pol", "/usr/sbin/apache2", "-f", config, "-DFOREGROUND") as server:
        patterns = r"Complete requests: *(\d+)", r"Requests per second: *([\d.]+)"
        yield from load(server, ["ab", "-k", "-c", "8", "-n", "2000", run.url], *patterns)


def redis(run: Run) -> Figures:
    config = run.write("config", f'bind 127.0.0.1\nport {run.port}\ndir {run.top}\nsave ""\n')
    with run.server("redis.pol", "/usr/bin/redis-server", config) as server:
        command = ["redis-benchmark", "-h", "127.0.0.1", "-p", str(run.port), "-t", "set", "-n"]
        patterns = r"(\d+) requests completed", r"([\d.]+) requests per second"
        yield from load(server, [*command, "8000"], *patterns)


def sqlite(run: Run) -> Figures:
    yield run.job("sqlite.pol", "/usr/bin/sqlite3", "-bail", "database", script="\n".join(SQLITE))


def build(run: Run) -> Figures:
    run.write("Makefile", MAKEFILE)
    for unit in range(8):
        run.write(
            f"{unit}.c", "#include <stdio.h>\n#include <stdlib.h>\n" + "".join(map(FUNCTION.format, range(1, 41)))
        )
    yield run.job("build.pol", "/usr/bin/make", "-j2")


APPLICATIONS: dict[str, Callable[[Run], Figures]] = {
    function.__name__: function for function in (nginx, apache, redis, sqlite, build)
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="bench") as folder:
        for figures in APPLICATIONS[sys.argv[1]](Run(Path(folder), sys.argv[2:])):
            print(*figures, flush=True)
