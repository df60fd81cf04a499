"""Other people's test suites, as Debian ships them: how to run each part, and how to read its results."""

import os
import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

BUILD = Path(__file__).resolve().parents[2] / "build"
GO = "/usr/bin/go"
# When this one fails it stays in its folder, and takes later tests with it.
GO_APART = {"TestRemoveAllLongPath"}
ZONES = Path("/usr/share/zoneinfo")

Outcomes = dict[str, str]  # a test's name -> pass, fail or skip


@dataclass(frozen=True)
class Part(ABC):
    """What one process runs: a CPython module, a Go package or a stressor."""

    suite: str
    name: str
    package: str  # the Debian package that holds the tests
    seconds: int  # after which it counts as hung

    def __str__(self) -> str:
        return f"{self.suite}/{self.name}"

    @abstractmethod
    def prepare(self, folder: Path) -> list[str]:
        """Fills the part's working folder, and gives the command to run in it."""

    @abstractmethod
    def outcomes(self, folder: Path, output: str, status: int) -> Outcomes: ...


class CPython(Part):
    def prepare(self, folder: Path) -> list[str]:
        # A network namespace does not contain VSOCK. Where the kernel lacks UDP-Lite, its tests upset later ones.
        options = ["--ignore", "*VSOCK*", "--ignore", "*UDPLITE*", "--junit-xml", str(folder / "results.xml")]
        return ["/usr/bin/python3", "-m", "test", *options, f"test_{self.name}"]

    def outcomes(self, folder: Path, output: str, status: int) -> Outcomes:
        if not (folder / "results.xml").exists():
            return {}
        words = {"skipped": "skip", "failure": "fail", "error": "fail"}
        text = re.sub(r"[\x00-\x08\x0b-\x1f]", "", (folder / "results.xml").read_text(errors="replace"))
        return {
            case.attrib["name"]: next((words[child.tag] for child in case if child.tag in words), "pass")
            for case in ElementTree.fromstring(text).iter("testcase")
            if "name" in case.attrib
        }


def pack_time_zones(archive: Path) -> None:
    """Go's tests read this file from beside their sources, and Debian leaves it out."""
    archive.parent.mkdir(parents=True)
    with ZipFile(archive, "w", strict_timestamps=False) as zones:
        for zone in filter(Path.is_file, ZONES.rglob("*")):
            zones.write(zone, zone.relative_to(ZONES))


class Go(Part):
    def prepare(self, folder: Path) -> list[str]:
        environment = {
            "PATH": "/usr/bin:/bin",
            "GOCACHE": str(BUILD / "go-cache"),
            "HOME": str(folder),
            "CGO_ENABLED": "0",
        }
        root = subprocess.check_output([GO, "env", "GOROOT"], env=environment, text=True).strip()
        sources = Path(root, "src", self.name).resolve()
        if self.name == "time":
            sources = shutil.copytree(sources, folder / "src/time")
            pack_time_zones(folder / "lib/time/zoneinfo.zip")
        binary = folder / f"{os.path.basename(self.name)}.test"
        subprocess.run([GO, "test", "-c", "-vet=off", "-o", binary, self.name], env=environment, check=True, cwd=folder)
        listing = subprocess.check_output([binary, "-test.list", "^(Test|Example)"], cwd=sources, text=True).split()
        groups = [set(listing) - GO_APART, set(listing) & GO_APART]
        runs = [f"\"$0\" -test.v -test.short -test.run '^({'|'.join(sorted(group))})$'" for group in groups if group]
        return ["env", "-C", str(sources), "sh", "-c", "; ".join(runs), str(binary)]

    def outcomes(self, folder: Path, output: str, status: int) -> Outcomes:
        return {name: word.lower() for word, name in re.findall(r"--- (PASS|FAIL|SKIP): (\S+) \(", output)}


class Stressor(Part):
    def prepare(self, folder: Path) -> list[str]:
        limits = STRESSOR_LIMITS.get(self.name, "").split()
        return ["stress-ng", f"--{self.name}", "1", *limits, "--verify", "--timeout", "1", "--temp-path", str(folder)]

    def outcomes(self, folder: Path, output: str, status: int) -> Outcomes:
        if re.search(r"skipped|skipping|No stress workers", output):
            return {self.name: "skip"}
        passed = status == 0 and " successful run" in output and not re.search(r"fail:|error:|terminated", output)
        return {self.name: "pass" if passed else "fail"}


CPYTHON = "os posix signal threading subprocess socket select asyncio mmap fcntl resource faulthandler ctypes"
GO_PACKAGES = "os os/exec os/signal syscall time"
# Left out: those that change the machine (mounts, devices, clocks, swap, caches, CPUs), that exhaust its memory or
# its processes, that make calls at random, or that need privileges.
STRESSORS = """
    clone daemon exec exit-group fork kill pidfd session spawn vfork wait zombie prctl rlimit usersyscall
    alarm bad-altstack itimer sigabrt sigchld sigfd sigfpe sigio signal signest sigpending sigpipe sigq sigrt sigsegv
    sigsuspend sigtrap timer timerfd
    context futex mutex nanosleep pthread sem yield
    dynlib fault madvise malloc memfd mincore mmap mmapaddr mmapfixed mprotect mremap msync munmap stackmmap vdso vm
    access chdir chmod copy-file dentry dir dup eventfd fallocate fcntl fifo filename flock fsize fstat getdent
    inotify link lockf lockofd open pipe poll rename seal seek sendfile splice symlink touch utime xattr
"""
STRESSOR_LIMITS = {
    "clone": "--clone-max 64",
    "exec": "--exec-max 4",
    "zombie": "--zombie-max 64",
    "pthread": "--pthread-max 64",
    "malloc": "--malloc-max 256",
    "memfd": "--memfd-bytes 8M",
    "mmap": "--mmap-bytes 8M",
    "mremap": "--mremap-bytes 8M",
    "msync": "--msync-bytes 8M",
    "vm": "--vm-bytes 8M",
    "chdir": "--chdir-dirs 64",
    "dir": "--dir-dirs 64",
    "fallocate": "--fallocate-bytes 8M",
    "copy-file": "--copy-file-bytes 128M",
    "open": "--open-max 512",
}

PARTS: list[Part] = [
    *(CPython("cpython", name, "libpython3.11-testsuite", 900) for name in CPYTHON.split()),
    *(Go("go", name, "golang-1.19-src", 300) for name in GO_PACKAGES.split()),
    *(Stressor("stress-ng", name, "stress-ng", 60) for name in STRESSORS.split()),
]
