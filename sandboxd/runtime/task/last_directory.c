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

void last_directory_note_clone(uint64_t flags)
{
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

/* These change nothing, and give no access to a file's contents. */
static bool only_looks_up(const struct call *call)
{
	enum operation_id operation = call_spelling(call->id)->operation;

	return operation == OP_stat || operation == OP_access || operation == OP_readlink || operation == OP_getdents;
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
	uint64_t call_count = thread->fast_calls + thread->slow_calls;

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
