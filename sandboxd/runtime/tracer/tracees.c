#include "sandboxd/runtime/tracer/tracees.h"

#include "sandboxd/runtime/memory/zone.h"

#include <linux/ptrace.h>

/* The list only grows, and so is walked without a lock. */
static struct tracee *tracees;

static struct tracee *first_tracee(void)
{
	return __atomic_load_n(&tracees, __ATOMIC_ACQUIRE);
}

struct tracee *tracee_find(int tid)
{
	for (struct tracee *each = first_tracee(); each && tid > 0; each = each->next)
		if (__atomic_load_n(&each->tid, __ATOMIC_RELAXED) == tid)
			return each;
	return NULL;
}

static struct tracee *take_entry(int tid)
{
	for (struct tracee *each = first_tracee(); each; each = each->next)
		if (__atomic_compare_exchange_n(&each->tid, &(int){0}, tid, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			return each;

	struct tracee *entry = memory_take(sizeof *entry);

	if (!entry)
		return NULL;
	*entry = (struct tracee){.next = first_tracee(), .tid = tid};
	while (!__atomic_compare_exchange_n(&tracees, &entry->next, entry, true, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE))
		;
	return entry;
}

struct tracee *tracee_get(int tid)
{
	struct tracee *tracee = tracee_find(tid);

	if (!tracee && (tracee = take_entry(tid))) {
		tracee->request = PTRACE_CONT;
		tracee->hides_exit = tracee->hid_steps = false;
		tracee->exec = EXEC_NONE;
	}
	return tracee;
}

void tracee_forget(int tid)
{
	struct tracee *tracee = tracee_find(tid);

	if (tracee)
		__atomic_store_n(&tracee->tid, 0, __ATOMIC_RELEASE);
}
