"""What a guest is made of: an emulator, a kernel and, for a foreign CPU, a root file system."""

import lzma
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from guest.debian import Archive, cached, output

HERE = Path(__file__).resolve().parent
# Debian's first suite with RISC-V, and with a QEMU that gives AArch64 execute-only pages.
SUITE = "trixie"
PYTHON = "python3.13"
MODULES = ["virtio_pci", "9pnet_virtio", "9p", "overlay"]


@dataclass(frozen=True)
class Cpu:
    name: str
    architecture: str
    board: str
    model: str
    console: str
    kernels: tuple[str, ...] = ("trixie", "bookworm")

    @property
    def foreign(self):
        return self.name != os.uname().machine


CPUS = {
    cpu.name: cpu
    for cpu in [
        Cpu("x86_64", "amd64", "q35", "max", "ttyS0"),
        Cpu("aarch64", "arm64", "virt", "max,pauth-impdef=on", "ttyAMA0", ("trixie", "bookworm", "trixie-16k")),
        Cpu("riscv64", "riscv64", "virt", "rv64,v=true", "ttyS0", ("trixie",)),
    ]
}


def host_tools():
    wanted = ["qemu-system-x86", "qemu-system-arm", "qemu-system-riscv", f"{PYTHON}-minimal"]

    def fill(root):
        archive = Archive(SUITE, "amd64")
        archive.unpack(archive.with_dependencies(wanted), root)

    return cached("tools", (SUITE, wanted), fill)


def host_tool(name):
    """The command for a program of SUITE on this machine, whose own libraries may be older."""
    usr = host_tools() / "usr"
    libraries = usr / "lib/x86_64-linux-gnu"
    return [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries, usr / "bin" / name]


def emulator(cpu):
    share = host_tools() / "usr/share"
    firmware = ["-L", share / "qemu", "-L", share / "seabios"]
    if cpu.name == "riscv64":
        firmware += ["-bios", host_tools() / "usr/lib/riscv64-linux-gnu/opensbi/generic/fw_dynamic.bin"]
    return [*host_tool(f"qemu-system-{cpu.name}"), *firmware]


def modules_in_order(unpacked):
    """The contents of MODULES, each after those that it needs. One that has no file is built in."""
    files = {path.name.split(".")[0].replace("-", "_"): path for path in unpacked.rglob("*.ko*")}
    ordered = {}

    def add(name):
        if name in files and name not in ordered:
            image = files[name].read_bytes()
            image = lzma.decompress(image) if files[name].suffix == ".xz" else image
            for needed in re.search(rb"\0depends=([^\0]*)", image)[1].decode().split(","):
                add(needed.replace("-", "_"))
            ordered[name] = image

    for name in MODULES:
        add(name)
    return ordered


def kernel(cpu, name):
    """A folder with `kernel` and `initramfs/`, which holds busybox and the modules that reach the root."""
    suite, dash, flavour = name.partition("-")

    def fill(folder):
        archive = Archive(suite, cpu.architecture)
        needed = archive.with_dependencies([f"linux-image-{cpu.architecture}{dash}{flavour}"])
        modules = folder / "initramfs/modules"
        modules.mkdir(parents=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            unpacked = Path(scratch)
            archive.unpack(["busybox-static", *(name for name in needed if re.match(r"linux-image-\d", name))], scratch)
            shutil.copy(next(unpacked.glob("boot/vmlinu*")), folder / "kernel")
            shutil.copy(next(unpacked.glob("**/bin/busybox")), folder / "initramfs")
            for index, (name, image) in enumerate(modules_in_order(unpacked).items()):
                (modules / f"{index:02}-{name}.ko").write_bytes(image)

    return cached(f"kernel-{name}-{cpu.name}", MODULES, fill)


def configure(root, cpu):
    """Does the little that the packages' own scripts would have done and the tests need."""
    for name in ("passwd", "group"):
        shutil.copy(root / f"usr/share/base-passwd/{name}.master", root / "etc" / name)
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n::1 localhost\n")
    (root / "etc/shadow").write_text("root:*:1::::::\n")
    (root / "etc/shadow").chmod(0o600)
    shutil.copy(root / "usr/share/libc-bin/nsswitch.conf", root / "etc")
    (root / "usr/bin/awk").symlink_to("mawk")
    (root / f"usr/lib/{cpu.name}-linux-gnu/libblas.so.3").symlink_to("blas/libblas.so.3")
    # The cross linker follows links from outside the root.
    for link in (root / "usr/lib").rglob("*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))
    # Byte code is the same on every CPU, and compiling it under emulation would take a minute of each run.
    libraries = [root / "usr/lib" / PYTHON, root / "usr/lib/python3"]
    compile_all = ["-m", "compileall", "-qq", "-x", "/lexers/[^_p]", "-s", root, "-p", "/", *libraries]
    output(*host_tool(PYTHON), *compile_all, env={"PYTHONHOME": str(root / "usr")})


def sysroot(cpu):
    """The guest's root: this machine's own, read-only, where the CPU is the same."""
    if not cpu.foreign:
        return Path("/")
    packages = re.sub(r"#.*", "", (HERE / "packages.txt").read_text()).split()

    def fill(root):
        archive = Archive(SUITE, cpu.architecture)
        archive.unpack(archive.with_dependencies(packages), root)
        configure(root, cpu)

    return cached(f"root-{cpu.name}", (SUITE, sorted(packages)), fill)
