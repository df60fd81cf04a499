/* The arguments, environment and auxiliary vector that the kernel left on the stack, made into the program's. */
#pragma once

#include "sandboxd/abi/handover.h"
#include "sandboxd/runtime/code/load.h"

#include <elf.h>

struct start_stack {
	uintptr_t *sp;
	char **argv, **envp;
	size_t envp_count;
	Elf64_auxv_t *auxv;
	size_t auxv_count; /* with its end */
};

struct start_stack start_stack_at(uintptr_t *sp);

/* The address of an auxiliary value, or of a zero if the kernel gave none. */
uint64_t *start_stack_auxiliary(const struct start_stack *stack, uint64_t type);

/* Takes the last `count` strings out of the environment, and puts the program's name where they were, as AT_EXECFN. */
void start_stack_erase_handover(struct start_stack *stack, size_t count, const char *name);

/* Tells the kernel of the program's layout, for brk and for /proc/self/{auxv,environ,stat}. */
void start_stack_publish(const struct start_stack *stack, const struct load_info *program, uintptr_t heap);
