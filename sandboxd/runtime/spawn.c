/*
 * A child that shares the program's memory gets a new struct thread, filled in by its parent. One that does not is a
 * copy of its parent's, and takes that over. Neither returns through the parent's C frames or the program's stack.
 */
#include "sandboxd/runtime/spawn.h"

#include "base/raw.h"
#include "sandboxd/runtime/cpu.h"
#include "sandboxd/runtime/descriptors.h"
#include "sandboxd/runtime/faults.h"
#include "sandboxd/runtime/memory.h"
#include "sandboxd/runtime/objects.h"
#include "sandboxd/runtime/own_filter.h"
#include "sandboxd/runtime/program_memory.h"
#include "sandboxd/runtime/signals/actions.h"
#include "sandboxd/runtime/stats.h"
#include "sandboxd/runtime/thread.h"
#include "sandboxd/runtime/trace/trace.h"

#include <errno.h>
#include <linux/sched.h>
#include <string.h>

long spawn_copy_arguments(struct call *call, struct clone_copy *copy)
{
	uintptr_t from = call->arguments[0];
	size_t size = call->arguments[1];

	if (size > page_size)
		return -E2BIG;
	if (size < CLONE_ARGS_SIZE_VER0)
		return -EINVAL;
	for (size_t at = sizeof *copy; at < size; at++) {
		char unknown;

		if (program_read(&unknown, from + at, 1) < 0)
			return -EFAULT;
		if (unknown)
			return -E2BIG;
	}
	*copy = (struct clone_copy){0};
	call->arguments[0] = (uintptr_t)copy;
	call->arguments[1] = smaller(size, sizeof *copy);
	return program_read(copy, from, call->arguments[1]);
}

static struct birth birth_of(const struct call *call)
{
	const struct clone_copy *copy = (const struct clone_copy *)call->arguments[0];

	switch (call->id) {
	case CALL_clone3:
		return (struct birth){.flags = copy->flags, .sp = copy->stack ? copy->stack + copy->stack_size : 0};
	case CALL_clone:
		return (struct birth){.flags = (uint32_t)call->arguments[0], .sp = call->arguments[1]};
	case CALL_vfork:
		return (struct birth){.flags = CLONE_VM | CLONE_VFORK};
	default:
		return (struct birth){0};
	}
}

/* No other thread may be half-way through what the child of a fork gets a copy of. This is the order of the locks. */
static void lock_all(void)
{
	handlers_lock();
	objects_lock();
	own_filter_lock();
	thread_list_lock();
	actions_lock();
	memory_lock();
}

static void unlock_all(void)
{
	memory_unlock();
	actions_unlock();
	thread_list_unlock();
	own_filter_unlock();
	objects_unlock();
	handlers_unlock();
}

void spawn_child(struct thread *thread)
{
	const struct birth *birth = &thread->birth;

	if (birth->flags & CLONE_VM) {
		thread_enter(thread);
	} else {
		unlock_all();
		table_release_in_child(!(birth->flags & CLONE_FILES));
		thread_forget_others();
		thread->signals.held = thread->signals.forced = 0;
		thread->is_lent = false;
		thread->process = thread;
		thread->channel = NULL;
		faults_restart(birth->lineage);
	}
	if (birth->flags & CLONE_CLEAR_SIGHAND)
		actions_clear_handlers();
	if (!(birth->flags & (CLONE_THREAD | CLONE_FILES)))
		descriptors_close(DESCRIPTOR_STATS);
	registers_set_result(&thread->registers, 0);
	if (birth->sp) {
		registers_set_sp(&thread->registers, birth->sp);
		thread->stack = (struct stack_extent){.top = birth->sp};
	}
	signals_resume(birth->mask);
}

static long spawn_apart(const struct call *call, struct birth birth)
{
	struct thread *self = thread_self();

	self->birth = birth;
	table_claim(1, 0);
	lock_all();

	long result = gate_spawn(call->number, call->arguments, self);

	unlock_all();
	table_release();
	return result;
}

static long spawn_sharing(const struct call *call, struct birth birth)
{
	struct thread *parent = thread_self();
	struct thread *child = thread_create();
	bool lent = birth.flags & CLONE_VFORK;

	if (!child)
		return -EAGAIN;
	child->birth = birth;
	child->is_lent = lent;
	child->process = birth.flags & CLONE_THREAD ? parent->process : child;
	child->lane = parent->lane;
	child->stack = parent->stack;
	child->registers = parent->registers;
	child->signals.blocked = parent->signals.blocked;
	if (lent)
		child->signals.altstack = parent->signals.altstack;
	child->signals.actions = actions_inherit(birth.flags & CLONE_SIGHAND);
	child->descriptors = descriptors_inherit(birth.flags & CLONE_FILES);
	own_filter_inherit(child);

	bool is_whole = faults_inherit(&child->counters, birth.flags & CLONE_THREAD, birth.lineage) &&
	                child->signals.actions && child->descriptors;
	long result = is_whole ? gate_spawn(call->number, call->arguments, child) : -ENOMEM;

	if (result < 0 || lent) {
		thread_release(child);
		__atomic_store_n(&child->running, false, __ATOMIC_RELEASE);
		thread_trim();
	}
	return result;
}

long handle_spawn(struct call *call)
{
	struct birth birth = birth_of(call);
	long result = CALL_RESTART;

	/* Until the child has its own state, a handler in it would use the parent's. */
	birth.mask = signals_pause_all();
	if (!thread_self()->attention && !(birth.flags & CLONE_THREAD))
		birth.lineage = faults_next_lineage();
	if (!thread_self()->attention)
		result = birth.flags & CLONE_VM ? spawn_sharing(call, birth) : spawn_apart(call, birth);
	signals_resume(birth.mask);
	return result;
}

long handle_exit(struct call *call)
{
	struct thread *thread = thread_self();
	uint64_t mask = signals_pause_all();

	/* A signal for the whole process must not end with this thread. */
	if (thread->attention && call->id == CALL_exit) {
		signals_resume(mask);
		return CALL_RESTART;
	}
	trace_exit(call);
	if (call->id == CALL_exit_group || thread->descriptors->users == 1)
		stats_print();
	if (call->id == CALL_exit && !thread->is_lent)
		thread_trim();
	if (!thread->is_lent)
		thread_release(thread);
	gate_exit(call->number, (long)call->arguments[0]);
}
