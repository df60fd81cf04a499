/* The hooked functions of this process, and what the files of this folder share. */
#pragma once

#include "sandboxd/addons/handlers/invocation.h"
#include "sandboxd/addons/hooks/cpu_hooks.h"
#include "sandboxd/addons/hooks/hooks.h"

struct hook_point {
	struct loaded *owner; /* NULL if the place is free */
	uintptr_t entry;
	size_t size;
	struct hook_set hooks;
	bool is_resolver; /* of an IFUNC: it is not judged, but the function that it returns is */
	bool is_patched;  /* or else only an IFUNC's result leads here */
	struct trampoline trampoline;
};

/* points.c. These need no lock: a point goes only with its object, whose code no thread may then be running. */
const struct hook_point *hook_point_numbered(long number);
/* Where a thread goes on that has faulted at this address, or 0 if it is no trap of a hook. */
uintptr_t hook_point_after_trap(uintptr_t address);
/* The address to give in the stead of the one that an IFUNC's resolver has returned. */
uintptr_t hook_point_for_resolved(const struct hook_point *resolver, uintptr_t function);

/* verdict.c */
/* The hook's symbol, or "rdtsc". */
const char *hook_name(uint32_t hook);
/* Judges and records. If the verdict is a handler's, *invocation is ready for it, but for its `perform`. */
struct verdict hook_judge(struct call *call, const struct hook_set *hooks, struct detox_call *invocation);

/* counter.c */
void counter_start(void);
/* For a fault in the program, and for one in a handler, from which no rule keeps the true count. */
bool counter_take_fault(struct registers *registers);
bool counter_give_true_count(struct registers *registers);
