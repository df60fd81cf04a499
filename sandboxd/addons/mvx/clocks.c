#include "sandboxd/addons/mvx/clocks.h"

#include "base/raw.h"
#include "sandboxd/addons/mvx/follow.h"
#include "sandboxd/addons/mvx/helpers.h"
#include "sandboxd/addons/mvx/lead.h"
#include "sandboxd/runtime/code/objects.h"
#include "sandboxd/runtime/code/vdso.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/threads/program_memory.h"

#define CALLS_BEFORE_VDSO 10000 /* in one thread */

static FROZEN bool shares_counter;

/* A policy's rule on the counter comes first. */
void clocks_start(void)
{
	shares_counter = cpu_cycle_counter() && !sandbox.traps_cycle_counter;

	long error = shares_counter ? cpu_cycle_counter()->trap(true) : 0;

	if (error)
		sandbox_fail("cannot trap rdtsc", error);
}

static bool may_use_vdso(struct member *member)
{
	if (!shares_counter || in_lockstep())
		return !shares_counter && !sandbox.traps_cycle_counter;
	if (member->has_trapped_again || __atomic_load_n(&board->uses_counter, __ATOMIC_RELAXED)) {
		if (!member->has_trapped_again)
			cpu_cycle_counter()->trap(true);
		member->has_trapped_again = true;
		return false;
	}
	if (member->clock_calls < CALLS_BEFORE_VDSO && ++member->clock_calls == CALLS_BEFORE_VDSO)
		cpu_cycle_counter()->trap(false);
	return member->clock_calls == CALLS_BEFORE_VDSO;
}

bool clocks_answer(struct member *member, const struct call *call, long *result)
{
	bool is_precise = call->id == CALL_clock_gettime;
	uintptr_t address = call->arguments[is_precise];
	uint64_t time[2];

	if (is_precise ? !vdso_clocks.clock_gettime
	               : call->id != CALL_gettimeofday || !vdso_clocks.gettimeofday || !address || call->arguments[1])
		return false;
	if (!may_use_vdso(member))
		return false;
	member->is_in_vdso = true;
	*result = is_precise ? vdso_clocks.clock_gettime((int)call->arguments[0], time)
	                     : vdso_clocks.gettimeofday(time, NULL);
	member->is_in_vdso = false;
	*result = *result ?: program_write(address, time, sizeof time);
	return true;
}

static bool take_counter(struct member *member, struct registers *registers)
{
	const struct cycle_counter *counter = cpu_cycle_counter();
	uintptr_t at = registers_pc(registers);

	if (!shares_counter || !counter->is_at(registers))
		return false;

	long count = counter->read(registers);

	if (member && !member->is_in_call && !objects_in_loader(at) && !helper_is_at(at)) {
		SHARED_STORE(board->uses_counter, true);
		if (!is_leading)
			follow_counter(member, &count);
		else if (followers_left())
			lead_record_counter(member, count);
	}
	counter->finish(registers, count, true);
	return true;
}

bool clocks_take_signal(struct member *member, const siginfo_t *info, struct context *context)
{
	uint64_t arguments[CALL_ARGUMENTS];

	if (info->si_signo == SIGSEGV && info->si_code == SI_KERNEL)
		return take_counter(member, &context->registers);
	if (info->si_signo != SIGSYS || info->si_code != SIGNAL_FROM_SECCOMP || !member || !member->is_in_vdso)
		return false;
	registers_arguments(&context->registers, arguments);
	registers_set_result(&context->registers,
	                     raw_call((long)arguments[0], (long)arguments[1], 0, 0, 0, 0, info->si_syscall));
	return true;
}
