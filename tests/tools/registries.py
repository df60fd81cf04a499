"""Mock registries for cargo, go, npm, pip, Maven and git. One web server has them all, and each holds one package.

Its one function or constant gives GREETING, so a job that prints that has fetched and built its dependency.
"""

import hashlib
import http.server
import io
import json
import os
import subprocess
import tarfile
import zipfile
from urllib.parse import urlsplit

GREETING = "hello from the registry"
HOST, ADDRESS = "registry.example", "203.0.113.5"
URL = f"http://{HOST}"
GO_MODULE = "modules.example/greeting"


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        if content[:2] == "#!":
            (folder / name).chmod(0o755)


def tarball(top, files):
    with tarfile.open(fileobj=(made := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"{top}/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return made.getvalue()


def zipped(files):
    with zipfile.ZipFile(made := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return made.getvalue()


def make_repository(folder, files):
    write_files(folder, files)
    git = ["git", "-C", folder, "-c", "user.name=Upstream", "-c", "user.email=upstream@mail.example"]
    for words in (["init", "-qb", "master"], ["add", "."], ["commit", "-qm", "First"]):
        subprocess.run([*git, *words], check=True, env={"PATH": os.defpath})


def fill_cargo(root):
    manifest = '[package]\nname = "greeting"\nversion = "1.0.0"\n'
    source = f'pub const TEXT: &str = "{GREETING}";'
    crate = tarball("greeting-1.0.0", {"Cargo.toml": manifest, "src/lib.rs": source})
    entry = {"name": "greeting", "vers": "1.0.0", "deps": [], "features": {}}
    entry["cksum"] = hashlib.sha256(crate).hexdigest()
    write_files(root, {"crates/greeting/1.0.0/download": crate})
    index = {"config.json": json.dumps({"dl": f"{URL}/crates"}), "gr/ee/greeting": json.dumps(entry)}
    make_repository(root / "git/index", index)


def fill_go(root):
    files = {"go.mod": f"module {GO_MODULE}\n", "greeting.go": f'package greeting\nconst Text = "{GREETING}"\n'}
    archive = zipped({f"{GO_MODULE}@v1.0.0/{name}": text for name, text in files.items()})
    versions = {"v1.0.0.info": '{"Version": "v1.0.0"}', "v1.0.0.mod": files["go.mod"], "v1.0.0.zip": archive}
    write_files(root / "go" / GO_MODULE / "@v", versions | {"list": "v1.0.0\n"})


def fill_npm(root):
    """The package has an install script, as those do that one would sandbox."""
    about = {"name": "greeting", "version": "1.0.0", "scripts": {"postinstall": "node make.js"}}
    script = f"""require("fs").writeFileSync("index.js", 'module.exports = "{GREETING}"')"""
    package = tarball("package", {"package.json": json.dumps(about), "make.js": script})
    about["dist"] = {"tarball": f"{URL}/npm/greeting.tgz", "shasum": hashlib.sha1(package).hexdigest()}
    listing = {"name": "greeting", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": about}}
    write_files(root / "npm", {"greeting": json.dumps(listing), "greeting.tgz": package})


def fill_pip(root):
    name = "greeting-1.0-py3-none-any.whl"
    files = {
        "greeting.py": f'TEXT = "{GREETING}"\n',
        "greeting-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
        "greeting-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "greeting-1.0.dist-info/RECORD": "",
    }
    write_files(root / "pip/greeting", {name: zipped(files), "index.html": f'<!DOCTYPE html><a href="{name}">it</a>'})


def pom(name, rest):
    about = f"<groupId>example</groupId><artifactId>{name}</artifactId><version>1</version><packaging>pom</packaging>"
    return f"<project><modelVersion>4.0.0</modelVersion>{about}{rest}</project>"


def fill_maven(root):
    text = pom("greeting", f"<properties><greeting>{GREETING}</greeting></properties>")
    files = {"greeting-1.pom": text, "greeting-1.pom.sha1": hashlib.sha1(text.encode()).hexdigest()}
    write_files(root / "maven/example/greeting/1", files)


def fill(root):
    for fill_one in fill_cargo, fill_go, fill_npm, fill_pip, fill_maven:
        fill_one(root)
    make_repository(root / "git/greeting", {"greeting.txt": GREETING})
    write_files(root, {"greeting.txt": GREETING})


class Handler(http.server.SimpleHTTPRequestHandler):
    def __init__(self, connection, *rest, root, requests, tls=None):
        """Adds the headers of each request to `requests`."""
        self.requests = requests
        with tls.wrap_socket(connection, server_side=True) if tls else connection.dup() as stream:
            super().__init__(stream, *rest, directory=str(root))

    def log_request(self, *_):
        self.requests.append(f"{self.requestline}\n{self.headers}")

    def log_message(self, *_):
        pass

    def do_GET(self):
        return self.do_POST() if self.path.startswith("/git/") else super().do_GET()

    def do_POST(self):
        """Git's smart protocol, the only one that cargo's libgit2 speaks."""
        target = urlsplit(self.path)
        variables = {"PATH": os.defpath, "GIT_PROJECT_ROOT": self.directory, "GIT_HTTP_EXPORT_ALL": "1"}
        variables |= {"REQUEST_METHOD": self.command, "PATH_INFO": target.path, "QUERY_STRING": target.query}
        variables["CONTENT_TYPE"] = self.headers.get("Content-Type", "")
        reply = subprocess.run(["git", "http-backend"], input=self.body(), env=variables, capture_output=True).stdout
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply.partition(b"\r\n\r\n")[2])))
        self.flush_headers()
        self.wfile.write(reply)

    def body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while not chunks or chunks[-1]:
            chunks.append(self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2])
        return b"".join(chunks)
