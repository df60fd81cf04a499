/*
 * Lets the whole sandbox write so many bytes to regular files: handler("quota.so", "writing", BYTES). As on a full
 * disk, the last write is a short one, and the next fails, with EDQUOT.
 */
#include "number.h"

#include <detox/handler.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

DETOX_HANDLER(0);

#define MOST_PARTS 1024 /* the kernel's UIO_MAXIOV */

static atomic_ulong *spent;
static long quota;

const char *detox_init(const char *function, int count, const char *const *arguments, void **state)
{
	(void)function, (void)state;
	spent = detox_shared(sizeof *spent);
	return count == 1 && read_number(arguments[0], &quota) && quota >= 0 ? NULL : "give the quota in bytes";
}

/*
 * Bytes are reserved before the write, and the unused ones returned after it, so that concurrent writers cannot exceed
 * the quota together.
 */
static size_t take(size_t wanted)
{
	unsigned long before = atomic_load(spent), taken;

	do
		taken = wanted < quota - before ? wanted : quota - before;
	while (!atomic_compare_exchange_weak(spent, &before, before + taken));
	return taken;
}

static long settle(struct detox_call *call, size_t wanted, size_t taken)
{
	long result = wanted && !taken ? -EDQUOT : detox_perform(call);

	atomic_fetch_sub(spent, taken - (result > 0 ? result : 0));
	return result;
}

/* The kernel gets our copy of the vector, cut to what was taken. */
static long write_vector(struct detox_call *call)
{
	size_t count = detox_get(call, "count"), wanted = 0, taken = 0;
	struct iovec parts[MOST_PARTS];

	if (count > MOST_PARTS)
		return -EINVAL;
	if (detox_read(parts, detox_get(call, "iov"), count * sizeof *parts) < 0)
		return -EFAULT;
	for (size_t i = 0; i < count; i++) {
		bool is_cut = taken < wanted;

		wanted += parts[i].iov_len;
		parts[i].iov_len = is_cut ? 0 : take(parts[i].iov_len);
		taken += parts[i].iov_len;
	}
	detox_set(call, "iov", (long)parts);
	return settle(call, wanted, taken);
}

long writing(struct detox_call *call, void *state)
{
	long fd = detox_get(call, "out_fd") ?: detox_get(call, "fd");
	struct stat status;

	(void)state;
	if (detox_syscall(SYS_fstat, fd, &status) == 0 && !S_ISREG(status.st_mode))
		return detox_allow(call);
	if (detox_get(call, "iov"))
		return write_vector(call);

	size_t wanted = detox_get(call, "count"), taken = take(wanted);

	detox_set(call, "count", (long)taken);
	return settle(call, wanted, taken);
}
