/* What hooks need of a CPU. */
#pragma once

#include "runtime_arch.h"

/*
 * A jump from a trampoline that is too far for the CPU. It is an instruction that faults, and the runtime's signal
 * handler moves the thread on to the target.
 */
struct trampoline_exit {
	uintptr_t at, target;
};

/* A hooked function's trampoline, by which it enters the slow lane. */
struct trampoline {
	uint8_t *start;
	uintptr_t resume;   /* the program counter that the slow lane sees */
	uintptr_t original; /* runs the function as if it were not hooked */
	size_t function_size;
	struct trampoline_exit exits[3];
};

#define TRAMPOLINE_SIZE 128

struct cpu_hooks {
	/*
	 * An address for a trampoline that the instruction at `entry` can jump to without a change to any other
	 * instruction; or 0. The first `room` bytes at `entry` are the function's, and lie in one page. `entropy`
	 * chooses among the possible addresses.
	 */
	uintptr_t (*aim)(const uint8_t *entry, size_t room, uint32_t entropy);
	/*
	 * Writes a trampoline at its `start` that makes call `number`, and sets `resume`. Unless `original` is set, it
	 * also copies the instruction at `entry`, of which `size` bytes can be read, and sets that. False if it cannot
	 * be moved.
	 */
	bool (*emit)(struct trampoline *trampoline, long number, const uint8_t *entry, size_t size);
	/* Makes the instruction jump to an address that aim() gave; or with NULL, raise SIGSEGV. */
	void (*patch)(uint8_t *entry, const uint8_t *trampoline);
	/* Gives back the registers that a trampoline has borrowed. False if the stack cannot be read. */
	bool (*restore)(struct registers *registers);

	/* These take the registers as they are at a function's first instruction. */
	void (*get_arguments)(const struct registers *registers, uint64_t arguments[6]);
	void (*set_arguments)(struct registers *registers, const uint64_t arguments[6]);
	bool (*set_return_address)(struct registers *registers, uintptr_t address);
	bool (*return_at_once)(struct registers *registers);
};

const struct cpu_hooks *cpu_hooks(void);

/* The rest is in each CPU's stubs.S. This is the trampoline for a function to return to, and its `resume`. */
extern const char hook_returned[], hook_returned_resume[];

/*
 * Both save the registers that a C function must keep, and put the stack pointer in *from. Then the first returns from
 * the call that saved `to`. The second calls a function that never returns, with `top` as its stack.
 */
void hook_switch_stack(uintptr_t *from, uintptr_t to);
void hook_start_stack(uintptr_t *from, uintptr_t top, void (*function)(void *), void *argument);
