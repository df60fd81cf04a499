"""What the benchmark compares, and the targets. A case is a command for each subject; each prints one number."""

import functools
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import jobs

BUILD = Path(__file__).resolve().parents[2] / "build"
DETOX = os.environ.get("DETOX", str(BUILD / "sandboxd/cli/detox"))
MEASURE = str(BUILD / "tests/bench/measure")
LAUNCHER = str(BUILD / "tests/bench/launcher")
FAKE = "getppid():return(7654321)"
STRACE = ["strace", "-f", "-o", "/dev/null"]
BUBBLEWRAP = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev"]
MECHANISMS = {"seccomp by number": "number", "seccomp by caller": "caller", "user dispatch": "dispatch"}

APPLICATION = [sys.executable, str(Path(__file__).with_name("applications.py"))]
TREE_MEMORY = [sys.executable, str(Path(__file__).with_name("tree_memory.py"))]
SERVERS = {"nginx": "nginx under wrk", "redis": "redis under redis-benchmark", "apache": "Apache under ab"}
FOLLOWED = ["nginx", "redis"]
PROGRAMS = {"nmap": ["nmap", "--version"], "python": [sys.executable, "-c", ""], "node": ["node", "-e", ""]}

Commands = dict[str, list[str]]


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    unit: str  # of the table; commands print nanoseconds or KiB
    commands: Commands  # the first is what the others are compared with
    pinned: bool = True  # to one CPU
    prints_cpu_time: bool = False  # as a second number
    stays_alive: bool = False  # each command runs once, and prints a sample for each line that it reads
    patience: int = 120  # seconds for one sample
    prepare: Callable[[], None] = lambda: None

    def with_twin(self) -> list["Case"]:
        twin = replace(self, name=f"{self.name}-cpu", title="The same, in CPU time")
        return [self, twin] if self.prints_cpu_time else [self]


@dataclass(frozen=True)
class Target:
    """`figure` takes one round's samples of the named subjects of one case."""

    title: str
    case: str
    subjects: tuple[str, ...]
    figure: Callable[[list[float]], float]
    most: float
    unit: str


class Catalogue:
    def __init__(self, folder: Path, options: list[str], peers: Commands, copies: int) -> None:
        self.folder, self.options, self.peers, self.copies = folder, options, peers, copies
        self.file = str(folder / "allowed" / "file")
        (folder / "allowed").mkdir()
        Path(self.file).touch()

    def detox(self, *rules: str) -> list[str]:
        return [DETOX, *self.options, *(word for rule in rules for word in ("-r", rule)), "--"]

    def with_path_rules(self, count: int) -> list[str]:
        """The measured file matches the last rule alone."""
        policy = self.folder / f"{count}.pol"
        refusals = [f'@path-any("{self.folder}/refused-{number}/*"):errno(EACCES)' for number in range(count - 1)]
        policy.write_text("\n".join(["mode:blacklist", *refusals, f'@path-read("{self.folder}/allowed/*"):allow\n']))
        return [DETOX, *self.options, "-p", str(policy), "--"]

    def whitelist(self, *rules: str) -> list[str]:
        """Unlike a blacklist, it has Landlock beneath it."""
        policy = self.folder / "whitelist.pol"
        lines = [
            "mode:whitelist",
            f'@path-read("{self.folder}/allowed/*", "/proc/self/*"), @path-write("/dev/zero"), getppid:allow',
            '@path-exec("/bin/true"):allow',
            "include <stdio>",
            "include <subprocess>\n",
        ]
        policy.write_text("\n".join(lines))
        return [*self.detox(*rules)[:-1], "-p", str(policy), "--"]

    def allowed(self, call: str) -> Commands:
        unchecked = [*self.whitelist("guard caller:off"), MEASURE, call]
        return self.call(self.whitelist(), call) | {"detox, caller:off": unchecked}

    def scaling(self, name: str, title: str, detox: list[str], small: list[str], large: list[str]) -> Case:
        sizes = {"1x": [MEASURE, "-s", "1", *small], "10x": [MEASURE, "-s", "1", *large]}
        commands = {f"native, {size}": command for size, command in sizes.items()}
        return Case(name, title, "ms", commands | {f"detox, {size}": [*detox, *each] for size, each in sizes.items()})

    def scalings(self, detox: list[str]) -> list[Case]:
        library = str(BUILD / "tests/bench/library{}.so").format
        copies = [shutil.copy(library(10), str(self.folder / f"library{number}.so")) for number in range(200)]
        mapping = ["map", library(10)]
        return [
            self.scaling("mappings", "4,000 executable mappings", detox, [*mapping, "4000"], [*mapping, "40000"]),
            self.scaling("libraries", "Loading 20 libraries", detox, ["load", *copies[:20]], ["load", *copies]),
            self.scaling("text", "Loading 1 MB of code", detox, ["load", library(1000)], ["load", library(10000)]),
            self.scaling("live-threads", "Starting 100 live threads", detox, ["threads", "100"], ["threads", "1000"]),
        ]

    def programs(self, detox: list[str]) -> list[Case]:
        def start(name: str, command: list[str]) -> Case:
            spawn = [MEASURE, "-b", "-s", "3", "spawn"]
            commands = {"native": [*spawn, *command], "detox": [*spawn, *detox, *command]}
            return Case(f"start-{name}", f"Start of {name}, no Landlock", "ms", commands)

        def application(name: str, title: str, unit: str) -> Case:
            commands = {"native": [*APPLICATION, name], "detox": [*APPLICATION, name, "detox", DETOX, *self.options]}
            commands |= {peer: [*APPLICATION, name, "peer", *prefix] for peer, prefix in self.peers.items()}
            return Case(name, title, unit, commands, name != "build", prints_cpu_time=True, stays_alive=name in SERVERS)

        return [
            *(start(name, command) for name, command in PROGRAMS.items()),
            *(application(name, f"A request to {title}", "µs") for name, title in SERVERS.items()),
            application("sqlite", "5,000 SQLite transactions", "ms"),
            application("build", "`make -j2` of 8 C files", "ms"),
        ]

    def followed(self, name: str) -> Case:
        """A follower has a session of its own, so only the leader's and the coordinator's time is counted."""
        start = [*APPLICATION, name, "detox", DETOX]
        commands = {"detox": [*start, *self.options], "detox mvx": [*start, "mvx", *self.options]}
        title = f"{SERVERS[name]}, with one follower on the same CPU"
        return Case(f"mvx-{name}", title, "µs", commands, prints_cpu_time=True, stays_alive=True)

    def real_jobs(self) -> list[Case]:
        top, policy = self.folder / "jobs", self.folder / "jobs.pol"
        policy.write_text(jobs.POLICY.format(top=top))
        full = [DETOX, *self.options, "--floor", "full", "-p", str(policy)]
        wrappers: Commands = {
            "native": [],
            "detox, full": [*full, "--"],
            "detox, look-ups allowed": [*full, "-r", jobs.LOOK_UPS, "--"],
            "detox, on": [DETOX, *self.options, "--floor", "on", "-p", str(policy), "--"],
            "detox --rw": [DETOX, *self.options, "--rw", str(top), "--"],
            "Landlock and a filter": [LAUNCHER],
            "bubblewrap": [*BUBBLEWRAP, "--bind", "/tmp", "/tmp"],
            **self.peers,
        }
        prepare = functools.cache(lambda: jobs.prepare(top, self.copies))
        spawn = ["env", f"--chdir={top}/out", f"HOME={top}/out", MEASURE, "-b", "-s"]

        def case(name: str, title: str, command: list[str]) -> Case:
            tries = "5" if name in ("true", "nmap") else "1"
            commands = {subject: [*spawn, tries, "spawn", *prefix, *command] for subject, prefix in wrappers.items()}
            return Case(f"job-{name}", title, "ms", commands, pinned=False, prepare=prepare, patience=12)

        return [case(name, *job) for name, job in jobs.jobs(top).items()]

    def wrapped(self, detox: list[str], command: list[str]) -> Commands:
        wrappers: Commands = {"native": [], "detox": detox, "strace": STRACE, "bubblewrap": BUBBLEWRAP}
        return {name: [*prefix, *command] for name, prefix in (wrappers | self.peers).items()}

    def call(self, detox: list[str], *operation: str) -> Commands:
        bare = {name: [MEASURE, "-m", mechanism, *operation] for name, mechanism in MECHANISMS.items()}
        return self.wrapped(detox, [MEASURE, *operation]) | bare

    def faked(self, operation: str) -> Commands:
        return {
            "native": [MEASURE, "getppid"],
            "detox": [*self.detox(FAKE), MEASURE, operation],
            "strace": [*STRACE, "-e", "inject=getppid:retval=7654321", MEASURE, operation],
            "seccomp by number": [MEASURE, "-f", "-m", "number", operation],
            "user dispatch": [MEASURE, "-f", "-m", "dispatch", operation],
        } | {name: [*prefix, MEASURE, operation] for name, prefix in self.peers.items()}

    def tracing(self) -> list[Case]:
        log = str(self.folder / "trace")
        copy = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=50000", "status=none"]
        tracers: Commands = {"native": [], "detox": [DETOX, "trace", "-o", log], "strace": ["strace", "-o", log]}
        traced = {name: [MEASURE, "-s", "1", "spawn", *tracer, *copy] for name, tracer in tracers.items()}
        left_out = {
            "allowed": [*self.detox("reboot():errno(EPERM)"), MEASURE, "getppid"],
            "detox": [*tracers["detox"], "-e", "reboot", MEASURE, "getppid"],
            "strace": [*tracers["strace"], "-f", "--seccomp-bpf", "-e", "reboot", MEASURE, "getppid"],
        }
        return [
            Case("trace", "Tracing 100,000 calls of `dd bs=1` to a file", "ms", traced),
            Case("trace-e", "A `getppid` that `trace -e` leaves out", "ns", left_out),
        ]

    def handled(self) -> Commands:
        def through(file: str) -> list[str]:
            return [
                *self.detox(f'getppid():handler("{BUILD}/tests/bench/{file}.so", "fake")'),
                MEASURE,
                "faked-getppid",
            ]

        return {"native": [MEASURE, "getppid"], "detox": through("lean"), "detox, saving vectors": through("plain")}

    def full_floor(self) -> list[Case]:
        """A whitelist that refuses a subfolder. A wildcard refusal keeps Landlock from granting `delegated/`."""
        top = self.folder / "tree"
        for name in ("granted", "delegated", "refused"):
            (top / name).mkdir(parents=True)
            (top / name / "file").touch()
        policy = self.folder / "tree.pol"
        lines = [
            "mode:whitelist",
            f'@path-any("{top}/refused/*", "{top}/delegated/*.key"):errno(EACCES)',
            f'@path-read("{top}/*", "/etc/ld.so.cache", "/proc/self/*"), @path-exec("/usr/*"):allow',
            "getppid:allow",
            "include <locale>",
            "include <stdio>",
            "include <subprocess>\n",
        ]
        policy.write_text("\n".join(lines))
        floors = {f"detox, {floor}": [DETOX, "--floor", floor, "-p", str(policy), "--"] for floor in ("on", "full")}

        def opening(call: str, name: str) -> Commands:
            operation = [call, str(top / name / "file")]
            bare = {"native": [MEASURE, *operation], "Landlock and a filter": [MEASURE, "-m", "landlock", *operation]}
            return bare | {floor: [*detox, MEASURE, *operation] for floor, detox in floors.items()}

        start = {name: [MEASURE, "-b", "-s", "9", "spawn", *detox, "/bin/true"] for name, detox in floors.items()}
        memory = {name: [*TREE_MEMORY, *detox, "/bin/cat"] for name, detox in floors.items()}
        return [
            Case(
                "granted", "`open` and `close` in a tree that the full floor grants", "ns", opening("open", "granted")
            ),
            Case("delegated", "The same, made by the supervisor", "ns", opening("open", "delegated")),
            Case("stat-full", "`stat` in the granted tree", "ns", opening("stat", "granted")),
            Case("start-full", "Start of `/bin/true` by floor, on all CPUs", "ms", start, pinned=False),
            Case("memory-full", "Anonymous memory and page tables of all processes, by floor", "KiB", memory),
        ]

    def cases(self) -> list[Case]:
        plain, paths = self.detox("reboot():errno(EPERM)"), self.with_path_rules(10)
        spawn = [MEASURE, "-b", "-s", "9", "spawn"]
        tight = self.whitelist()
        starts = self.wrapped(tight, ["/bin/true"]) | {"detox, no Landlock": [*paths, "/bin/true"]}
        start = {name: [*spawn, *command] for name, command in starts.items()}
        many = {count: self.with_path_rules(count) for count in (10, 1000, 10_000, 100_000)}
        scaling = {f"{count:,} rules": [*many[count], MEASURE, "open", self.file] for count in (10, 10_000)}
        compiling = {f"{n:,} rules": [MEASURE, "-s", "1", "spawn", *detox, "/bin/true"] for n, detox in many.items()}
        by_caller = self.detox('getppid() from "measure":allow', "getppid():errno(EPERM)")
        callers = {
            "native": [MEASURE, "getppid"],
            "detox": [*plain, MEASURE, "getppid"],
            "detox with `from`": [*by_caller, MEASURE, "getppid"],
        }
        # Judged by its argument and then faked: all of its cost is the slow lane's, and none the kernel's.
        judged = [*self.detox("getpgid(0):return(1)"), MEASURE, "-s", "101"]
        threads = {"1 thread": [*judged, "getpgid"], "2 threads": [*judged, "-t", "2", "getpgid"]}
        opening = "open", self.file
        bare = {"detox, no Landlock": [*paths, MEASURE, *opening]}
        return [
            *self.real_jobs(),
            Case("faked", "A faked `getppid`", "ns", self.faked("faked-getppid")),
            Case("faked-syscall", "The same through `syscall()`", "ns", self.faked("faked-syscall")),
            Case("getppid", "An allowed `getppid`", "ns", self.allowed("getppid")),
            Case("handler", "A `getppid` that a handler fakes", "ns", self.handled()),
            Case("read", "`read` of a byte", "ns", self.allowed("read")),
            Case("write", "`write` of a byte", "ns", self.allowed("write")),
            Case("open", "`open` and `close` under path rules", "ns", self.call(tight, *opening) | bare),
            Case("stat", "`stat` under path rules", "ns", self.call(tight, "stat", self.file)),
            Case("clock", "`clock_gettime` in the vDSO", "ns", self.call(plain, "clock")),
            Case("start", "Start of `/bin/true`", "ms", start),
            Case("exec", "Spawn of `/bin/true` inside", "ms", self.wrapped(tight, [*spawn, "/bin/true"])),
            Case("rss", "Resident memory", "KiB", self.wrapped(tight, [MEASURE, "memory", "Rss"])),
            Case("private", "Private dirty memory", "KiB", self.wrapped(tight, [MEASURE, "memory", "Private_Dirty"])),
            Case("rules", "`open` and `close` by number of path rules", "ns", scaling),
            Case("compile", "Start of `/bin/true` by number of path rules", "ms", compiling),
            Case("from", "`getppid` under a warm `from` rule", "ns", callers),
            Case("threads", "A call judged by its argument and faked, in each thread", "ns", threads, pinned=False),
            *self.full_floor(),
            *self.tracing(),
            *self.scalings(paths),
            *self.programs(paths),
            *map(self.followed, FOLLOWED),
        ]


def ratio(title: str, case: str, subject: str, reference: str, most: float) -> Target:
    return Target(title, case, (subject, reference), lambda pair: pair[0] / pair[1], most, "x")


def excess(title: str, case: str, subject: str, reference: str, most: float, unit: str) -> Target:
    scale = 1e6 if unit == "ms" else 1
    return Target(title, case, (subject, reference), lambda pair: (pair[0] - pair[1]) / scale, most, f" {unit}")


JOB_LIMITS = {"execs": 1.6, "nmap": 1.45, "gcc": 1.2, "find": 1.3, "du": 1.3, "git": 1.3, "grep": 1.25, "tar": 1.25}

TARGETS = [
    ratio("Start of `true` under `full`, against bubblewrap", "job-true", "detox, full", "bubblewrap", 0.7),
    *(
        ratio(
            f"{jobs.jobs(Path())[name][0]} under `full`, against native", f"job-{name}", "detox, full", "native", most
        )
        for name, most in JOB_LIMITS.items()
    ),
    ratio("A faked call, against a native `getppid`", "faked", "detox", "native", 0.03),
    ratio("The same through `syscall()`", "faked-syscall", "detox", "native", 0.03),
    ratio("A handler's constant, against a native `getppid`", "handler", "detox", "native", 0.25),
    *(
        ratio(f"An allowed `{call}`, against the filter by caller", call, "detox", "seccomp by caller", 1.05)
        for call in ("getppid", "read", "write")
    ),
    *(
        ratio(f"`{call}` with `guard caller:off`, against minijail", call, "detox, caller:off", "minijail", 1.03)
        for call in ("getppid", "read", "write")
    ),
    ratio("`open` and `close` under path rules, against native", "open", "detox", "native", 1.40),
    ratio("The same without Landlock", "open", "detox, no Landlock", "native", 1.15),
    ratio(
        "A granted open under `full`, against bare Landlock", "granted", "detox, full", "Landlock and a filter", 1.05
    ),
    ratio("A delegated open, against native", "delegated", "detox, full", "native", 8),
    excess("Start under `full`, over `on`", "start-full", "detox, full", "detox, on", 0.5, "ms"),
    excess("Memory under `full`, over `on`", "memory-full", "detox, full", "detox, on", 1024, "KiB"),
    excess("Start of `/bin/true`, over native", "start", "detox", "native", 2, "ms"),
    *(ratio(f"The same, against {peer}", "start", "detox", peer, 1.0) for peer in ("bubblewrap", "minijail")),
    excess("An exec inside, over native", "exec", "detox", "native", 0.6, "ms"),
    *(
        Target(
            f"Start of {name}, no Landlock, against the greater of 1.15x native and 2 ms more",
            f"start-{name}",
            ("detox", "native"),
            lambda pair: pair[0] / max(1.15 * pair[1], pair[1] + 2e6),
            1.0,
            "x",
        )
        for name in PROGRAMS
    ),
    *(
        ratio(f"{title}, against native, in CPU time", f"{name}-cpu", "detox", "native", 1.05)
        for name, title in (SERVERS | {"sqlite": "SQLite"}).items()
    ),
    *(
        ratio(f"The leader of {name} under `mvx`, in CPU time", f"mvx-{name}-cpu", "detox mvx", "detox", 1.15)
        for name in FOLLOWED
    ),
    ratio("The build, against native", "build", "detox", "native", 1.04),
    excess("Added private memory", "private", "detox", "native", 1024, "KiB"),
    ratio("A checked call beside a second thread, against alone", "threads", "2 threads", "1 thread", 1.1),
    *(
        Target(
            f"Ten times the {what}: the added cost (linear is 10)",
            name,
            ("detox, 10x", "native, 10x", "detox, 1x", "native, 1x"),
            lambda times: (times[0] - times[1]) / (times[2] - times[3]),
            12,
            "x",
        )
        for name, what in (
            ("mappings", "executable mappings"),
            ("libraries", "libraries"),
            ("text", "code"),
            ("live-threads", "threads"),
        )
    ),
    excess("Added resident memory", "rss", "detox", "native", 2048, "KiB"),
    ratio("10,000 path rules, against 10", "rules", "10,000 rules", "10 rules", 1.15),
    excess("Compiling 10,000 path rules", "compile", "10,000 rules", "10 rules", 40, "ms"),
    ratio("Compiling 100,000 rules, against 10,000 (linear is 10)", "compile", "100,000 rules", "10,000 rules", 12),
    ratio("Tracing `dd bs=1`, against strace", "trace", "detox", "strace", 0.05),
    ratio("A call that `trace -e` leaves out, against an allowed one", "trace-e", "detox", "allowed", 1.05),
    Target(
        "What a warm `from` rule adds, against a native `getppid`",
        "from",
        ("detox with `from`", "detox", "native"),
        lambda times: (times[0] - times[1]) / times[2],
        1.0,
        "x",
    ),
]
