#include "sandboxd/runtime/signals/actions.h"

#include "sandboxd/runtime/cpu/cpu.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/memory/lock.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/threads/addon.h"
#include "sandboxd/runtime/threads/program_memory.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>
#include <string.h>

#define EXPOSE_TAG_BITS 0x800
#define KNOWN_FLAGS                                                                                                    \
	(SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_NODEFER | SA_RESETHAND |              \
	 ACTION_HAS_RESTORER | EXPOSE_TAG_BITS)
/* The kernel acts on these before the runtime's signal handler runs, so it must have them too. */
#define KERNEL_FLAGS (SA_NOCLDSTOP | SA_NOCLDWAIT | SA_RESTART | SA_RESETHAND | EXPOSE_TAG_BITS)

struct actions {
	struct lock lock;
	uint32_t users;
	struct signal_action of[SIGNAL_COUNT];
};

static struct actions *thread_actions(void)
{
	return thread_self()->signals.actions;
}

void actions_lock(void)
{
	lock_take(&thread_actions()->lock);
}

void actions_unlock(void)
{
	lock_release(&thread_actions()->lock);
}

/* The action to give the kernel for one that the program sets. */
static struct signal_action translate(int signal, const struct signal_action *action)
{
	/* These stay unblocked, since the runtime's signal handler copies to the program's stack, and may fault. */
	const uint64_t bad_pointer_signals = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS);
	struct signal_action real = {.flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER, .mask = ~bad_pointer_signals};

	cpu_set_signal_entry(&real);
	if (SIGNAL_BIT(signal) & RESERVED_SIGNALS)
		real.flags |=
		        action_has_signal_handler(action) ? action->flags & (SA_RESTART | EXPOSE_TAG_BITS) : SA_RESTART;
	else if (action_has_signal_handler(action))
		real.flags |= action->flags & KERNEL_FLAGS;
	else if (action->handler != (uintptr_t)SIG_DFL || !addons_watch(signal))
		real = *action;
	return real;
}

static long install(int signal, const struct signal_action *action, struct signal_action *old)
{
	struct signal_action real = translate(signal, action);

	return RAW(rt_sigaction, signal, &real, old, sizeof real.mask);
}

static long install_reserved(const struct actions *actions)
{
	long error = 0;

	for (int signal = 1; signal <= SIGNAL_COUNT && !error; signal++)
		if (SIGNAL_BIT(signal) & RESERVED_SIGNALS)
			error = install(signal, &actions->of[signal - 1], NULL);
	return error;
}

/* Takes the signals that an add-on watches. One that is ignored, as it may be after an exec, stays so. */
static void install_watched(void)
{
	for (int signal = 1; signal <= SIGNAL_COUNT; signal++) {
		struct signal_action old;

		if (addons_watch(signal) && RAW(rt_sigaction, signal, NULL, &old, sizeof old.mask) == 0 &&
		    old.handler == (uintptr_t)SIG_DFL)
			install(signal, &old, NULL);
	}
}

int actions_start(uint64_t ignored)
{
	struct actions *actions = memory_take(sizeof *actions);

	if (!actions)
		return -ENOMEM;
	actions->users = 1;
	for (int signal = 1; signal <= SIGNAL_COUNT; signal++)
		if (SIGNAL_BIT(signal) & ignored)
			actions->of[signal - 1].handler = (uintptr_t)SIG_IGN;
	thread_self()->signals.actions = actions;
	install_watched();
	return (int)install_reserved(actions);
}

struct actions *actions_inherit(bool shared)
{
	struct actions *actions = shared ? thread_actions() : memory_take(sizeof *actions);

	if (!actions)
		return NULL;
	__atomic_add_fetch(&actions->users, 1, __ATOMIC_RELAXED);
	if (!shared) {
		actions_lock();
		memcpy(actions->of, thread_actions()->of, sizeof actions->of);
		actions_unlock();
	}
	return actions;
}

void actions_release(struct actions *actions)
{
	if (actions && __atomic_sub_fetch(&actions->users, 1, __ATOMIC_ACQ_REL) == 0)
		memory_give(actions, sizeof *actions);
}

void actions_clear_signal_handlers(void)
{
	struct actions *actions = thread_actions();

	for (struct signal_action *action = actions->of; action < actions->of + SIGNAL_COUNT; action++)
		*action = (struct signal_action){.handler = action_has_signal_handler(action) ? 0 : action->handler};
	install_watched();

	long error = install_reserved(actions);

	if (error)
		sandbox_fail("cannot install the signal handler in a child", error);
}

struct signal_action actions_take(int signal)
{
	struct signal_action *entry = &thread_actions()->of[signal - 1];

	actions_lock();

	struct signal_action action = *entry;

	if (action_has_signal_handler(&action) && action.flags & SA_RESETHAND)
		entry->handler = (uintptr_t)SIG_DFL;
	actions_unlock();
	return action;
}

bool actions_restart_call(void)
{
	const struct thread_signals *signals = &thread_self()->signals;
	uint64_t due = signals->held & ~signals->blocked;
	int signal = signals->deferred.si_signo ?: due ? __builtin_ctzl(due) + 1 : 0;
	const struct signal_action *action = &thread_actions()->of[signal ? signal - 1 : 0];

	return !signal || !action_has_signal_handler(action) || action->flags & SA_RESTART;
}

uint64_t actions_ignored(void)
{
	uint64_t ignored = 0;

	for (int signal = 1; signal <= SIGNAL_COUNT; signal++)
		if (thread_actions()->of[signal - 1].handler == (uintptr_t)SIG_IGN)
			ignored |= SIGNAL_BIT(signal);
	return ignored & RESERVED_SIGNALS;
}

void actions_set_kernel_default(int signal)
{
	const struct signal_action none = {0};

	RAW(rt_sigaction, signal, &none, NULL, sizeof none.mask);
}

/*
 * Shows the call to the listener of the program's filter. The listener may be a thread that needs the actions'
 * lock, so the lock is not held, and exchange() installs the action once more. False if the listener answered instead
 * of the kernel. That shows in the old mask: one that the kernel writes never has SIGKILL.
 */
static bool listener_continues(struct call *call, const struct signal_action *wanted, struct signal_action *old,
                               long *result)
{
	struct signal_action real = translate((int)call->arguments[0], wanted);

	old->mask = SIGNAL_BIT(SIGKILL);
	call->arguments[1] = call->arguments[1] ? (uintptr_t)&real : 0;
	call->arguments[2] = (uintptr_t)old;
	*result = call_forward(call);
	return !*result && !(old->mask & SIGNAL_BIT(SIGKILL));
}

/*
 * Installs the new action and gives the program's old one. With `knows_old`, *old already holds the kernel's old
 * action.
 */
static long exchange(int signal, const struct signal_action *wanted, struct signal_action *old, bool knows_old)
{
	struct signal_action *entry = &thread_actions()->of[signal - 1];
	struct signal_action *asked = knows_old ? NULL : old;
	long error = wanted ? install(signal, wanted, asked) : RAW(rt_sigaction, signal, NULL, asked, sizeof old->mask);

	if (error)
		return error;
	/*
	 * The runtime's actions always have a mask. One without is the program's as it stands, perhaps inherited
	 * through an exec. Under SA_RESETHAND the kernel resets only the signal handler, and leaves the mask.
	 */
	if (old->mask) {
		bool reset = old->handler == (uintptr_t)SIG_DFL;

		*old = *entry;
		if (reset)
			old->handler = (uintptr_t)SIG_DFL;
	}
	if (wanted)
		*entry = *wanted;
	if (wanted && wanted->handler == (uintptr_t)SIG_IGN)
		__atomic_and_fetch(&thread_self()->signals.held, ~SIGNAL_BIT(signal), __ATOMIC_RELAXED);
	return 0;
}

long make_sigaction(struct call *call)
{
	int signal = (int)call->arguments[0];
	uintptr_t from = call->arguments[1], to = call->arguments[2];
	struct signal_action wanted = {0}, old = {0};

	if (call->arguments[3] != sizeof old.mask)
		return -EINVAL;
	if (from && program_read(&wanted, from, sizeof wanted) < 0)
		return -EFAULT;
	if (signal < 1 || signal > SIGNAL_COUNT)
		return -EINVAL;
	wanted.flags &= KNOWN_FLAGS;
	wanted.mask &= ~(SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP));

	long error;

	if (call->has_listener && !listener_continues(call, &wanted, &old, &error))
		return error;
	actions_lock();
	error = exchange(signal, from ? &wanted : NULL, &old, call->has_listener);
	actions_unlock();
	return !error && to ? program_write(to, &old, sizeof old) : error;
}
