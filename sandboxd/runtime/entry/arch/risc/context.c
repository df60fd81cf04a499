/* Reads the labels of lanes.S and copy.S to tell what a signal interrupted. */
#include "sandboxd/runtime/code/code.h"
#include "sandboxd/runtime/code/lane_table.h"
#include "sandboxd/runtime/entry/arch/risc/risc.h"
#include "sandboxd/runtime/entry/signal_handler.h"
#include "sandboxd/runtime/guards/guards.h"
#include "sandboxd/runtime/threads/program_memory.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>

#define AGREES(offset, type, member) _Static_assert(offsetof(struct type, member) == (offset), "offsets.h disagrees")
AGREES(THREAD_TAIL, thread, lane.tail);
AGREES(THREAD_SIGNAL_WAITS, thread, signal_waits);
AGREES(THREAD_REGISTERS, thread, registers);
_Static_assert(1 << LANE_COUNT_BITS == CALL_NUMBER_LIMIT && 1 << LANE_CONSTANT_BIT == LANE_CONSTANT &&
                       offsetof(struct lane, result) == 4 && offsetof(stack_t, ss_size) == 16,
               "offsets.h disagrees");
_Static_assert(RESULT_RESTART == CALL_RESTART, "offsets.h disagrees"); /* NOLINT(misc-redundant-expression) */

extern const char lane_leave[], lane_exit_trap[], lane_exit_trap_end[], lane_extras_saved[], lane_called[],
        lane_answered[], lane_fast_end[], lane_find_thread[], lane_finding_thread[], lane_slow[], lane_trapped[];
extern const char gate_forward_check[], gate_forward_done[], gate_substitute_check[], gate_substitute_done[],
        gate_restart[];
extern const char copy_start[], copy_failed[], hook_fault[];

static bool between(const struct registers *registers, const char *start, const char *end)
{
	return registers_pc(registers) >= (uintptr_t)start && registers_pc(registers) < (uintptr_t)end;
}

static bool is_at(const struct registers *registers, const char *label)
{
	return registers_pc(registers) == (uintptr_t)label;
}

/*
 * Restores two registers that were saved on the program's stack. If that has been unmapped meanwhile they are zeroed,
 * so that the runtime's values do not leak.
 */
static void give_back(struct registers *registers, unsigned first, size_t depth)
{
	uint64_t *pair = &registers->x[first];

	if (program_read(pair, registers_sp(registers) - depth, 2 * sizeof *pair) < 0)
		pair[0] = pair[1] = 0;
}

/* Out of the lanes and the trampoline, to `back` bytes before the instruction that follows the site. */
static void leave_lanes(struct registers *registers, size_t back)
{
	struct lane_state *lane = &thread_self()->lane;

	lane->resume = objects_native_address(registers->x[REGISTER_TAIL]);
	give_back(registers, REGISTER_SCRATCH, BORROWED_DEPTH);
	registers_set_pc(registers, lane->resume - back);
}

static bool is_before_call(const struct registers *registers)
{
	return (between(registers, lane_entry, lane_fast_end) && !is_at(registers, lane_called) &&
	        !is_at(registers, lane_answered)) ||
	       between(registers, lane_find_thread, lane_slow);
}

static void back_to_site(struct registers *registers)
{
	if (between(registers, lane_finding_thread, lane_slow)) {
		/* sigaltstack's answer is an address in the zone, and must not stay on the program's stack. */
		copy_bytes(registers_sp(registers) - ANSWER_DEPTH, (uintptr_t) & (uint64_t){0}, sizeof(uint64_t));
		registers->x[REGISTER_FIRST] = registers->x[REGISTER_EXTRA];
		registers->x[REGISTER_FIRST + 1] = registers->x[REGISTER_EXTRA + 1];
		registers->x[REGISTER_NUMBER] = registers->x[REGISTER_SCRATCH];
	}
	if (!between(registers, lane_entry, lane_extras_saved))
		give_back(registers, REGISTER_EXTRA, EXTRAS_DEPTH);
	leave_lanes(registers, CPU_CALL_SIZE);
}

/* For a context that is leaving the slow lane. */
static void adopt(struct context *context)
{
	registers_adopt(&context->registers, &thread_self()->registers);
	frame_return_vectors(context);
}

enum signal_location context_make_native(struct context *context)
{
	struct thread *thread = thread_self();
	struct registers *registers = &context->registers;

	if (between(registers, lane_leave, lane_entry)) {
		adopt(context);
		return AFTER_CALL;
	}
	if (is_at(registers, lane_called) || is_at(registers, lane_answered)) {
		thread->lane.first_argument = registers->x[REGISTER_SCRATCH];
		leave_lanes(registers, 0);
		return AFTER_CALL;
	}
	if (is_before_call(registers)) {
		back_to_site(registers);
		return BEFORE_CALL;
	}
	return thread_stack_has(thread, registers_sp(registers)) ? IN_RUNTIME : IN_PROGRAM;
}

static struct translation translation_at(const struct registers *registers)
{
	objects_lock();

	struct translation translation = code_translation(registers_pc(registers));

	objects_unlock();
	return translation;
}

void context_leave_trampoline(struct context *context, uintptr_t native)
{
	struct registers *registers = &context->registers;

	if (registers_pc(registers) == native)
		return;
	if (translation_at(registers).kind >= TRANSLATION_BORROWING)
		give_back(registers, REGISTER_SCRATCH, BORROWED_DEPTH);
	registers_set_pc(registers, native);
}

bool context_fail_copy(struct context *context)
{
	if (!between(&context->registers, copy_start, copy_failed))
		return false;
	registers_set_pc(&context->registers, (uintptr_t)copy_failed);
	return true;
}

void context_interrupt(struct context *context)
{
	if (between(&context->registers, gate_forward_check, gate_forward_done) ||
	    between(&context->registers, gate_substitute_check, gate_substitute_done))
		registers_set_pc(&context->registers, (uintptr_t)gate_restart);
}

bool context_is_exit_trap(const struct context *context)
{
	return is_at(&context->registers, lane_exit_trap_end);
}

/* Straight into the slow lane: with no trampoline, the fast one has no way back. */
void context_enter_lane(struct context *context, int number)
{
	struct thread *thread = thread_self();

	(void)number; /* its register is as it was */
	thread->registers = context->registers;
	thread->lane.tail = 0;
	registers_set_sp(&context->registers, (uintptr_t)thread - CPU_FRAME_ROOM);
	registers_set_pc(&context->registers, (uintptr_t)lane_trapped);
}

/* For a fault that came before the lane's look at the caller bitmap. */
static void require_site(const struct registers *registers)
{
	if (patch_is_site(registers->x[REGISTER_TAIL]))
		return;
	thread_self()->lane.resume = registers->x[REGISTER_TAIL];
	guards_stray_entry();
}

/* A function keeps vector state that a system call destroys, and only a signal's frame has all of that. */
static void enter_hook(struct context *context)
{
	require_site(&context->registers);
	leave_lanes(&context->registers, 0);
	frame_keep_vectors(context);
	context_enter_lane(context, 0);
}

/*
 * Natively a system call needs no stack and no relay. So if the way into or out of the lanes has faulted on the
 * program's stack, or has led to a retired relay, the call goes on as a trapped one does, which needs neither.
 */
static bool continue_as_trap(struct context *context, uintptr_t fault)
{
	struct thread *thread = thread_self();
	struct registers *registers = &context->registers;

	if (between(registers, lane_leave, lane_exit_trap)) {
		registers_set_pc(registers, (uintptr_t)lane_exit_trap);
		return true;
	}
	if (is_before_call(registers)) {
		require_site(registers);
		back_to_site(registers);
	} else {
		struct translation translation = {0};

		if (!thread_stack_has(thread, registers_sp(registers)))
			translation = translation_at(registers);
		if (translation.kind >= TRANSLATION_BORROWING && fault == registers_pc(registers))
			give_back(registers, REGISTER_SCRATCH, BORROWED_DEPTH);
		else if (translation.kind != TRANSLATION_SAVING)
			return false;
		registers_set_pc(registers, translation.native);
		if (translation.kind == TRANSLATION_RETURNING)
			return true;
	}
	thread->trapped_calls++;
	registers_set_pc(registers, registers_pc(registers) + CPU_CALL_SIZE);
	context_enter_lane(context, 0);
	return true;
}

/*
 * The first argument shares its register with the result. So the kernel takes a trapped call whose argument is -512 to
 * -516, a restart code, for an interrupted one: it steps back, or puts -EINTR there. The siginfo has the true values.
 */
static void undo_false_restart(struct registers *registers, const siginfo_t *info)
{
	int16_t argument = (int16_t)info->si_errno;

	if ((uintptr_t)info->si_call_addr == registers_pc(registers) + CPU_CALL_SIZE)
		registers_set_pc(registers, (uintptr_t)info->si_call_addr);
	else if (registers_result(registers) == -EINTR && argument <= -512 && argument >= -516)
		registers_set_result(registers, argument);
}

void context_receive(int signal, siginfo_t *info, struct context *context, uintptr_t restorer)
{
	struct thread *thread = thread_self();
	bool is_fault = (signal == SIGSEGV || signal == SIGBUS) && info->si_code > 0;
	bool is_trap = signal == SIGSYS && info->si_code == SIGNAL_FROM_SECCOMP;

	thread->lane.restorer = restorer;
	if (is_trap && !between(&context->registers, gate_start, gate_end))
		undo_false_restart(&context->registers, info);
	if (is_trap && context_is_exit_trap(context) && !thread->signal_waits)
		adopt(context);
	else if (is_fault && is_at(&context->registers, hook_fault))
		enter_hook(context);
	else if (!is_fault || !continue_as_trap(context, (uintptr_t)info->si_addr))
		signals_receive(signal, info, context);
}

/* Without a restorer, so that the kernel tells signal_entry where the vDSO's is. It returns through the gate itself. */
void cpu_set_signal_entry(struct signal_action *action)
{
	action->handler = (uintptr_t)signal_entry;
}

/* Nothing to do: the single-step state is in no register that the runtime saves. */
void cpu_end_hidden_steps(int tid)
{
	(void)tid;
}

const struct cycle_counter *cpu_cycle_counter(void)
{
	return NULL;
}
