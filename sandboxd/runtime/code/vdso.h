/*
 * The vDSO answers some calls without the kernel, so no site or trap sees them. If the policy has something to say
 * about one, the program is shown a copy of the vDSO's symbol table in which that function is a stub that makes the
 * call. The other functions stay the kernel's.
 */
#pragma once

#include "base/common.h"

/* Takes AT_SYSINFO_EHDR, and returns what the program gets for it. */
uintptr_t vdso_start(uintptr_t original);

bool vdso_stub_at(uintptr_t address);
