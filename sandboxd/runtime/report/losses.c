#include "sandboxd/runtime/report/losses.h"

#include "base/raw.h"
#include "policy/describe/families.h"
#include "sandboxd/abi/record_claim.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/output/message.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEAR_BYTES (1 << 20)

/* The process that has announced its losses; accessed atomically. A flag would be inherited by its children. */
static long announcer;

/*
 * The count is the file offset of the runtime's image, which is only ever mapped and executed. Every process shares
 * that offset across fork and exec, no resource limit applies to it, and the kernel moves it atomically and never
 * below zero.
 */
static long move_count(long distance)
{
	return RAW(lseek, descriptor(DESCRIPTOR_RUNTIME), distance, SEEK_CUR);
}

void losses_add(uint32_t count)
{
	if (count)
		move_count(count);
}

uint32_t losses_take(void)
{
	long count = move_count(0);

	if (count <= 0)
		return 0;
	count = (long)smaller((uint64_t)count, INT32_MAX);
	return move_count(-count) < 0 ? 0 : (uint32_t)count;
}

bool losses_are_pending(void)
{
	return move_count(0) > 0;
}

void losses_announce(int error)
{
	long pid = RAW(getpid);

	if (__atomic_exchange_n(&announcer, pid, __ATOMIC_RELAXED) == pid)
		return;

	const char *cause = error == -EAGAIN            ? "its reader has stalled"
	                    : error == RECORD_UNFOUNDED ? "the supervisor found another verdict"
	                                                : family_name(FAMILY_ERRNO, -error);

	report_message("cannot write the %s (%s); records of process %ld are being lost",
	               sandbox.settings->log == LOG_TO_JOURNAL ? "journal" : "log", cause ? cause : "unknown error",
	               pid);
}

bool losses_concern_this_process(void)
{
	long pid = RAW(getpid);

	return pid == sandbox.settings->first_pid || pid == __atomic_load_n(&announcer, __ATOMIC_RELAXED);
}

/* The limits of the program do not apply to the supervisor. */
bool losses_can_follow(enum call_id call)
{
	return (call == CALL_setrlimit || call == CALL_prlimit64) && sandbox.settings->log == LOG_TO_FILE &&
	       !sandbox.settings->is_supervised;
}

bool losses_will_follow(const struct call *call, uint64_t *limit)
{
	const uint64_t *arguments = call->arguments + (call->id == CALL_prlimit64); /* the resource, then its limits */
	struct stat log;

	return losses_can_follow(call->id) && (uint32_t)arguments[0] == RLIMIT_FSIZE && arguments[1] &&
	       program_read(limit, arguments[1], sizeof *limit) == 0 &&
	       RAW(fstat, descriptor(DESCRIPTOR_LOG), &log) == 0 && S_ISREG(log.st_mode) &&
	       *limit < (uint64_t)log.st_size + NEAR_BYTES;
}
