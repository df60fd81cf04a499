#include "sandboxd/addons/injection/injection.h"

#include "policy/core/eval/image.h"
#include "sandboxd/records/record.h"
#include "sandboxd/runtime/entry/dispatch.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/threads/addon.h"

#include <errno.h>
#include <linux/sched.h>
#include <string.h>

#define INTERRUPTED_LIMIT 4

/* One for each process. An exec hands it on. */
struct counters {
	uint64_t users;
	uint64_t lineage, children;
	uint64_t calls[COUNTER_LIMIT];
};

_Static_assert(sizeof(struct counters) <= ADDON_EXEC_SIZE, "an exec must hand the counters on");

struct state {
	struct counters *counters;
	uint64_t child_lineage; /* of the process that is being forked */
};

static struct state *state_of(struct thread *thread)
{
	return ADDON_STATE(thread, injection, struct state);
}

/* The turns that one call has taken. */
struct turns {
	uintptr_t site, sp;
	long number;
	uint64_t taken; /* a bit for each counter */
	uint64_t ordinals[COUNTER_LIMIT];
};

/*
 * The turns of the present call, and of interrupted calls that will start again. There may be several, since a signal
 * handler makes calls before the interrupted one restarts, and may itself be interrupted.
 */
struct history {
	struct turns current;
	struct turns interrupted[INTERRUPTED_LIMIT];
	unsigned oldest;
};

static struct history *thread_history(void)
{
	return ADDON_CACHE(injection, 0, sizeof(struct history));
}

/* SplitMix64's step. */
static uint64_t mix(uint64_t state, uint64_t value)
{
	state += (value + 1) * 0x9e3779b97f4a7c15;
	state = (state ^ state >> 30) * 0xbf58476d1ce4e5b9;
	state = (state ^ state >> 27) * 0x94d049bb133111eb;
	return state ^ state >> 31;
}

static struct counters *create(uint64_t lineage)
{
	struct counters *counters = memory_take(sizeof *counters);

	if (counters) {
		counters->users = 1;
		counters->lineage = lineage;
	}
	return counters;
}

static void start(const struct start_stack *stack UNUSED)
{
	struct state *state = state_of(thread_self());

	if (!state->counters && !(state->counters = create(mix(0, sandbox.settings->seed))))
		sandbox_fail("cannot count calls", -ENOMEM);
}

static size_t hand_on(void *state)
{
	*(struct counters *)state = *state_of(thread_self())->counters;
	return sizeof(struct counters);
}

static void resume(const void *state, size_t size)
{
	start(NULL);

	struct counters *counters = state_of(thread_self())->counters;

	memcpy(counters, state, smaller(size, sizeof *counters));
	counters->users = 1;
}

static void recall(struct history *history, const struct call *call)
{
	struct turns *current = &history->current;

	current->site = call->site;
	current->sp = registers_sp(call->registers);
	current->number = call->number;
	current->taken = 0;
	for (struct turns *old = history->interrupted; old < history->interrupted + INTERRUPTED_LIMIT; old++) {
		if (old->taken && old->site == current->site && old->sp == current->sp && old->number == call->number) {
			*current = *old;
			old->taken = 0;
		}
	}
}

static void put_aside(struct history *history)
{
	for (unsigned i = 0; i < INTERRUPTED_LIMIT; i++) {
		if (!history->interrupted[i].taken) {
			history->interrupted[i] = history->current;
			return;
		}
	}
	/*
	 * All are in use, so one is replaced. A signal handler that jumps away leaves a call that never starts again.
	 */
	history->interrupted[history->oldest++ % INTERRUPTED_LIMIT] = history->current;
}

static bool wants(enum call_id call)
{
	return !policy_plan(sandbox.policy, call)->settled;
}

/* However often a call is judged or restarted, it has one turn at each rule. */
static struct outcome around(struct call *call)
{
	struct history *history = thread_history();

	if (history)
		recall(history, call);

	struct outcome outcome = dispatch_after(ADDON_injection, call);

	if (history && history->current.taken && outcome.kind == OUTCOME_RESTART)
		put_aside(history);
	return outcome;
}

static struct turn take_turn(struct witness *witness, uint32_t counter)
{
	struct counters *counters = state_of(thread_self())->counters;
	struct history *history = thread_history();
	uint64_t bit = 1UL << counter;
	uint64_t ordinal = history && history->current.taken & bit
	                           ? history->current.ordinals[counter]
	                           : __atomic_add_fetch(&counters->calls[counter], 1, __ATOMIC_RELAXED);

	(void)witness;
	if (history) {
		history->current.taken |= bit;
		history->current.ordinals[counter] = ordinal;
	}
	return (struct turn){ordinal, mix(mix(counters->lineage, counter), ordinal) % DIE_FACES + 1};
}

static bool judge(struct witness *witness, const struct call *call UNUSED, const struct request *request UNUSED,
                  struct verdict *refusal UNUSED)
{
	witness->turn = take_turn;
	return true;
}

void injection_forget_turns(void)
{
	struct history *history = thread_history();

	if (history)
		history->current.taken = 0;
}

static void add_ordinal(struct record *record)
{
	const struct test *timing = rule_timing(sandbox.policy, image_rule(sandbox.policy, record->verdict.rule));
	const struct history *history = timing ? thread_history() : NULL;

	if (history && history->current.taken >> timing->value & 1)
		record->ordinal = history->current.ordinals[timing->value];
}

static bool before_fork(struct thread *child, uint64_t flags)
{
	struct state *parent = state_of(thread_self());
	struct counters *counters = parent->counters;

	if (flags & CLONE_THREAD)
		__atomic_add_fetch(&counters->users, child != NULL, __ATOMIC_RELAXED);
	else
		parent->child_lineage = mix(counters->lineage, COUNTER_LIMIT + __atomic_fetch_add(&counters->children,
		                                                                                  1, __ATOMIC_RELAXED));
	return !child || (state_of(child)->counters = flags & CLONE_THREAD ? counters : create(parent->child_lineage));
}

static void forked(bool in_child, uint64_t flags)
{
	struct state *state = state_of(thread_self());

	if (in_child && !(flags & CLONE_VM))
		*state->counters = (struct counters){.users = 1, .lineage = state->child_lineage};
}

static void release(struct thread *thread)
{
	struct counters *counters = state_of(thread)->counters;

	if (counters && __atomic_sub_fetch(&counters->users, 1, __ATOMIC_ACQ_REL) == 0)
		memory_give(counters, sizeof *counters);
}

const struct addon injection_addon = {
        .resume = resume,
        .start = start,
        .wants = wants,
        .around = around,
        .judge = judge,
        .annotate = add_ordinal,
        .fork = before_fork,
        .forked = forked,
        .exec = hand_on,
        .release = release,
};
