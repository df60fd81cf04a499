"""The real jobs, the files that they work on, and the whitelist that they run under."""

import shutil
import subprocess
from pathlib import Path

HEADERS = Path("/usr/include")
TREES = ("linux", "asm-generic", "netinet", "arpa", "net", "sound", "rdma")
SOURCE = '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n'
EXECS = "i=0; while [ $i -lt 100 ]; do /bin/true; i=$((i + 1)); done"

POLICY = """mode:whitelist
default:errno(EACCES)
@path-any("{top}/secret/*"):errno(EACCES)
@path-write("{top}/*", "/dev/null"):allow
@path-exec("/usr/*", "/etc/*"), @path-read("/proc/self/*", "/proc/filesystems"):allow
@system-service except @path-any:allow
"""

# No kernel sandbox judges these.
LOOK_UPS = "stat, access, readlink, getdents:allow"


def prepare(top: Path, copies: int) -> None:
    """A repository with copies of some 900 of the system's headers, beside the directory that is refused."""
    for name in "secret", "out":
        (top / name).mkdir(parents=True)
    (top / "out/hello.c").write_text(SOURCE)
    for copy in range(copies):
        for name in TREES:
            shutil.copytree(HEADERS / name, top / "tree" / str(copy) / name)
    git = ["git", "-C", str(top / "tree"), "-c", "user.name=bench", "-c", "user.email=bench@example.test"]
    # The objects lie elsewhere, so that the other jobs see only headers.
    subprocess.run([*git, "init", "-q", f"--separate-git-dir={top}/out/git"], check=True)
    subprocess.run([*git, "add", "."], check=True)
    subprocess.run([*git, "commit", "-qm", "Headers"], check=True)


def jobs(top: Path) -> dict[str, tuple[str, list[str]]]:
    """By name, a title and a command."""
    tree, out = str(top / "tree"), top / "out"
    return {
        "true": ("Start of `true`", ["/bin/true"]),
        "execs": ("100 execs from dash", ["/bin/dash", "-c", EXECS]),
        "nmap": ("`nmap --version`", ["/usr/bin/nmap", "--version"]),
        "gcc": ("gcc on one small file", ["/usr/bin/gcc", "-pipe", "-c", "-o", f"{out}/hello.o", f"{out}/hello.c"]),
        "find": ("`find -size`", ["/usr/bin/find", tree, "-size", "+100k"]),
        "du": ("`du`", ["/usr/bin/du", "-s", tree]),
        "git": ("`git status`", ["/usr/bin/git", "--no-optional-locks", "-C", tree, "status", "--porcelain"]),
        "grep": ("`grep -r`", ["/bin/grep", "-rc", "ioctl", tree]),
        "tar": ("`tar -c`", ["/bin/tar", "-cf", f"{out}/tree.tar", "-C", tree, "."]),
    }
