/* The arguments, environment and auxiliary vector that the kernel left on the stack, made into the program's. */
#pragma once

#include "sandboxd/exec/handover.h"
#include "sandboxd/runtime/load.h"

#include <elf.h>

struct vectors {
	uintptr_t *sp;
	char **argv, **envp;
	size_t envp_count;
	Elf64_auxv_t *auxv;
	size_t auxv_count; /* with its end */
};

struct vectors vectors_at(uintptr_t *sp);

/* The value's place, or one that reads as zero if the kernel gave none. */
uint64_t *vectors_auxiliary(const struct vectors *vectors, uint64_t type);

/* Takes the last `count` strings out of the environment, and leaves the program's name in their place, as AT_EXECFN. */
void vectors_erase_records(struct vectors *vectors, size_t count, const char *name);

/* Tells the kernel of the program's layout, for brk and for /proc/self/{auxv,environ,stat}. */
void vectors_publish(const struct vectors *vectors, const struct image *program, uintptr_t heap);
