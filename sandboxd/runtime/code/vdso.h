/*
 * The vDSO answers some calls without entering the kernel, so neither a site nor the trap sees them. If the policy or
 * an add-on needs to see such a call, the program gets a copy of the vDSO's symbol table in which that function is a
 * stub that makes the system call. The other functions stay the kernel's.
 */
#pragma once

#include "base/common.h"

/* Takes the kernel's value of AT_SYSINFO_EHDR, and returns the value that the program should get. */
uintptr_t vdso_start(uintptr_t original);

bool vdso_stub_at(uintptr_t address);

/* The kernel's own functions, if the program has been given a copy; or NULL. They may fall back on a system call. */
extern struct vdso_clocks {
	int (*clock_gettime)(int clock, void *time);
	int (*gettimeofday)(void *time, void *zone);
} vdso_clocks;
