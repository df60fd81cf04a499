#include "sandboxd/runtime/descriptors/nofile_limit.h"

#include "base/descriptor_limit.h"
#include "base/raw.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/threads/program_memory.h"
#include "sandboxd/runtime/threads/thread.h"

#include <errno.h>
#include <fcntl.h>

#define ROOM (DESCRIPTOR_COUNT + SPARE_COUNT) /* the kept descriptors may lie there too */
#define LEAST_WITH_SPARES 32                  /* under a smaller limit the program needs every number itself */

static struct rlimit real_limit(void)
{
	struct rlimit real = {0};

	RAW(prlimit64, 0, RLIMIT_NOFILE, NULL, &real);
	return real;
}

bool limit_needs_spares(struct rlimit real)
{
	return real.rlim_max - real.rlim_cur < ROOM && real.rlim_cur >= LEAST_WITH_SPARES;
}

void limit_keep_spares(void)
{
	if (limit_needs_spares(real_limit()))
		descriptors_open_spares();
}

void limit_make_room(bool is_needed)
{
	struct temporaries *temporaries = &thread_self()->temporaries;

	if (!is_needed) {
		if (temporaries->is_lifted)
			descriptor_limit_restore(&temporaries->limit);
		return;
	}
	table_claim_room();
	temporaries->is_lifted = descriptor_limit_lift(&temporaries->limit);
	temporaries->took_spares |= descriptors_close_spares();
}

/*
 * The limit as the program is shown it. If another process has set the limit since it was lowered, that is the real
 * one.
 */
static struct rlimit shown_limit(struct rlimit real)
{
	const struct hard_limit *hard = &thread_self()->descriptors->hard_limit;

	if (hard->real != real.rlim_max)
		return real;
	return (struct rlimit){smaller(real.rlim_cur, hard->shown), hard->shown};
}

/* Descriptors stay open above a limit that is lowered, so only the free numbers count. */
static rlim_t with_room(rlim_t limit, rlim_t most)
{
	for (unsigned free = 0; free < ROOM && limit < most; limit++)
		free += RAW(fcntl, limit, F_GETFD) < 0;
	return limit;
}

static long set_limit(struct rlimit asked, struct rlimit real)
{
	struct rlimit shown = shown_limit(real), next = asked;

	if (asked.rlim_cur > asked.rlim_max)
		return -EINVAL;
	/* The real hard limit is raised too, so that the kernel checks for the privilege to raise it. */
	if (asked.rlim_max > shown.rlim_max)
		next.rlim_max = larger(asked.rlim_max, real.rlim_max + 1);
	else
		next.rlim_max = with_room(asked.rlim_max, real.rlim_max);

	long error = RAW(prlimit64, 0, RLIMIT_NOFILE, &next);

	if (error)
		return error;
	thread_self()->descriptors->hard_limit = (struct hard_limit){next.rlim_max, asked.rlim_max};
	limit_keep_spares();
	return 0;
}

long make_limit(struct call *call)
{
	const uint64_t *arguments = call->arguments + (call->id == CALL_prlimit64);
	int process = call->id == CALL_prlimit64 ? (int)call->arguments[0] : 0;
	uintptr_t wanted = call->id == CALL_getrlimit ? 0 : arguments[1];
	uintptr_t old = call->id == CALL_setrlimit ? 0 : arguments[call->id == CALL_prlimit64 ? 2 : 1];
	struct rlimit asked;

	if ((uint32_t)arguments[0] != RLIMIT_NOFILE || call->has_listener || !(wanted || old) ||
	    (process && process != RAW(getpid) && process != RAW(gettid)))
		return call_forward(call);
	if (wanted && program_read(&asked, wanted, sizeof asked) < 0)
		return -EFAULT;
	/* The claim keeps this from reading or overwriting a soft limit that another thread has lifted. */
	table_claim(NO_NUMBERS);

	struct rlimit real = real_limit(), before = shown_limit(real);
	long error = wanted ? set_limit(asked, real) : 0;

	table_release();
	return error || !old ? error : program_write(old, &before, sizeof before);
}
