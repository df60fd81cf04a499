/* The interface between the code that AArch64 and RISC-V share and the folder of each. */
#pragma once

#include "sandboxd/runtime/cpu/cpu.h"

/* Whether the CPU has vector state that a system call destroys. */
extern bool has_long_vectors;

/* Called by the assembly: the slow lane for a trampoline and for a trap, and the signal handler. */
void lane_run(void);
void lane_dispatch(void);
void context_receive(int signal, siginfo_t *info, struct context *context, uintptr_t restorer);

/* In lanes.S. The gate's calls are not made once *signal_waits is set, and the exit clears *running. */
long gate_forward_unless(long number, const uint64_t *arguments, const volatile uint32_t *signal_waits);
long gate_substitute_unless(long number, const uint64_t *arguments, const volatile uint32_t *signal_waits);
_Noreturn void gate_exit_clearing(long number, long status, uint32_t *running);
void signal_entry(void);

/* In copy.S: foreign_call() for the floating-point and vector registers. */
long call_with_vectors_aside(long (*function)(void *context), void *context);

/* How much of a context, with the vector state that follows it, is in use. Offsets are from its start. */
struct context_extent {
	size_t size;
	size_t pointer_at; /* 0, or where it holds the address of a part of itself */
	size_t pointee_at;
};

/* False if it cannot be read. */
bool context_measure(uintptr_t context, struct context_extent *extent);

/* Makes the context lose all vector state beyond what a system call keeps, where the runtime could not run with it. */
void context_drop_extensions(struct context *context);

/* Puts a context's vector state aside, and gives it to the one in which the thread next leaves the slow lane. */
void frame_keep_vectors(struct context *context);
void frame_return_vectors(struct context *context);

/* The kernel does not write the padding, which would otherwise leak bytes of the runtime's stack. */
void context_clear_padding(struct context *context);

/*
 * Sets the pc, the link register and what else this CPU does to enter a signal handler, once the frame is written.
 * `frame_record` is the address of CPU_FRAME_RECORD_SIZE bytes above the frame. False if those cannot be written.
 */
bool context_enter_signal_handler(struct context *context, const struct signal_action *action, uintptr_t frame_record);
