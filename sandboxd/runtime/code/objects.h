/* The files whose code is mapped in the program. */
#pragma once

#include "base/elf/elf_file.h"

struct object {
	uintptr_t start, end; /* the executable mapping */
	uintptr_t bias;       /* a run-time address less its link-time address */
	const char *path;     /* resolved; empty if unknown */
	const char *soname;   /* or empty */
	bool is_loader;
};

/* Hold the lock while using an object. */
void objects_lock(void);
void objects_unlock(void);

/* NULL if no object has code at this address. The vDSO is an object. */
struct object *object_at(uintptr_t address);

/* The whole file, or NULL if it can no longer be read. Under a policy with rules by caller it always can. */
const struct elf_file *object_file(struct object *object);

/* Changes whenever an object comes or goes. Needs no lock, so a cache can be checked against it. */
uint64_t objects_generation(void);

/* Whether the dynamic loader makes the call at this site. Needs no lock. */
bool objects_in_loader(uintptr_t site);

/* Where a thread that stands in a trampoline would natively be; any other address as it is. Takes the lock. */
uintptr_t objects_native_address(uintptr_t address);
