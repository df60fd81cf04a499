#include "sandboxd/addons/mvx/member.h"

#include "base/raw.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/memory/zone.h"
#include "sandboxd/runtime/output/message.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>

FROZEN struct mvx_board *board;
bool is_leading;
struct renaming heir_pid;

/* Maps over addresses that the runtime has allocated, so that the mapping lies in the zone. */
static void *map_slot(void *address, size_t size, uint32_t index)
{
	long result = address ? RAW(mmap, address, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
	                            descriptor(DESCRIPTOR_RINGS), (uint64_t)index * MVX_SLOT_SIZE)
	                      : -ENOMEM;

	if (raw_failed(result))
		sandbox_fail("cannot map what the versions share", result);
	return address;
}

void board_map(void)
{
	board = map_slot(memory_map(MVX_HEADER_SIZE), MVX_HEADER_SIZE, 0);
}

void member_seat(struct member *member, uint32_t ring, struct ids shown)
{
	struct ids real = {(int32_t)RAW(getpid), (int32_t)RAW(gettid)};

	*member = (struct member){.ring = map_slot(ADDON_CACHE(mvx, 0, MVX_SLOT_SIZE), MVX_SLOT_SIZE, ring),
	                          .index = ring,
	                          .shown = shown.tid ? shown : real,
	                          .real = real,
	                          .own_fd = -1};
	member->writes = is_leading;
	member->limit = member->position = is_leading ? member->ring->head : own_seat(member)->tail;
	SHARED_STORE(own_seat(member)->tid, real.tid);
	SHARED_STORE(own_seat(member)->pid, real.pid);
}

uint32_t followers_left(void)
{
	uint32_t left = __atomic_load_n(&board->following, __ATOMIC_RELAXED);

	if (__atomic_load_n(&board->coordinator, __ATOMIC_RELAXED) & FUTEX_OWNER_DIED)
		RAW(exit_group, 128 + SIGKILL);
	if (in_lockstep() && left != sandbox.settings->mvx.followers)
		sandbox_kill();
	return left & sandbox.settings->mvx.followers;
}

void followers_stop(const char *reason)
{
	static uint32_t is_said;

	if (followers_left() && !__atomic_exchange_n(&is_said, true, __ATOMIC_RELAXED))
		report_message("%s, so %s", reason, in_lockstep() ? "all versions end" : "the followers are dropped");
	SHARED_STORE(board->following, 0);
	followers_left();
}

/* The message comes first, since the coordinator kills a follower that is dropped. */
void follower_drop(const char *reason, const char *details)
{
	static uint32_t is_said;
	uint32_t bit = 1U << own_version();

	if (__atomic_exchange_n(&is_said, true, __ATOMIC_RELAXED))
		RAW(ppoll, NULL, 0, &(struct timespec){.tv_sec = 1});
	else if (SHARED_LOAD(board->following) & bit)
		report_message("follower %u %s, %s%s", own_version(), reason,
		               in_lockstep() ? "so all versions end" : "and is dropped", details);
	__atomic_and_fetch(&board->following, ~bit, __ATOMIC_SEQ_CST);
	for (;;)
		RAW(exit_group, EXIT_SANDBOX_FAILED);
}

void member_finish(const struct member *member, bool is_whole)
{
	SHARED_STORE(own_seat(member)->has_finished, true);
	if (is_whole && member->shown.pid == board->first_pid)
		SHARED_STORE(board->versions[own_version()].has_finished, true);
}

static int32_t real_id(const struct member *member, int32_t shown)
{
	int32_t real = member && shown == member->shown.pid ? member->real.pid
	               : shown == heir_pid.shown            ? heir_pid.real
	                                                    : shown;

	for (struct thread *thread = thread_list(); thread; thread = thread->next)
		if (!thread->is_free && *member_of(thread) && (*member_of(thread))->shown.tid == shown)
			real = (*member_of(thread))->real.tid;
	thread_list_done();
	return real;
}

void ids_make_real(const struct member *member, struct call *call)
{
	const struct spelling *spelling = call_spelling(call->id);

	for (unsigned i = 0; (heir_pid.real || !is_leading) && i < spelling->count; i++) {
		const char *name = spelling_arguments(spelling)[i].name;

		if (strcmp(name, "pid") == 0 || strcmp(name, "tid") == 0)
			call->arguments[i] = (uint64_t)real_id(member, (int32_t)call->arguments[i]);
	}
}

long id_to_show(const struct member *member, enum call_id call, long result)
{
	bool is_of_thread = call == CALL_gettid || call == CALL_set_tid_address;

	if (member && result == (is_of_thread ? member->real.tid : member->real.pid) &&
	    (is_of_thread || call == CALL_getpid))
		return is_of_thread ? member->shown.tid : member->shown.pid;
	return (call == CALL_getpid || call == CALL_getppid) && result == heir_pid.real ? heir_pid.shown : result;
}
