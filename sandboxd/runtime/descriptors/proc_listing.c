#include "sandboxd/runtime/descriptors/proc_listing.h"

#include "base/raw.h"
#include "base/text.h"
#include "policy/core/paths/naming.h"
#include "sandboxd/runtime/descriptors/forward.h"
#include "sandboxd/runtime/descriptors/kept.h"
#include "sandboxd/runtime/descriptors/temporary.h"
#include "sandboxd/runtime/threads/program_memory.h"

#include <dirent.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>

/*
 * A directory entry, long enough for any descriptor's number. getdents puts the type after the name, and getdents64
 * before.
 */
struct entry {
	uint64_t inode, next;
	uint16_t size;
	char rest[14];
};

/*
 * Whether the entry really is the kept descriptor. The directory may list another process's table, where the number
 * means something else.
 */
static bool lists_kept(int directory, int fd)
{
	char name[32];
	struct text text = TEXT_OVER(name);
	struct stat actual, listed;
	struct statfs mount;

	text_format(&text, "../fd/%d", fd);
	return RAW(fstatfs, directory, &mount) == 0 && mount.f_type == PROC_SUPER_MAGIC &&
	       RAW(newfstatat, directory, name, &listed, 0) == 0 && status_at(fd, "", &actual) == 0 &&
	       same_file(&actual, &listed);
}

/*
 * Removes the entries of kept descriptors, and returns the size of the rest. It stops at a name that is not a number,
 * since the directory is then of another kind.
 */
static long drop_kept(const struct call *call, size_t size)
{
	uintptr_t entries = call->arguments[1];
	bool type_is_first = call->id == CALL_getdents64;
	struct entry entry;
	size_t kept = 0;

	for (size_t at = 0; at < size; at += entry.size) {
		if (program_read(&entry, entries + at, smaller(sizeof entry, size - at)) < 0 ||
		    entry.size > smaller(sizeof entry, size - at) || entry.size <= offsetof(struct entry, rest) + 2)
			return kept == at ? (long)size : (long)kept;

		size_t rest = entry.size - offsetof(struct entry, rest);
		const char *name = entry.rest + type_is_first;
		int fd = name_number(name, strnlen(name, rest - 1));

		if (fd < 0 && name[0] != '.' && kept == at)
			return (long)size;
		if ((descriptor_is_kept(fd) || is_blocked_pin(fd)) &&
		    entry.rest[type_is_first ? 0 : rest - 1] != DT_DIR && lists_kept((int)call->arguments[0], fd))
			continue;
		if (kept != at && program_write(entries + kept, &entry, entry.size) < 0)
			break;
		kept += entry.size;
	}
	return (long)kept;
}

static long list_without_kept(const struct call *call)
{
	for (;;) {
		long size = call_forward(call);

		/* If every entry was removed, read on: a result of 0 would mean the end of the directory. */
		if (size <= 0 || (size = drop_kept(call, (size_t)size)))
			return size;
	}
}

/* Another thread's pin would be listed too, and be gone when the program looks for it. */
long make_listing(struct call *call)
{
	struct statfs mount;

	if (!table_is_shared() || RAW(fstatfs, call->arguments[0], &mount) < 0 || mount.f_type != PROC_SUPER_MAGIC)
		return list_without_kept(call);
	table_claim(NO_NUMBERS);

	long result = list_without_kept(call);

	table_release();
	return result;
}
