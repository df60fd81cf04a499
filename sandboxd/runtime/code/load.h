/* Maps a program or its dynamic loader as the kernel would, and has its code rewritten. */
#pragma once

#include "base/common.h"

struct loaded;

/* Where an object was loaded, and what the runtime needs to know in order to start it. */
struct load_info {
	uintptr_t bias, entry;
	uintptr_t headers; /* the program headers, for AT_PHDR */
	unsigned header_count;
	uintptr_t code_start, code_end, data_start, data_end, end;
	uintptr_t relro; /* the start of PT_GNU_RELRO, which the loader makes read-only; or 0 */
	bool is_fixed, wants_executable_stack;
	struct loaded *code; /* its last executable segment */
};

/*
 * Loads a position-independent file at `base`, or where the kernel chooses if that is 0. `path` is as in struct
 * code_file. Failure ends the process.
 */
void load_object(struct load_info *info, int fd, const char *path, uintptr_t base);
