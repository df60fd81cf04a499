/* What each CPU's folder in entry/arch/ provides. Its types and accessors are in cpu/arch/CPU/runtime_arch.h. */
#pragma once

#include "runtime_arch.h"
#include "sandboxd/runtime/cpu/call_maker.h"

/* Once, with the auxiliary vector's AT_HWCAP and AT_HWCAP2. */
void cpu_start(uint64_t capabilities, uint64_t more_capabilities);

/*
 * The protections that an ELF file asks for by the property note at this offset. Only a CPU that has
 * CPU_CODE_PROTECTIONS defines this.
 */
int cpu_asked_protections(int fd, uint64_t offset);

/* Makes thread_self() give this thread. 0 or a negative errno. */
MUST_CHECK int cpu_set_thread(struct thread *thread);

/* The maker for a call that needs one on this CPU only, or NULL. */
call_maker *cpu_call_maker(enum call_id call);

/* For a tracee that has been single-stepped through its runtime, and is about to run freely. */
void cpu_end_hidden_steps(int tid);

/* The dispatcher's entry, to which trampolines jump. */
extern const char lane_entry[];

/* The gate; see guards/gate.h. */
extern const char gate_start[], gate_runtime[], gate_end[];
long gate_forward(long number, const uint64_t *arguments);
long gate_substitute(long number, const uint64_t *arguments);
long gate_spawn(long number, const uint64_t *arguments, struct thread *child);
_Noreturn void gate_exit(long number, long status);

/* Makes the action's signal handler the runtime's, which calls signals_receive() and returns through the gate. */
void cpu_set_signal_entry(struct signal_action *action);

/* Copies that give -EFAULT for a bad address, on either side. */
int copy_bytes(uintptr_t to, uintptr_t from, size_t size);
long copy_string(uintptr_t to, uintptr_t from, size_t size);

/* Stand-ins for vDSO functions, which make the real system call. The table ends with a NULL function. */
extern const struct vdso_stub {
	const char *function;
	long number;
} vdso_stubs[];
extern const char vdso_stubs_start[], vdso_stubs_resume[];

/* --rewrite zpoline. Maps page zero and returns 0, or a negative errno: -EOPNOTSUPP on a CPU that lacks this mode. */
MUST_CHECK int cpu_zpoline_start(void);
/* Rewrites the site that ends at this address. Its code must be writable. */
void cpu_zpoline_patch(uintptr_t resume);
/* If a fault comes from a rewritten site whose call number led past the sled, sends the call to the dispatcher. */
bool cpu_zpoline_far_call(struct context *context);
/* If an entry from no rewritten site is a call through a null pointer, raises the SIGSEGV that it natively gives. */
bool cpu_zpoline_null_call(void);

struct cycle_counter {
	/* Whether each reading of it in this thread raises SIGSEGV. 0 or a negative errno. */
	long (*trap)(bool is_trapped);
	bool (*is_at)(const struct registers *registers);
	/* Does what that instruction does, and gives the count. */
	long (*read)(struct registers *registers);
	/* Steps over that instruction, as if it had given this count. */
	void (*finish)(struct registers *registers, long count, bool was_read);
};

/* NULL if the CPU has no counter that can be trapped. */
const struct cycle_counter *cpu_cycle_counter(void);

/* Where a signal found the thread. */
enum signal_location {
	IN_PROGRAM, /* in the program's code or a trampoline */
	BEFORE_CALL,
	AFTER_CALL,
	IN_RUNTIME, /* in the slow lane or the runtime's signal handler, where no native context exists */
};

/* Turns a context in the lanes into the native one: the one that the program would have had without detox. */
enum signal_location context_make_native(struct context *context);
/* Moves a context to where it would natively be, and takes the dispatcher's address out of it. */
void context_leave_trampoline(struct context *context, uintptr_t native);
/* If the fault is in copy_bytes() or copy_string(), makes that function return -EFAULT. */
bool context_fail_copy(struct context *context);
/* If the slow lane is about to make a call that may block, makes that return CALL_RESTART instead. */
void context_interrupt(struct context *context);
/* Whether this trap is the exit trap: the one that the slow lane causes on its way out, to get a signal context. */
bool context_is_exit_trap(const struct context *context);
/* Sends a trapped call into the dispatcher. */
void context_enter_lane(struct context *context, int number);

/*
 * Builds a signal frame on the program's stack as the kernel does, and makes the context enter the program's signal
 * handler. `mask` is the one to restore afterwards. False if the frame cannot be written.
 */
bool frame_push(struct context *context, const struct signal_action *action, const siginfo_t *info, uint64_t mask);
/* The reverse, for rt_sigreturn: the context becomes the frame's. False if the frame cannot be read. */
bool frame_pop(struct context *context, uint64_t *mask);
