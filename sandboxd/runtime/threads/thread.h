/*
 * The runtime's state for one thread of the program. Each thread has a slot in the zone: its struct thread is at the
 * top, and its runtime stack lies just below.
 */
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
	uint64_t flags; /* of clone */
	uintptr_t sp;   /* or 0 for the parent's */
	uint64_t mask;
};

/* See descriptors/temporary.h. The first two are futex words. */
struct temporaries {
	uint32_t is_opening; /* in a call that opens a descriptor, once the table has been full */
	uint32_t is_blocked; /* in a call that may wait for ever, so a claim does not wait for it */
	int blocked_pin;     /* the pin that such a call was given, plus 1; 0 if there is none or a claim closed it */
	bool are_open, keeps_claim, took_spares, is_lifted;
	struct rlimit limit; /* to go back to, if it is lifted */
};

struct thread_exec {
	uint64_t mask; /* the program's, while signals are paused for the exec */
	/* Unusually large copies of argv and the environment. After a vfork they outlive the exec, and the parent frees
	 * them. */
	struct scratch {
		void *start;
		size_t size;
	} arguments, environment;
};

/* See task/short_links.c. A child starts with none of this. */
struct proc_entry {
	int number; /* the thread's in the kept /proc, once it has named enough files */
	unsigned namings;
	int last_named;
	unsigned repeats;
	bool has_link; /* DESCRIPTOR_LINK, if it is open, is this thread's link for the descriptor `linked` */
	int linked;
};

struct thread {
	/* Shared with the assembly. */
	struct thread *self;
	struct lane_state lane;
	struct descriptors *descriptors;
	uint64_t fast_calls;
	uint32_t fast_limit;                     /* numbers from here up take the slow lane */
	volatile uint32_t signal_waits;          /* a signal is due, so the slow lane must leave by its exit trap */
	uint32_t running;                        /* the runtime stack is in use */
	_Alignas(16) struct registers registers; /* the program's, while in the slow lane */

	uint64_t slow_calls, trapped_calls;
	uint64_t last_refused; /* `slow_calls`, when a rule last refused a call */
	bool uses_descriptor;  /* holds a number that descriptor() gave */
	struct temporaries temporaries;
	struct proc_entry proc_entry;
	struct thread_signals signals;
	const struct program_filter *filters;
	/* An add-on has pointed the present call's arguments into the zone, so its results may be written there. */
	bool may_write_zone;
	uint64_t addons[ADDON_COUNT][2]; /* see ADDON_STATE() */

	struct child_start child_start;
	struct stack_extent stack; /* the program's */
	const void *process;       /* the same for the threads of one process; others may share its memory */
	bool is_vfork_child;       /* its parent releases this structure */

	struct thread_exec exec;

	/* These pass on to the next thread that takes this slot. */
	struct thread *next, *previous, *next_free;
	bool is_free;
	void *caches[THREAD_CACHE_COUNT];
	uint32_t cache_sizes[THREAD_CACHE_COUNT];
};

/* The size of a slot, which is also its alignment. Its lower pages may be unmapped. */
#define THREAD_SIZE GRANULE

static inline bool thread_stack_has(const struct thread *thread, uintptr_t address)
{
	return (uintptr_t)thread - address <= THREAD_SIZE - sizeof *thread;
}

/* A blank thread, or NULL. */
struct thread *thread_create(void);

/* Makes the calling thread use it: for thread_self(), and as its real alternate signal stack. 0 or a negative errno. */
MUST_CHECK long thread_enter(struct thread *thread);

/* The slot is reused only once `running` is clear, so a thread can release itself. */
void thread_release(struct thread *thread);

/* Unmaps the slots of threads that have ended, but for a few that the next threads will take. */
void thread_trim(void);

/* In the child of a fork: the running thread is the only one. */
void thread_forget_others(void);

/* Every slot, free or not, linked by `next`. None is unmapped until thread_list_done(), so the walk needs no lock. */
struct thread *thread_list(void);
void thread_list_done(void);

/* Held around a fork, so that the child never copies the list in the middle of a change. */
void thread_list_lock(void);
void thread_list_unlock(void);
