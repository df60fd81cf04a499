#include "sandboxd/supervisor/own_files.h"

#include "base/raw.h"
#include "policy/core/paths/naming.h"
#include "sandboxd/supervisor/state.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define TERMINAL_FIELD 5 /* in /proc/PID/stat, counted from the end of the name */

static bool serves_sandbox(pid_t session)
{
	return session == supervisor.session || (session > 0 && session == supervisor.given.resolver_session);
}

bool is_other_process(int number)
{
	pid_t session = number > 0 ? getsid(number) : -1;

	return session >= 0 && !serves_sandbox(session);
}

static bool names_descriptors(const char *component)
{
	return strcmp(component, "fd") == 0 || strcmp(component, "fdinfo") == 0;
}

/* The task's thread may be only a claim, so /proc is asked. */
static bool is_thread_of(const struct task *task, int number)
{
	char path[48];

	snprintf(path, sizeof path, "%d/task/%d", task->process, number);
	return RAW(faccessat, supervisor.proc, path, F_OK) == 0;
}

/*
 * The kernel spares a process the checks on its own files in /proc, and a caller can get an O_PATH descriptor of any of
 * them. Another /proc may number processes differently, so there only the caller's own number is let through.
 */
bool is_about_supervisor(const struct task *task, int fd)
{
	char name[PATH_MAX], *rest = name;
	struct statfs mount;
	struct stat status;

	if (fstatfs(fd, &mount) < 0 || mount.f_type != PROC_SUPER_MAGIC)
		return false;
	if (fstat(fd, &status) < 0 || name_of(task, fd, name) <= 0)
		return true;
	for (const char *component; (component = strsep(&rest, "/")) && !names_descriptors(component);) {
		int number = name_number(component, strlen(component));

		if (number <= 0 || number == task->process)
			continue;
		if (status.st_dev == supervisor.proc_device ? serves_sandbox(getsid(number))
		                                            : number != task->thread || !is_thread_of(task, number))
			return true;
	}
	return false;
}

dev_t terminal_of(const struct task *task)
{
	char line[2048];
	const char *at = proc_read(line, sizeof line, task->process, task->thread, "stat") ? strrchr(line, ')') : NULL;

	for (unsigned i = 0; at && i < TERMINAL_FIELD; i++)
		at = strchr(at + 1, ' ');
	return at ? (uint32_t)strtol(at, NULL, 10) : 0;
}

int open_terminal_of(const struct task *task, uint64_t flags)
{
	dev_t terminal = terminal_of(task);
	char names[4][32] = {"/dev/console"};
	struct stat status;

	snprintf(names[1], sizeof *names, "/dev/pts/%u", minor(terminal));
	snprintf(names[2], sizeof *names, "/dev/tty%u", minor(terminal));
	snprintf(names[3], sizeof *names, "/dev/ttyS%u", minor(terminal) % 64);
	for (size_t i = 0; terminal && i < COUNT(names); i++)
		if (lstat(names[i], &status) == 0 && S_ISCHR(status.st_mode) && status.st_rdev == terminal)
			return (int)RAW(openat, AT_FDCWD, names[i], (flags & ~(uint64_t)O_CREAT) | O_NOCTTY);
	return -ENXIO;
}
