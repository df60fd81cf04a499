/*
 * The add-on interface. An add-on is a part of the runtime that only some runs use, such as tracing. The rest of the
 * runtime calls it only through its struct addon. One that a run does not use is never called, and its code is left
 * out of the runtime's image.
 */
#pragma once

#include "policy/core/eval/eval.h"
#include "sandboxd/abi/addons.h"
#include "sandboxd/monitor/outcome.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/threads/thread.h"

struct loaded;
struct record;
struct start_stack;

/* Any member may be NULL, but `around` and `make` need `wants`, and `exec` needs `resume`. */
struct addon {
	/* First, after an exec: takes the state that `exec` wrote in the previous runtime. */
	void (*resume)(const void *state, size_t size);
	/* Next, before the lanes are chosen and any code is loaded. */
	void (*start)(const struct start_stack *stack);
	/* Last, once the program is loaded. */
	void (*ready)(void);

	/* Whether calls of this kind go through `around`, and so take the slow lane. */
	bool (*wants)(enum call_id call);
	/* Takes a call to its outcome, usually by way of dispatch_after(). */
	struct outcome (*around)(struct call *call);
	/* Makes a wanted call that has been permitted, by way of `make`. Its arguments point to what was judged. */
	long (*make)(struct call *call, call_maker *make);
	/* For an entry into the slow lane with a number that no kernel has. True if the entry was this add-on's. */
	bool (*take_entry)(struct call *call);

	/*
	 * Before a call is judged. It may add to the witness. To refuse the call itself, it sets *refusal and returns
	 * false.
	 */
	bool (*judge)(struct witness *witness, const struct call *call, const struct request *request,
	              struct verdict *refusal);
	/* Writes a verdict's record in the place of report_verdict(), to which it may give a fuller request. */
	void (*record)(const struct call *call, const struct request *request, struct verdict verdict);
	/* Adds what only the add-on knows to a record that has its call and its verdict. */
	void (*annotate)(struct record *record);

	/*
	 * Before a thread or a process is made. `child` is NULL unless it will share memory. Returns false if memory is
	 * short.
	 */
	bool (*fork)(struct thread *child, uint64_t clone_flags);
	/* Afterwards, in the child, and in the parent even if the call failed. */
	void (*forked)(bool in_child, uint64_t clone_flags);
	/* Before an exec. It writes the state to hand on, and returns its size, which is at most ADDON_EXEC_SIZE. */
	size_t (*exec)(void *state);
	/* For an exit or an exit_group that is certain to be made. */
	void (*exit)(const struct call *call);
	/* For a thread that has ended, or a child that could not be made. */
	void (*release)(struct thread *thread);

	/* Whether the runtime takes this signal even if the program has no use for it. */
	bool (*watches)(int signal);
	/* For each signal that the runtime takes. True if the add-on caused it, and the context can go on. */
	bool (*take_signal)(const siginfo_t *info, struct context *context);
	/* For a signal that is about to reach the program. */
	void (*deliver)(const siginfo_t *info);
	/* For one that the runtime has taken, and that is about to have its default action. */
	void (*die)(const siginfo_t *info);

	/*
	 * For code that is newly mapped and has not run, that is unmapped, and that has new protections. The first two
	 * are called with objects_lock() held.
	 */
	void (*code_added)(struct loaded *loaded, bool is_private);
	void (*code_removed)(const struct loaded *loaded);
	void (*code_protected)(uintptr_t start, size_t size, int protection);
	/* For a stack walk: the return address that a frame would hold without the add-on. */
	uintptr_t (*true_return)(uintptr_t address, uintptr_t sp);
};

#define ADDON_EXEC_SIZE 1024

/* By enum addon_id; NULL for one that this run does not use. */
extern const struct addon *addons[ADDON_COUNT];

/* Runs the statement for each add-on of this run that has the member, in order. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `addon` is a name that the macro declares. */
#define FOR_EACH_ADDON(addon, member)                                                                                  \
	for (const struct addon *const *cursor = addons, *addon;                                                       \
	     sandbox.settings->addons && cursor < addons + ADDON_COUNT; cursor++)                                      \
		if ((addon = *cursor) && addon->member)
/* NOLINTEND(bugprone-macro-parentheses) */

/* An add-on's state for a thread. It starts zeroed, and the child of a fork has a copy. */
#define ADDON_STATE(thread, name, type)                                                                                \
	({                                                                                                             \
		_Static_assert(sizeof(type) <= sizeof *(thread)->addons, "the state is too large");                    \
		(type *)(thread)->addons[ADDON_##name];                                                                \
	})

/* As thread_cache(). `index` is among those that enum addon_cache gives the add-on. */
#define ADDON_CACHE(name, index, size) thread_cache(THREAD_CACHE_ADDONS + CACHE_OF_##name + (index), size)

/* Fills `addons` from the settings. */
void addons_choose(void);
/* Whether any add-on of this run wants the call, or watches the signal. */
bool addons_want(enum call_id call);
bool addons_watch(int signal);

/* Each add-on's folder defines its table. */
#define ADDON_TABLE(name) extern const struct addon name##_addon;
ADDONS(ADDON_TABLE)
#undef ADDON_TABLE
