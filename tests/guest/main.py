"""Boots a QEMU guest, runs pytest in it, and ends in a line `N passed, M failed`."""

import argparse
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

from guest import parts
from guest.toolchain import Compiler, cross_build
from harness import ROOT

PYTEST = ["/usr/bin/python3", "-m", "pytest", "-p", "no:cacheprovider", "--color=no", "--basetemp=/tmp/tests"]
NO_VECTORS = {"aarch64": ",sve=off,sme=off", "riscv64": ",v=false"}


def parse_arguments():
    parser = argparse.ArgumentParser(
        prog="./dev guest", description=__doc__, epilog="Other arguments go to pytest.", allow_abbrev=False
    )
    parser.add_argument("cpu", choices=parts.CPUS)
    parser.add_argument("--kernel", default="trixie", help="trixie (6.12), bookworm (6.1) or, on aarch64, trixie-16k")
    parser.add_argument("--no-pku", action="store_true", help="an x86-64 CPU without protection keys")
    parser.add_argument("--no-vectors", action="store_true", help="a CPU without SVE or RISC-V's vectors")
    parser.add_argument("--systemd", action="store_true", help="boot systemd, and run the tests marked `systemd`")
    parser.add_argument("--smoke", action="store_true", help="run the tests marked `smoke`")
    parser.add_argument("--run", metavar="COMMAND", help="run a shell command in place of pytest")
    parser.add_argument("--no-build", action="store_true", help="use detox as it was last built")
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--timeout", type=int, default=4 * 3600, metavar="SECONDS")
    options, options.pytest = parser.parse_known_args()
    if options.kernel not in parts.CPUS[options.cpu].kernels:
        parser.error(f"the kernels for {options.cpu} are {', '.join(parts.CPUS[options.cpu].kernels)}")
    if options.cpu != "x86_64" and (options.no_pku or options.systemd):
        parser.error("--no-pku and --systemd are for x86_64")
    if options.cpu == "x86_64" and options.no_vectors:
        parser.error("--no-vectors is for aarch64 and riscv64")
    return options


def selection(options):
    """pytest's arguments. Collecting is slow under emulation, so only the files that use a marker are named."""
    marker = "systemd" if options.systemd else "smoke" if options.smoke else None
    if not marker:
        return options.pytest
    if any((ROOT / word).is_relative_to(ROOT / "tests") for word in options.pytest):
        return ["-m", marker, *options.pytest]
    files = sorted(path for path in ROOT.glob("tests/**/test_*.py") if f"mark.{marker}" in path.read_text())
    return ["-m", marker, *map(str, files), *options.pytest]


def job(options, exchange):
    environment = {
        "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        "HOME": "/root",
        "LANG": "C.UTF-8",
        "DETOX_GUEST": exchange,
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1,
    }
    pytest = [*PYTEST, f"--junit-xml={exchange}/results.xml", *selection(options)]
    command = ["/bin/sh", "-c", options.run] if options.run else pytest
    words = ["env", "-i", *(f"{name}={value}" for name, value in environment.items()), *command]
    return f"""exec </dev/null >/dev/console 2>&1
        cd {shlex.quote(str(ROOT))} && {shlex.join(words)}
        echo $? >{shlex.quote(str(exchange / "status"))}
        /run/guest/busybox stty -onlcr </dev/console # waits until the console has drained
        echo 0 >/proc/sys/kernel/printk && /run/guest/busybox reboot -fn
    """


def make_initramfs(options, kernel, exchange, scratch):
    tree = shutil.copytree(kernel / "initramfs", scratch / "initramfs")
    shutil.copy(parts.HERE / "init.sh", tree / "init")
    shutil.copy(parts.HERE / "tests.service", tree)
    (tree / "init").chmod(0o755)
    (tree / "job").write_text(job(options, exchange))
    settings = {"checkout": ROOT, "exchange": exchange, "init": "systemd" if options.systemd else "none"}
    (tree / "settings").write_text("".join(f"{name}={shlex.quote(str(value))}\n" for name, value in settings.items()))
    subprocess.run("find . | cpio --quiet -o -H newc -R 0:0 >../initramfs.cpio", shell=True, cwd=tree, check=True)
    return scratch / "initramfs.cpio"


def share(tag, folder, access):
    path = str(folder).replace(",", ",,")
    return ["-virtfs", f"local,path={path},mount_tag={tag},security_model=none,multidevs=remap,readonly={access}"]


def qemu_command(options, cpu, root, exchange):
    kernel = parts.kernel(cpu, options.kernel)
    model = cpu.model + (",-pku" if options.no_pku else "") + (NO_VECTORS[cpu.name] if options.no_vectors else "")
    return [
        *parts.emulator(cpu),
        *["-accel", "tcg", "-M", cpu.board, "-cpu", model],
        *["-smp", str(options.cores), "-m", "3G", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"],
        *["-serial", "stdio", "-kernel", kernel / "kernel"],
        *["-initrd", make_initramfs(options, kernel, exchange, exchange.parent)],
        *["-append", f"console={cpu.console} loglevel=1 panic=-1 mitigations=off cryptomgr.notests no_timer_check"],
        *share("root", root, "on"),
        *share("checkout", ROOT, "on"),
        *share("exchange", exchange, "off"),
    ]


def attend(command, compiler, timeout):
    deadline = time.monotonic() + timeout
    # Through a pipe, since QEMU would leave a terminal non-blocking.
    with (
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as qemu,
        subprocess.Popen(["cat"], stdin=qemu.stdout),
    ):
        try:
            while qemu.poll() is None and time.monotonic() < deadline:
                compiler.serve()
                time.sleep(0.05)
            if qemu.poll() is None:
                print(f"\nguest: stopped after {timeout} s", file=sys.stderr)
        finally:
            qemu.kill()


def conclude(options, exchange):
    """QEMU exits 0 even after a panic, so only what the job wrote counts."""
    status, results = exchange / "status", exchange / "results.xml"
    if not status.exists():
        print("guest: it ended before its job did\n0 passed, 1 failed")
        return 1
    code = int(status.read_text())
    if not options.run:
        cases = ElementTree.parse(results).iter("testcase") if results.exists() else []
        outcomes = [{child.tag for child in case} for case in cases]
        failed = sum(bool(tags & {"failure", "error"}) for tags in outcomes)
        passed = sum(not tags & {"failure", "error", "skipped"} for tags in outcomes)
        print(f"{passed} passed, {failed or int(code != 0)} failed")
    return code


def main():
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    options = parse_arguments()
    cpu = parts.CPUS[options.cpu]
    root = parts.sysroot(cpu)
    if cpu.foreign and not options.no_build:
        cross_build(cpu, root)
    with tempfile.TemporaryDirectory(prefix="detox-guest-") as scratch:
        exchange = Path(scratch) / "exchange"
        exchange.mkdir()
        attend(qemu_command(options, cpu, root, exchange), Compiler(cpu, root, exchange), options.timeout)
        return conclude(options, exchange)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.output or ''}guest: {error.cmd[0]} failed")
