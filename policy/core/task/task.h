/*
 * A task is the thread whose system call is judged. This is all that reading a call and resolving its paths may know of
 * it, so the same code serves a thread that judges itself and a process that judges another.
 *
 * The judge is the thread that runs this code. Every descriptor that the resolver opens is the judge's.
 */
#pragma once

#include "base/common.h"

#include <fcntl.h>
#include <sys/stat.h>

struct proc_link;

struct task {
	/* Its IDs in the judge's /proc. Both are 0 if the task is the judge itself. */
	int process, thread;

	/* Its memory. A bad address gives -EFAULT. A string gives its length, or -ENAMETOOLONG if it does not fit. */
	int (*read)(const struct task *task, void *to, uintptr_t from, size_t size);
	long (*read_string)(const struct task *task, char *to, uintptr_t from, size_t size);
	int (*write)(const struct task *task, uintptr_t to, const void *from, size_t size);

	/*
	 * The judge's descriptor for one of the task's, or for its working directory (AT_FDCWD). It is lent until the
	 * call ends. One that the task must not see gives -EBADF, which the kernel takes for a closed descriptor.
	 */
	int (*descriptor)(const struct task *task, int fd);
	/* The same for its root directory, or AT_FDCWD for the judge's. Asked only of another task than the judge. */
	int (*root)(const struct task *task);
	/* The name of its root directory under the root at launch, and the name's length: 0 until a chroot. */
	size_t (*root_name)(const struct task *task, const char **name);
	/* The judge's descriptor of the file that /proc/self/exe stands for, or -1 if that link tells the truth. */
	int (*program)(const struct task *task);

	/* Its effective user, and whether its real user or group differs from the effective one. */
	uint32_t (*user)(const struct task *task);
	bool (*ids_differ)(const struct task *task);

	/* The judge's descriptor of /proc; AT_FDCWD to reach it by that name; or -1 if there is none. */
	int (*proc)(const struct task *task);

	/* The rest may be NULL. */

	/* May respell the link to one of the judge's descriptors, so that the kernel finds it sooner. */
	void (*shorten_link)(struct proc_link *link, int fd);
	/* Whether it is known that the judge has no openat2, so that trying it is a waste. */
	bool (*lacks_openat2)(void);
	/* Whether this is the file behind a descriptor that task_hides(). A judge that lacks openat2 must have it. */
	bool (*keeps_file)(const struct task *task, int fd);
	/* Called before the judge opens a descriptor. */
	void (*before_opening)(const struct task *task);
	/* Whether ".." must not lead out of this directory, although it is not the task's root. */
	bool (*is_confined_to)(const struct task *task, const struct stat *directory);
	/* Whether this file in /proc is about the judge, which the kernel lets in where it would keep the task out. */
	bool (*is_kept_from)(const struct task *task, int fd);
	/* name_of() by someone else, or -ENOSYS if the judge can tell the name itself. */
	long (*ask_name)(const struct task *task, int fd, char *name);
	/* Has someone else open a file of code for reading, after the kernel has refused that to the judge. */
	int (*ask_for_code)(const struct task *task, int pin, bool executes);
};

static inline bool task_is_judge(const struct task *task)
{
	return !task->thread;
}

/* Whether the judge keeps this descriptor for itself in a table that it shares with the task. */
static inline bool task_hides(const struct task *task, int fd)
{
	return fd >= 0 && task_is_judge(task) && task->descriptor(task, fd) != fd;
}

static inline bool task_is_kept_from(const struct task *task, int fd)
{
	return task->is_kept_from && task->is_kept_from(task, fd);
}

static inline bool task_lacks_openat2(const struct task *task)
{
	return task->lacks_openat2 && task->lacks_openat2();
}

static inline bool task_shares_root(const struct task *task)
{
	return task_is_judge(task) || task->root(task) == AT_FDCWD;
}

/* The calling thread of an ordinary process, which hides nothing and passes no bad pointer but a small number. */
extern const struct task plain_task;

/* For any task that is the judge itself. */
uint32_t judge_user(const struct task *task);
bool judge_ids_differ(const struct task *task);
