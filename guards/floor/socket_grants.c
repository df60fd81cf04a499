/*
 * Grants FILE_RESOLVE_UNIX, the right to connect and send to a unix socket by its path. Landlock asks for it only if
 * the socket was made outside the sandbox.
 *
 * A server makes its socket anew at each start, so the right goes to a directory. That directory must outlast the
 * sandbox, and no permitted rename or link may bring a file into it that lacks the right: Landlock would answer EXDEV,
 * whatever the type of the file.
 */
#include "base/raw.h"
#include "guards/floor/landlock_state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINK_LIMIT 40 /* the kernel's MAXSYMLINKS */

void socket_directory_add(struct landlock *landlock, struct bytes path, uint32_t clause)
{
	struct region *list =
	        reallocarray(landlock->socket_directories, landlock->socket_directory_count + 1, sizeof *list);
	char *copy = list ? strndup(path.start, path.length) : NULL;

	if (list)
		landlock->socket_directories = list;
	if (copy)
		list[landlock->socket_directory_count++] =
		        (struct region){.path = copy, .length = path.length, .clause = clause, .is_tree = true};
	else
		landlock->error = -ENOMEM;
}

void socket_directories_cut(struct landlock *landlock, size_t count)
{
	while (landlock->socket_directory_count > count)
		free(landlock->socket_directories[--landlock->socket_directory_count].path);
}

const struct region *socket_directory_of(const struct landlock *landlock, struct bytes path)
{
	for (size_t i = 0; i < landlock->socket_directory_count; i++)
		if (region_contains(&landlock->socket_directories[i], path))
			return &landlock->socket_directories[i];
	return NULL;
}

/* 0 if it is not known, so that all such directories count as one mount. */
static uint64_t mount_of(struct bytes directory)
{
	char name[PATH_MAX];
	struct statx status;

	return statx(AT_FDCWD, path_as_string(directory, name), 0, STATX_MNT_ID, &status) < 0 ? 0 : status.stx_mnt_id;
}

/* The directory, or the nearest one above it that exists, without symbolic links. It is written to `resolved`. */
static struct bytes nearest_directory(struct bytes path, char resolved[PATH_MAX])
{
	for (; path.length; path = parent_directory(path)) {
		char name[PATH_MAX];
		struct stat status;

		if (stat(path_as_string(path, name), &status) == 0 && S_ISDIR(status.st_mode) &&
		    realpath(name, resolved))
			return (struct bytes){resolved, resolved[1] ? strlen(resolved) : 0};
	}
	return (struct bytes){"", 0};
}

/* systemd removes a service's directory in /run when the service stops, and a user's at logout. Its own stay. */
static struct bytes outlasting_services(struct bytes directory)
{
	if (path_is_within(directory, "/run") && !path_is_within(directory, "/run/systemd"))
		directory.length = strlen(path_is_within(directory, "/run/user") ? "/run/user" : "/run");
	return directory;
}

/* A region can be much wider than its rule, as /run is for "/run/app.pid". The rule then changes nothing beside it. */
static bool rule_may_reach(const struct landlock *landlock, const struct region *region, struct bytes directory)
{
	const struct policy_image *policy = landlock->floor->policy;
	const struct clause *clause = image_clause(policy, region->clause);
	const struct pattern *key = &image_test(policy, clause->key)->pattern;

	return !clause->by_access || !clause->key ||
	       memcmp(image_string(policy, key->literal), directory.start,
	              smaller(key->literal_length, directory.length)) == 0;
}

/* Whether the sandbox may replace the directory, or move files into it from the one above. */
static bool is_changed_from_above(const struct landlock *landlock, struct bytes directory)
{
	const unsigned rights = FILE_MAKE_DIRECTORY | FILE_REFER;

	if (rights & ~(landlock->held.files & landlock->wanted.files))
		return true;
	for (size_t i = 0; i < landlock->region_count; i++) {
		const struct region *region = &landlock->regions[i];

		if (region->rights & rights && region_contains(region, parent_directory(directory)) &&
		    rule_may_reach(landlock, region, directory))
			return true;
	}
	return false;
}

/* Whether the sandbox may move a file to some place in the directory. No file moves from one mount to another. */
static bool takes_moved_files(const struct landlock *landlock, struct bytes directory)
{
	const struct region tree = {.path = (char *)directory.start, .length = directory.length, .is_tree = true};

	for (size_t i = 0; i < landlock->region_count; i++) {
		const struct region *region = &landlock->regions[i];

		if (region->rights & FILE_REFER && rule_may_reach(landlock, region, directory) &&
		    (region_contains(region, directory) || (region_contains(&tree, region_path(region)) &&
		                                            mount_of(region_path(region)) == mount_of(directory))))
			return true;
	}
	return false;
}

static void grant(struct landlock *landlock, struct bytes directory, uint32_t clause)
{
	char name[PATH_MAX];

	if (socket_directory_of(landlock, directory))
		return;

	CLEANUP(raw_close) int fd = open(path_as_string(directory, name), O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
		landlock->error = -errno;
	ruleset_add_file(landlock, fd, FILE_RESOLVE_UNIX);
	socket_directory_add(landlock, directory, clause);
}

static void grant_sources_of_moves(struct landlock *landlock, uint64_t mount)
{
	for (size_t i = 0; i < landlock->region_count; i++) {
		const struct region *region = &landlock->regions[i];
		char resolved[PATH_MAX];

		if (region->rights & FILE_REFER && mount_of(region_path(region)) == mount)
			grant(landlock, nearest_directory(region_path(region), resolved), region->clause);
	}
}

static void grant_around(struct landlock *landlock, struct bytes wanted, uint32_t clause)
{
	char resolved[PATH_MAX];
	struct bytes directory = outlasting_services(nearest_directory(wanted, resolved));

	if (socket_directory_of(landlock, directory))
		return;
	while (directory.length && is_changed_from_above(landlock, directory) &&
	       mount_of(directory) == mount_of(parent_directory(directory)))
		directory = parent_directory(directory);
	grant(landlock, directory, clause);
	if (takes_moved_files(landlock, directory))
		grant_sources_of_moves(landlock, mount_of(directory));
}

void sockets_grant(struct landlock *landlock)
{
	struct region *wanted = landlock->socket_directories;
	size_t count = landlock->socket_directory_count;

	landlock->socket_directories = NULL;
	landlock->socket_directory_count = 0;
	for (size_t i = 0; i < count; i++) {
		grant_around(landlock, region_path(&wanted[i]), wanted[i].clause);
		free(wanted[i].path);
	}
	free(wanted);
}

/* Puts `name` in place of the last component of `path`, or of all of it if `name` is absolute. */
static bool replace_name(char path[PATH_MAX], const char *name)
{
	size_t kept = *name == '/' ? 0 : parent_directory((struct bytes){path, strlen(path)}).length + 1;

	return (size_t)snprintf(path + kept, PATH_MAX - kept, "%s", name) < PATH_MAX - kept;
}

/* Links are followed one by one, since /dev/log leads nowhere while its server is down. */
void landlock_grant_socket(struct landlock *landlock, const char *name)
{
	char path[PATH_MAX] = "/proc/self/cwd/", target[PATH_MAX];

	if (!(landlock->held.files & FILE_RESOLVE_UNIX) || landlock->ruleset < 0 || !*name)
		return;
	for (unsigned links = 0; links < LINK_LIMIT && replace_name(path, name); links++) {
		struct bytes directory = parent_directory((struct bytes){path, strlen(path)});

		/* A host without systemd will not get a journal, and the nearest directory would be all of /run. */
		if (path_is_within(directory, "/run/systemd") && access("/run/systemd", F_OK) < 0)
			return;
		grant_around(landlock, directory, 0);

		ssize_t length = readlink(path, target, sizeof target - 1);

		if (length < 0)
			return;
		target[length] = '\0';
		name = target;
	}
}
