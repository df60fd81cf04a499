/* Follows symbolic links. A rule judges a link's target, so a refused folder is only as closed as its links' targets.
 */
#include "policy/tools/flags/writer.h"

#include "base/kernel.h"
#include "policy/tools/syntax/control_characters.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENTRY_LIMIT 200000 /* read for one refused path */

const char *link_target(struct writer *writer, const char *path)
{
	char body[PATH_MAX];
	ssize_t length = readlink(path, body, sizeof body - 1);

	if (length <= 0)
		return NULL;
	body[length] = '\0';
	return path_in(writer, directory_of(writer, path), body);
}

struct resolution {
	unsigned links;
	bool passes_proc;
	const char *outer;      /* a directory, or NULL */
	const char *inner_link; /* the first link that was followed in it */
};

static const char *resolve(struct writer *writer, const char *path, struct resolution *resolution)
{
	const char *done = "/";

	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");

		const char *name = workspace_copy(&writer->workspace, path, length);

		if (strcmp(name, "..") == 0) {
			done = directory_of(writer, done);
		} else if (strcmp(name, ".") != 0) {
			done = path_in(writer, done, name);

			/* These two are another directory in each process, and rules know them by these names. */
			bool stays = lies_within(done, "/proc/self") || lies_within(done, "/proc/thread-self");
			const char *target = stays ? NULL : link_target(writer, done);

			resolution->passes_proc |= lies_within(done, "/proc");
			if (target && resolution->outer && !resolution->inner_link &&
			    lies_within(done, resolution->outer))
				resolution->inner_link = done;
			if (target && ++resolution->links <= LINK_LIMIT)
				done = resolve(writer, target, resolution);
		}
	}
	return done;
}

const char *resolved_path(struct writer *writer, const char *path)
{
	return resolve(writer, path, &(struct resolution){0});
}

bool passes_proc(struct writer *writer, const char *path)
{
	struct resolution resolution = {0};

	resolve(writer, path, &resolution);
	return resolution.passes_proc;
}

const char *link_passed_in(struct writer *writer, const char *path, const char *directory)
{
	struct resolution resolution = {.outer = directory};

	resolve(writer, path, &resolution);
	return resolution.inner_link;
}

/* A link to /dev/null or to an installed program hides nothing, and refusing its target would break other programs. */
static bool is_passed_over(const char *path)
{
	return strcmp(path, "/") == 0 || lies_within(path, "/proc") || lies_within(path, "/sys") ||
	       lies_within(path, "/usr") || (lies_within(path, "/dev") && !lies_within(path, "/dev/shm"));
}

struct search {
	const char *top;
	struct vector queue, targets;
	long budget;
};

static void examine_link(struct writer *writer, struct search *search, const char *link)
{
	const char *target = resolved_path(writer, link);

	if (is_passed_over(target) || lies_within(target, search->top) || lies_within_any(target, &search->targets))
		return;
	add_path(writer, &search->targets, target);
	add_path(writer, &search->queue, target);
}

static void list_directory(struct writer *writer, struct search *search, const char *path)
{
	DIR *directory = opendir(path);
	struct stat status;

	if (!directory)
		return;

	/* Anyone can make a link in a sticky directory such as /tmp, and could so have any file refused. */
	bool is_public = fstat(dirfd(directory), &status) == 0 && status.st_mode & S_ISVTX && status.st_mode & S_IWOTH;

	for (const struct dirent *entry; !is_public && search->budget-- > 0 && (entry = readdir(directory));) {
		unsigned type = entry->d_type;

		if (type == DT_UNKNOWN && lstat(path_in(writer, path, entry->d_name), &status) == 0)
			type = IFTODT(status.st_mode);
		if (type == DT_LNK)
			examine_link(writer, search, path_in(writer, path, entry->d_name));
		else if (type == DT_DIR && strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			add_path(writer, &search->queue, path_in(writer, path, entry->d_name));
	}
	closedir(directory);
}

const struct vector *targets_outside(struct writer *writer, const char *path)
{
	struct search *search = NEW(&writer->workspace, struct search);

	*search = (struct search){.top = path, .budget = ENTRY_LIMIT};
	if (!is_passed_over(path))
		add_path(writer, &search->queue, path);
	for (size_t i = 0; i < search->queue.count && search->budget > 0; i++)
		list_directory(writer, search, path_at(&search->queue, i));
	if (search->budget <= 0)
		fprintf(stderr, "detox: warning: only the first %d names in %s were searched for symbolic links\n",
		        ENTRY_LIMIT, escaped_copy(&writer->workspace, path));
	return &search->targets;
}
