#include "base/descriptor_limit.h"

#include "base/raw.h"

bool descriptor_limit_lift(struct rlimit *original)
{
	*original = (struct rlimit){0};
	if (RAW(prlimit64, 0, RLIMIT_NOFILE, NULL, original) < 0 || original->rlim_cur == original->rlim_max)
		return false;

	const struct rlimit lifted = {original->rlim_max, original->rlim_max};

	return RAW(prlimit64, 0, RLIMIT_NOFILE, &lifted, original) == 0 && original->rlim_cur != original->rlim_max;
}

void descriptor_limit_restore(const struct rlimit *original)
{
	struct rlimit found;

	/* If another thread of the program set a limit while it was lifted, keep that thread's limit. */
	if (RAW(prlimit64, 0, RLIMIT_NOFILE, original, &found) == 0 &&
	    (found.rlim_cur != original->rlim_max || found.rlim_max != original->rlim_max))
		RAW(prlimit64, 0, RLIMIT_NOFILE, &found);
}
