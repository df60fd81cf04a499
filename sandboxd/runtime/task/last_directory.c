#include "sandboxd/runtime/task/last_directory.h"

#include "base/raw.h"
#include "policy/core/paths/naming.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/task/task.h"
#include "sandboxd/runtime/threads/thread.h"

#include <sched.h>
#include <string.h>

/* A program that does nothing but look up names sees another process's rename after this many. */
#define LONGEST_SERIES 64

static struct {
	bool is_shared; /* another task may run in this memory at the same time */
	int directory;
	unsigned uses_left;
	size_t length;
	uint64_t call_count; /* the thread's, at the last use */
} last;
static SPARSE char last_name[PATH_MAX];

/* A pin is known again by what statx says of it. Its ctime changes when it is renamed. */
struct identity {
	uint64_t mount, device, inode, seconds, nanoseconds;
};

/* Each thread has the one that its address picks. Two that pick the same only take it from each other. */
static SPARSE struct parent {
	uint32_t is_taken;
	uint32_t clone_count; /* a new thread may have an old one's address, and a child of a fork has its parent's */
	const struct thread *thread;
	uint64_t call_count;
	unsigned uses_left;
	struct identity identity;
	size_t length;
	char name[688];
	/* How the program spelled it. After a rename above it, another spelling leads to the same identity. */
	int start;
	uint32_t spelled_length;
	char spelled[248];
} parents[32];
static uint32_t clone_count;

void last_directory_note_clone(uint64_t flags)
{
	__atomic_add_fetch(&clone_count, 1, __ATOMIC_RELAXED);
	last.uses_left = 0;
	if ((flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM)
		last.is_shared = true;
}

/* Under `guard caller:off` a call can pass beside the lanes, and those of a handler always do. */
static bool counts_every_call(void)
{
	return CPU_COUNTS_FAST_CALLS && sandbox.settings->guard_caller &&
	       !settings_use(sandbox.settings, ADDON_handlers) && !settings_use(sandbox.settings, ADDON_hooks);
}

static uint64_t calls_of(const struct thread *thread)
{
	return thread->fast_calls + thread->slow_calls;
}

/* These change nothing, and give no access to a file's contents. */
static bool only_looks_up(const struct call *call)
{
	enum operation_id operation = call_spelling(call->id)->operation;

	return operation == OP_stat || operation == OP_access || operation == OP_getdents;
}

static long read_name(int directory, char *name)
{
	if (directory != AT_FDCWD)
		return name_of(&runtime_task, directory, name);

	long length = RAW(getcwd, name, PATH_MAX) - 1;

	return length > 0 && name[0] == '/' ? length : 0;
}

long last_directory_name(const struct call *call, int directory, char *name)
{
	const struct thread *thread = thread_self();
	uint64_t call_count = calls_of(thread);

	if (last.is_shared || thread->is_vfork_child || !counts_every_call() || !only_looks_up(call))
		return read_name(directory, name);
	if (!last.uses_left || last.directory != directory || last.call_count + 1 != call_count) {
		long length = read_name(directory, last_name);

		last.uses_left = length > 0 ? LONGEST_SERIES : 0;
		if (length <= 0)
			return length;
		last.directory = directory;
		last.length = (size_t)length;
	}
	last.uses_left--;
	last.call_count = call_count;
	memcpy(name, last_name, last.length + 1);
	return (long)last.length;
}

static bool identify(int pin, struct identity *identity)
{
	const unsigned wanted = STATX_INO | STATX_MNT_ID | STATX_CTIME;
	struct statx status;

	if (RAW(statx, pin, "", AT_EMPTY_PATH, wanted, &status) < 0 || (status.stx_mask & wanted) != wanted)
		return false;
	*identity = (struct identity){status.stx_mnt_id, (uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor,
	                              status.stx_ino, (uint64_t)status.stx_ctime.tv_sec, status.stx_ctime.tv_nsec};
	return true;
}

/* Notes the spelling, and returns whether it is the last one. */
static bool is_spelled_alike(struct parent *parent, const struct path *path, size_t length)
{
	if (length > sizeof parent->spelled)
		return false;
	if (parent->start == path->directory && parent->spelled_length == length &&
	    memcmp(parent->spelled, path->given, length) == 0)
		return true;
	parent->start = path->directory;
	parent->spelled_length = (uint32_t)length;
	memcpy(parent->spelled, path->given, length);
	return false;
}

/* The first look-up of a series does not pay for the statx, since most have no second. */
static long name_in_series(struct parent *parent, const struct thread *thread, bool is_alike, int pin, char *name)
{
	uint32_t clones = __atomic_load_n(&clone_count, __ATOMIC_RELAXED);
	struct identity identity = {0};
	bool is_known = is_alike && parent->thread == thread && parent->clone_count == clones &&
	                parent->call_count + 1 == calls_of(thread) && identify(pin, &identity);

	parent->thread = thread;
	parent->clone_count = clones;
	parent->call_count = calls_of(thread);
	if (is_known && parent->uses_left && memcmp(&identity, &parent->identity, sizeof identity) == 0) {
		parent->uses_left--;
		memcpy(name, parent->name, parent->length + 1);
		return (long)parent->length;
	}

	long length = name_of(&runtime_task, pin, name);

	parent->uses_left = is_known && length > 0 && (size_t)length < sizeof parent->name ? LONGEST_SERIES - 1 : 0;
	if (parent->uses_left) {
		parent->identity = identity;
		parent->length = (size_t)length;
		memcpy(parent->name, name, parent->length + 1);
	}
	return length;
}

long last_parent_name(struct path *path, size_t spelled_length, int pin)
{
	char *name = path->resolved;
	const struct thread *thread = thread_self();
	struct parent *parent = &parents[(uintptr_t)thread / THREAD_SIZE % COUNT(parents)];

	if (!counts_every_call() || __atomic_exchange_n(&parent->is_taken, true, __ATOMIC_ACQUIRE))
		return name_of(&runtime_task, pin, name);

	long length = name_in_series(parent, thread, is_spelled_alike(parent, path, spelled_length), pin, name);

	__atomic_store_n(&parent->is_taken, false, __ATOMIC_RELEASE);
	return length;
}
