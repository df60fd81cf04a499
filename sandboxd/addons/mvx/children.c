#include "sandboxd/addons/mvx/children.h"

#include "base/raw.h"
#include "sandboxd/addons/mvx/lead.h"
#include "sandboxd/runtime/entry/dispatch.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <errno.h>
#include <linux/sched.h>
#include <linux/wait.h>
#include <string.h>

#define SHAREABLE_FLAGS                                                                                                \
	(CLONE_SIGNAL_BITS | CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_VFORK | CLONE_THREAD |          \
	 CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID | CLONE_CHILD_SETTID |              \
	 CLONE_DETACHED | CLONE_CLEAR_SIGHAND)

/* What an exec hands on. */
static struct inheritance {
	uint32_t ring; /* or 0 */
	int32_t shown_pid;
	bool is_leading, owes_result;
	struct renaming heir_pid;
} inherited;

static uint64_t argument_named(const struct call *call, const char *name)
{
	const struct spelling *spelling = call_spelling(call->id);

	for (unsigned i = 0; i < spelling->count; i++)
		if (strcmp(spelling_arguments(spelling)[i].name, name) == 0)
			return call->arguments[i];
	return 0;
}

static struct clone_args clone_arguments(const struct call *call)
{
	struct clone_args copy = {.flags = call->id == CALL_vfork ? CLONE_VM | CLONE_VFORK : 0};

	if (call->id == CALL_clone3)
		(void)!program_read(&copy, call->arguments[0], smaller(call->arguments[1], sizeof copy));
	if (call->id == CALL_clone)
		copy = (struct clone_args){.flags = (uint32_t)call->arguments[0],
		                           .parent_tid = argument_named(call, "parent_tid"),
		                           .child_tid = argument_named(call, "child_tid")};
	return copy;
}

bool spawn_can_be_shared(const struct call *call)
{
	uint64_t flags = clone_arguments(call).flags;

	return !(flags & ~SHAREABLE_FLAGS) && (flags & CLONE_VM || !(flags & CLONE_VFORK));
}

void spawn_prepare(struct member *member, const struct call *call)
{
	uint32_t ring = member->spare_ring ?: __atomic_add_fetch(&board->ring_count, 1, __ATOMIC_SEQ_CST);

	if (ring > board->ring_limit)
		followers_stop("no ring is left for another thread (see RLIMIT_FSIZE)");
	else
		member->birth = (struct birth){.ring = ring,
		                               .parent = clone_arguments(call).flags & CLONE_VFORK ? member : NULL};
}

void spawn_end(struct member *member, long result)
{
	if (member->birth.ring)
		member->spare_ring = result < 0 ? member->birth.ring : 0;
	member->birth = (struct birth){0};
	member->has_result = false;
}

/* The program must never see the child's true ID, so the kernel writes the parent's copy elsewhere. */
void spawn_follow(struct member *member, const struct call *call, int32_t shown_tid, uint32_t ring)
{
	struct clone_args arguments = clone_arguments(call);
	struct call made = *call;
	int32_t true_tid;

	member->birth =
	        (struct birth){ring, shown_tid, arguments.flags & CLONE_CHILD_SETTID ? arguments.child_tid : 0, NULL};
	if (arguments.flags & CLONE_PARENT_SETTID) {
		(void)!program_write(arguments.parent_tid, &shown_tid, sizeof shown_tid);
		arguments.parent_tid = (uintptr_t)&true_tid;
		if (call->id == CALL_clone) {
			made.arguments[2] = arguments.parent_tid;
		} else {
			made.arguments[0] = (uintptr_t)&arguments;
			made.arguments[1] = smaller(made.arguments[1], sizeof arguments);
		}
	}
	children_reap();

	struct outcome outcome = dispatch_after(ADDON_mvx, &made);

	if (outcome.kind != OUTCOME_RETURN || outcome.value < 0)
		follower_drop("cannot start a thread or a process", "");
	member->birth = (struct birth){0};
}

void children_reap(void)
{
	while (RAW(wait4, -1, NULL, WNOHANG, NULL) > 0)
		;
}

bool children_fork(struct thread *child, uint64_t flags UNUSED)
{
	const struct member *parent = member_self();

	if (!child || !parent || !parent->birth.ring)
		return true;

	struct member *member = *member_of(child) = memory_take(sizeof *member);

	if (member) {
		member->birth = parent->birth;
		member->shown.pid = parent->shown.pid;
	}
	return member;
}

void children_forked(bool in_child, uint64_t flags)
{
	struct member *member = member_self();

	if (!in_child || !member)
		return;

	struct birth birth = member->birth;
	int32_t tid = birth.shown_tid ?: (int32_t)RAW(gettid);

	if (!birth.ring) {
		*member_of(thread_self()) = NULL;
		return;
	}
	member_seat(member, birth.ring, (struct ids){flags & CLONE_THREAD ? member->shown.pid : tid, tid});
	/* The leader's child may have been killed before it could say who it is. */
	if (!is_leading && !(flags & CLONE_THREAD)) {
		struct mvx_seat *leaders = &member->ring->seats[SHARED_LOAD(board->leader) % VERSION_LIMIT];

		__atomic_compare_exchange_n(&leaders->tid, &(int32_t){0}, tid, false, __ATOMIC_SEQ_CST,
		                            __ATOMIC_SEQ_CST);
		__atomic_compare_exchange_n(&leaders->pid, &(int32_t){0}, tid, false, __ATOMIC_SEQ_CST,
		                            __ATOMIC_SEQ_CST);
	}
	if (birth.tid_address)
		(void)!program_write(birth.tid_address, &tid, sizeof tid);
	/* The followers cannot wait until the parent goes on, since the child may wait for them. */
	if (birth.parent) {
		lead_record_success(birth.parent, tid, birth.ring);
		birth.parent->has_result = true;
	}
}

void children_release(struct thread *thread)
{
	struct member *member = *member_of(thread);

	*member_of(thread) = NULL;
	if (member)
		memory_give(member, sizeof *member);
}

size_t children_exec(void *state)
{
	const struct member *member = member_self();

	*(struct inheritance *)state = member ? (struct inheritance){member->index,
	                                                             member->shown.pid,
	                                                             is_leading,
	                                                             is_leading && member->is_in_call,
	                                                             {0}}
	                                      : (struct inheritance){.is_leading = is_leading};
	((struct inheritance *)state)->heir_pid = heir_pid;
	return sizeof inherited;
}

void children_resume(const void *state, size_t size)
{
	memcpy(&inherited, state, smaller(size, sizeof inherited));
}

void children_start(void)
{
	if (sandbox.is_first)
		inherited = (struct inheritance){
		        MVX_FIRST_RING, own_version() ? board->first_pid : 0, !own_version(), false, {0}};
	is_leading = inherited.is_leading;
	heir_pid = inherited.heir_pid;
	if (!inherited.ring)
		return;

	struct member *member = *member_of(thread_self()) = memory_take(sizeof *member);

	if (!member)
		sandbox_fail("cannot join the other versions", -ENOMEM);
	member_seat(member, inherited.ring, (struct ids){inherited.shown_pid, inherited.shown_pid});
	if (inherited.owes_result)
		lead_record_success(member, 0, 0);
}
