/* From an open file to the name that rules know it by, and back. Freestanding. */
#pragma once

#include "policy/paths/path.h"

#include <sys/stat.h>

/* The magic link to one of the calling thread's descriptors, as arguments for an *at call. */
struct proc_link {
	int folder; /* -1 without /proc */
	const char *name;
	char absolute[40];
};

/* AT_FDCWD gives the link to the working directory. */
void proc_link_to(struct proc_link *link, int fd);

/* Opens with O_PATH. Only `resolve` flags make it an openat2, which an outer filter may refuse. */
int open_pin(int folder, const char *name, int flags, uint64_t resolve);

/* Opens the file that a descriptor refers to once more. */
int open_again(int fd, int flags);

/* Does not follow a final link. An empty name is `folder` itself. */
MUST_CHECK int status_at(int folder, const char *name, struct stat *status);

static inline bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/*
 * The name of an open file (or of AT_FDCWD) under the root at launch, and its length. A deleted file has the name that
 * it had last. 0 if it never had one: a pipe, a socket, a memfd. A negative errno if it cannot be told.
 */
long name_of(int fd, char name[PATH_MAX]);

/* What rules call a file that has no name. */
#define OWN_DESCRIPTORS "/proc/self/fd/"
size_t name_by_number(int fd, char name[PATH_MAX]);

/* As name_of(), but as rules spell it. */
long name_for_rules(int fd, char name[PATH_MAX]);

/* Whether `name` leads to this open file, from the calling thread's root and through no link. */
bool name_leads_to(const char *name, int fd);

/* Spells the caller's own folders in /proc as path.h says. The new length, or a negative errno. */
long name_respell(char name[PATH_MAX], size_t length);

/* The value of a name that is all digits, or -1. */
int name_number(const char *name, size_t length);
