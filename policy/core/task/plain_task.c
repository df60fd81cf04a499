#include "base/kernel.h"
#include "base/raw.h"
#include "policy/core/task/task.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

uint32_t judge_user(const struct task *task UNUSED)
{
	return (uint32_t)RAW(geteuid);
}

bool judge_ids_differ(const struct task *task UNUSED)
{
	uint32_t real[2], effective[2], saved;

	return RAW(getresuid, &real[0], &effective[0], &saved) < 0 ||
	       RAW(getresgid, &real[1], &effective[1], &saved) < 0 || real[0] != effective[0] ||
	       real[1] != effective[1];
}

static int read_memory(const struct task *task UNUSED, void *to, uintptr_t from, size_t size)
{
	if (from < LOWEST_ADDRESS)
		return -EFAULT;
	memcpy(to, (const void *)from, size);
	return 0;
}

static long read_string(const struct task *task UNUSED, char *to, uintptr_t from, size_t size)
{
	if (from < LOWEST_ADDRESS)
		return -EFAULT;

	size_t length = strnlen((const char *)from, size);

	if (length == size)
		return -ENAMETOOLONG;
	memcpy(to, (const void *)from, length + 1);
	return (long)length;
}

static int write_memory(const struct task *task, uintptr_t to, const void *from, size_t size)
{
	return to < LOWEST_ADDRESS ? -EFAULT : read_memory(task, (void *)to, (uintptr_t)from, size);
}

static int same_descriptor(const struct task *task UNUSED, int fd)
{
	return fd;
}

static size_t unchanged_root(const struct task *task UNUSED, const char **name)
{
	*name = "";
	return 0;
}

static int no_program(const struct task *task UNUSED)
{
	return -1;
}

static int proc_by_name(const struct task *task UNUSED)
{
	return AT_FDCWD;
}

const struct task plain_task = {
        .read = read_memory,
        .read_string = read_string,
        .write = write_memory,
        .descriptor = same_descriptor,
        .root_name = unchanged_root,
        .program = no_program,
        .user = judge_user,
        .ids_differ = judge_ids_differ,
        .proc = proc_by_name,
};
