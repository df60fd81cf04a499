"""Each real tool does its job with `--rw .` and at most one more option, and no hint is printed."""

import json
import shutil
from pathlib import Path

import pytest
from harness import run
from tools.registries import GO_MODULE, GREETING, HOST, URL, pom
from tools.workstation import EMAIL, NAME, SECRET

NET = ["--net", f"{HOST}:80"]
TLS = ["--net", f"{HOST}:443"]
# Debian 12 packages neither, so each is tried only on a machine that has it.
RUSTUP, PYENV = shutil.which("rustup"), shutil.which("pyenv")
CRATE = {
    "Cargo.toml": '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\ngreeting = "1"\n',
    "build.rs": 'fn main() { std::fs::write(std::env::temp_dir().join("scratch"), "").unwrap() }',
    "src/main.rs": 'fn main() { println!("{}", greeting::TEXT) }',
    ".cargo/config.toml": f'[source.crates-io]\nreplace-with = "mock"\n[source.mock]\nregistry = "{URL}/git/index"\n',
}


def test_make_compiles_c_and_cpp_in_parallel(station):
    rules = "all: c cpp\n\t@./c; ./cpp\nc: c.o\n\t@$(AR) rcs c.a c.o; $(CC) -o c c.a\n"
    source = 'extern "C" int puts(const char *); int main() { puts("C++"); }'
    station.write({"Makefile": rules, "c.c": 'int puts(const char *); int main() { puts("C"); }', "cpp.cc": source})
    assert station.job("make", "-s", "-j2", "-O") == "C\nC++\n"


def install_rustup(station, folder=".rustup"):
    toolchain = Path(run(RUSTUP, "which", "rustc").stdout.strip()).parent.parent
    station.mount(toolchain, station.home / folder / "toolchains/own")
    station.write({"settings.toml": 'version = "12"\ndefault_toolchain = "own"\n'}, station.home / folder)
    station.mount(Path(RUSTUP), station.home / ".cargo/bin/rustup")
    station.prepare("cd ~/.cargo/bin; ln -s rustup cargo; ln -s rustup rustc")
    station.add_to_path(station.home / ".cargo/bin")


@pytest.fixture(params=["system", "rustup"] if RUSTUP else ["system"])
def rust(request, station):
    if request.param == "rustup":
        install_rustup(station)
    station.write(CRATE)


def test_cargo_fetches_builds_and_runs(station, rust):
    assert station.job(*NET, "cargo", "run") == f"{GREETING}\n"
    assert not (station.home / ".cargo/registry").exists()


@pytest.mark.parametrize("starter", [["make", "-s"], ["./install.sh"]], ids=["make", "script"])
def test_cargo_works_when_another_tool_starts_it(station, starter):
    if RUSTUP:
        install_rustup(station, "elsewhere")
        station.environment["RUSTUP_HOME"] = str(station.home / "elsewhere")
    command = "cargo init -q --name app && cargo run -q"
    station.write({"Makefile": f"all:\n\t{command}\n", "install.sh": f"#!/bin/sh\n{command}\n"})
    assert station.job(*starter) == "Hello, world!\n"


def test_go_fetches_builds_and_runs(station):
    source = f'package main\nimport ("os"; "{GO_MODULE}")\nfunc main() {{ os.Stdout.WriteString(greeting.Text) }}\n'
    station.write({"go.mod": f"module app\ngo 1.19\nrequire {GO_MODULE} v1.0.0\n", "main.go": source})
    station.environment |= {"GOPROXY": f"{URL}/go", "GOSUMDB": "off", "GOFLAGS": "-mod=mod"}
    assert station.job(*NET, "go", "run", ".") == GREETING


def test_npm_installs_with_a_node_in_the_home(station):
    prefix = station.home / ".nvm/versions/node/v1"
    station.mount(Path("/usr/bin/node"), prefix / "bin/node")
    station.write({"etc/npmrc": f"//{HOST}/:_authToken={SECRET}\n"}, prefix)
    station.add_to_path(prefix / "bin")
    script = """node -p 'process.execPath + " " + require("greeting")' > said"""
    about = {"name": "app", "dependencies": {"greeting": "1"}, "scripts": {"postinstall": script}}
    station.write({"package.json": json.dumps(about), ".npmrc": f"registry={URL}/npm/\naudit=false\n"})
    station.job(*NET, "npm", "install")
    assert (station.project / "said").read_text() == f"{prefix}/bin/node {GREETING}\n"


def test_pip_installs_into_a_virtual_environment(station):
    station.job("python3", "-m", "venv", "venv")
    station.environment |= {"PIP_INDEX_URL": f"{URL}/pip", "PIP_TRUSTED_HOST": HOST}
    station.job(*NET, "venv/bin/pip", "install", "greeting")
    assert station.job("venv/bin/python", "-c", "import greeting; print(greeting.TEXT)") == f"{GREETING}\n"


def test_python_in_the_home_runs_without_storing_bytecode_there(station):
    root = station.home / ".pyenv"
    station.prepare("python3 -m venv --without-pip --copies ~/.pyenv/versions/own; echo own > ~/.python-version")
    (packages,) = root.glob("versions/own/lib/*/site-packages")
    station.write({"library.py": "print(__file__)"}, packages)
    if PYENV:
        for part in "bin", "libexec", "pyenv.d":
            station.mount(Path(PYENV).resolve().parent.parent / part, root / part)
        station.prepare("~/.pyenv/bin/pyenv rehash")
    station.add_to_path(root / ("shims" if PYENV else "versions/own/bin"))
    assert station.job("sh", "-c", "python3 -c 'import library'") == f"{packages}/library.py\n"
    assert not (packages / "__pycache__").exists()


def test_git_clones_and_commits_as_the_user(station):
    station.job(*TLS, "git", "clone", f"https://{HOST}/git/greeting", ".")
    assert (station.project / "greeting.txt").read_text() == GREETING
    station.write({"greeting.txt": "changed"})
    station.job("git", "commit", "-am", "Second")
    station.job("git", "gc")
    assert station.job("git", "log", "-1", "--format=%an %ae %s") == f"{NAME} {EMAIL} Second\n"


def test_a_repositorys_own_identity_wins(station):
    station.prepare("git init -q; git config user.email work@mail.example")
    station.job("git", "commit", "--allow-empty", "-m", "First")
    assert station.job("git", "log", "--format=%an %ae") == f"{NAME} work@mail.example\n"


def test_java_uses_the_private_folders(station):
    source = """class App { public static void main(String[] words) throws Exception {
        System.out.println(java.io.File.createTempFile("app", "").getParent().equals(System.getenv("TMPDIR")));
        System.out.println(System.getProperty("user.home").equals(System.getenv("HOME")));
        System.out.println(new ProcessBuilder("true").start().waitFor());
    } }"""
    station.write({"App.java": source})
    assert station.job("java", "App.java") == "true\ntrue\n0\n"


def test_maven_fetches_a_parent(station):
    parent = "<parent><groupId>example</groupId><artifactId>greeting</artifactId><version>1</version></parent>"
    mirror = f"<mirrors><mirror><id>mock</id><mirrorOf>*</mirrorOf><url>{URL}/maven</url></mirror></mirrors>"
    station.write({"pom.xml": pom("app", parent + "<name>${greeting}</name>")})
    station.write({"settings.xml": f"<settings>{mirror}</settings>"})
    assert f"Building {GREETING}" in station.job(*NET, "mvn", "-B", "-s", "settings.xml", "validate")
    assert not (station.home / ".m2/repository").exists()


def test_curl_fetches_over_tls(station):
    assert station.job(*TLS, "curl", "-sS", f"https://{HOST}/greeting.txt") == GREETING


@pytest.mark.parametrize("command", ["ls -la . ~", "id", "ps -o pid,comm", "top -bn1", "df .", "cp -a /etc/passwd ."])
def test_everyday_commands_have_no_complaint(station, command):
    assert station.job("sh", "-c", f"exec 2>&1 >output; {command}") == ""


def test_bash_has_job_control(station):
    with station.terminal("bash") as terminal:
        terminal.expect("$ ")
        terminal.type("sh -c 'echo $((6 * 7)); exec cat'\n", "42")
        terminal.type("\x1a", "Stopped")
        terminal.expect("$ ")
        terminal.type("fg\n", "exec cat")
        terminal.type("again\n", "again\r\nagain")
        terminal.type("\x03", "$ ")
        terminal.type("sleep 1000 & kill %%; wait $!; echo status $?\n", "status 143")
        terminal.type("cat <(echo $((7 * 8))) > /dev/stderr\n", "56")
        terminal.type("echo $((8 * 9)) > $(tty)\n", "72")
        terminal.type("exit\n")
    assert "no job control" not in terminal.shown


def test_vim_edits_and_runs_a_filter(station):
    station.write({"notes": "second\n"})
    with station.terminal("vim", "notes") as terminal:
        terminal.expect("second")
        terminal.type("ofirst\x1b:%!sort\r:wq\r")
    assert (station.project / "notes").read_text() == "first\nsecond\n"


def test_tmux_starts_a_server_of_its_own(station):
    with station.terminal("tmux") as terminal:
        terminal.expect("$ ")
        terminal.type("tmux split-window -d 'echo $((6 * 7)) > /dev/tty; cat'\n", "42")
        terminal.type("tmux kill-pane -a; exit\n", "[exited]")
