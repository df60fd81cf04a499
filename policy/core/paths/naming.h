/*
 * Finds the name by which rules know an open file, mostly by reading its link in /proc. Such a link is called magic,
 * since it leads to the open file itself and not to a name. Descriptors here are the judge's, not the task's.
 */
#pragma once

#include "base/text.h"
#include "policy/core/paths/path.h"

#include <sys/stat.h>

/* The magic link to one of the judge's descriptors, as arguments for an *at call. */
struct proc_link {
	int directory; /* -1 without /proc */
	const char *name;
	char absolute[40];
};

/* AT_FDCWD gives the link to the working directory. */
void proc_link_to(const struct task *task, struct proc_link *link, int fd);

/* Opens with O_PATH. Only `resolve` flags make it an openat2, which an outer filter may refuse. */
int open_pin(const struct task *task, int directory, const char *name, int flags, uint64_t resolve);

/* Opens the file that a descriptor refers to once more. */
int open_again(const struct task *task, int fd, int flags);

/* Does not follow a final link. An empty name is `directory` itself. */
MUST_CHECK int status_at(int directory, const char *name, struct stat *status);

static inline bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/*
 * The name of an open file (or of AT_FDCWD) under the root at launch, and its length. A deleted file has the name that
 * it had last. 0 if it never had one: a pipe, a socket, a memfd. A negative errno if it cannot be told.
 */
long name_of(const struct task *task, int fd, char name[PATH_MAX]);

/* Rules know a file that has no name as this directory and its descriptor's number. */
#define OWN_DESCRIPTORS "/proc/self/fd/"
size_t name_by_number(int fd, char name[PATH_MAX]);

/* As name_of(), but as rules spell it. The task knows the file by this `number`. */
long name_for_rules(const struct task *task, int fd, int number, char name[PATH_MAX]);

/* Whether `name` leads to this open file, from the judge's root and through no link. */
bool name_leads_to(const struct task *task, const char *name, int fd);

/* The task's thread ID in a /proc, or -1. `path` is /proc/thread-self as `proc` reaches it. */
int thread_number(const struct task *task, int proc, const char *path);

/* Spells the task's own directories in /proc as path.h says. The new length, or a negative errno. */
long name_respell(const struct task *task, char name[PATH_MAX], size_t length);

/*
 * Writes where /proc/self, or with `thread` /proc/thread-self, leads for the task, in words that the judge can follow.
 */
void name_task_entry(struct text *text, const struct task *task, bool thread);

/* The length of the name of the judge's own root under the root at launch. Only a task can have changed its root. */
static inline size_t judge_root_name(const struct task *task, const char **name)
{
	*name = "";
	return task_is_judge(task) ? task->root_name(task, name) : 0;
}

/* The value of a name that is all digits, or -1. */
int name_number(const char *name, size_t length);
