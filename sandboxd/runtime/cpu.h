/* What each folder of arch/ provides, beside the types and accessors of its runtime_arch.h. */
#pragma once

#include "runtime_arch.h"
#include "sandboxd/runtime/call.h"

/* Once, with the auxiliary vector's AT_HWCAP2. */
void cpu_start(uint64_t capabilities);

/* Makes thread_self() give this thread. 0 or a negative errno. */
MUST_CHECK int cpu_set_thread(struct thread *thread);

/* The runtime's handling of a call that only this CPU has, or NULL. */
call_handler *cpu_call_handler(enum call_id call);

/* The dispatcher, for trampolines. */
extern const char lane_entry[];

/* The gate; see guards/gate.h. */
extern const char gate_start[], gate_own[], gate_end[];
long gate_forward(long number, const uint64_t *arguments);
long gate_substitute(long number, const uint64_t *arguments);
long gate_spawn(long number, const uint64_t *arguments, struct thread *child);
_Noreturn void gate_exit(long number, long status);
void gate_sigreturn(void);

/* Copies that give -EFAULT for a bad address, on either side. */
int copy_bytes(uintptr_t to, uintptr_t from, size_t size);
long copy_string(uintptr_t to, uintptr_t from, size_t size);

/* Ends with a NULL function. */
extern const struct vdso_stub {
	const char *function;
	long number;
} vdso_stubs[];
extern const char vdso_stubs_start[], vdso_stubs_resume[];

/* Where a signal found the thread. */
enum position {
	POSITION_PROGRAM, /* in its own code or a trampoline */
	POSITION_BEFORE_CALL,
	POSITION_AFTER_CALL,
	POSITION_RUNTIME, /* in the slow lane or the signal handler, where no native context exists */
};

/* Turns a context in the lanes into the one that the program would have had natively. */
enum position context_make_native(struct context *context);
/* If the fault is a copy's, makes the copy fail. */
bool context_fail_copy(struct context *context);
/* If the slow lane is about to make a call that may block, makes that return CALL_RESTART instead. */
void context_interrupt(struct context *context);
/* Whether this trap is only the slow lane asking for a signal context. */
bool context_is_doorbell(const struct context *context);
/* Sends a trapped call into the dispatcher. */
void context_enter_lane(struct context *context, int number);

/*
 * Builds a signal frame on the program's stack as the kernel does, and makes the context enter the handler.
 * `mask` is the one to restore afterwards. False if the frame cannot be written.
 */
bool frame_push(struct context *context, const struct signal_action *action, const siginfo_t *info, uint64_t mask);
/* The reverse, for rt_sigreturn: the context becomes the frame's. False if the frame cannot be read. */
bool frame_pop(struct context *context, uint64_t *mask);
