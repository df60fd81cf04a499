"""A developer's machine: a user who is not root, a home full of made-up credentials, and a project in that home."""

import contextlib
import os
import pty
import re
import select
import subprocess
import termios
from pathlib import Path

from harness import run, wait_for
from tools.registries import HOST, write_files

USER, NAME, EMAIL = 4321, "Test Builder", "builder@mail.example"
SECRET = "made-up-secret-0123456789"
CREDENTIALS = {
    ".ssh/id_ed25519": SECRET,
    ".aws/credentials": SECRET,
    ".netrc": f"machine {HOST} login builder password {SECRET}\n",
    ".curlrc": f'header = "Authorization: {SECRET}"\n',
    ".cargo/credentials.toml": f'[registry]\ntoken = "{SECRET}"\n',
    ".cargo/config.toml": f'[registries.own]\nindex = "https://{HOST}/own"\ntoken = "{SECRET}"\n',
    ".npmrc": f"//{HOST}/:_authToken={SECRET}\n",
    ".m2/settings.xml": f"<settings><!-- {SECRET} --></settings>",
    ".gradle/gradle.properties": f"password={SECRET}\n",
    ".git-credentials": f"https://builder:{SECRET}@{HOST}\n",
    ".gitconfig": f"[include]\npath = .config/git/identity\n[http]\nextraHeader = Authorization: {SECRET}\n",
    ".config/go/env": f"GOPROXY=https://builder:{SECRET}@{HOST}\n",
    ".config/pip/pip.conf": f"[global]\nindex-url = https://builder:{SECRET}@{HOST}\n",
    ".pypirc": f"[pypi]\npassword = {SECRET}\n",
    ".local/share/keyrings/login.keyring": SECRET,
}


def hints(text):
    return re.findall(r"detox: .*", text)


class Workstation:
    """It mounts, so it must be made inside a private network's mount namespace."""

    def __init__(self, top, detox, network):
        self.top, self.detox, self.network, self.requests = top, detox, network, []
        self.home, self.project = top / "home", top / "home/project"
        self.environment = {"PATH": "/usr/bin:/bin", "HOME": str(self.home), "USER": "builder", "LANG": "C.UTF-8"}
        self.environment |= {"TERM": "xterm", "SHELL": "/bin/bash", "TMPDIR": str(top / "tmp"), "TOKEN": SECRET}
        self.environment |= {name: os.environ[name] for name in ("DETOX_SYSLOG", "DETOX_JOURNAL")}
        users = f"root:x:0:0::/root:/bin/sh\nbuilder:x:{USER}:{USER}::{self.home}:/bin/bash\n"
        write_files(top, {"passwd": users, "group": f"root:x:0:\nbuilder:x:{USER}:\n"})
        for name in "passwd", "group":
            self.mount(top / name, Path("/etc", name))
        self.write(CREDENTIALS | {".config/git/identity": f"[user]\nname = {NAME}\nemail = {EMAIL}\n"}, self.home)
        self.own(self.project)
        self.own(top / "tmp")

    def own(self, folder):
        """Makes a folder of the user's."""
        if not folder.exists():
            self.own(folder.parent)
            folder.mkdir()
            os.chown(folder, USER, USER)

    def write(self, files, folder=None):
        for name, content in files.items():
            path = (folder or self.project) / name
            self.own(path.parent)
            write_files(path.parent, {path.name: content})
            os.chown(path, USER, USER)

    def mount(self, source, target):
        """Lends a file or a folder of this machine, read-only."""
        if source.is_dir():
            self.own(target)
        elif not target.exists():
            self.write({target.name: ""}, target.parent)
        result = run("mount", "--bind", "-o", "ro", source, target)
        assert result.returncode == 0, result.stderr

    def add_to_path(self, folder):
        self.environment["PATH"] = f"{folder}:{self.environment['PATH']}"

    def as_user(self):
        return {"user": USER, "group": USER, "extra_groups": [], "cwd": self.project, "env": self.environment}

    def native(self, *command, **options):
        return run(*command, **self.as_user() | options)

    def prepare(self, script):
        result = self.native("sh", "-ec", script)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def sandboxed(self, *words, **options):
        return self.native(self.detox, "--rw", ".", *words, **options)

    def job(self, *words):
        """The output of a sandboxed command, which must succeed without a hint, and without showing a credential."""
        result = self.sandboxed(*words)
        assert (result.returncode, hints(result.stderr + result.stdout)) == (0, []), result.stdout + result.stderr
        assert SECRET not in "".join([result.stdout, result.stderr, *self.requests])
        return result.stdout

    @contextlib.contextmanager
    def terminal(self, *words):
        """Runs a sandboxed command on a terminal. It must end by itself, with success and without a hint."""
        master, slave = pty.openpty()
        os.fchown(slave, USER, USER)
        termios.tcsetwinsize(slave, (40, 200))
        command = ["setsid", "--ctty", self.detox, "--rw", ".", *words]
        with subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave, **self.as_user()) as process:
            terminal = Terminal(master)
            try:
                yield terminal
                terminal.wait_until(lambda: process.poll() is not None)
                terminal.read()
                assert (process.returncode, hints(terminal.shown)) == (0, []), terminal.shown
            finally:
                os.close(master)
                os.close(slave)
                process.kill()


class Terminal:
    def __init__(self, master):
        self.master, self.shown, self.seen = master, "", 0

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.shown += os.read(self.master, 65536).decode(errors="replace")

    def wait_until(self, condition):
        try:
            wait_for(lambda: self.read() or condition())
        except AssertionError:
            raise AssertionError(f"the terminal shows {self.shown!r}") from None

    def expect(self, text):
        self.wait_until(lambda: text in self.shown[self.seen :])
        self.seen = self.shown.index(text, self.seen) + len(text)

    def type(self, keys, expecting=""):
        os.write(self.master, keys.encode())
        self.expect(expecting)
