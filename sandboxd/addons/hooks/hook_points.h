/* The hook points, or hooked functions, of this process. It also declares what verdict.c and counter.c offer. */
#pragma once

#include "sandboxd/addons/handlers/invocation.h"
#include "sandboxd/addons/hooks/cpu_hooks.h"
#include "sandboxd/addons/hooks/hooks.h"

struct hook_point {
	struct loaded *owner; /* NULL if this entry is free */
	uintptr_t entry;
	size_t size;
	struct hook_set hooks;
	bool is_resolver; /* of an IFUNC: it is not judged, but the function that it returns is */
	bool is_patched;  /* or else only an IFUNC's result leads here */
	struct trampoline trampoline;
};

/*
 * hook_points.c. These need no lock: a hook point is removed only with its object, whose code no thread may then be
 * running.
 */
const struct hook_point *hook_point_numbered(long number);
/* Where a thread that has faulted at this address goes on, or 0 if no hook has put a faulting instruction there. */
uintptr_t hook_point_after_trap(uintptr_t address);
/* The address to give the program instead of the one that an IFUNC's resolver has returned. */
uintptr_t hook_point_for_resolved(const struct hook_point *resolver, uintptr_t function);

/* verdict.c */
/* The hook's symbol, or "rdtsc". */
const char *hook_name(uint32_t hook);
/* Judges and records. If the verdict is a handler's, *invocation is ready for it, but for its `perform`. */
struct verdict hook_judge(struct call *call, const struct hook_set *hooks, struct detox_call *invocation);

/* counter.c */
void counter_start(void);
/*
 * For a read of the counter: the first judges one in the program, and the second gives a handler the true count, to
 * which no rule applies. Both return false if the fault is something else.
 */
bool counter_take_fault(struct registers *registers);
bool counter_give_true_count(struct registers *registers);
