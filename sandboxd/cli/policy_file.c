#include "sandboxd/cli/policy_file.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *policy_file_read(struct workspace *workspace, const char *name, size_t *length)
{
	/* Pages that are not touched cost nothing. One byte too many lets the compiler say that it is too large. */
	static char bytes[SOURCE_LIMIT + 1];
	FILE *file = fopen(name, "re");

	if (!file)
		return NULL;
	*length = fread(bytes, 1, sizeof bytes, file);

	int error = ferror(file) ? errno : 0;
	fclose(file);
	errno = error;
	return error ? NULL : workspace_copy(workspace, bytes, *length);
}

static bool find_target(const char *name, char target[PATH_MAX])
{
	if (realpath(name, target))
		return true;
	return errno == ENOENT && *name && snprintf(target, PATH_MAX, "%s", name) < PATH_MAX;
}

bool policy_file_can_replace(const char *name)
{
	char target[PATH_MAX];
	struct stat status;

	if (!find_target(name, target))
		return false;
	if (stat(target, &status) == 0 && !S_ISREG(status.st_mode)) {
		errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
		return false;
	}
	return (access(target, W_OK) == 0 || errno == ENOENT) && access(dirname(target), W_OK | X_OK) == 0;
}

static bool take_mode(int fd, const char *target)
{
	mode_t mask = umask(0);
	struct stat status;

	umask(mask);
	if (stat(target, &status) < 0)
		return fchmod(fd, 0666 & ~mask) == 0;
	/* Only root may give a file away. */
	return (fchown(fd, status.st_uid, status.st_gid) == 0 || errno == EPERM) &&
	       fchmod(fd, status.st_mode & 0777) == 0;
}

bool policy_file_replace(const char *name, const char *text)
{
	char target[PATH_MAX], draft[PATH_MAX + 8];

	if (!find_target(name, target))
		return false;
	snprintf(draft, sizeof draft, "%s.XXXXXX", target);

	int fd = mkstemp(draft);
	if (fd < 0)
		return false;

	bool done = dprintf(fd, "%s", text) == (int)strlen(text) && take_mode(fd, target) && fsync(fd) == 0 &&
	            rename(draft, target) == 0;
	int error = errno;
	if (!done)
		unlink(draft);
	close(fd);
	errno = error;
	return done;
}
