/*
 * The list of what Landlock grants, and for which clause. The marks and `detox explain` are worked out from it, so
 * every grant that a pattern causes must be on it.
 */
#include "guards/floor/landlock_state.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool path_is_within(struct bytes path, const char *directory)
{
	size_t length = strlen(directory);

	return path.length >= length && memcmp(path.start, directory, length) == 0 &&
	       (path.length == length || path.start[length] == '/');
}

const char *path_as_string(struct bytes path, char name[PATH_MAX])
{
	size_t length = smaller(path.length, PATH_MAX - 1);

	memcpy(name, path.start, length);
	name[length] = '\0';
	return length ? name : "/";
}

void region_add(struct landlock *landlock, struct bytes path, struct region region)
{
	if (!region.rights)
		return;
	if (landlock->region_count == landlock->region_capacity) {
		size_t capacity = 2 * landlock->region_capacity + 32;
		struct region *regions = reallocarray(landlock->regions, capacity, sizeof *regions);

		if (!regions) {
			landlock->error = -ENOMEM;
			return;
		}
		landlock->regions = regions;
		landlock->region_capacity = capacity;
	}
	region.path = strndup(path.start, path.length);
	region.length = path.length;
	if (region.path)
		landlock->regions[landlock->region_count++] = region;
	else
		landlock->error = -ENOMEM;
}

/* A grant binds to the file that a name leads to, and a rule is matched against that file's resolved name. */
void regions_resolve(struct landlock *landlock)
{
	for (size_t i = 0; i < landlock->region_count; i++) {
		struct region *region = &landlock->regions[i];
		char *resolved = region->length ? realpath(region->path, NULL) : NULL;

		if (!resolved) {
			if (region->length && errno == ENOMEM)
				landlock->error = -ENOMEM;
			continue;
		}
		free(region->path);
		region->path = resolved;
		region->length = resolved[1] ? strlen(resolved) : 0;
	}
}

void regions_free(struct landlock *landlock)
{
	for (size_t i = 0; i < landlock->region_count; i++)
		free(landlock->regions[i].path);
	free(landlock->regions);
}

bool region_contains(const struct region *region, struct bytes path)
{
	return path.length >= region->length &&
	       (path.length == region->length || (region->is_tree && path.start[region->length] == '/')) &&
	       memcmp(path.start, region->path, region->length) == 0;
}

unsigned regions_rights_at(const struct landlock *landlock, struct bytes path)
{
	unsigned rights = FILE_RIGHTS & ~(landlock->held.files & landlock->wanted.files);

	for (size_t i = 0; i < landlock->region_count; i++)
		if (region_contains(&landlock->regions[i], path))
			rights |= landlock->regions[i].rights;
	return rights;
}

/* A directory that cannot be listed is taken to have more. */
static bool has_more_entries(const char *directory, unsigned than)
{
	DIR *listing = opendir(directory);
	unsigned count = 0;

	if (!listing)
		return true;
	for (const struct dirent *entry; count <= than && (entry = readdir(listing));)
		count += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
	closedir(listing);
	return count > than;
}

bool region_exposes_neighbours(const struct landlock *landlock, const struct region *region)
{
	unsigned gained = region->rights & FILE_EXISTING;

	for (size_t i = 0; gained && i < landlock->region_count; i++)
		if (!landlock->regions[i].is_fallback && region_contains(&landlock->regions[i], region_path(region)))
			gained &= ~landlock->regions[i].rights;
	return gained && has_more_entries(region->length ? region->path : "/", region->holds_the_file);
}
