#include "sandboxd/runtime/task/task.h"

#include "policy/core/paths/naming.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/memory/sandbox.h"
#include "sandboxd/runtime/task/remote.h"
#include "sandboxd/runtime/task/roots.h"
#include "sandboxd/runtime/task/short_links.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <errno.h>

static int read_memory(const struct task *task UNUSED, void *to, uintptr_t from, size_t size)
{
	return program_read(to, from, size);
}

static long read_string(const struct task *task UNUSED, char *to, uintptr_t from, size_t size)
{
	return program_read_string(to, from, size);
}

static int write_memory(const struct task *task UNUSED, uintptr_t to, const void *from, size_t size)
{
	return program_write(to, from, size);
}

static int unless_kept(const struct task *task UNUSED, int fd)
{
	return descriptor_is_kept(fd) ? -EBADF : fd;
}

static size_t name_root(const struct task *task UNUSED, const char **name)
{
	return root_name(name);
}

static int program_file(const struct task *task UNUSED)
{
	return descriptor(DESCRIPTOR_PROGRAM);
}

static int proc(const struct task *task UNUSED)
{
	return descriptor(DESCRIPTOR_PROC);
}

static void before_opening(const struct task *task UNUSED)
{
	temporaries_begin();
}

static bool lacks_openat2(void)
{
	return sandbox.settings->call_marks[CALL_openat2] & CALL_IS_DELEGATED;
}

/* The other kept descriptors are /proc, and files that have no name. */
static bool keeps_file(const struct task *task UNUSED, int fd)
{
	static const enum descriptor named[] = {DESCRIPTOR_RUNTIME, DESCRIPTOR_PROGRAM, DESCRIPTOR_LOG,
	                                        DESCRIPTOR_STATS};
	struct stat given, kept;

	if (status_at(fd, "", &given) < 0)
		return true;
	for (size_t i = 0; i < COUNT(named); i++)
		if (descriptor(named[i]) >= 0 && status_at(descriptor(named[i]), "", &kept) == 0 &&
		    same_file(&given, &kept))
			return true;
	return false;
}

const struct task runtime_task = {
        .read = read_memory,
        .read_string = read_string,
        .write = write_memory,
        .descriptor = unless_kept,
        .root_name = name_root,
        .program = program_file,
        .user = judge_user,
        .ids_differ = judge_ids_differ,
        .proc = proc,
        .shorten_link = shorten_link,
        .lacks_openat2 = lacks_openat2,
        .keeps_file = keeps_file,
        .before_opening = before_opening,
        .ask_name = remote_name,
        .ask_for_code = remote_code,
};
