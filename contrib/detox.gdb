# Debugging a sandboxed program: gdb -x detox.gdb. See docs/running/debugging.md.

# Traps are the sandbox's business, and /proc/PID/exe names the runtime rather than the program.
handle SIGSYS nostop noprint pass
set exec-file-mismatch off

define detox-start
	tcatch exec
	run
	# The runtime's last call before the program's first instruction. On RISC-V gdb catches no calls; the signal
	# whose return starts the program serves there.
	python gdb.execute("tcatch " + ("signal SIGSYS" if "riscv" in gdb.newest_frame().architecture().name() else "syscall rt_sigprocmask"))
	continue
	set confirm off
	file $arg0
	set confirm on
end
document detox-start
Run the detox command given with --args, and stop just before the program starts, with its symbols loaded.
Usage: detox-start PROGRAM_FILE
end

# From a call in the runtime, a backtrace goes on at the site. The offsets are those of offsets.h.
python
import gdb.unwinder

THREAD_SIZE = 256 << 10

def word(address, kind="unsigned long"):
    return int(gdb.Value(address).cast(gdb.lookup_type(kind).pointer()).dereference())

def is_in_runtime(pc):
    with open(f"/proc/{gdb.selected_inferior().pid}/maps", errors="replace") as maps:
        ranges = [line.split()[0].split("-") for line in maps if " /memfd:detox" in line]
    return any(int(start, 16) <= pc < int(end, 16) for start, end in ranges)

def x86_64_site(frame):
    names = "r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp rip".split()
    pc, sp, thread = (int(frame.read_register(name)) for name in ("rip", "rsp", "gs_base"))
    if not thread or not 0 < pc - thread < 1 << 36 or pc >= 0x555555554000:
        return None
    if 0 <= thread - sp < THREAD_SIZE:
        return {name: word(thread + 64 + 8 * index) for index, name in enumerate(names)}
    return {name: int(frame.read_register(name)) for name in names} | {"rip": word(thread + 8)}

def thread_above(sp, pc_index):
    """In the slow lane the stack is aligned, and below a thread that points to itself and has the site twice."""
    top = (sp | THREAD_SIZE - 1) + 1
    try:
        for thread in range(top - 512, max(sp, top - 16384), -16):
            if word(thread) == thread and word(thread + 16) == word(thread + 80 + 8 * pc_index) != 0:
                return thread
    except gdb.MemoryError:
        pass
    return None

def risc_site(frame, names, tail_register, resume_after):
    if not is_in_runtime(int(frame.read_register("pc"))):
        return None
    if thread := thread_above(int(frame.read_register("sp")), names.index("pc")):
        return {name: word(thread + 80 + 8 * index) for index, name in enumerate(names)}
    resume = resume_after(int(frame.read_register(tail_register)))
    return resume and {name: int(frame.read_register(name)) for name in names} | {"pc": resume}

# In the fast lane a register holds the trampoline's tail, which ends in a jump to the instruction after the site.
# A far site's leads to its relay, which ends likewise.
def after_aarch64_tail(tail):
    first = word(tail, "unsigned int")
    if first & 0x9F00001F == 0x90000010:
        pages = (first >> 3 & 0x1FFFFC | first >> 29 & 3) - (first >> 2 & 0x200000)
        tail = ((tail >> 12) + pages << 12) + (word(tail + 4, "unsigned int") >> 10 & 0xFFF)
    jump = word(tail + 4, "unsigned int")
    return tail + 4 + 4 * ((jump & 0x1FFFFFF) - (jump & 0x2000000)) if jump >> 26 == 5 else None

def after_riscv_tail(tail):
    if word(tail, "int") & 0xFFF == 0x317:
        tail += (word(tail, "int") & ~0xFFF) + (word(tail + 4, "int") >> 20)
    jump = word(tail + 8, "unsigned int")
    distance = (jump >> 20 & 0x7FE | jump >> 9 & 0x800 | jump & 0xFF000) - (jump >> 31 << 20)
    return tail + 8 + distance if jump & 0xFFF == 0x6F else None

def site_registers(frame):
    cpu = frame.architecture().name()
    if cpu.startswith("aarch64"):
        return risc_site(frame, [*(f"x{index}" for index in range(31)), "sp", "pc"], "x17", after_aarch64_tail)
    if cpu.startswith("riscv"):
        return risc_site(frame, ["pc", *(f"x{index}" for index in range(1, 32))], "t2", after_riscv_tail)
    return x86_64_site(frame)

class DetoxUnwinder(gdb.unwinder.Unwinder):
    def __call__(self, frame):
        try:
            registers = site_registers(frame)
        except (gdb.MemoryError, OSError):
            return None
        if not registers:
            return None
        identity = type("Identity", (), {"sp": frame.read_register("sp"), "pc": frame.read_register("pc")})
        caller = frame.create_unwind_info(identity)
        # AArch64's frames cannot be unwound without these.
        for register in frame.architecture().registers():
            if register.name in ("vg", "svg", "svcr") or register.name.startswith("pauth_"):
                caller.add_saved_register(register, frame.read_register(register))
        for name, value in registers.items():
            caller.add_saved_register(name, gdb.Value(value % (1 << 64)).cast(gdb.lookup_type("unsigned long")))
        return caller

gdb.unwinder.register_unwinder(None, DetoxUnwinder("detox"), replace=True)
end
