/* Chooses, for each call, who holds the rules on it under the full floor: seccomp, Landlock or the supervisor. */
#include "guards/floor/delegation.h"

#include "guards/floor/landlock_state.h"
#include "policy/core/tables/buffers.h"

/* How the kernel and the supervisor can share an operation. */
enum sharing {
	SHARING_NONE,
	/* Landlock judges the path, and the supervisor makes what it was not certain of. */
	SHARING_LANDLOCK,
	/* Landlock's rights for it are those of the operations above, so it cannot be granted by itself. */
	SHARING_BORROWED_RIGHTS,
	/* No part of the kernel sees the path. */
	SHARING_UNSEEN_PATH,
	/* It changes the caller itself, or is an administrator's, so the supervisor does not make it. */
	SHARING_IMPOSSIBLE,
	/* It uses the access that its descriptor was opened for, so only a rule that names it adds to the open's. */
	SHARING_OPEN_FILE,
	SHARING_ADDRESS,
	SHARING_SIGNAL,
};

static const uint8_t sharings[OP_COUNT] = {
        [OP_open] = SHARING_LANDLOCK,
        [OP_mkdir] = SHARING_LANDLOCK,
        [OP_rmdir] = SHARING_LANDLOCK,
        [OP_symlink] = SHARING_LANDLOCK,
        [OP_unlink] = SHARING_LANDLOCK,

        [OP_link] = SHARING_BORROWED_RIGHTS,
        [OP_mknod] = SHARING_BORROWED_RIGHTS,
        [OP_rename] = SHARING_BORROWED_RIGHTS,
        [OP_truncate] = SHARING_BORROWED_RIGHTS,

        [OP_execve] = SHARING_IMPOSSIBLE,
        [OP_uselib] = SHARING_IMPOSSIBLE,
        [OP_chdir] = SHARING_IMPOSSIBLE,
        [OP_fchdir] = SHARING_IMPOSSIBLE,
        [OP_chroot] = SHARING_IMPOSSIBLE,
        [OP_pivot_root] = SHARING_IMPOSSIBLE,
        [OP_mount] = SHARING_IMPOSSIBLE,
        [OP_umount] = SHARING_IMPOSSIBLE,
        [OP_swapon] = SHARING_IMPOSSIBLE,
        [OP_swapoff] = SHARING_IMPOSSIBLE,
        [OP_acct] = SHARING_IMPOSSIBLE,
        [OP_quotactl] = SHARING_IMPOSSIBLE,

        [OP_getdents] = SHARING_OPEN_FILE,
        [OP_ftruncate] = SHARING_OPEN_FILE,
        [OP_fgetxattr] = SHARING_OPEN_FILE,
        [OP_flistxattr] = SHARING_OPEN_FILE,

        [OP_bind] = SHARING_ADDRESS,
        [OP_connect] = SHARING_ADDRESS,
        [OP_listen] = SHARING_ADDRESS,
        [OP_sendmsg] = SHARING_ADDRESS,
        [OP_sendto] = SHARING_ADDRESS,

        [OP_kill] = SHARING_SIGNAL,
        [OP_tgkill] = SHARING_SIGNAL,
};

/* An operation on a file that is not listed is delegated, unless it only looks the file up. */
static enum sharing sharing_of(enum operation_id operation)
{
	unsigned access = operation_access(operation);

	return sharings[operation] ?: access && !(access & ACCESS_LOOKUP) ? SHARING_UNSEEN_PATH : SHARING_NONE;
}

static bool is_always_permitted(const struct floor *floor, enum call_id call)
{
	const struct plan *plan = policy_plan(floor->policy, call);

	return plan->settled && action_permits(plan->verdict.action);
}

/* What the policy does with the calls that can perform each operation. */
struct survey {
	bool permits_some[OP_COUNT], refuses_some[OP_COUNT];
};

static void survey_call(struct survey *survey, const struct floor *floor, enum call_id call,
                        enum operation_id operation)
{
	survey->permits_some[operation] |= floor->calls[call].policy != END_KILL;
	survey->refuses_some[operation] |= !is_always_permitted(floor, call);
}

static struct survey survey_calls(const struct floor *floor)
{
	struct survey survey = {0};

	for (unsigned call = 1; call < CALL_COUNT; call++)
		if (call_number(call) >= 0) {
			survey_call(&survey, floor, call, call_spelling(call)->operation);
			survey_call(&survey, floor, call, call_alternative(call));
		}
	return survey;
}

static bool restricts_by_landlock(const struct survey *survey, enum operation_id operation)
{
	/* The runtime needs some opens under any policy, so seccomp cannot refuse them all. */
	return survey->refuses_some[operation] && (survey->permits_some[operation] || operation == OP_open);
}

static bool restricts_files(const struct survey *survey)
{
	for (unsigned operation = 1; operation < OP_COUNT; operation++)
		if (sharings[operation] == SHARING_LANDLOCK && restricts_by_landlock(survey, operation))
			return true;
	return false;
}

static bool is_judged_on_memory(const struct floor *floor, enum call_id call)
{
	const struct plan *plan = policy_plan(floor->policy, call);

	return !plan->settled && plan->needs & (NEED_PATHS | NEED_STRINGS);
}

static bool is_named_with_path(const struct policy_image *policy, enum operation_id operation)
{
	FOR_EACH_LAYER (layer, policy) {
		struct clause_walk walk = clause_walk_start(layer.policy, operation, false);

		for (const struct clause *clause; (clause = clause_walk_next(layer.policy, &walk));)
			if (!clause->by_access && clause->needs & (NEED_PATHS | NEED_STRINGS))
				return true;
	}
	return false;
}

static bool has_nested_pointer(enum call_id call)
{
	for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
		if (call_buffer(call, i)->is_nested)
			return true;
	return false;
}

static enum delegation all_if(bool is_needed, enum call_id call)
{
	return !is_needed ? DELEGATE_NEVER : has_nested_pointer(call) ? DELEGATE_IMPOSSIBLE : DELEGATE_ALL;
}

/* openat2 has its flags in memory, and Landlock lets an open with access mode 3 pass anywhere. */
static enum delegation of_landlocked(const struct floor *floor, const struct survey *survey, enum call_id call)
{
	if (!restricts_by_landlock(survey, call_spelling(call)->operation) &&
	    !(call_alternative(call) && restricts_by_landlock(survey, call_alternative(call))))
		return DELEGATE_NEVER;
	return floor->landlock_abi && call != CALL_openat2 ? DELEGATE_SOME : DELEGATE_ALL;
}

static enum delegation delegation_of(const struct floor *floor, const struct survey *survey, enum call_id call,
                                     bool has_file_rules)
{
	enum operation_id operation = call_spelling(call)->operation;

	/* A call that the policy refuses outright may still be the runtime's substitute for a permitted one. */
	switch (sharing_of(operation)) {
	case SHARING_LANDLOCK:
		return of_landlocked(floor, survey, call);
	case SHARING_BORROWED_RIGHTS:
		return all_if(has_file_rules || !is_always_permitted(floor, call), call);
	case SHARING_UNSEEN_PATH:
		return all_if(floor->calls[call].policy == END_KILL || is_judged_on_memory(floor, call), call);
	case SHARING_OPEN_FILE:
		return all_if(is_judged_on_memory(floor, call) && is_named_with_path(floor->policy, operation), call);
	case SHARING_ADDRESS:
		if (floor->calls[call].policy == END_KILL || is_always_permitted(floor, call))
			return DELEGATE_NEVER;
		return call == CALL_sendto ? DELEGATE_SOME : DELEGATE_ALL;
	case SHARING_SIGNAL:
		/* Landlock keeps signals within the sandbox, since the supervisor must be out of their reach. */
		if (floor->landlock_abi < ABI_SCOPES || floor->calls[call].policy == END_KILL)
			return DELEGATE_NEVER;
		return call == CALL_kill || call == CALL_tgkill ? DELEGATE_SOME : DELEGATE_NEVER;
	case SHARING_IMPOSSIBLE:
	case SHARING_NONE:
		break;
	}
	if (floor->calls[call].policy == END_KILL)
		return DELEGATE_NEVER;
	if (call == CALL_ioctl)
		return is_judged_on_memory(floor, call) ? DELEGATE_SOME : DELEGATE_NEVER;
	/* To Landlock a message queue is a file. */
	return call == CALL_mq_open && floor->landlock_abi && has_file_rules ? DELEGATE_SOME : DELEGATE_NEVER;
}

void delegation_choose(struct floor *floor)
{
	const struct survey survey = survey_calls(floor);
	bool has_file_rules = restricts_files(&survey);
	int abi = landlock_abi();

	floor->landlock_abi = abi > 0 ? abi : 0;
	for (unsigned call = 1; call < CALL_COUNT; call++)
		if (call_number(call) >= 0)
			floor->calls[call].delegation = delegation_of(floor, &survey, call, has_file_rules);
}

enum delegation floor_delegation(const struct floor *floor, enum call_id call)
{
	return floor->calls[call].delegation;
}

bool floor_trusts_kernel(const struct floor *floor, enum call_id call)
{
	return floor->calls[call].delegation == DELEGATE_SOME &&
	       sharings[call_spelling(call)->operation] == SHARING_LANDLOCK;
}

int floor_landlock_abi(const struct floor *floor)
{
	return floor->landlock_abi;
}

bool floor_must_pin_channel(const struct floor *floor)
{
	return !is_always_permitted(floor, CALL_sendmsg);
}

void floor_pin_channel(struct floor *floor, int channel)
{
	floor->pinned_channel = channel;
}
