"""Debian packages of any suite and architecture, unpacked into the user's cache and never installed."""

import fcntl
import getpass
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "detox"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
LISTS_LIFETIME = 3600


def output(*command, **options):
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def cached(name, recipe, fill):
    """The folder that fill(folder) makes, once for each recipe. It appears whole or not at all."""
    folder = CACHE / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:8]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            print(f"preparing {folder}", file=sys.stderr, flush=True)
            partial = CACHE / f"{name}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            partial.chmod(0o755)
            fill(partial)
            partial.rename(folder)
    return folder


def mirror():
    """The Debian mirror that this machine uses."""
    codename = platform.freedesktop_os_release().get("VERSION_CODENAME")
    targets = output("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)")
    for uri, release in map(str.split, targets.splitlines()):
        if release == codename and uri.endswith("debian/"):
            return uri
    sys.exit("apt's sources name no Debian mirror")


class Archive:
    """One suite and architecture, through an apt whose state is its own."""

    def __init__(self, suite, architecture):
        self.state = CACHE / "apt" / f"{suite}-{architecture}"
        (self.state / "lists/partial").mkdir(parents=True, exist_ok=True)
        sources = self.state / "sources.list"
        settings = {
            "Dir::State": self.state,
            "Dir::State::status": "/dev/null",
            "Dir::Cache": self.state,
            "Dir::Cache::pkgcache": "pkgcache.bin",
            "Dir::Cache::srcpkgcache": "",
            "Dir::Etc::SourceList": sources,
            "Dir::Etc::SourceParts": "-",
            "Dir::Etc::PreferencesParts": "/dev/null",
            "Acquire::Languages": "none",
            "Acquire::Retries": 3,
            "APT::Architecture": architecture,
            "APT::Architectures": architecture,
            "APT::Install-Recommends": "false",
            "APT::Sandbox::User": getpass.getuser(),
        }
        self.options = [f"-o{name}={value}" for name, value in settings.items()]
        updated = self.state / "updated"
        with open(self.state / "update.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not updated.exists() or time.time() - updated.stat().st_mtime > LISTS_LIFETIME:
                sources.write_text(f"deb [signed-by={KEYRING}] {mirror()} {suite} main\n")
                self.apt("update", "--error-on=any")
                updated.touch()

    def apt(self, *arguments, **options):
        return output("apt-get", "-qq", *self.options, *arguments, **options)

    def with_dependencies(self, packages):
        plan = self.apt("install", "--simulate", *packages)
        return [line.split()[1] for line in plan.splitlines() if line.startswith("Inst ")]

    def unpack(self, packages, root):
        with tempfile.TemporaryDirectory(dir=self.state) as downloads:
            self.apt("download", *packages, cwd=downloads)
            for package in sorted(Path(downloads).glob("*.deb")):
                output("dpkg-deb", "-x", package, root)
