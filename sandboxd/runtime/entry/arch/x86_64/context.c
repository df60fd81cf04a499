/* Reads the labels of lanes.S and copy.S to tell what a signal interrupted. */
#include "offsets.h"
#include "sandboxd/runtime/code/lane_table.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/entry/signal_handler.h"
#include "sandboxd/runtime/threads/thread.h"
#include "zpoline.h"

#define AGREES(offset, type, member) _Static_assert(offsetof(struct type, member) == (offset), "offsets.h disagrees")
AGREES(THREAD_SELF, thread, self);
AGREES(THREAD_RESUME, thread, lane.resume);
AGREES(THREAD_NUMBER, thread, lane.number);
AGREES(THREAD_FLAGS, thread, lane.flags);
AGREES(THREAD_DESCRIPTORS, thread, descriptors);
AGREES(THREAD_FAST_CALLS, thread, fast_calls);
AGREES(THREAD_FAST_LIMIT, thread, fast_limit);
AGREES(THREAD_SIGNAL_WAITS, thread, signal_waits);
AGREES(THREAD_RUNNING, thread, running);
AGREES(SAVED(3), thread, registers.r11);
AGREES(SAVED_RAX, thread, registers.rax);
AGREES(SAVED_RCX, thread, registers.rcx);
AGREES(SAVED_RSP, thread, registers.rsp);
AGREES(SAVED_RIP, thread, registers.rip);
AGREES(SAVED_RFLAGS, thread, registers.rflags);
AGREES(DESCRIPTORS_FIRST, descriptors, first);
AGREES(DESCRIPTORS_SPAN, descriptors, span);
AGREES(LANE_KIND, lane, kind);
AGREES(LANE_RESULT, lane, result);
_Static_assert(LANE_COUNT == CALL_NUMBER_LIMIT && LANE_KIND_FORWARD == LANE_FORWARD, "offsets.h disagrees");
_Static_assert(RESULT_RESTART == CALL_RESTART, "offsets.h disagrees"); /* NOLINT(misc-redundant-expression) */

extern const char lane_leave[], lane_exit_trap_end[], lane_resume_saved[], lane_number_saved[], lane_flags_saved[],
        lane_checked[], lane_called[], lane_called_end[], lane_slow[];
extern const char gate_forward_check[], gate_forward_done[], gate_substitute_check[], gate_substitute_done[],
        gate_restart[], gate_sigreturn[];
extern const char copy_start[], copy_failed[];

#define FLAGS_OF_LAHF 0xd5U
#define FLAG_OVERFLOW_BIT 11

static bool between(const struct registers *registers, const char *start, const char *end)
{
	return registers->rip >= (uintptr_t)start && registers->rip < (uintptr_t)end;
}

/* The lanes change only rax, rcx, r11 and the flags before the call, and nothing outside the thread. */
static void back_to_site(struct registers *registers, const struct lane_state *lane)
{
	uintptr_t resume = between(registers, lane_entry, lane_resume_saved) ? registers->rcx : lane->resume;

	if (!between(registers, lane_entry, lane_number_saved))
		registers->rax = lane->number;
	if (!between(registers, lane_entry, lane_flags_saved)) {
		registers->rflags &= ~(uint64_t)(FLAGS_OF_LAHF | 1U << FLAG_OVERFLOW_BIT);
		registers->rflags |= (lane->flags >> 8 & FLAGS_OF_LAHF) | (lane->flags & 1) << FLAG_OVERFLOW_BIT;
	}
	registers->rip = resume - CPU_CALL_SIZE;
	registers->rcx = resume;
	registers->r11 = registers->rflags;
}

enum signal_location context_make_native(struct context *context)
{
	struct thread *thread = thread_self();
	struct registers *registers = &context->registers;

	if (between(registers, lane_leave, lane_entry)) {
		*registers = thread->registers;
		return AFTER_CALL;
	}
	if (between(registers, lane_called, lane_called_end)) {
		registers->rip = registers->rcx = thread->lane.resume;
		return AFTER_CALL;
	}
	if (between(registers, lane_entry, lane_slow)) {
		back_to_site(registers, &thread->lane);
		return BEFORE_CALL;
	}
	if (zpoline_back_to_site(registers))
		return BEFORE_CALL;
	return thread_stack_has(thread, registers->rsp) ? IN_RUNTIME : IN_PROGRAM;
}

void context_leave_trampoline(struct context *context, uintptr_t native)
{
	context->registers.rip = native;
	if (context->registers.r11 == (uintptr_t)lane_entry)
		context->registers.r11 = context->registers.rflags;
}

bool context_fail_copy(struct context *context)
{
	if (!between(&context->registers, copy_start, copy_failed))
		return false;
	context->registers.rip = (uintptr_t)copy_failed;
	return true;
}

void context_interrupt(struct context *context)
{
	if (between(&context->registers, gate_forward_check, gate_forward_done) ||
	    between(&context->registers, gate_substitute_check, gate_substitute_done))
		context->registers.rip = (uintptr_t)gate_restart;
}

bool context_is_exit_trap(const struct context *context)
{
	return context->registers.rip == (uintptr_t)lane_exit_trap_end;
}

void context_enter_lane(struct context *context, int number)
{
	struct registers *registers = &context->registers;

	thread_self()->lane = (struct lane_state){
	        .resume = registers->rip,
	        .number = (uint32_t)number,
	        .flags = (registers->rflags & 0xff) << 8 | (registers->rflags >> FLAG_OVERFLOW_BIT & 1),
	};
	registers->rip = (uintptr_t)lane_checked;
}

void cpu_set_signal_entry(struct signal_action *action)
{
	action->handler = (uintptr_t)signals_receive;
	action->flags |= ACTION_HAS_RESTORER;
	action->restorer = (uintptr_t)gate_sigreturn;
}
