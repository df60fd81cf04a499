/* The runtime's state for one thread of the program. Its stack lies just below it. */
#pragma once

#include "guards/stack.h"
#include "runtime_arch.h"
#include "sandboxd/runtime/cpu/call_maker.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/threads/cache.h"
#include "sandboxd/runtime/threads/signal_state.h"

#include <sys/resource.h>

/* What a child starts with. */
struct child_start {
	uint64_t flags; /* clone's */
	uintptr_t sp;   /* or 0 for the parent's */
	uint64_t mask;
};

/* See descriptors/temporary.h. The first two are futex words. */
struct temporaries {
	uint32_t are_open;
	uint32_t is_blocked; /* in a call that may wait for ever, and so holds up no claim */
	int blocked_pin;     /* the one that such a call was given, plus 1; 0 if there is none or a claim took it */
	bool took_spares, is_lifted;
	struct rlimit limit; /* to go back to, if it is lifted */
};

struct thread_exec {
	uint64_t mask; /* the program's, while signals are paused for the exec */
	/* The copies of its arguments and of its environment. After a vfork they outlive the exec, and the parent frees
	 * them. */
	struct scratch {
		void *start;
		size_t size;
	} arguments, environment;
};

struct thread {
	/* Shared with the assembly. */
	struct thread *self;
	struct lane_state lane;
	struct descriptors *descriptors;
	uint64_t fast_calls;
	uint32_t fast_limit;                     /* numbers from here up take the slow lane */
	volatile uint32_t signal_waits;          /* the slow lane must leave through the signal handler */
	uint32_t running;                        /* the stack is in use */
	_Alignas(16) struct registers registers; /* the program's, while in the slow lane */

	uint64_t slow_calls, trapped_calls;
	bool uses_descriptor; /* holds a number that descriptor() gave */
	struct temporaries temporaries;
	struct thread_signals signals;
	const struct program_filter *filters;
	bool may_write_zone; /* an add-on has pointed the call in hand at the runtime's memory, where results must then
	                        go */
	uint64_t addons[ADDON_COUNT][2]; /* see ADDON_STATE() */

	struct child_start child_start;
	struct stack_extent stack; /* the program's */
	const void *process;       /* the same for the threads of one process; others may share its memory */
	bool is_vfork_child;       /* to a vfork child: the parent releases it */

	struct thread_exec exec;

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

/* Makes the calling thread use it: for thread_self(), and as its real alternate signal stack. 0 or a negative errno. */
MUST_CHECK long thread_enter(struct thread *thread);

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
