/* Shows one directory in the place of another: handler("redirect.so", "redirect", FROM, TO). FROM need not exist. */
#include <detox/handler.h>
#include <errno.h>
#include <linux/limits.h>
#include <string.h>

DETOX_HANDLER(0);

const char *detox_init(const char *function, int count, const char *const *arguments, void **state)
{
	(void)function;
	if (count != 2 || arguments[0][0] != '/' || arguments[1][0] != '/')
		return "give two absolute paths, FROM and TO";
	if (arguments[0][strlen(arguments[0]) - 1] == '/')
		return "FROM must not end with a slash";
	*state = (void *)arguments;
	return NULL;
}

/*
 * Resolving a path drops a final "/" or "/.". That ending must be put back: it makes the kernel demand a directory, and
 * follow a symbolic link.
 */
static const char *ending_of(const char *given)
{
	const char *last = given ? strrchr(given, '/') : NULL;

	return last && (strcmp(last, "/") == 0 || strcmp(last, "/.") == 0) ? last : "";
}

/* The path is resolved, so a relative name or a symbolic link that leads into FROM is found too. */
static int move(struct detox_call *call, int index, const char *from, const char *to)
{
	const char *path = detox_path(call, index);
	size_t from_length = strlen(from), to_length = strlen(to);
	char moved[PATH_MAX];

	if (!path || strncmp(path, from, from_length) != 0 || (path[from_length] && path[from_length] != '/'))
		return 0;

	const char *ending = ending_of(detox_given_path(call, index));
	size_t rest = strlen(path + from_length), ending_size = strlen(ending) + 1;

	if (to_length + rest + ending_size > sizeof moved)
		return -ENAMETOOLONG;
	memcpy(moved, to, to_length + 1);
	memcpy(moved + to_length, path + from_length, rest);
	memcpy(moved + to_length + rest, ending, ending_size);

	int error = detox_set_path(call, index, moved);

	/* A call on a descriptor, or on a socket's address, has no path to change. */
	return error == -EINVAL ? 0 : error;
}

long redirect(struct detox_call *call, void *state)
{
	const char *const *directories = state;

	for (int index = 0; index < 2; index++) {
		int error = move(call, index, directories[0], directories[1]);

		if (error)
			return error;
	}
	return detox_allow(call);
}
