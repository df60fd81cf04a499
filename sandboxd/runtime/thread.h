/* The runtime's state for one thread of the program. Its stack lies just below it. */
#pragma once

#include "guards/stack.h"
#include "runtime_arch.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/handlers/handlers.h"
#include "sandboxd/runtime/memory.h"
#include "sandboxd/runtime/signals/signals.h"
#include "sandboxd/runtime/thread_cache.h"

/* What a child starts with. */
struct birth {
	uint64_t flags; /* clone's */
	uintptr_t sp;   /* or 0 for the parent's */
	uint64_t mask;
	uint64_t lineage; /* a new process's, for fault injection */
};

struct thread {
	/* Shared with the assembly. */
	struct thread *self;
	struct lane_state lane;
	struct descriptors *descriptors;
	uint64_t fast_calls;
	uint32_t fast_limit;                     /* numbers from here up take the slow lane */
	volatile uint32_t attention;             /* the slow lane must leave through the signal handler */
	uint32_t running;                        /* the stack is in use */
	_Alignas(16) struct registers registers; /* the program's, while in the slow lane */

	uint64_t slow_calls, trapped_calls;
	bool uses_descriptor; /* holds a number that descriptor() gave */
	struct temporaries temporaries;
	struct thread_signals signals;
	struct thread_handlers handlers;
	const struct own_filter *filters;
	struct counters *counters; /* for fault injection */
	struct channel *channel;   /* to `detox trace` */

	struct birth birth;
	struct stack_extent stack; /* the program's */
	const void *process;       /* the same for the threads of one process; others may share its memory */
	bool is_lent;              /* to a vfork child: the parent releases it */

	/* An exec's copies. After a vfork they outlive the exec, and the parent frees them. */
	void *scratch;
	size_t scratch_size;

	/* These pass on to the next thread that takes this place. */
	struct thread *next, *previous, *next_free;
	bool is_free;
	void *caches[THREAD_CACHE_COUNT];
	size_t cache_sizes[THREAD_CACHE_COUNT];
};

/* The addresses that a thread and its stack have to themselves, aligned to this size. The lower ones may be unmapped.
 */
#define THREAD_SIZE GRANULE

static inline bool thread_stack_has(const struct thread *thread, uintptr_t address)
{
	return (uintptr_t)thread - address <= THREAD_SIZE - sizeof *thread;
}

/* A blank thread, or NULL. */
struct thread *thread_create(void);

/* Makes the calling thread use it: for thread_self(), and as its real alternate signal stack. */
void thread_enter(struct thread *thread);

/* Its place is taken again only once `running` is clear, so a thread can release itself. */
void thread_release(struct thread *thread);

/* Unmaps the places of threads that have ended, but for a few that the next threads will take. */
void thread_trim(void);

/* In the child of a fork: the running thread is the only one. */
void thread_forget_others(void);

/* Every place, free or not, linked by `next`. None goes until thread_list_done(), so the walk needs no lock. */
struct thread *thread_list(void);
void thread_list_done(void);

/* Around a fork. */
void thread_list_lock(void);
void thread_list_unlock(void);
