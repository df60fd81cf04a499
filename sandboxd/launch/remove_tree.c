/*
 * The walk never goes up, since ".." leads elsewhere once a directory has been moved. Nor does it go far down: a
 * directory that lies too deep is moved to the top, where a later pass finds it. Every step names a single entry of an
 * open directory.
 */
#include "sandboxd/launch/remove_tree.h"

#include "base/raw.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEEPEST 4
/* A pass can achieve nothing because another process got in its way, so it is tried a few times more. */
#define IDLE_PASSES 20
#define IDLE_MICROSECONDS 20000

struct removal {
	int top;
	struct statx place; /* of the top */
	bool has_advanced, has_left_some;
};

static bool find_place(int fd, struct statx *place)
{
	return statx(fd, "", AT_EMPTY_PATH, STATX_MODE | STATX_MNT_ID, place) == 0;
}

/* A bind mount has the same device, and differs only in its mount's number. */
static bool is_same_mount(const struct statx *a, const struct statx *b)
{
	return a->stx_dev_major == b->stx_dev_major && a->stx_dev_minor == b->stx_dev_minor &&
	       a->stx_mnt_id == b->stx_mnt_id;
}

/* Returns an O_PATH descriptor of a directory that its owner may now list and change, or -1. */
static int pin_directory(const struct removal *removal, int parent, const char *name)
{
	int pin = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
	struct statx place;
	char link[32];

	if (pin < 0)
		return -1;
	if (!find_place(pin, &place) || !is_same_mount(&place, &removal->place)) {
		close(pin);
		return -1;
	}
	/* fchmod() takes no O_PATH descriptor, and the name may be a symbolic link by now. */
	snprintf(link, sizeof link, "/proc/self/fd/%d", pin);
	if ((place.stx_mode & S_IRWXU) != S_IRWXU)
		chmod(link, S_IRWXU);
	return pin;
}

static bool move_to_top(const struct removal *removal, int parent, const char *name)
{
	char fresh[24];

	snprintf(fresh, sizeof fresh, "%08x%08x", arc4random(), arc4random());
	return renameat(parent, name, removal->top, fresh) == 0;
}

static void remove_entries(struct removal *removal, int directory, unsigned depth);

static bool remove_entry(struct removal *removal, int parent, const char *name, unsigned depth)
{
	if (unlinkat(parent, name, 0) == 0 || unlinkat(parent, name, AT_REMOVEDIR) == 0)
		return true;

	CLEANUP(raw_close) int pin = pin_directory(removal, parent, name);

	if (pin < 0)
		return false;
	if (depth == DEEPEST) {
		removal->has_left_some = true;
		return move_to_top(removal, parent, name);
	}
	remove_entries(removal, pin, depth + 1);
	return unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

static void remove_entries(struct removal *removal, int directory, unsigned depth)
{
	int fd = openat(directory, ".", O_RDONLY | O_DIRECTORY);
	DIR *entries = fd < 0 ? NULL : fdopendir(fd);

	if (!entries) {
		raw_close(&fd);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(entries));) {
		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;
		if (remove_entry(removal, fd, entry->d_name, depth))
			removal->has_advanced = true;
		else
			removal->has_left_some = true;
	}
	closedir(entries);
}

void empty_directory(int top)
{
	struct removal removal = {.top = top};

	if (!find_place(top, &removal.place))
		return;
	for (unsigned idle = 0; idle < IDLE_PASSES;) {
		removal.has_advanced = removal.has_left_some = false;
		fchmod(top, S_IRWXU);
		remove_entries(&removal, top, 0);
		if (removal.has_advanced)
			continue;
		if (!removal.has_left_some)
			return;
		idle++;
		usleep(IDLE_MICROSECONDS);
	}
}
