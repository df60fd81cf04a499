#include "guards/floor/mount_aliases.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The kernel writes white space and a backslash as three octal digits. */
static char *unescaped(const char *field)
{
	char *path = strdup(strcmp(field, "/") == 0 ? "" : field), *to = path;

	for (const char *from = path; path && *from; from++)
		if (*from == '\\' && strnlen(from, 4) == 4) {
			*to++ = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
			from += 3;
		} else {
			*to++ = *from;
		}
	if (path)
		*to = '\0';
	return path;
}

/* A line starts: ID PARENT MAJOR:MINOR ROOT POINT */
static bool add_mount(struct mounts *mounts, char *line)
{
	const char *fields[6];
	struct mount *list = reallocarray(mounts->list, mounts->count + 1, sizeof *list);

	if (!list)
		return false;
	mounts->list = list;
	for (size_t i = 0; i < COUNT(fields); i++)
		fields[i] = strsep(&line, i == 2 ? ":" : " ") ?: "";
	list[mounts->count] = (struct mount){strtoull(fields[0], NULL, 10), strtoul(fields[2], NULL, 10),
	                                     strtoul(fields[3], NULL, 10), unescaped(fields[4]), unescaped(fields[5])};
	mounts->count++;
	return list[mounts->count - 1].root && list[mounts->count - 1].point;
}

int mounts_read(struct mounts *mounts)
{
	FILE *table = fopen("/proc/self/mountinfo", "re");
	char *line = NULL;
	size_t size = 0;
	bool is_whole = table;

	*mounts = (struct mounts){0};
	while (is_whole && getline(&line, &size, table) > 0)
		is_whole = add_mount(mounts, line);

	int error = is_whole && !ferror(table) ? 0 : -errno;

	free(line);
	if (table)
		fclose(table);
	return error;
}

void mounts_free(struct mounts *mounts)
{
	for (size_t i = 0; i < mounts->count; i++) {
		free(mounts->list[i].root);
		free(mounts->list[i].point);
	}
	free(mounts->list);
}

/* What follows the directory in the path, or NULL if the path does not lie in it. */
static const char *below(const char *directory, const char *path)
{
	size_t length = strlen(directory);

	return strncmp(path, directory, length) == 0 && (!path[length] || path[length] == '/') ? path + length : NULL;
}

struct bytes next_alias(const struct mounts *mounts, uint64_t id, struct bytes path, size_t *cursor,
                        char alias[PATH_MAX])
{
	const struct mount *own = mounts->list, *end = mounts->list + mounts->count;
	char inside[2 * PATH_MAX];

	while (own < end && own->id != id)
		own++;
	/* A process in a chroot is not shown the mount that its root lies in. */
	while (own < end && *cursor < mounts->count && strlen(own->point) <= path.length) {
		const struct mount *other = &mounts->list[(*cursor)++];
		size_t skipped = strlen(own->point);

		if (other == own || other->major != own->major || other->minor != own->minor)
			continue;
		snprintf(inside, sizeof inside, "%s%.*s", own->root, (int)(path.length - skipped),
		         path.start + skipped);

		const char *rest = below(other->root, inside);
		int length = rest ? snprintf(alias, PATH_MAX, "%s%s", other->point, rest) : PATH_MAX;

		if (length < PATH_MAX)
			return (struct bytes){alias, (size_t)length};
	}
	return (struct bytes){0};
}
