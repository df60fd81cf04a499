#include "base/descriptor_limit.h"

#include "base/raw.h"

bool descriptor_limit_lift(struct rlimit *own)
{
	*own = (struct rlimit){0};
	if (RAW(prlimit64, 0, RLIMIT_NOFILE, NULL, own) < 0 || own->rlim_cur == own->rlim_max)
		return false;

	const struct rlimit lifted = {own->rlim_max, own->rlim_max};

	return RAW(prlimit64, 0, RLIMIT_NOFILE, &lifted, own) == 0 && own->rlim_cur != own->rlim_max;
}

void descriptor_limit_restore(const struct rlimit *own)
{
	struct rlimit found;

	/* If another thread set a limit meanwhile, that one stands. */
	if (RAW(prlimit64, 0, RLIMIT_NOFILE, own, &found) == 0 &&
	    (found.rlim_cur != own->rlim_max || found.rlim_max != own->rlim_max))
		RAW(prlimit64, 0, RLIMIT_NOFILE, &found);
}
