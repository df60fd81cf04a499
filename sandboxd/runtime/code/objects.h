/*
 * Looks up the objects of the process: the ELF files whose code is mapped in it. code.h has the functions that add and
 * remove them.
 */
#pragma once

#include "base/elf/elf_file.h"

struct object {
	uintptr_t start, end; /* the executable mapping */
	uintptr_t bias;       /* a run-time address minus its link-time address */
	const char *path;     /* resolved; empty if unknown */
	const char *soname;   /* or empty */
	bool is_loader;
};

/* Hold the lock while using an object, or another thread may unmap and free it. */
void objects_lock(void);
void objects_unlock(void);

/* NULL if no object has code at this address. The vDSO is an object. */
struct object *object_at(uintptr_t address);

/*
 * A view of the object's whole file, or NULL if the file can no longer be read. That cannot happen under a policy with
 * rules by caller, since the view is then kept from the start.
 */
const struct elf_file *object_file(struct object *object);

/* Changes whenever an object comes or goes. Needs no lock, so a cache can be checked against it. */
uint64_t objects_generation(void);

/* Whether the dynamic loader makes the call at this site. Needs no lock. */
bool objects_in_loader(uintptr_t site);

/*
 * Translates an address in a trampoline to the matching one in the unpatched code, and returns any other address as it
 * is. It may take the lock.
 */
uintptr_t objects_native_address(uintptr_t address);
