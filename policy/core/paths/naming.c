#include "policy/core/paths/naming.h"

#include "base/raw.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <unistd.h>

#define LENGTH(literal) (sizeof(literal) - 1)
#define STARTS_WITH(string, literal) (strncmp(string, literal, LENGTH(literal)) == 0)
#define PROC "/proc/"
#define DELETED " (deleted)"

void proc_link_to(const struct task *task, struct proc_link *link, int fd)
{
	struct text text = TEXT_OVER(link->absolute);

	/*
	 * /proc/self would not do: a thread may have a descriptor table of its own, and the first thread may have
	 * exited.
	 */
	text_string(&text, fd == AT_FDCWD ? PROC "thread-self/cwd" : PROC "thread-self/fd/");
	if (fd != AT_FDCWD)
		text_decimal(&text, fd);
	link->directory = task->proc(task);
	link->name = link->absolute + (link->directory == AT_FDCWD ? 0 : LENGTH(PROC));
}

static void before_opening(const struct task *task)
{
	if (task->before_opening)
		task->before_opening(task);
}

int open_pin(const struct task *task, int directory, const char *name, int flags, uint64_t resolve)
{
	struct open_how how = {.flags = flags | O_PATH | O_CLOEXEC, .resolve = resolve};

	if (resolve && task_lacks_openat2(task))
		return -ENOSYS;
	before_opening(task);
	return resolve ? RAW(openat2, directory, name, &how, sizeof how) : RAW(openat, directory, name, how.flags);
}

int open_again(const struct task *task, int fd, int flags)
{
	struct proc_link link;

	before_opening(task);
	proc_link_to(task, &link, fd);
	if (link.directory == -1)
		return flags & O_PATH && fd >= 0 ? RAW(fcntl, fd, F_DUPFD_CLOEXEC, 0) : -EACCES;
	return RAW(openat, link.directory, link.name, flags);
}

int status_at(int directory, const char *name, struct stat *status)
{
	return RAW(newfstatat, directory, name, status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
}

int name_number(const char *name, size_t length)
{
	int64_t value = 0;

	if (length == 0 || length > 10)
		return -1;
	for (size_t i = 0; i < length; i++) {
		if (name[i] < '0' || name[i] > '9')
			return -1;
		value = value * 10 + (name[i] - '0');
	}
	return value > INT32_MAX ? -1 : (int)value;
}

static bool leads_to(const struct task *task, int directory, const char *name, int fd)
{
	struct stat found, wanted;
	CLEANUP(raw_close) int pin = open_pin(task, directory, name, O_NOFOLLOW, RESOLVE_NO_SYMLINKS);
	bool unanswered = pin == -ENOSYS || pin == -EPERM || pin == -EMFILE;
	int error = unanswered ? status_at(directory, name, &found) : pin < 0 ? pin : status_at(pin, "", &found);

	return !error && status_at(fd, "", &wanted) == 0 && same_file(&found, &wanted);
}

bool name_leads_to(const struct task *task, const char *name, int fd)
{
	return leads_to(task, AT_FDCWD, name, fd);
}

/* Puts `new_length` bytes in the place of the name's first `old_length`. */
static long replace_start(char *name, size_t length, size_t old_length, const char *start, size_t new_length)
{
	if (length - old_length + new_length >= PATH_MAX)
		return -ENAMETOOLONG;
	memmove(name + new_length, name + old_length, length - old_length + 1);
	memcpy(name, start, new_length);
	return length - old_length + new_length;
}

/*
 * The root at launch can still be reached as the parent of the kept /proc, since ".." stops only at the present root.
 */
static bool lies_outside_root(const struct task *task, const char *name, int fd)
{
	CLEANUP(raw_close) int top = open_pin(task, task->proc(task), "..", O_DIRECTORY, 0);

	return top >= 0 && leads_to(task, top, name[1] ? name + 1 : ".", fd);
}

/*
 * After a chroot, the kernel names a file from the new root if it lies below that, and otherwise from the real root. It
 * does not say which it did, so both are tried.
 */
static long name_from_launch_root(const struct task *task, int fd, char *name, size_t length, bool deleted)
{
	const char *root;
	size_t root_length = judge_root_name(task, &root);

	if (root_length == 0)
		return length;
	if (deleted || name_leads_to(task, name, fd))
		return replace_start(name, length, length == 1, root, root_length);
	return lies_outside_root(task, name, fd) ? (long)length : -EACCES;
}

/* Without /proc, the working directory is the only open file that the kernel will name. */
static long name_without_proc(const struct task *task, int fd, char *name)
{
	long size = RAW(getcwd, name, PATH_MAX);

	if (size < 0)
		return size;
	if (name[0] != '/' || !name_leads_to(task, name, fd))
		return -EACCES;
	return name_from_launch_root(task, fd, name, size - 1, false);
}

long name_of(const struct task *task, int fd, char name[PATH_MAX])
{
	struct proc_link link;
	long length = task->ask_name ? task->ask_name(task, fd, name) : -ENOSYS;

	if (length != -ENOSYS)
		return length;
	proc_link_to(task, &link, fd);
	if (link.directory >= 0 && fd >= 0 && task->shorten_link)
		task->shorten_link(&link, fd);
	length = link.directory == -1 ? -ENOENT : RAW(readlinkat, link.directory, link.name, name, PATH_MAX);
	if (length == -ENOENT)
		return fd != AT_FDCWD && RAW(fcntl, fd, F_GETFD) < 0 ? -EBADF : name_without_proc(task, fd, name);
	if (length < 0 || length == PATH_MAX)
		return length < 0 ? length : -ENAMETOOLONG;
	name[length] = '\0';
	if (name[0] != '/')
		return 0;

	/* A live file may be called "x (deleted)" too. */
	bool deleted = length > (long)LENGTH(DELETED) && strcmp(name + length - LENGTH(DELETED), DELETED) == 0 &&
	               !name_leads_to(task, name, fd);
	if (deleted && STARTS_WITH(name, "/memfd:"))
		return 0;
	if (deleted) {
		length -= LENGTH(DELETED);
		name[length] = '\0';
	}
	return name_from_launch_root(task, fd, name, length, deleted);
}

size_t name_by_number(int fd, char name[PATH_MAX])
{
	struct text text = text_over(name, PATH_MAX);

	text_format(&text, OWN_DESCRIPTORS "%d", fd);
	return text.length;
}

long name_for_rules(const struct task *task, int fd, int number, char name[PATH_MAX])
{
	long length = name_of(task, fd, name);

	if (length == 0)
		return name_by_number(number, name);
	return length < 0 ? length : name_respell(task, name, length);
}

/* The number that `name` starts with, if that is a whole component; and its length. */
static int leading_number(const char *name, size_t *length)
{
	for (*length = 0; name[*length] && name[*length] != '/';)
		++*length;
	return name_number(name, *length);
}

void name_task_entry(struct text *text, const struct task *task, bool thread)
{
	if (task_is_judge(task))
		text_string(text, thread ? "thread-self" : "self");
	else if (thread)
		text_format(text, "%d/task/%d", task->process, task->thread);
	else
		text_format(text, "%d", task->process);
}

int thread_number(const struct task *task, int proc, const char *path)
{
	char link[48];
	long size = task_is_judge(task) ? RAW(readlinkat, proc, path, link, sizeof link) : 0;
	const char *slash = size > 0 ? memrchr(link, '/', size) : NULL;

	return slash ? name_number(slash + 1, link + size - slash - 1) : task->thread ?: -1;
}

/*
 * Numbers in /proc belong to the PID namespace that mounted it, so /proc is asked and getpid() is not. Until a chroot,
 * a name that starts with /proc came through whatever is mounted there now.
 */
long name_respell(const struct task *task, char name[PATH_MAX], size_t length)
{
	size_t digits;
	int id = STARTS_WITH(name, PROC) ? leading_number(name + LENGTH(PROC), &digits) : -1;

	if (id < 0)
		return length;

	const char *root;
	int proc = judge_root_name(task, &root) ? task->proc(task) : AT_FDCWD;
	size_t skip = proc == AT_FDCWD ? 0 : LENGTH(PROC);
	char buffer[48];
	struct text text = TEXT_OVER(buffer);

	/* Each thread's number also names the whole process. */
	text_string(&text, PROC);
	name_task_entry(&text, task, false);
	text_format(&text, "/task/%d", id);
	if (RAW(faccessat, proc, buffer + skip, F_OK) < 0)
		return length;

	size_t end = LENGTH(PROC) + digits;
	int thread = STARTS_WITH(name + end, "/task/") ? leading_number(name + end + LENGTH("/task/"), &digits) : -1;

	if (thread >= 0 && thread == thread_number(task, proc, &(PROC "thread-self")[skip]))
		return replace_start(name, length, end + LENGTH("/task/") + digits, PROC "thread-self",
		                     LENGTH(PROC "thread-self"));
	return replace_start(name, length, end, PROC "self", LENGTH(PROC "self"));
}
