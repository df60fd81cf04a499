/* A sandbox may have been able to write in the cache directory, so no link there may lead a write to another file. */
#include "sandboxd/launch/cache_file.h"

#include "base/raw.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define LEAST_DESCRIPTORS 64 /* under a smaller limit, the launch may need every number */
#define DIRECTORY_FLAGS (O_PATH | O_DIRECTORY | O_CLOEXEC)

/* Under sudo the environment may name another user's home, where root must leave nothing. */
static int only_if_own(int fd)
{
	struct stat status;

	if (fd < 0 || (fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
	               (S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && status.st_nlink == 1))))
		return fd;
	close(fd);
	return -1;
}

/* It is not created: the home of a service may be its data directory. */
static int open_users_cache(void)
{
	const char *chosen = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	char path[PATH_MAX];

	if (chosen && *chosen == '/')
		return open(chosen, DIRECTORY_FLAGS);
	if (!home || *home != '/' || snprintf(path, sizeof path, "%s/.cache", home) >= PATH_MAX)
		return -1;
	return open(path, DIRECTORY_FLAGS);
}

static int open_own_directory(int parent)
{
	int fd = openat(parent, "detox", DIRECTORY_FLAGS | O_NOFOLLOW);

	if (fd < 0 && errno == ENOENT && mkdirat(parent, "detox", 0700) == 0)
		fd = openat(parent, "detox", DIRECTORY_FLAGS | O_NOFOLLOW);
	return fd;
}

int cache_file_open(void)
{
	if (getdtablesize() < LEAST_DESCRIPTORS)
		return -1;

	CLEANUP(raw_close) int cache = only_if_own(open_users_cache());
	CLEANUP(raw_close) int directory = cache < 0 ? -1 : only_if_own(open_own_directory(cache));
	int flags = O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

	return directory < 0 ? -1 : only_if_own(openat(directory, "sites", flags, 0600));
}
