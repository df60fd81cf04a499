/*
 * The C side of the lanes. No register is left over to name the thread, so the fast lane does without: it reads what
 * holds for every thread that shares this memory. The slow lane asks the kernel for the thread's alternate signal
 * stack, which is its runtime stack, and from then on the stack pointer names the thread.
 */
#include "base/raw.h"
#include "sandboxd/runtime/code/code.h"
#include "sandboxd/runtime/cpu/foreign.h"
#include "sandboxd/runtime/entry/arch/risc/risc.h"
#include "sandboxd/runtime/entry/dispatch.h"
#include "sandboxd/runtime/guards/guards.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>

/* What the fast lane of every thread reads. The range only grows, so its two ends may be read in separate loads. */
struct lane_shared {
	int64_t below, last; /* a first argument above the one and up to the other takes the slow lane */
	uint64_t *counter;   /* of fast calls, under --stats */
} lane_shared = {UINT32_MAX, -1, NULL};

_Static_assert(offsetof(struct lane_shared, below) == SHARED_BELOW &&
                       offsetof(struct lane_shared, last) == SHARED_LAST &&
                       offsetof(struct lane_shared, counter) == SHARED_COUNTER,
               "offsets.h disagrees");

/* Foreign code's stack protector reads it. The ABI gives the name. */
uintptr_t __stack_chk_guard;

void cpu_lane_avoid(uint32_t first, uint32_t last)
{
	int64_t below = __atomic_load_n(&lane_shared.below, __ATOMIC_RELAXED);
	int64_t highest = __atomic_load_n(&lane_shared.last, __ATOMIC_RELAXED);

	while (below >= first && !__atomic_compare_exchange_n(&lane_shared.below, &below, (int64_t)first - 1, true,
	                                                      __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
		;
	while (highest < last && !__atomic_compare_exchange_n(&lane_shared.last, &highest, last, true, __ATOMIC_SEQ_CST,
	                                                      __ATOMIC_RELAXED))
		;
}

struct thread *thread_self(void)
{
	return (struct thread *)align_up((uintptr_t)__builtin_frame_address(0), THREAD_SIZE) - 1;
}

int cpu_set_thread(struct thread *thread)
{
	thread->lane.keeps_vectors = false; /* a child copies its parent's lane state, but not the saved vectors */
	if (settings_use(sandbox.settings, ADDON_stats) && !lane_shared.counter)
		lane_shared.counter = &thread->fast_calls;
	return 0;
}

long gate_forward(long number, const uint64_t *arguments)
{
	return gate_forward_unless(number, arguments, &thread_self()->signal_waits);
}

long gate_substitute(long number, const uint64_t *arguments)
{
	return gate_substitute_unless(number, arguments, &thread_self()->signal_waits);
}

void gate_exit(long number, long status)
{
	gate_exit_clearing(number, status, &thread_self()->running);
}

long foreign_call(long (*function)(void *context), void *context)
{
	__atomic_store_n(&__stack_chk_guard, sandbox.canary, __ATOMIC_RELAXED);
	return call_with_vectors_aside(function, context);
}

void lane_run(void)
{
	struct thread *thread = thread_self();

	if (!patch_is_site(thread->lane.tail)) {
		thread->lane.resume = thread->lane.tail;
		guards_stray_entry();
	}
	/* The site is looked up, so that no register can lie about it. */
	thread->registers.x[REGISTER_PC] = objects_native_address(thread->lane.tail);
	lane_dispatch();
}

/*
 * Whether the call unmaps the program's stack. Another thread may map those addresses at once, so the way back must not
 * write there, as the way through a trampoline does.
 */
static bool unmaps_stack(const struct registers *registers)
{
	uintptr_t start = registers->x[REGISTER_FIRST], size = registers->x[REGISTER_FIRST + 1];

	return registers_number(registers) == __NR_munmap &&
	       registers_sp(registers) - start < align_up(size, page_size) + BORROWED_DEPTH;
}

/* The kernel ignores a tag on the address in these calls, so the checks of their range must not see one. */
static void drop_tag(struct registers *registers)
{
	switch (registers_number(registers)) {
	case __NR_munmap:
	case __NR_mremap:
	case __NR_mprotect:
	case __NR_pkey_mprotect:
	case __NR_madvise:
	case __NR_mseal:
		registers->x[REGISTER_FIRST] = cpu_untagged(registers->x[REGISTER_FIRST]);
	}
}

void lane_dispatch(void)
{
	struct thread *thread = thread_self();
	struct registers *registers = &thread->registers;
	uint64_t generation = objects_generation();

	thread->lane.resume = registers_pc(registers);
	thread->lane.first_argument = registers->x[REGISTER_FIRST];
	drop_tag(registers);
	if (unmaps_stack(registers))
		thread->lane.tail = 0;
	dispatch();
	/* If code has come or gone, the trampoline may have gone too. */
	if (registers_pc(registers) != thread->lane.resume || objects_generation() != generation)
		thread->lane.tail = 0;
}

/* zpoline needs a call through the register that holds the number, and that would destroy the link register. */
int cpu_zpoline_start(void)
{
	return -EOPNOTSUPP;
}

void cpu_zpoline_patch(uintptr_t resume)
{
	(void)resume;
}

bool cpu_zpoline_far_call(struct context *context)
{
	(void)context;
	return false;
}

bool cpu_zpoline_null_call(void)
{
	return false;
}
