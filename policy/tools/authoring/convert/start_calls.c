/*
 * The calls that are made under the filter before the program starts. systemd only executes the program. runc, in a
 * container with no-new-privileges, also reports through a named pipe and closes its file descriptors, and Go's
 * runtime may run at any time.
 */
#include "policy/tools/authoring/convert/convert.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#define ARGUMENT(index, value)                                                                                         \
	{                                                                                                              \
		.masks[index] = UINT32_MAX, .values[index] = (value)                                                   \
	}
#define PRIVATE_MEMORY (MAP_PRIVATE | MAP_ANONYMOUS)

static const struct start_call {
	uint16_t call;
	bool may_fail;           /* it is enough that the call does not kill */
	struct conjunction when; /* what is known of its arguments */
} needs[] = {
        {.call = CALL_execve},
        {.call = CALL_close},
        {.call = CALL_write},
        {.call = CALL_fstatfs},
        {.call = CALL_getdents64},
        {.call = CALL_openat, .when = ARGUMENT(2, O_WRONLY | O_CLOEXEC)},
        {.call = CALL_openat, .when = ARGUMENT(2, O_RDONLY | O_CLOEXEC)},
        {.call = CALL_getpid, .may_fail = true},
        {.call = CALL_epoll_ctl, .may_fail = true},

        /* runc 1.4 makes these too, to be sure of /proc. */
        {.call = CALL_openat, .when = ARGUMENT(2, O_RDONLY | O_CLOEXEC | O_DIRECTORY)},
        {.call = CALL_openat2},
        {.call = CALL_fstat},
        {.call = CALL_statx},
        {.call = CALL_fcntl, .when = ARGUMENT(1, F_GETFL)},

        /* Go's scheduler and its collector. */
        {.call = CALL_futex},
        {.call = CALL_rt_sigreturn},
        {.call = CALL_epoll_pwait},
        {.call = CALL_mmap, .when = {.masks = {[2] = PROT_EXEC, [3] = PRIVATE_MEMORY}, .values[3] = PRIVATE_MEMORY}},
        {.call = CALL_madvise, .may_fail = true},
        {.call = CALL_nanosleep, .may_fail = true},
        {.call = CALL_sched_yield, .may_fail = true},
        {.call = CALL_tgkill, .may_fail = true},
        {.call = CALL_prlimit64, .may_fail = true},
};

static bool satisfies(struct verdict verdict, const struct start_call *need)
{
	return action_permits(verdict.action) || (need->may_fail && verdict.action != ACTION_DENY);
}

/*
 * Inserts a case for the needed call before the first case that would match all of it. A narrower refusal, such as of
 * write(1), stays in force.
 */
static void meet(struct filter *filter, const struct start_call *need, struct case_list *ordered)
{
	const char *name = call_spelling(need->call)->name;
	struct filter_case *one = ordered->items, *end = one + ordered->count;

	for (; one < end && !contains(&one->when, &need->when); one++)
		if (overlaps(&one->when, &need->when) && !satisfies(one->verdict, need))
			filter_lose(filter,
			            workspace_format(filter->workspace,
			                             "%s: its refusals also hold for runc, which makes this call",
			                             name));
	if (satisfies(one < end ? one->verdict : filter->otherwise, need))
		return;
	memmove(one + 1, one, (end - one) * sizeof *one);
	ordered->count++;
	*one = (struct filter_case){.when = need->when, .verdict = {.action = ACTION_ALLOW}};
	if (need->may_fail)
		one->verdict = (struct verdict){.action = ACTION_ERRNO, .result = -EPERM};
	filter_lose(filter,
	            workspace_format(filter->workspace, "%s %s, since the program is started under the filter", name,
	                             need->may_fail           ? "gets EPERM and does not kill"
	                             : is_always(&need->when) ? "is allowed"
	                                                      : "is allowed with runc's arguments"));
}

void permit_start(struct filter *filter, enum call_id call, struct case_list *ordered)
{
	for (const struct start_call *need = needs; need < needs + COUNT(needs); need++)
		if (need->call == call && (filter->has_arguments || call == CALL_execve))
			meet(filter, need, ordered);
}
