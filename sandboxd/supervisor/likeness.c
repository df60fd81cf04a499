/*
 * A caller that is not like the supervisor is served by a child process, which shares the supervisor's memory and
 * descriptors and ends with the call. So no change of identity ever has to be undone, and a user namespace can be
 * entered, which no thread can do.
 */
#include "sandboxd/supervisor/likeness.h"

#include "base/raw.h"

#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct errand {
	struct caller *caller;
	unsigned needs;
	void (*body)(struct caller *caller);
	int error;
};

bool likeness_learn(struct caller *caller, unsigned needs)
{
	struct identity *identity = &caller->identity;
	const struct identity *own = &supervisor.identity;
	bool has_moved = caller->token->has_moved, is_known = true;

	/*
	 * A sandbox without privileges has only the supervisor's identity. One thread may have gained capabilities in a
	 * user namespace without telling, and is then served without them. Its thread ID stays a mere claim.
	 */
	if (identity_can_differ() || has_moved || needs & NEEDS_UMASK) {
		is_known = identity_read(identity, &caller->sender, caller_header(caller)->thread);
	} else {
		memcpy(identity, own,
		       offsetof(struct identity, member_of) + own->member_count * sizeof *own->member_of);
		identity->thread = caller_header(caller)->thread;
	}
	/* Capabilities count only in the user namespace that they are held in. */
	namespaces_open(&caller->namespaces,
	                !is_known   ? 0
	                : has_moved ? NAMESPACE_COUNT
	                            : identity->capabilities != 0,
	                identity, caller->sender.pid);
	return is_known;
}

/* The C library's wrappers would change every thread. */
static bool take_ids(const struct identity *identity)
{
	const struct identity *own = &supervisor.identity;
	const uint32_t *users = identity->users, *groups = identity->groups;
	size_t size = identity->member_count * sizeof *identity->member_of;
	bool has_groups =
	        identity->member_count == own->member_count && memcmp(identity->member_of, own->member_of, size) == 0;

	if (!identity_can_differ())
		return true;
	prctl(PR_SET_KEEPCAPS, 1);
	if (!capabilities_set(supervisor.permitted, supervisor.permitted) ||
	    (!has_groups && RAW(setgroups, identity->member_count, identity->member_of) < 0) ||
	    RAW(setresgid, groups[ID_REAL], groups[ID_EFFECTIVE], groups[ID_SAVED]) < 0 ||
	    RAW(setresuid, users[ID_REAL], users[ID_EFFECTIVE], users[ID_SAVED]) < 0)
		return false;
	/* The securebits may have forbidden keeping them. The caller then has none either. */
	(void)!capabilities_set(supervisor.permitted, supervisor.permitted);
	RAW(setfsgid, groups[ID_FILES]);
	RAW(setfsuid, users[ID_FILES]);
	return RAW(setfsgid, -1) == groups[ID_FILES] && RAW(setfsuid, -1) == users[ID_FILES];
}

/* A namespace may belong to the supervisor's user namespace or to the caller's, so each is tried from both. */
static bool enter(struct namespaces *namespaces)
{
	const int *descriptors = namespaces->descriptors;
	bool is_left[NAMESPACE_COUNT];

	for (unsigned i = 1; i < NAMESPACE_COUNT; i++)
		is_left[i] = descriptors[i] >= 0 && setns(descriptors[i], 0) < 0;
	if (descriptors[0] >= 0 && setns(descriptors[0], CLONE_NEWUSER) < 0)
		return false;
	for (unsigned i = 1; i < NAMESPACE_COUNT; i++)
		namespaces->are_unknown |= is_left[i] && setns(descriptors[i], 0) < 0;
	return true;
}

/* CAP_SYS_PTRACE stays permitted, for the caller's own files in /proc. */
static bool take_capabilities(const struct caller *caller)
{
	const uint64_t tracing = 1UL << CAP_SYS_PTRACE;
	uint64_t wanted = caller->identity.capabilities;

	if (caller->namespaces.descriptors[0] >= 0)
		return capabilities_set(wanted, wanted);
	wanted &= supervisor.permitted;
	return !supervisor.permitted || capabilities_set(wanted, wanted | (supervisor.permitted & tracing)) ||
	       capabilities_set(0, 0);
}

static void act(struct errand *errand)
{
	struct caller *caller = errand->caller;
	bool is_worker = !(errand->needs & NEEDS_OWN_PROCESS) && !caller->token->domain;

	caller->watch.thread = is_worker ? caller->worker : (int)RAW(gettid);
	errand->body(caller);
	caller->watch.thread = 0;
	errand->error = 0;
}

static int act_in_child(void *argument)
{
	struct errand *errand = argument;
	struct caller *caller = errand->caller;

	umask(caller->identity.umask);
	if (take_ids(&caller->identity) && enter(&caller->namespaces) && take_capabilities(caller))
		act(errand);
	return 0;
}

static void act_in_domain(void *argument)
{
	struct errand *errand = argument;
	struct caller *caller = errand->caller;

	if (!(errand->needs & NEEDS_OWN_PROCESS)) {
		act(errand);
		return;
	}

	pid_t child = clone(act_in_child, caller->child_stack + sizeof caller->child_stack,
	                    CLONE_VM | CLONE_VFORK | CLONE_FILES, errand);

	caller->watch.thread = 0;
	if (child < 0)
		errand->error = -EAGAIN;
	while (child > 0 && waitpid(child, NULL, __WCLONE) < 0 && errno == EINTR)
		continue;
}

int likeness_run(struct caller *caller, unsigned needs, void (*body)(struct caller *caller))
{
	struct errand errand = {caller, needs, body, -EACCES};

	if (!identity_is_supervisors(&caller->identity) || namespaces_differ(&caller->namespaces) ||
	    (needs & NEEDS_UMASK && caller->identity.umask != supervisor.identity.umask))
		errand.needs |= NEEDS_OWN_PROCESS;
	return domain_run(caller->token->domain, act_in_domain, &errand) ? errand.error : -EAGAIN;
}
