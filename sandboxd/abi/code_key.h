/* What identifies a stretch of a file's code, so that what was learned about its sites can be used again. */
#pragma once

#include "base/raw.h"

#include <sys/stat.h>
#include <time.h>

/* No program can set a file's change time, so a file that has been written to never matches. */
struct code_key {
	uint64_t device, inode, file_size, offset, size;
	struct timespec changed;
};

static inline struct code_key code_key_of(const struct stat *file, uint64_t offset, uint64_t size)
{
	return (struct code_key){file->st_dev, file->st_ino, file->st_size, offset, size, file->st_ctim};
}

/*
 * Whether the file's last change is old enough for its change time to identify it. Change times advance in ticks of the
 * kernel's clock, and on some file systems in seconds. A second write within the same tick would go unnoticed.
 */
static inline bool file_has_settled(const struct stat *file)
{
	struct timespec now;

	return RAW(clock_gettime, CLOCK_REALTIME_COARSE, &now) == 0 && now.tv_sec - file->st_ctim.tv_sec > 2;
}
