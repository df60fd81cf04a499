/*
 * Rules on the CPU's time-stamp counter (rdtsc). The kernel makes reading it fault, so no code is patched, and code
 * made at run time obeys the rules too.
 */
#include "sandboxd/addons/hooks/hook_points.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/cpu/foreign.h"
#include "sandboxd/runtime/entry/dispatch.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/output/message.h"

#include <errno.h>

static FROZEN struct hook_set hooks;

struct reading {
	struct detox_call invocation;
	bool was_read;
};

void counter_start(void)
{
	for (uint32_t hook = 0; hook < image_hook_count(sandbox.policy); hook++) {
		if (image_hook(sandbox.policy, hook)->place == HOOK_CYCLE_COUNTER) {
			hook_set_add(&hooks, hook);
			sandbox.traps_cycle_counter = true;
		}
	}
	if (!sandbox.traps_cycle_counter)
		return;

	long error = cpu_cycle_counter() ? cpu_cycle_counter()->trap(true) : -EOPNOTSUPP;

	if (error)
		sandbox_fail("cannot trap rdtsc", error);
}

static long perform(struct detox_call *invocation)
{
	((struct reading *)invocation)->was_read = true;
	return cpu_cycle_counter()->read(invocation->call->registers);
}

/*
 * Unblocks the signals of a crash, since a blocked fault would end the process with no message. The return from the
 * runtime's signal handler restores the mask.
 */
static long run_handler(struct reading *reading)
{
	signals_resume(~(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |
	                 SIGNAL_BIT(SIGTRAP)));
	return foreign_call(invocation_enter, &reading->invocation);
}

bool counter_give_true_count(struct registers *registers)
{
	if (!sandbox.traps_cycle_counter || !cpu_cycle_counter()->is_at(registers))
		return false;
	cpu_cycle_counter()->finish(registers, cpu_cycle_counter()->read(registers), true);
	return true;
}

/* This runs in the runtime's signal handler, where the program's signals are blocked. */
bool counter_take_fault(struct registers *registers)
{
	if (!sandbox.traps_cycle_counter || !cpu_cycle_counter()->is_at(registers))
		return false;

	struct call call = {.monitor = &runtime_monitor, .site = registers_pc(registers), .registers = registers};
	struct reading reading = {.invocation.perform = perform};
	struct verdict verdict = hook_judge(&call, &hooks, &reading.invocation);
	long count = verdict.action == ACTION_HANDLER ? run_handler(&reading) : verdict.result;

	if (reading.invocation.goes_on || action_permits(verdict.action))
		count = perform(&reading.invocation);
	cpu_cycle_counter()->finish(registers, count, reading.was_read);
	__atomic_store_n(&thread_self()->uses_descriptor, false, __ATOMIC_RELEASE);
	return true;
}
