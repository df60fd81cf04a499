/*
 * A child that shares the program's memory gets a new struct thread, filled in by its parent. Any other child has a
 * copy of its parent's, and takes that over. Neither returns through the parent's C frames or the program's stack.
 */
#include "sandboxd/runtime/process/spawn.h"

#include "sandboxd/runtime/channel/narrow.h"
#include "sandboxd/runtime/code/objects.h"
#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/process/exec.h"
#include "sandboxd/runtime/process/program_filter.h"
#include "sandboxd/runtime/signals/actions.h"
#include "sandboxd/runtime/task/roots.h"
#include "sandboxd/runtime/threads/addon.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>
#include <linux/sched.h>

static struct child_start child_start_of(const struct call *call)
{
	/* The monitor has pointed clone3 at a whole copy. */
	const struct clone_args *copy = (const struct clone_args *)call->arguments[0];

	switch (call->id) {
	case CALL_clone3:
		return (struct child_start){.flags = copy->flags,
		                            .sp = copy->stack ? copy->stack + copy->stack_size : 0};
	case CALL_clone:
		return (struct child_start){.flags = (uint32_t)call->arguments[0], .sp = call->arguments[1]};
	case CALL_vfork:
		return (struct child_start){.flags = CLONE_VM | CLONE_VFORK};
	default:
		return (struct child_start){0};
	}
}

/*
 * Takes every lock, in the runtime's lock order. Otherwise the child of a fork could copy a structure that another
 * thread is changing, with a lock that nobody will release.
 */
static void lock_all(void)
{
	objects_lock();
	program_filter_lock();
	thread_list_lock();
	actions_lock();
	memory_lock();
}

static void unlock_all(void)
{
	memory_unlock();
	actions_unlock();
	thread_list_unlock();
	program_filter_unlock();
	objects_unlock();
}

static bool addons_fork(struct thread *child, uint64_t flags)
{
	bool is_whole = true;

	FOR_EACH_ADDON (addon, fork)
		is_whole &= addon->fork(child, flags);
	return is_whole;
}

static void tell_addons_forked(bool in_child, uint64_t flags)
{
	FOR_EACH_ADDON (addon, forked)
		addon->forked(in_child, flags);
}

static void release(struct thread *thread)
{
	FOR_EACH_ADDON (addon, release)
		addon->release(thread);
	temporaries_let_go(thread);
	descriptors_release(thread->descriptors);
	actions_release(thread->signals.actions);
	exec_release(thread);
	thread_release(thread);
}

void spawn_child(struct thread *thread)
{
	const struct child_start *child_start = &thread->child_start;

	if (child_start->flags & CLONE_VM) {
		long error = thread_enter(thread);

		if (error)
			sandbox_fail("cannot set up a thread", error);
	} else {
		unlock_all();
		table_release_in_child(!(child_start->flags & CLONE_FILES));
		thread_forget_others();
		thread->signals.held = thread->signals.forced = 0;
		thread->is_vfork_child = false;
		thread->process = thread;
		thread->proc_entry = (struct proc_entry){0};
	}
	if (child_start->flags & CLONE_CLEAR_SIGHAND)
		actions_clear_signal_handlers();
	tell_addons_forked(true, child_start->flags);
	narrow_in_child(child_start->flags);
	registers_set_result(&thread->registers, 0);
	if (child_start->sp) {
		registers_set_sp(&thread->registers, child_start->sp);
		thread->stack = (struct stack_extent){.top = child_start->sp};
	}
	signals_resume(child_start->mask);
}

static long spawn_with_copied_memory(const struct call *call, struct child_start child_start)
{
	struct thread *self = thread_self();

	self->child_start = child_start;
	if (!addons_fork(NULL, child_start.flags))
		return -ENOMEM;
	table_claim(NO_NUMBERS);
	lock_all();

	long result = gate_spawn(call->number, call->arguments, self);

	unlock_all();
	table_release();
	return result;
}

static long spawn_with_shared_memory(const struct call *call, struct child_start child_start)
{
	struct thread *parent = thread_self();
	struct thread *child = thread_create();
	bool is_vfork = child_start.flags & CLONE_VFORK;

	if (!child)
		return -EAGAIN;
	child->child_start = child_start;
	child->is_vfork_child = is_vfork;
	child->process = child_start.flags & CLONE_THREAD ? parent->process : child;
	child->lane = parent->lane;
	child->stack = parent->stack;
	child->registers = parent->registers;
	child->signals.blocked = parent->signals.blocked;
	if (is_vfork)
		child->signals.altstack = parent->signals.altstack;
	child->signals.actions = actions_inherit(child_start.flags & CLONE_SIGHAND);
	child->descriptors = descriptors_inherit(child_start.flags & CLONE_FILES);
	program_filter_inherit(child);

	bool is_whole = addons_fork(child, child_start.flags) && child->signals.actions && child->descriptors;
	long result = is_whole ? gate_spawn(call->number, call->arguments, child) : -ENOMEM;

	if (result < 0 || is_vfork) {
		release(child);
		__atomic_store_n(&child->running, false, __ATOMIC_RELEASE);
		thread_trim();
	}
	return result;
}

long make_spawn(struct call *call)
{
	struct child_start child_start = child_start_of(call);
	long result = CALL_RESTART;

	/* Until the child has its struct thread, a signal in it would be handled with the parent's. */
	child_start.mask = signals_pause_all();
	if (!thread_self()->signal_waits) {
		task_note_clone(child_start.flags);
		result = child_start.flags & CLONE_VM ? spawn_with_shared_memory(call, child_start)
		                                      : spawn_with_copied_memory(call, child_start);
		tell_addons_forked(false, child_start.flags);
	}
	signals_resume(child_start.mask);
	return result;
}

long make_exit(struct call *call)
{
	struct thread *thread = thread_self();
	uint64_t mask = signals_pause_all();

	/* A waiting signal may be meant for the whole process, so it is delivered before this thread ends. */
	if (thread->signal_waits && call->id == CALL_exit) {
		signals_resume(mask);
		return CALL_RESTART;
	}
	FOR_EACH_ADDON (addon, exit)
		addon->exit(call);
	if (call->id == CALL_exit && !thread->is_vfork_child)
		thread_trim();
	if (!thread->is_vfork_child)
		release(thread);
	gate_exit(call->number, (long)call->arguments[0]);
}
