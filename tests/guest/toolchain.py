"""Builds for a guest on the host: detox before the boot, and the tests' programs when the guest asks for them."""

import json
import os
import shutil
import subprocess

from guest.debian import output
from harness import ROOT, compile_command

GO_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "riscv64": "riscv64"}


def cross_build(cpu, sysroot):
    folder = ROOT / "build" / cpu.name
    constants = folder / "constants.ini"
    wanted = f"[constants]\ncpu = '{cpu.name}'\nsysroot = '{sysroot}'\n"
    if not (folder / "build.ninja").exists() or constants.read_text() != wanted:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        constants.write_text(wanted)
        files = ["--cross-file", constants, "--cross-file", ROOT / "tests/guest/cross.ini"]
        output("meson", "setup", folder, ROOT, *files, "-Dtests=true", "-Dwerror=true")
    # Some folders' sources are found when meson configures.
    sources = output("git", "ls-files", "-co", "--exclude-standard", "*.c", "*.S", cwd=ROOT)
    known = folder / "sources"
    if known.exists() and sorted(known.read_text().split()) != sorted(sources.split()):
        output("meson", "setup", "--reconfigure", folder, ROOT)
    known.write_text(sources)
    subprocess.run(["ninja", "-C", folder, "--quiet"], check=True)


class Compiler:
    """Answers the requests that harness.build leaves in the exchange folder."""

    def __init__(self, cpu, sysroot, exchange):
        self.cpu, self.sysroot, self.exchange = cpu, sysroot, exchange

    def musl_specs(self):
        """musl-gcc's specs with the sysroot's headers and libraries; the path of the loader stays."""
        specs = (self.sysroot / f"usr/lib/{self.cpu.name}-linux-musl/musl-gcc.specs").read_text()
        path = self.exchange / "musl.specs"
        path.write_text(specs.replace("/usr/", f"{self.sysroot}/usr/"))
        return path

    def for_guest(self, compiler, *arguments):
        if not self.cpu.foreign or compiler == "go":
            return [compiler, *arguments]
        triplet = f"{self.cpu.name}-linux-gnu"
        if compiler == "musl-gcc":
            # The linker is older than the relocations in the debugging information of musl for RISC-V.
            return [f"{triplet}-gcc", *arguments, "-specs", self.musl_specs(), "-Wl,--strip-debug"]
        # The cross compiler's own C library is older than the guest's, so what it builds runs there.
        headers = self.sysroot / "usr/include"
        return [f"{triplet}-{compiler}", *arguments, "-idirafter", headers, "-idirafter", headers / triplet]

    def answer(self, request):
        job = json.loads(request.read_text())
        request.unlink()
        built = request.with_suffix("") / job["name"]
        built.parent.mkdir()
        command = self.for_guest(*compile_command(job["compiler"], job["source"], built, job["flags"]))
        environment = os.environ | {"GOARCH": GO_ARCHITECTURES[self.cpu.name]}
        try:
            result = subprocess.run(command, env=environment, capture_output=True, errors="replace")
            errors = (result.stderr or "the compiler failed") if result.returncode else ""
        except OSError as error:
            errors = str(error)
        request.with_suffix(".partial").write_text(errors)
        request.with_suffix(".partial").rename(request.with_suffix(".errors"))

    def serve(self):
        for request in self.exchange.glob("*.request"):
            self.answer(request)
