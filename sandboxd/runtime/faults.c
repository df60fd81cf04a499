#include "sandboxd/runtime/faults.h"

#include "sandboxd/runtime/memory.h"
#include "sandboxd/runtime/sandbox.h"
#include "sandboxd/runtime/thread.h"

#include <errno.h>
#include <string.h>

#define INTERRUPTED_LIMIT 4

/* The turns that one call has taken. */
struct turns {
	uintptr_t site, sp;
	long number;
	uint64_t taken; /* a bit for each counter */
	uint64_t ordinals[COUNTER_LIMIT];
};

/* A signal handler makes calls of its own before the interrupted one starts again, and may itself be interrupted. */
struct memory {
	struct turns current;
	struct turns interrupted[INTERRUPTED_LIMIT];
	unsigned oldest;
};

static struct memory *own_memory(void)
{
	return thread_cache(THREAD_CACHE_FAULTS, sizeof(struct memory));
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

int faults_start(void)
{
	if (!sandbox.policy->counter_count)
		return 0;
	thread_self()->counters = create(mix(0, sandbox.settings->seed));
	return thread_self()->counters ? 0 : -ENOMEM;
}

void faults_resume(const void *counters)
{
	memcpy(thread_self()->counters, counters, sizeof(struct counters));
	thread_self()->counters->users = 1;
}

static void recall(struct memory *memory, const struct call *call)
{
	struct turns *current = &memory->current;

	current->site = call->site;
	current->sp = registers_sp(call->registers);
	current->number = call->number;
	current->taken = 0;
	for (struct turns *old = memory->interrupted; old < memory->interrupted + INTERRUPTED_LIMIT; old++) {
		if (old->taken && old->site == current->site && old->sp == current->sp && old->number == call->number) {
			*current = *old;
			old->taken = 0;
		}
	}
}

static void put_aside(struct memory *memory)
{
	for (unsigned i = 0; i < INTERRUPTED_LIMIT; i++) {
		if (!memory->interrupted[i].taken) {
			memory->interrupted[i] = memory->current;
			return;
		}
	}
	/* Handlers that jump away leave calls that never start again. */
	memory->interrupted[memory->oldest++ % INTERRUPTED_LIMIT] = memory->current;
}

long faults_around(struct call *call, call_handler *perform)
{
	struct memory *memory = own_memory();

	if (memory)
		recall(memory, call);

	long result = perform(call);

	if (memory && memory->current.taken && result == CALL_RESTART)
		put_aside(memory);
	return result;
}

struct turn faults_turn(struct witness *witness, uint32_t counter)
{
	struct counters *counters = thread_self()->counters;
	struct memory *memory = own_memory();
	uint64_t bit = 1UL << counter;
	uint64_t ordinal = memory && memory->current.taken & bit
	                           ? memory->current.ordinals[counter]
	                           : __atomic_add_fetch(&counters->calls[counter], 1, __ATOMIC_RELAXED);

	(void)witness;
	if (memory) {
		memory->current.taken |= bit;
		memory->current.ordinals[counter] = ordinal;
	}
	return (struct turn){ordinal, mix(mix(counters->lineage, counter), ordinal) % DIE_FACES + 1};
}

void faults_forget_turns(void)
{
	struct memory *memory = thread_self()->counters ? own_memory() : NULL;

	if (memory)
		memory->current.taken = 0;
}

uint64_t faults_ordinal(struct verdict verdict)
{
	const struct test *timing = rule_timing(sandbox.policy, image_rule(sandbox.policy, verdict.rule));
	const struct memory *memory = timing ? own_memory() : NULL;

	return memory && memory->current.taken >> timing->value & 1 ? memory->current.ordinals[timing->value] : 0;
}

uint64_t faults_next_lineage(void)
{
	struct counters *counters = thread_self()->counters;

	if (!counters)
		return 0;
	return mix(counters->lineage, COUNTER_LIMIT + __atomic_fetch_add(&counters->children, 1, __ATOMIC_RELAXED));
}

bool faults_inherit(struct counters **counters, bool is_thread, uint64_t lineage)
{
	struct counters *own = thread_self()->counters;

	if (!own)
		return true;
	if (is_thread)
		__atomic_add_fetch(&own->users, 1, __ATOMIC_RELAXED);
	*counters = is_thread ? own : create(lineage);
	return *counters;
}

void faults_restart(uint64_t lineage)
{
	if (thread_self()->counters)
		*thread_self()->counters = (struct counters){.users = 1, .lineage = lineage};
}

void faults_release(struct counters *counters)
{
	if (counters && __atomic_sub_fetch(&counters->users, 1, __ATOMIC_ACQ_REL) == 0)
		memory_give(counters, sizeof *counters);
}
