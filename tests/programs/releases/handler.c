/* A handler for version 1 of the API. Its test builds it against that release's header. */
#include <detox/handler.h>
#include <string.h>
#include <sys/syscall.h>

#ifndef FLAGS
#define FLAGS 0
#endif

DETOX_HANDLER(FLAGS);

const char *detox_init(const char *function, int count, const char *const *arguments, void **state)
{
	*state = (void *)arguments;
	return count == 2 && strcmp(function, "redirect") == 0 ? NULL : "redirect takes two paths";
}

/* Opens its second argument in the place of its first, and denies in/link. */
long redirect(struct detox_call *call, void *state)
{
	const char *const *paths = state;
	char given[64];

	if (strcmp(detox_given_path(call, 0), "in/link") == 0)
		return detox_deny(call);
	if (detox_read_string(given, detox_argument(call, 1), sizeof given) < 0 || strcmp(given, paths[0]) != 0)
		return detox_allow(call);
	detox_set_path(call, 0, paths[1]);

	long fd = detox_perform(call);

	detox_log("%s is %s of %s with flags %ld, size %ld", detox_name(call), detox_operation(call),
	          detox_path(call, 0), detox_get(call, "flags"), detox_syscall(SYS_lseek, fd, 0, 2));
	detox_syscall_blocking(SYS_lseek, fd, 0, 0);
	return fd;
}
