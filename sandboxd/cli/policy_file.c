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
	FILE *file = fopen(name, "re");

	if (!file)
		return NULL;

	struct vector *bytes = NEW(workspace, struct vector);

	/* Reading past the limit lets the compiler say that the file is too large. */
	while (!feof(file) && !ferror(file) && bytes->count <= SOURCE_LIMIT) {
		char *room = vector_add(workspace, bytes, 1, BUFSIZ);

		bytes->count -= BUFSIZ - fread(room, 1, BUFSIZ, file);
	}
	*length = bytes->count;

	int error = ferror(file) ? errno : 0;
	fclose(file);
	errno = error;
	return error ? NULL : workspace_copy(workspace, bytes->items, *length);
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
