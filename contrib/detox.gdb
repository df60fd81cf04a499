# Debugging a sandboxed program: gdb -x detox.gdb. See docs/debugging.md.

# Traps are the sandbox's business, and /proc/PID/exe names the runtime rather than the program.
handle SIGSYS nostop noprint pass
set exec-file-mismatch off

define detox-start
	tcatch exec
	run
	# The runtime's last call before the program's first instruction.
	tcatch syscall rt_sigprocmask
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

class DetoxUnwinder(gdb.unwinder.Unwinder):
    REGISTERS = "r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp rip".split()

    def __call__(self, frame):
        pc, sp, thread = (int(frame.read_register(name)) for name in ("rip", "rsp", "gs_base"))
        if not thread or not 0 < pc - thread < 1 << 36 or pc >= 0x555555554000:
            return None
        word = gdb.lookup_type("unsigned long").pointer()
        state = gdb.Value(thread).cast(word)
        identity = type("Identity", (), {"sp": frame.read_register("rsp"), "pc": frame.read_register("rip")})
        caller = frame.create_unwind_info(identity)
        in_slow_lane = 0 <= thread - sp < 256 << 10
        for index, name in enumerate(self.REGISTERS):
            live = state[1] if name == "rip" else frame.read_register(name)
            caller.add_saved_register(name, state[8 + index] if in_slow_lane else live)
        return caller

gdb.unwinder.register_unwinder(None, DetoxUnwinder("detox"), replace=True)
end
