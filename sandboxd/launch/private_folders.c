#include "sandboxd/launch/private_folders.h"

#include "guards/floor/privileges.h"
#include "sandboxd/launch/lifeline.h"
#include "sandboxd/launch/remove_tree.h"
#include "sandboxd/supervisor/detach.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

struct keeper {
	const struct launch *launch;
	const struct policy_image *policy;
	int lifeline, answer;
};

/* What the keeper tells the launcher. Its memory is a copy, so a pointer to a constant holds in both. */
struct reply {
	const char *failed; /* what privileges_drop() said */
	int error;
};

const char *private_folders_choose_name(void)
{
	static const char letters[] = "abcdefghijklmnopqrstuvwxyz234567";
	static char name[11];

	arc4random_buf(name, sizeof name - 1);
	for (size_t i = 0; i < sizeof name - 1; i++)
		name[i] = letters[(uint8_t)name[i] % (sizeof letters - 1)];
	return name;
}

static const char *parent_path(const struct policy_image *policy)
{
	return image_string(policy, policy->settings.private_parent);
}

const char *private_folder_path(const struct policy_image *policy, enum private_folder folder, char path[PATH_MAX])
{
	if (snprintf(path, PATH_MAX, "%s/%s", parent_path(policy), private_folder_name(folder)) >= PATH_MAX) {
		errno = ENAMETOOLONG;
		launch_fail("TMPDIR");
	}
	return path;
}

/* Returns a descriptor of the parent, or -1. */
static int make_folders(const struct policy_image *policy)
{
	const char *path = parent_path(policy);

	umask(0);
	if (mkdir(path, 0700) < 0)
		return -1;

	int parent = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
	bool is_made = parent >= 0;

	for (enum private_folder folder = 0; is_made && folder < PRIVATE_FOLDER_COUNT; folder++)
		is_made =
		        !has_private_folder(policy, folder) || mkdirat(parent, private_folder_name(folder), 0700) == 0;
	if (is_made)
		return parent;

	int error = errno;

	empty_directory(parent);
	rmdir(path);
	errno = error;
	return -1;
}

static void keep(void *argument)
{
	const struct keeper *keeper = argument;
	const struct launch *launch = keeper->launch;
	uint64_t capabilities = launch->audit && !launch->user ? UINT64_MAX : keeper->policy->settings.capabilities;
	struct reply answer = {privileges_drop(launch->user, capabilities), errno};
	int parent = -1;

	/* A change of user sets this as fs.suid_dumpable says. */
	prctl(PR_SET_DUMPABLE, 0);
	if (!answer.failed) {
		parent = make_folders(keeper->policy);
		answer.error = parent < 0 ? errno : 0;
	}
	(void)!write(keeper->answer, &answer, sizeof answer);
	close(keeper->answer);
	if (parent < 0)
		return;
	/* With no event asked for, only the hang-up ends the wait. */
	while (poll(&(struct pollfd){.fd = keeper->lifeline}, 1, -1) < 1)
		;
	empty_directory(parent);
	/* The program may have renamed a directory above it. */
	unlinkat(openat(parent, "..", O_PATH), strrchr(parent_path(keeper->policy), '/') + 1, AT_REMOVEDIR);
}

void private_folders_make(const struct launch *launch, const struct policy_image *policy)
{
	if (!policy->settings.private_folders)
		return;

	int lifeline = lifeline_watched_end(), ends[2];
	struct reply answer;

	if (pipe2(ends, O_CLOEXEC) < 0)
		launch_fail("cannot make a pipe");

	struct keeper keeper = {launch, policy, lifeline, ends[1]};
	int kept[] = {lifeline, ends[1]};

	errno = -detached_start(&(struct detached){"detox-private", kept, COUNT(kept), keep, &keeper, false});
	if (errno)
		launch_fail("cannot start the process that removes the private folders");
	close(ends[1]);
	if (read(ends[0], &answer, sizeof answer) != sizeof answer)
		answer = (struct reply){.error = ESRCH};
	close(ends[0]);
	errno = answer.error;
	if (answer.failed && !errno) {
		fprintf(stderr, "detox: --user %s: %s\n", launch->user, answer.failed);
		exit(EXIT_SANDBOX_FAILED);
	}
	if (answer.failed)
		launch_fail("%s", answer.failed);
	if (errno)
		launch_fail("cannot make the private folder %s", parent_path(policy));
}
