/*
 * The kernel must resolve the text again, so the text must be one that no caller can redirect. It holds no link and no
 * "..", and no name is changed through the supervisor meanwhile. That leaves only the last directory, which a caller
 * could remove while it is empty and replace with a link. So Landlock lets the socket be made nowhere else.
 */
#include "sandboxd/supervisor/bind.h"

#include "base/raw.h"
#include "guards/floor/landlock.h"
#include "policy/core/paths/naming.h"
#include "sandboxd/supervisor/moves.h"

#include <errno.h>
#include <linux/landlock.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#define TEXT_SIZE (sizeof(((struct sockaddr_un *)0)->sun_path) + 1)

/* Without Landlock, every change of a name goes through the supervisor. */
static bool confine_to(int directory)
{
	const struct landlock_ruleset_attr restricted = {.handled_access_fs = LANDLOCK_ACCESS_FS_MAKE_SOCK};
	const struct landlock_path_beneath_attr rule = {LANDLOCK_ACCESS_FS_MAKE_SOCK, directory};

	if (landlock_abi() <= 0)
		return true;

	CLEANUP(raw_close) int ruleset = (int)RAW(landlock_create_ruleset, &restricted, sizeof restricted, 0);

	return RAW(landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule) == 0 &&
	       landlock_enforce(ruleset, LANDLOCK_LOG_NOTHING) == 0;
}

static bool leads_straight_to(const struct task *task, const char *text, int directory)
{
	const char *slash = strrchr(text, '/');
	char parent[TEXT_SIZE + 1];
	struct stat reached, judged;

	snprintf(parent, sizeof parent, "%.*s.", slash ? (int)(slash + 1 - text) : 0, text);

	CLEANUP(raw_close) int pin = open_pin(task, AT_FDCWD, parent, 0, RESOLVE_NO_SYMLINKS);

	return !strstr(parent, "../") && status_at(pin, "", &reached) == 0 && status_at(directory, "", &judged) == 0 &&
	       same_file(&reached, &judged);
}

/* The text as given, or else the resolved path, or else the last name alone, from within its directory. */
static bool choose_text(const struct caller *caller, int directory, char text[TEXT_SIZE])
{
	const char *slash = strrchr(text, '/');
	char name[TEXT_SIZE], resolved[PATH_MAX];
	long length = name_of(&caller->task, directory, resolved);

	snprintf(name, sizeof name, "%s", slash ? slash + 1 : text);
	if (caller->root != AT_FDCWD && fchdir(caller->root) == 0)
		(void)!chroot(".");
	(void)!fchdir(packet_descriptor(&caller->request, AT_FDCWD));
	if (leads_straight_to(&caller->task, text, directory))
		return true;
	if (length >= (long)caller->root_length &&
	    snprintf(text, TEXT_SIZE, "%s/%s", resolved + (length == 1 ? 1 : caller->root_length), name) <
	            (int)TEXT_SIZE &&
	    leads_straight_to(&caller->task, text, directory))
		return true;
	memcpy(text, name, TEXT_SIZE);
	return fchdir(directory) == 0;
}

long bind_in(const struct caller *caller, int directory, const uint64_t arguments[CALL_ARGUMENTS])
{
	const struct sockaddr_un *given = (const struct sockaddr_un *)arguments[1];
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	char text[TEXT_SIZE] = {0};
	long result = -EACCES;

	memcpy(text, given->sun_path, sizeof given->sun_path);
	if ((uint32_t)arguments[2] > sizeof address)
		return -EINVAL;
	if (text[strlen(text) - 1] == '/')
		return -ENOENT;
	names_lock();
	if (choose_text(caller, directory, text) && confine_to(directory)) {
		memcpy(address.sun_path, text, strlen(text));
		result = RAW(bind, arguments[0], &address, offsetof(struct sockaddr_un, sun_path) + strlen(text));
	}
	names_unlock();
	return result;
}
